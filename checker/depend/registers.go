package depend

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/report"
)

// maxFrontier bounds the concurrent transactions whose sight of one key a later one is held to.
// It keeps the graph linear; what is dropped can only leave an order open.
const maxFrontier = 32

// registers infers version orders from overwrites, which hide what came before. It knows that the
// initial version is first, that an update directly follows what it read, and that a transaction
// starts from versions at least as new as those that its predecessors ended on.
type registers struct {
	*analysis
	// accesses holds, for each committed transaction, the keys that it used, in order of their ids.
	accesses [][]access
	// runs places each version in a run of updates.
	runs    []run
	ordered map[[2]id]bool
}

// An access is the first and last version of a key that one transaction saw or left.
type access struct{ key, first, last id }

// A run is a version's place among those that each update the one before.
type run struct{ head, tail, rank id }

// A witness is the evidence that one version precedes another: a transaction ended on the older,
// and a successor of that transaction started on the newer.
type witness struct {
	before, after id
	older, newer  id
	link          edgeKind
}

func (r *registers) observe() {
	r.accesses = make([][]access, len(r.Ops))
	room := make([]access, len(r.stepKeys)) // A step makes one access at most.
	for txn := range r.accesses {
		r.accesses[txn] = room[r.firstStep[txn]:r.firstStep[txn]:r.firstStep[txn+1]]
	}
	r.eachRead(r.observeRead)
	for v := range id(len(r.versions)) {
		if ver := &r.versions[v]; ver.writer != none && ver.final == v && r.committed[ver.writer] {
			r.accesses[ver.writer] = append(r.accesses[ver.writer], access{ver.key, v, v})
		}
	}
	for txn, list := range r.accesses {
		slices.SortStableFunc(list, func(a, b access) int { return cmp.Compare(a.key, b.key) })
		// A key's read sorts ahead of its write, and already ends on that write.
		r.accesses[txn] = slices.CompactFunc(list, func(a, b access) bool { return a.key == b.key })
	}
}

func (r *registers) observeRead(k, step id, t *touch) {
	steps := r.Ops[t.txn].Steps
	value := steps[step].Value
	switch {
	case t.latest != none:
		r.expect(t.txn, k, value, "wrote", r.versions[t.latest].value)
		return
	case t.readStep != none && r.model.Level >= ReadAtomic:
		r.expect(t.txn, k, value, "read", steps[t.readStep].Value)
		return
	}
	t.readStep = step
	v := r.keys[k].initial
	if !value.IsNil() {
		v = r.trace(t.txn, k, value)
	}
	if v != none && r.addRead(t.txn, v, t.final) {
		last := v
		if t.final != none {
			last = t.final
		}
		r.accesses[t.txn] = append(r.accesses[t.txn], access{k, v, last})
	}
}

func (r *registers) expect(txn, k id, got history.Value, did string, want history.Value) {
	if got != want {
		r.flag(report.Internal, fmt.Sprintf("%s %s %v in key %v, and then read %v there.",
			r.name(txn), did, want, r.keys[k].name, got), txn)
	}
}

func (r *registers) orderVersions() {
	if r.model.Level == ReadAtomic {
		r.orderAtomically()
	}
	if r.model.Level < ConsistentView {
		return
	}
	r.findRuns()
	r.ordered = map[[2]id]bool{}
	for txn := range r.accesses {
		for _, acc := range r.accesses[txn] {
			if r.versions[acc.last].writer == id(txn) && r.runs[acc.last].head == acc.last {
				r.order(r.keys[acc.key].initial, acc.last, edge{basis: byInitial})
			}
		}
	}
	lastReader := slices.Repeat([]id{none}, len(r.Ops))
	for _, rd := range r.reads {
		if writer := r.versions[rd.version].writer; writer != none && lastReader[writer] != rd.txn {
			lastReader[writer] = rd.txn
			r.inheritFrom(writer, rd.txn)
		}
	}
	switch r.model.Order {
	case Session:
		r.inheritInSessions()
	case RealTime:
		r.inheritInRealTime()
	}
}

// findRuns links each version to its update. Updates that form a ring get no run; their wr edges are a cycle.
func (r *registers) findRuns() {
	r.runs = slices.Repeat([]run{{none, none, none}}, len(r.versions))
	isUpdate := make([]bool, len(r.versions))
	for v := range id(len(r.versions)) {
		if update := r.versions[v].update; update != none {
			isUpdate[update] = true
			r.succeed(edge{older: v, newer: update, basis: byUpdate})
		}
	}
	for head := range id(len(r.versions)) {
		if isUpdate[head] {
			continue
		}
		tail := head
		for r.versions[tail].update != none {
			tail = r.versions[tail].update
		}
		for v, rank := head, id(0); v != none; v, rank = r.versions[v].update, rank+1 {
			r.runs[v] = run{head, tail, rank}
		}
	}
}

