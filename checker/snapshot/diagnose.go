package snapshot

import (
	"fmt"
	"slices"
)

// A wrongRead is a read that nothing explains, with the versions that it was allowed to see.
type wrongRead struct {
	observedRead
	bottom, top     int      // The versions that it could have seen, under any outcome of the Unknown transactions.
	expected        *version // what it should have seen; nil for absence
	expectedBecause string
}

func (c *checker) diagnoseSnapshotRead(d *pendingRead) Anomaly {
	m := wrongRead{observedRead: d.observedRead, bottom: d.top + 1, top: d.top}
	var floorTS Timestamp
	for i := d.top; i >= 0; i-- {
		v := &d.key.versions[i]
		if v.commit <= d.dropped.upTo || v.commit < floorTS {
			break
		}
		m.bottom = i
		t := &c.Txns[v.txn]
		if v.txn != d.txn && c.statuses[v.txn] == committed && d.dropped.keepsWritesOf(t) {
			if m.expected == nil {
				m.expected = v
			}
			if t.Outcome == Committed {
				floorTS = v.commit
			}
		}
	}
	// Where other outcomes would have explained the read, it contradicts the read that decided them.
	seen := c.allowedSource(m)
	switch {
	case seen != nil && c.statuses[seen.txn] == notCommitted && (m.expected == nil || m.expected.commit <= seen.commit):
		return c.partialCommit(seen, m.observedRead, c.decidedBy[seen.txn], m.observedRead)
	case m.expected != nil && (seen != nil || (floorTS == 0 && !d.value.Present)):
		return c.partialCommit(m.expected, c.decidedBy[m.expected.txn], m.observedRead, m.observedRead)
	}
	return c.diagnose(m)
}

func (c *checker) diagnoseLatestRead(p *latestCheck) Anomaly {
	m := wrongRead{observedRead: p.observedRead, bottom: p.bottom(), top: p.top, expected: p.floor}
	m.expectedBecause = ", and had finished before the read began"
	if p.floorFrom != nil {
		m.expectedBecause = fmt.Sprintf(", which %s had already read", p.floorFrom.latest.Client)
	}
	if seen := c.allowedSource(m); seen != nil {
		return c.partialCommit(seen, m.observedRead, c.decidedBy[seen.txn], m.observedRead)
	}
	return c.diagnose(m)
}

// tooLateFor reports whether s ended before v could have been visible to it.
func (c *checker) tooLateFor(s observedRead, v *version) bool {
	if s.op == nil {
		return c.Txns[v.txn].CommitCalled >= s.latest.Return
	}
	return v.txn == s.txn || v.commit > s.op.TS
}

// allowedSource returns the newest allowed version that holds what m saw, whatever its status.
func (c *checker) allowedSource(m wrongRead) *version {
	for i := m.top; i >= m.bottom; i-- {
		if v := &m.key.versions[i]; m.fits(*v.value) && !c.tooLateFor(m.observedRead, v) {
			return v
		}
	}
	return nil
}

// nearestSource returns the version holding what m saw that is closest to those allowed.
// Values repeat, and the closest is the likeliest source.
func (m wrongRead) nearestSource() *version {
	var nearest *version
	best := len(m.key.versions) + 1
	for i := range m.key.versions {
		v := &m.key.versions[i]
		if distance := max(m.bottom-i, i-m.top, 0); distance < best && m.fits(*v.value) {
			nearest = v
			best = distance
		}
	}
	return nearest
}

// diagnose names a wrong read by where its value came from.
//
// An absence, a key without its value, or a value that repeats does not say who wrote it. So the anomaly is also
// about each failed transaction that may be behind the read.
func (c *checker) diagnose(m wrongRead) Anomaly {
	saw := c.describeRead(m.observedRead)
	failed := c.failedWriters(m.observedRead)
	anomaly := func(kind Kind, message string, txns ...txnID) Anomaly {
		return m.anomaly(kind, message, append(txns, failed...)...)
	}
	if !m.value.Present && m.expected != nil {
		message := fmt.Sprintf("%s, but %s%s", saw, c.describeCommit(m.key, m.expected), m.expectedBecause)
		deleters := c.possibleWriters(m.observedRead, func(t *Txn) bool { return t.Commit > m.expected.commit })
		return anomaly(StaleRead, message, append([]txnID{m.expected.txn}, deleters...)...)
	}
	if v := m.nearestSource(); v != nil && (failed == nil || m.follows(c.Txns[v.txn].CommitCalled)) {
		source := fmt.Sprintf("%s, which %s committed at %v", saw, c.Txns[v.txn].Client, v.commit)
		switch {
		case c.tooLateFor(m.observedRead, v):
			return anomaly(FutureRead, source+", too late for that read", v.txn)
		case m.expected == nil || v.commit <= m.dropped.upTo:
			return anomaly(StaleRead, fmt.Sprintf("%s, but the key was erased at %v", source, m.dropped.upTo), v.txn)
		default:
			message := fmt.Sprintf("%s, but %s%s", source, c.describeCommit(m.key, m.expected), m.expectedBecause)
			return anomaly(StaleRead, message, m.expected.txn, v.txn)
		}
	}
	abortedRead := func(writer txnID) Anomaly {
		return anomaly(AbortedRead, fmt.Sprintf("%s, which %s wrote but never committed", saw, c.name(writer)), writer)
	}
	if failed != nil {
		return abortedRead(failed[0])
	}
	overwriter := noTxn
	for i := range c.Txns {
		if t := &c.Txns[i]; wrote(t, m.observedRead) {
			if reportedStatus(t) == notCommitted {
				return abortedRead(txnID(i))
			}
			overwriter = txnID(i)
		}
	}
	if overwriter != noTxn {
		return m.anomaly(InventedRead, fmt.Sprintf("%s, which %s overwrote before it committed", saw, c.name(overwriter)), overwriter)
	}
	return m.anomaly(InventedRead, saw+", which nobody wrote")
}

// follows reports whether a read ended after a moment. The zero moment never came.
func (s observedRead) follows(moment Moment) bool {
	if s.op != nil {
		return moment != 0 && moment < s.op.At
	}
	return moment != 0 && moment < s.latest.Return
}

// possibleWriters returns those of the wanted transactions that wrote what a read saw, and had asked to commit by then.
func (c *checker) possibleWriters(read observedRead, wanted func(*Txn) bool) (writers []txnID) {
	for i := range c.Txns {
		t := &c.Txns[i]
		if read.follows(t.CommitCalled) && wanted(t) && wrote(t, read) {
			writers = append(writers, txnID(i))
		}
	}
	return writers
}

func (c *checker) failedWriters(read observedRead) []txnID {
	return c.possibleWriters(read, func(t *Txn) bool { return reportedStatus(t) == notCommitted })
}

func wrote(t *Txn, read observedRead) bool {
	for j := range t.Ops {
		if op := &t.Ops[j]; (op.Kind == Write || op.Kind == UnlockedWrite) && op.Key == read.key.name && read.fits(op.Value) {
			return true
		}
	}
	return false
}

// partialCommit describes a transaction that one read saw and another missed. The victim is
// whichever of the two was looked at last.
func (c *checker) partialCommit(v *version, saw, missed, victim observedRead) Anomaly {
	message := fmt.Sprintf("%s may have committed at %v, but only wholly or not at all. It was seen when %s, and missed when %s",
		c.name(v.txn), v.commit, c.describeRead(saw), c.describeRead(missed))
	txns := slices.Concat([]txnID{v.txn, saw.txn, missed.txn}, c.failedWriters(saw), c.failedWriters(missed))
	return victim.anomaly(PartialCommit, message, txns...)
}
