package snapshot

import (
	"cmp"
	"slices"
	"sort"
)

// A probe is a LatestRead with the versions that it may have seen.
type probe struct {
	sighting
	// floor is the version that the read must not go below; nil allows the initial absence.
	floor *version
	// floorFrom is the earlier read that set floor, if it was not an acknowledged commit.
	floorFrom *probe
	// top is the newest version whose commit was called before the read returned.
	top int
	// oldest is the oldest version that explains the read; nil if absence does, or nothing.
	oldest *version
}

func (c *checker) checkLatestReads() {
	if len(c.Latest) == 0 {
		return
	}
	byKey := make([][]*probe, len(c.keys)+len(c.Latest))
	probes := make([]probe, len(c.Latest))
	for i := range c.Latest {
		r := &c.Latest[i]
		id := c.intern(r.Key)
		if k := c.keys[id]; !k.erasedDuring(r.Call, r.Return) {
			probes[i].sighting = sighting{txn: noTxn, latest: r, key: k, value: r.Value, wreck: k.wreckageAt(r.Call)}
			byKey[id] = append(byKey[id], &probes[i])
		}
	}
	for id, k := range c.keys {
		if len(byKey[id]) > 0 {
			c.checkProbes(k, byKey[id])
		}
	}
}

// checkProbes judges one key's reads in order of call, so each comes after all that finished before it.
func (c *checker) checkProbes(k *key, probes []*probe) {
	slices.SortStableFunc(probes, func(a, b *probe) int { return cmp.Compare(a.latest.Call, b.latest.Call) })
	running := slices.Clone(probes)
	slices.SortStableFunc(running, func(a, b *probe) int { return cmp.Compare(a.latest.Return, b.latest.Return) })
	acked := c.timeline(k, acknowledged)
	called := c.timeline(k, func(t *Txn) Moment { return t.CommitCalled })

	var lead *probe // the finished read that must have seen the newest version
	for _, p := range probes {
		for ; len(running) > 0 && running[0].latest.Return < p.latest.Call; running = running[1:] {
			q := running[0]
			if q.oldest != nil && (lead == nil || lead.wreck != q.wreck || lead.oldest.commit < q.oldest.commit) {
				lead = q
			}
		}
		p.top = called.newestBefore(p.latest.Return)
		p.floor = c.survivor(p, acked.newestBefore(p.latest.Call))
		// What was seen before an erasure binds nothing after it.
		if lead != nil && lead.wreck == p.wreck && (p.floor == nil || p.floor.commit < lead.oldest.commit) {
			p.floor, p.floorFrom = lead.oldest, lead
		}
		if !c.weighProbe(p) {
			c.report(p.latest.Return, func() Anomaly { return c.diagnoseLatestRead(p) })
		}
	}
}

// acknowledged returns the moment at which t's client knew that it had committed.
func acknowledged(t *Txn) Moment {
	if t.Outcome != Committed || t.Commit == 0 || t.Ended == 0 {
		return forever
	}
	return t.Ended
}

// A timeline holds, for each version of a key, the earliest moment of it or any newer one.
// Unlike the moments themselves, that is sorted.
type timeline []Moment

func (c *checker) timeline(k *key, moment func(*Txn) Moment) timeline {
	line := make(timeline, len(k.versions))
	earliest := forever
	for i := len(line) - 1; i >= 0; i-- {
		earliest = min(earliest, moment(&c.Txns[k.versions[i].txn]))
		line[i] = earliest
	}
	return line
}

// newestBefore returns the newest version whose moment precedes now, or -1.
func (l timeline) newestBefore(now Moment) int {
	i, _ := slices.BinarySearch(l, now)
	return i - 1
}

// survivor returns the newest version up to index i that was acknowledged before p's call
// and that no erasure can have taken.
func (c *checker) survivor(p *probe, i int) *version {
	for ; i >= 0 && p.key.versions[i].commit > p.wreck.gone; i-- {
		v := &p.key.versions[i]
		if t := &c.Txns[v.txn]; p.wreck.spares(t) && acknowledged(t) < p.latest.Call {
			return v
		}
	}
	return nil
}

// bottom returns the index of the oldest version that is recent enough for p.
func (p *probe) bottom() int {
	return sort.Search(len(p.key.versions), func(i int) bool {
		commit := p.key.versions[i].commit
		return commit > p.wreck.gone && (p.floor == nil || commit >= p.floor.commit)
	})
}

// weighProbe reports whether p can be explained, and makes the choice that it forces. Missing an
// Unknown transaction forces nothing, since that may still take effect later.
func (c *checker) weighProbe(p *probe) bool {
	if p.floor == nil && !p.value.Present {
		return true
	}
	for i := p.bottom(); i <= p.top; i++ {
		v := &p.key.versions[i]
		if c.fates[v.txn] == void || !same(p.value, *v.value) || c.early(p.sighting, v) {
			continue
		}
		if p.oldest != nil {
			return true // ambiguous
		}
		p.oldest = v
		if c.fates[v.txn] == applied || p.top-i > maxRivals {
			return true
		}
	}
	if p.oldest == nil {
		return false
	}
	c.decide(p.oldest.txn, applied, p.sighting)
	return true
}