// order records that older precedes newer, and reports whether that is news. Nothing comes between
// the versions of a run, so across two runs all of one precedes all of the other.
func (r *registers) order(older, newer id, e edge) bool {
	from, to := r.runs[older], r.runs[newer]
	if from.head == none || to.head == none || from.head == to.head && from.rank <= to.rank {
		return false
	}
	// The initial run precedes every other already, so a late read from it closes a cycle unaided.
	if from.head != to.head && r.versions[to.head].writer == none || r.versions[newer].writer == none {
		return false
	}
	e.older, e.newer = from.tail, to.head
	if from.head == to.head {
		e.newer = newer
	}
	if e.basis != byInitial { // which comes once for each run
		if r.ordered[[2]id{e.older, e.newer}] {
			return false
		}
		r.ordered[[2]id{e.older, e.newer}] = true
	}
	r.precede(e)
	return true
}

// inherit holds a transaction's first version of a key to the last of a predecessor.
func (r *registers) inherit(w witness, acc access, order Order) {
	w.newer = acc.first
	e := edge{basis: byWitness, witness: id(len(r.witnesses)), order: order, indirect: r.versions[acc.first].writer != w.after}
	if r.order(w.older, w.newer, e) {
		r.witnesses = append(r.witnesses, w)
	}
}

// inheritFrom covers the keys that a reader shares with a transaction whose write it read.
func (r *registers) inheritFrom(writer, reader id) {
	theirs, ours := r.accesses[writer], r.accesses[reader]
	shorter := ours
	if len(theirs) < len(ours) {
		shorter = theirs
	}
	for _, acc := range shorter {
		i, inTheirs := slices.BinarySearchFunc(theirs, acc.key, compareKey)
		j, inOurs := slices.BinarySearchFunc(ours, acc.key, compareKey)
		if inTheirs && inOurs {
			r.inherit(witness{before: writer, after: reader, older: theirs[i].last, link: wr}, ours[j], Values)
		}
	}
}

func compareKey(a access, k id) int { return cmp.Compare(a.key, k) }

// A sight is the version of a key that a transaction ended on.
type sight struct{ txn, version id }

func (r *registers) inheritInSessions() {
	type slot struct{ process, key int }
	last := map[slot]sight{}
	for txn, returns := range r.timeline() {
		p := r.Ops[txn].Process
		if p == history.NoProcess {
			continue
		}
		for _, acc := range r.accesses[txn] {
			if at := (slot{p, int(acc.key)}); returns {
				last[at] = sight{txn, acc.last}
			} else if s, ok := last[at]; ok {
				r.inherit(witness{before: s.txn, after: txn, older: s.version, link: process}, acc, Session)
			}
		}
	}
}

// inheritInRealTime keeps for each key the sights of returned transactions that no other has followed.
func (r *registers) inheritInRealTime() {
	frontiers := make([][]sight, len(r.keys))
	for txn, returns := range r.timeline() {
		for _, acc := range r.accesses[txn] {
			frontier := frontiers[acc.key]
			if !returns {
				for _, s := range frontier {
					r.inherit(witness{before: s.txn, after: txn, older: s.version, link: realtime}, acc, RealTime)
				}
				continue
			}
			frontier = slices.DeleteFunc(frontier, func(s sight) bool {
				return s.version == acc.last || r.Ops[s.txn].Return < r.Ops[txn].Call
			})
			frontiers[acc.key] = append(frontier[max(0, len(frontier)-maxFrontier+1):], sight{txn, acc.last})
		}
	}
}

// openSpans returns the runs of each key that has several, other than the initial one, which comes first.
func (r *registers) openSpans() []span {
	var spans []span
	for _, k := range r.keys {
		first := len(spans)
		for v := k.newest; v != none; v = r.versions[v].sibling {
			if ver := &r.versions[v]; ver.final == v && r.committed[ver.writer] && r.runs[v].head == v {
				spans = append(spans, span{v, r.runs[v].tail})
			}
		}
		if len(spans) == first+1 {
			spans = spans[:first]
		}
	}
	return spans
}
