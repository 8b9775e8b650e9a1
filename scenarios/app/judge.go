package app

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/timeline"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A Record is one operation of a run: what it returned, and what the stores say that it did.
type Record struct {
	Client, Name string
	Args         Args
	// Outcome is history.OK if it returned no error, and history.Info if it returned an unknown commit result or its
	// client crashed. It is history.Fail after any other error.
	Outcome history.Outcome
	Result  string
	Err     error
	// Call and Return order the starts and ends of all operations in real time. After a crash there is no Return.
	Call, Return int
	// Commits are the transactions of the operation that wrote data, oldest first, whatever its client was told.
	Commits []Commit

	ended  sim.Time
	direct bool // it went round its Conn, so no session has counted its transactions
}

// A Commit is one transaction that took effect.
type Commit struct {
	Start, TS txn.Timestamp
	Changes   []timeline.Change
}

func (c Commit) changesNothing() bool {
	return !slices.ContainsFunc(c.Changes, func(change timeline.Change) bool { return change.Old != change.New })
}

// OK reports whether the operation returned no error.
func (r Record) OK() bool { return r.Outcome == history.OK }

// Failed reports whether the operation returned an error that does not say that its result is unknown.
func (r Record) Failed() bool { return r.Outcome == history.Fail }

// String returns the operation as a scenario has it.
func (r Record) String() string {
	words := []string{r.Client, r.Name}
	for _, arg := range r.Args {
		words = append(words, faults.Word(arg))
	}
	return strings.Join(words, " ")
}

// Errorf returns an error that starts with the operation. The story of the failure then centres on its commits.
func (r Record) Errorf(format string, args ...any) error {
	return &blame{fmt.Errorf("`%s` %w", r, fmt.Errorf(format, args...)), r}
}

type blame struct {
	error
	record Record
}

func (b *blame) Unwrap() error { return b.error }

// AtomicOperations is the check that each operation of those names took effect as one whole, or not at all: it committed
// once if it succeeded, never if it failed, and at most once if its result is unknown. No names means every operation.
// It suits operations that always write when they succeed.
func AtomicOperations(names ...string) Check {
	holds := func(operations []Record, _ *Snapshot) error {
		for _, op := range operations {
			effects := len(slices.DeleteFunc(slices.Clone(op.Commits), Commit.changesNothing))
			switch {
			case len(names) > 0 && !slices.Contains(names, op.Name):
			case effects > 1:
				return op.Errorf("took effect %d times", effects)
			case len(op.Commits) == 0 && op.OK():
				return op.Errorf("succeeded, but took no effect")
			case effects == 1 && op.Failed():
				return op.Errorf("took effect, although it failed: %v", op.Err)
			}
		}
		return nil
	}
	return Check{Name: "exactly-once", Summary: "an operation took effect twice, or otherwise than it said", Holds: holds, names: names}
}

// Judge holds a run to the application's rules, and returns its last snapshot.
// No lock may be left, or the data would lack a part of some transaction.
func (r *Run) Judge(data *timeline.Timeline) (final *Snapshot) {
	broken := make([]bool, len(r.app.spec.Invariants))
	final = new(Snapshot)
	for snapshot := range data.Snapshots() {
		r.noteCommits(snapshot)
		for i, rule := range r.app.spec.Invariants {
			broken[i] = broken[i] || !r.checkInvariant(rule, snapshot)
		}
		final = snapshot
	}
	for _, rule := range r.app.spec.Checks {
		r.check(rule, final)
	}
	return final
}

func (r *Run) noteCommits(snapshot *Snapshot) {
	for _, start := range snapshot.Txns {
		i, known := r.owners[start]
		changes := slices.DeleteFunc(slices.Clone(snapshot.Changes), func(c timeline.Change) bool { return c.Start != start })
		if known && len(changes) > 0 {
			r.latestEnd = max(r.latestEnd, r.records[i].ended)
			r.records[i].Commits = append(r.records[i].Commits, Commit{Start: start, TS: snapshot.TS, Changes: changes})
		}
	}
}

func (r *Run) checkInvariant(rule Invariant, snapshot *Snapshot) (held bool) {
	v, err := harness.ApplyRule(Checker, rule.Name, func() error { return rule.Holds(snapshot) })
	if err == nil {
		return true
	}
	var commits []string
	for _, start := range snapshot.Txns {
		if op, known := r.Owner(start); known {
			commits = append(commits, "`"+op.String()+"`")
		}
		v.Txns = append(v.Txns, harness.TxnID(start))
	}
	v.At = r.latestEnd
	v.Key = string(snapshot.Changes[0].Key)
	switch {
	case snapshot.TS == txn.LoadedAt:
		v.Message = "in the first rows: " + v.Message
	case commits == nil:
		v.At = r.env.Sim.Now()
		v.Message = fmt.Sprintf("after a commit at %s, of a transaction that began outside every operation: %v", snapshot.TS, err)
	default:
		v.Message = fmt.Sprintf("after the commit of %s at %s: %v", strings.Join(commits, " and "), snapshot.TS, err)
	}
	r.violate(v)
	return false
}

func (r *Run) check(rule Check, final *Snapshot) {
	v, err := harness.ApplyRule(Checker, rule.Name, func() error { return rule.Holds(slices.Clone(r.records), final) })
	if err == nil {
		return
	}
	if b, ok := errors.AsType[*blame](err); ok {
		v.At = b.record.ended
		for _, commit := range b.record.Commits {
			v.Txns = append(v.Txns, harness.TxnID(commit.Start))
			v.Key = string(commit.Changes[0].Key)
		}
	}
	r.violate(v)
}

// Misreported notes that a transaction has committed, although a known hole made its client report a failure.
func (r *Run) Misreported(start txn.Timestamp, hole harness.KnownDefect) { r.misreported[start] = hole }

// violate names the hole through which client-go misled the application about a transaction of the violation.
//
// Elsewhere a hole is named only after a second run without it. But an operation that goes round its Conn gets
// client-go's errors directly, so nothing can stand in between to work around the hole.
func (r *Run) violate(v harness.Violation) {
	for _, start := range v.Txns {
		hole, misled := r.misreported[txn.Timestamp(start)]
		if misled && r.unrecorded && v.KnownDefect == nil {
			v.Blame(hole)
		}
	}
	r.env.Violate(v)
}

// Count adds the operations to the run's result. It reports whether any of them succeeded.
func (r *Run) Count() (succeeded bool) {
	for _, op := range r.records {
		r.env.Result.CountCall(op.Name, op.OK())
		if op.direct {
			r.env.Result.CountOutcome(op.Outcome)
		}
	}
	return slices.ContainsFunc(r.records, Record.OK)
}
