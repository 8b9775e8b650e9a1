// Package depend checks transactions by the dependencies between them, after Adya's definitions of
// isolation and Elle's way of inferring version orders from values.
//
// A version is the state of a key after one write. Transaction B depends on A if B overwrote A's
// version (ww) or read it (wr), or if A read a version that B's replaced (rw: A missed B's write).
// A model forbids some cycles of dependencies. It is decided by one pass over a graph whose size is
// linear in the history, and only a failure starts the search for a short cycle to show.
package depend

import (
	"slices"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/report"
)

// A Level says which cycles are forbidden. Each forbids all that the one before it does.
type Level uint8

// The levels.
const (
	// overwrites forbids cycles of ww. No model stops here, but such a cycle has a name of its own.
	overwrites Level = iota
	// ReadCommitted forbids cycles of ww and wr.
	ReadCommitted
	// Snapshot forbids every cycle that lacks two rw in a row.
	Snapshot
	// Serializable forbids every cycle.
	Serializable
)

// An Order says what else counts as a dependency. Each includes the one before it.
type Order uint8

// The orders.
const (
	// Values adds nothing to what was read and written.
	Values Order = iota
	// Session orders the transactions of each process.
	Session
	// RealTime puts a transaction before all that were called after it returned.
	RealTime
)

// A Model is a level of isolation, and the order that it must respect.
type Model struct {
	Level Level
	Order Order
}

// An id is an index of a transaction, key, version or node. Large histories have millions of each.
type id = int32

const none id = -1

// An analysis is the state of one check. A transaction's id is its position in the history.
type analysis struct {
	history.History
	model Model
	found *report.Builder
	// committed holds for OK transactions, and for those of unknown outcome whose writes were seen.
	committed []bool
	keys      []key
	// stepKeys holds the key of every step, and firstStep where each transaction's begin.
	stepKeys, firstStep []id
	versions            []version
	written             map[write]id
	reads               []read
	// calls and returns hold the committed transactions in those orders, once the timeline is needed.
	calls, returns []int
	graph
}

// Check judges a valid list-append or read-write register history.
// It returns an error if two writes that may have happened gave one key the same value.
func Check(h history.History, m Model) (report.Result, error) {
	a := &analysis{History: h, model: m, found: report.NewBuilder(h)}
	if err := a.index(); err != nil {
		return report.Result{}, err
	}
	var w workload = &registers{analysis: a}
	if h.Workload == history.ListAppend {
		w = &lists{analysis: a}
	}
	w.observe()
	a.linkReads()
	w.orderVersions()
	a.linkOrder()
	schedule := a.layOut(a.edges, m.Level).components()
	if schedule.cyclic() {
		a.explainCycles(schedule)
	} else if !a.found.Failed() && m.Level >= Snapshot {
		w.settle(schedule)
	}
	return a.found.Result(), nil
}

// A workload infers what only its kind of value can tell.
type workload interface {
	// observe finds the version behind each read, and which transactions committed.
	observe()
	// orderVersions adds the ww and rw edges.
	orderVersions()
	// settle deals with the orders of versions that are still open in a graph without cycles.
	settle(schedule components)
}

// committedBy returns the committed transactions, sorted.
func (a *analysis) committedBy(order func(i, j int) int) []int {
	txns := make([]int, 0, len(a.Ops))
	for t, committed := range a.committed {
		if committed {
			txns = append(txns, t)
		}
	}
	slices.SortFunc(txns, order)
	return txns
}

func (a *analysis) name(txn id) string { return a.Name(int(txn)) }

// flag reports an anomaly that is not a cycle.
func (a *analysis) flag(kind report.Kind, summary string, txns ...id) {
	var ops []int
	for _, t := range txns {
		if !slices.Contains(ops, int(t)) {
			ops = append(ops, int(t))
		}
	}
	a.found.Add(kind, ops, summary)
}
