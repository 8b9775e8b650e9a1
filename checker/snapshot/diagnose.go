package snapshot

import "fmt"

// A misread is a read that nothing explains, with the versions that it was allowed to see.
type misread struct {
	sighting
	bottom, top int      // the allowed versions, had every Unknown outcome gone its way
	due         *version // what it should have seen; nil for absence
	dueBecause  string
}

func (c *checker) diagnoseSnapshotRead(d *doubt) Anomaly {
	m := misread{sighting: d.sighting, bottom: d.top + 1, top: d.top}
	var wall Timestamp
	for i := d.top; i >= 0; i-- {
		v := &d.key.versions[i]
		if v.commit <= d.wreck.gone || v.commit < wall {
			break
		}
		m.bottom = i
		if t := &c.Txns[v.txn]; v.txn != d.txn && c.fates[v.txn] == applied && d.wreck.spares(t) {
			if m.due == nil {
				m.due = v
			}
			if t.Outcome == Committed {
				wall = v.commit
			}
		}
	}
	// Where other outcomes would have explained the read, it contradicts the read that decided them.
	seen := c.allowedSource(m)
	switch {
	case seen != nil && c.fates[seen.txn] == void && (m.due == nil || m.due.commit <= seen.commit):
		return c.partialCommit(seen, m.sighting, c.witness[seen.txn], m.sighting)
	case m.due != nil && (seen != nil || (wall == 0 && !d.value.Present)):
		return c.partialCommit(m.due, c.witness[m.due.txn], m.sighting, m.sighting)
	}
	return c.diagnose(m)
}

func (c *checker) diagnoseLatestRead(p *probe) Anomaly {
	m := misread{sighting: p.sighting, bottom: p.bottom(), top: p.top, due: p.floor}
	m.dueBecause = ", and had finished before the read began"
	if p.floorFrom != nil {
		m.dueBecause = fmt.Sprintf(", which %s had already read", p.floorFrom.latest.Client)
	}
	if seen := c.allowedSource(m); seen != nil {
		return c.partialCommit(seen, m.sighting, c.witness[seen.txn], m.sighting)
	}
	return c.diagnose(m)
}

// early reports whether s ended before v could have been visible to it.
func (c *checker) early(s sighting, v *version) bool {
	if s.op == nil {
		return c.Txns[v.txn].CommitCalled >= s.latest.Return
	}
	return v.txn == s.txn || v.commit > s.op.TS
}

// allowedSource returns the newest allowed version that holds what m saw, whatever its fate.
func (c *checker) allowedSource(m misread) *version {
	for i := m.top; i >= m.bottom; i-- {
		if v := &m.key.versions[i]; same(m.value, *v.value) && !c.early(m.sighting, v) {
			return v
		}
	}
	return nil
}

// nearestSource returns the version holding what m saw that is closest to those allowed.
// Values repeat, and the closest is the likeliest source.
func (m misread) nearestSource() *version {
	var nearest *version
	best := len(m.key.versions) + 1
	for i := range m.key.versions {
		v := &m.key.versions[i]
		if distance := max(m.bottom-i, i-m.top, 0); distance < best && same(m.value, *v.value) {
			nearest, best = v, distance
		}
	}
	return nearest
}

// diagnose names a misread by where its value came from.
func (c *checker) diagnose(m misread) Anomaly {
	saw := c.tell(m.sighting)
	if !m.value.Present && m.due != nil {
		return m.anomaly(StaleRead, fmt.Sprintf("%s, but %s%s", saw, c.tellCommit(m.key, m.due), m.dueBecause), m.due.txn)
	}
	if v := m.nearestSource(); v != nil {
		source := fmt.Sprintf("%s, which %s committed at %v", saw, c.Txns[v.txn].Client, v.commit)
		switch {
		case c.early(m.sighting, v):
			return m.anomaly(FutureRead, source+", too late for that read", v.txn)
		case m.due == nil || v.commit <= m.wreck.gone:
			return m.anomaly(StaleRead, fmt.Sprintf("%s, but the key was erased at %v", source, m.wreck.gone), v.txn)
		default:
			message := fmt.Sprintf("%s, but %s%s", source, c.tellCommit(m.key, m.due), m.dueBecause)
			return m.anomaly(StaleRead, message, m.due.txn, v.txn)
		}
	}
	overwriter := noTxn
	for i := range c.Txns {
		if t := &c.Txns[i]; wrote(t, m.key.name, m.value) {
			if reportedFate(t) == void {
				return m.anomaly(AbortedRead, fmt.Sprintf("%s, which %s wrote but never committed", saw, c.name(txnID(i))), txnID(i))
			}
			overwriter = txnID(i)
		}
	}
	if overwriter != noTxn {
		return m.anomaly(InventedRead, fmt.Sprintf("%s, which %s overwrote before it committed", saw, c.name(overwriter)), overwriter)
	}
	return m.anomaly(InventedRead, saw+", which nobody wrote")
}

func wrote(t *Txn, name string, value Value) bool {
	for j := range t.Ops {
		if op := &t.Ops[j]; (op.Kind == Write || op.Kind == UnlockedWrite) && op.Key == name && same(op.Value, value) {
			return true
		}
	}
	return false
}

// partialCommit describes a transaction that one read saw and another missed. The victim is
// whichever of the two was weighed last.
func (c *checker) partialCommit(v *version, saw, missed, victim sighting) Anomaly {
	message := fmt.Sprintf("%s may have committed at %v, but only wholly or not at all. It was seen when %s, and missed when %s",
		c.name(v.txn), v.commit, c.tell(saw), c.tell(missed))
	return victim.anomaly(PartialCommit, message, v.txn, saw.txn, missed.txn)
}
