package depend

import (
	"iter"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/internal/slab"
)

type edgeKind uint8

const (
	ww edgeKind = iota
	wr
	rw
	process
	realtime
)

func (k edgeKind) String() string { return [...]string{"ww", "wr", "rw", "process", "realtime"}[k] }

// A basis says how the order of two versions is known.
type basis uint8

const (
	byList        basis = iota // a read shows both elements
	byAbsence                  // the longest read lacks the later element
	byInitial                  // the earlier version is the initial one
	byUpdate                   // the later version's writer read the earlier
	byRival                    // the earlier version is an update of one that precedes the later
	byWitness                  // see witness
	byAtomicity                // the later version was read by a transaction that saw the earlier one's writer
	bySupposition              // it is not known, but being tried
)

// An edge says that one node comes before another. A node is a transaction or, past the last of
// those, a waypoint, which lets m transactions precede n others with m+n edges.
type edge struct {
	from, to id
	// older and newer are the versions that force a ww or rw edge. A wr edge has the older alone.
	older, newer id
	// witness backs the basis: a reader for byList, byAbsence and byAtomicity, the version that was updated
	// for byRival, an index of graph.witnesses for byWitness, and a choice's number for bySupposition.
	witness id
	kind    edgeKind
	basis   basis
	// order is the weakest that the edge needs.
	order Order
	// indirect is set if the order of versions rests on a read that may itself be the stale one.
	indirect bool
}

// presumed reports whether the edge's order of versions follows from the model's rules, not from a list.
func (e *edge) presumed() bool { return e.basis > byAbsence }

type graph struct {
	nodes     id
	edges     []edge
	witnesses []witness
}

func (g *graph) waypoint() id {
	g.nodes++
	return g.nodes - 1
}

// link adds e between two nodes, unless they are the same or the first is none.
func (g *graph) link(from, to id, kind edgeKind, e edge) {
	if from != to && from != none {
		e.from, e.to, e.kind = from, to, kind
		g.edges = slab.Append(g.edges, e)
	}
}

func (a *analysis) linkReads() {
	for _, r := range a.reads {
		a.link(a.versions[r.version].writer, r.txn, wr, edge{older: r.version})
	}
}

func (a *analysis) readers(v id) iter.Seq[id] {
	return func(yield func(id) bool) {
		for r := a.versions[v].lastRead; r != none && yield(a.reads[r].txn); {
			r = a.reads[r].previous
		}
	}
}

// succeed adds the edges for a version and the one right after it. A version has only one of those.
func (a *analysis) succeed(e edge) {
	to := a.versions[e.newer].writer
	a.link(a.versions[e.older].writer, to, ww, e)
	for reader := range a.readers(e.older) {
		a.link(reader, to, rw, e)
	}
}

// precede adds the edges for a version and one of many that come after it. The older must have no
// update, or its hub would lead a reader back to itself.
func (a *analysis) precede(e edge) {
	to := a.versions[e.newer].writer
	a.link(a.versions[e.older].writer, to, ww, e)
	a.link(a.hub(e.older), to, rw, e)
}

// hub returns the waypoint that all of a version's readers lead to, or none if it has no readers.
func (a *analysis) hub(v id) id {
	ver := &a.versions[v]
	if ver.hub == none && ver.lastRead != none {
		ver.hub = a.waypoint()
		for reader := range a.readers(v) {
			a.link(reader, ver.hub, rw, edge{})
		}
	}
	return ver.hub
}

// linkOrder adds the edges of session and real-time order, as far as the model asks for them.
func (a *analysis) linkOrder() {
	if a.model.Order < Session {
		return
	}
	for before, after := range a.sessions() {
		a.link(before, after, process, edge{order: Session})
	}
	if a.model.Order < RealTime {
		return
	}
	// Waypoints form a time line. Each stands for a run of returns with no call among them.
	e := edge{order: RealTime}
	now, called := none, true
	for txn, returns := range a.timeline() {
		if returns && called {
			next := a.waypoint()
			a.link(now, next, realtime, e)
			now = next
		}
		called = !returns
		if called {
			a.link(now, txn, realtime, e)
		} else {
			a.link(txn, now, realtime, e)
		}
	}
}

// sessions yields each committed transaction after the last of its process that had returned.
// One of unknown outcome never returns, so it precedes nothing.
func (a *analysis) sessions() iter.Seq2[id, id] {
	return func(yield func(before, after id) bool) {
		last := map[int]id{}
		for txn, returns := range a.timeline() {
			p := a.Ops[txn].Process
			if p == history.NoProcess {
				continue
			}
			if returns {
				last[p] = txn
			} else if before, ok := last[p]; ok && !yield(before, txn) {
				return
			}
		}
	}
}

// timeline yields the calls (false) and returns (true) of committed transactions in real-time order.
func (a *analysis) timeline() iter.Seq2[id, bool] {
	if a.calls == nil {
		a.calls, a.returns = a.committedBy(a.ByCall), a.committedBy(a.ByReturn)
	}
	return func(yield func(txn id, returns bool) bool) {
		returns := a.returns
		for _, txn := range a.calls {
			for ; a.Ops[returns[0]].Deadline() < a.Ops[txn].Call; returns = returns[1:] {
				if !yield(id(returns[0]), true) {
					return
				}
			}
			if !yield(id(txn), false) {
				return
			}
		}
	}
}
