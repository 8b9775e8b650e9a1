// Package workload has the built-in workloads. They generate transactions as the statements that a script could also hold.
// For a workload of your own, see package app.
package workload

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A Kind is one workload.
type Kind struct {
	Defaults script.Workload
	Summary  string

	history  history.Workload // empty if only timestamps can judge it
	model    checker.Model
	transact func(*client) // runs one transaction
	// final returns the operations that a scan of everything amounts to.
	final func(*Run, []txn.Pair) [][]history.Step
}

// Kinds lists the workloads.
func Kinds() []Kind {
	defaults := func(name string, keys, reads, size int) script.Workload {
		return script.Workload{Name: name, Clients: 4, Txns: 100, Keys: keys, Mode: script.Both, Reads: reads, Size: size}
	}
	return []Kind{
		{defaults("bank", 10, 10, 2), "transfers between accounts, and reads of them all; the total must stay the same",
			history.Bank, checker.ConstantTotal, bank, finalBalances},
		{defaults("append", 5, 30, 3), "appends to lists, and reads of them; also judged by dependencies alone",
			history.ListAppend, checker.StrongSnapshotIsolation, appendToLists, finalLists},
		{defaults("register", 5, 40, 1), "single-key reads, writes and compare-and-sets; each key must be linearizable",
			history.Register, checker.Linearizable, register, finalRegisters},
		{defaults("mixed", 8, 20, 4), "every kind of statement: scans, inserts, deletes, long values, unlocked writes and rollbacks",
			"", "", mixed, nil},
	}
}

// A Session is one client's connection.
type Session interface {
	Do(*sim.Task, script.Statement) script.Result
}

// A Run is one workload step in progress.
type Run struct {
	script.Workload
	kind    Kind
	stores  int
	keys    []txn.Key
	weights []float64 // cumulative, if the keys are skewed
	left    int
	serial  int         // the last unique value
	appends []int       // of append: how many each key has been offered
	seen    []txn.Value // of register
	style   *Style      // of mixed

	ops []history.Op
	// times holds the time of each event of ops, by its number.
	times []sim.Time
	now   func() sim.Time
	// lastProcess is the last number that a client was given in the history.
	lastProcess int
}

// New prepares the nth workload of a scenario with that layout.
func New(kind Kind, w script.Workload, n int, layout *script.Layout, now func() sim.Time) *Run {
	r := &Run{Workload: w, kind: kind, stores: layout.Stores, left: w.Txns, keys: spreadKeys(w, n, layout.Regions), times: []sim.Time{0}, now: now}
	if w.Skew > 0 {
		r.weights = zipfWeights(w.Keys, w.Skew)
	}
	if r.kind.history == history.Bank {
		r.observe(finalBalances(r, nil)[0])
	}
	return r
}

// zipfWeights returns the running sums of the weights of n keys.
func zipfWeights(n int, skew float64) []float64 {
	sums := make([]float64, n)
	sum := 0.0
	for i := range sums {
		sum += math.Pow(float64(i+1), -skew)
		sums[i] = sum
	}
	return sums
}

// KeysInUse returns the workload's keys. Some workloads add suffixes to them.
func (r *Run) KeysInUse() []txn.Key { return r.keys }

// spreadKeys spreads the keys of a scenario's nth workload evenly over its Regions.
func spreadKeys(w script.Workload, n int, splits []txn.Key) []txn.Key {
	bounds := slices.Concat([]txn.Key{""}, splits, []txn.Key{""})
	keys := make([]txn.Key, w.Keys)
	for i := range keys {
		position := i % (len(bounds) - 1)
		region := txn.Range{Start: bounds[position], End: bounds[position+1]}
		// A lower separator is needed where the next Region starts close by. The tilde leaves room for a workload's suffixes.
		for _, separator := range []txn.Key{"/", "!", "\x01"} {
			keys[i] = region.Start + separator + txn.Key(strconv.Itoa(n)+"."+strconv.Itoa(i))
			if region.Contains(keys[i] + "~") {
				break
			}
		}
	}
	return keys
}

// Left returns how many transactions have not been started.
func (r *Run) Left() int { return r.left }

// Overlaps reports whether any key that the workload may use is in keys.
func (r *Run) Overlaps(keys txn.Range) bool {
	return slices.ContainsFunc(r.keys, func(key txn.Key) bool {
		return keys.Contains(key) || strings.HasPrefix(string(keys.Start), string(key)+"/")
	})
}

// ObserveFinal ends the history with a scan of everything.
func (r *Run) ObserveFinal(final []txn.Pair) {
	if r.kind.final == nil {
		return
	}
	for _, steps := range r.kind.final(r, final) {
		r.observe(steps)
	}
}

// History returns what the clients saw, and the model that it must satisfy. The model is empty if the workload has none.
func (r *Run) History() (history.History, checker.Model) {
	return history.History{Workload: r.kind.history, Ops: r.ops, Times: r.times}, r.kind.model
}

// observe records a read that no client of the workload made.
func (r *Run) observe(steps []history.Step) {
	r.ops = append(r.ops, history.Op{Outcome: history.OK, Call: r.nextEvent(), Return: r.nextEvent(), Steps: steps})
}

// nextEvent numbers a call or a return, from 1, and notes its time.
func (r *Run) nextEvent() int64 {
	r.times = append(r.times, r.now())
	return int64(len(r.times) - 1)
}

// Serve runs transactions for one client until none is left.
func (r *Run) Serve(t *sim.Task, session Session, random *rand.Rand) {
	c := &client{Run: r, task: t, session: session, random: random, process: r.nextProcess()}
	for r.left > 0 {
		r.left--
		r.kind.transact(c)
	}
}

func (r *Run) nextProcess() int {
	r.lastProcess++
	return r.lastProcess
}

// unique returns a number that no other write of the workload has.
func (r *Run) unique() int {
	r.serial++
	return r.serial
}
