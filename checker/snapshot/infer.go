package snapshot

import (
	"cmp"
	"slices"
)

// A txnStatus says whether a transaction's writes took effect. Once decided, it never changes.
type txnStatus uint8

const (
	undecided txnStatus = iota
	committed
	notCommitted
)

func reportedStatus(t *Txn) txnStatus {
	switch {
	case t.Commit == 0 || t.Outcome == Aborted:
		return notCommitted
	case t.Outcome == Committed:
		return committed
	default:
		return undecided
	}
}

// maxAlternatives bounds the search for a second version that explains a read. Past it the read
// counts as ambiguous, so that a long run of unknown outcomes does not take quadratic time.
const maxAlternatives = 64

// A pendingRead is a snapshot read that the newest version does not plainly explain.
type pendingRead struct {
	observedRead
	top     int // the newest version at or below the read's timestamp
	watched int // the read is among the watchers of the undecided versions from here up
	queued  bool
	failed  bool
}

// An inference decides which Unknown transactions committed, by unit propagation.
//
// A read that only one version can explain proves that its writer committed. A read that skipped a version proves
// that its writer did not. Each such decision can leave another read with only one explanation, so the reads that
// depend on an undecided transaction are looked at again when it is decided.
type inference struct {
	statuses     []txnStatus
	pendingReads []*pendingRead           // Those to look at next.
	watchers     map[txnID][]*pendingRead // Those to look at again once the transaction is decided.
	decidedBy    map[txnID]observedRead   // the read that decided the transaction
}

// infer goes through the pending reads until none forces a new decision.
func (c *checker) infer() {
	slices.SortStableFunc(c.pendingReads, func(a, b *pendingRead) int { return cmp.Compare(a.op.At, b.op.At) })
	for failures := 0; len(c.pendingReads) > 0 && (c.keepAll || failures < maxAnomalies); {
		d := c.pendingReads[0]
		c.pendingReads = c.pendingReads[1:]
		if !c.propagate(d) {
			failures++
			d.failed = true
			c.report(d.op.At, func() Anomaly { return c.diagnoseSnapshotRead(d) })
		}
		d.queued = false
	}
}

func (n *inference) decide(id txnID, f txnStatus, decidedBy observedRead) {
	if n.decidedBy == nil {
		n.decidedBy = make(map[txnID]observedRead)
	}
	n.statuses[id] = f
	n.decidedBy[id] = decidedBy
	for _, d := range n.watchers[id] {
		if !d.queued && !d.failed {
			d.queued = true
			n.pendingReads = append(n.pendingReads, d)
		}
	}
	delete(n.watchers, id)
}

func (n *inference) watch(id txnID, d *pendingRead) {
	if n.watchers == nil {
		n.watchers = make(map[txnID][]*pendingRead)
	}
	n.watchers[id] = append(n.watchers[id], d)
}

// propagate makes the choices that a read forces. It reports false, and decides nothing,
// if the read cannot be explained.
func (c *checker) propagate(d *pendingRead) bool {
	e, ok := c.explain(d)
	if !ok {
		return false
	}
	var seenAt Timestamp
	open := false
	if e.newest != nil {
		seenAt = e.newest.commit
		if c.statuses[e.newest.txn] == undecided && !e.ambiguous {
			c.decide(e.newest.txn, committed, d.observedRead)
		}
		open = c.statuses[e.newest.txn] == undecided
	}
	for i := c.skipNotCommitted(d.key, d.top); i >= e.bottom; i = c.skipNotCommitted(d.key, i-1) {
		v := &d.key.versions[i]
		switch {
		case v.txn == d.txn || c.statuses[v.txn] != undecided:
		case v.commit > seenAt && d.dropped.keepsWritesOf(&c.Txns[v.txn]):
			c.decide(v.txn, notCommitted, d.observedRead)
		case open && i < d.watched:
			c.watch(v.txn, d)
			d.watched = i
		}
	}
	return true
}

// An explanation is what a read may have seen, given the statuses decided so far.
type explanation struct {
	newest    *version // nil for the key's initial absence
	ambiguous bool     // something older would do as well
	bottom    int      // the oldest version that was considered
}

// explain walks down from the read's timestamp to the first version that it cannot have missed.
//
// Versions that tie on their commit are all candidates. Where that is illegal, the rules on
// conflicts or on timestamps say so.
func (c *checker) explain(d *pendingRead) (e explanation, ok bool) {
	var floorTS Timestamp // A version that certainly committed here hides everything older.
	e.bottom = d.top + 1
	alternatives := 0
	for i := c.skipNotCommitted(d.key, d.top); i >= 0; i = c.skipNotCommitted(d.key, i-1) {
		v := &d.key.versions[i]
		if v.commit <= d.dropped.upTo || v.commit < floorTS {
			break
		}
		if v.txn == d.txn {
			continue
		}
		e.bottom = i
		match := d.fits(*v.value)
		sure := c.statuses[v.txn] == committed
		if e.newest != nil {
			alternatives++
			if match || alternatives > maxAlternatives {
				e.ambiguous = true
				return e, true
			}
		}
		switch {
		case match && sure:
			e.newest = v
			return e, true
		case match:
			e.newest = v
		case sure && d.dropped.keepsWritesOf(&c.Txns[v.txn]):
			floorTS = v.commit
		}
	}
	e.ambiguous = floorTS == 0 && !d.value.Present
	return e, e.newest != nil || e.ambiguous
}

// skipNotCommitted returns the newest of k.versions[:from+1] that may have committed, or -1.
// It shortens the path that it took, so a run of uncommitted versions is walked once.
func (n *inference) skipNotCommitted(k *key, from int) int {
	found := from
	for found >= 0 && n.statuses[k.versions[found].txn] == notCommitted {
		found -= 1 + int(k.versions[found].notCommittedBelow)
	}
	for i := from; i > found; {
		v := &k.versions[i]
		next := i - 1 - int(v.notCommittedBelow)
		v.notCommittedBelow = int32(i - 1 - found)
		i = next
	}
	return found
}
