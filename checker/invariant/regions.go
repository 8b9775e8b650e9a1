package invariant

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// regions follows each Region's log, elections and range, as far as its furthest replica has got.
type regions struct {
	groups     []*group // by Region ID
	firstGroup *group   // of the Region that starts at the empty key
}

// A group is what is known of one Region's Raft group.
type group struct {
	region   *txn.Region
	absorbed bool // by a merge
	// parent is the Region that it was split from, and bornAt is the version that the split gave both.
	parent *group
	bornAt txn.Version

	// histories has the hash of the log up to each applied entry, from the entry at first.
	first     txn.Index
	histories []sim.Digest
	forgotten bool // Forget has dropped the entries before first

	winners   map[txn.Term]txn.StoreID
	term      txn.Term // of the latest election
	electedAt sim.Time
	planned   bool        // it completed a leader transfer
	leader    txn.StoreID // zero once the winner has stepped down or crashed
	// transferee is the target of the leader transfer that is under way.
	transferee txn.StoreID
	// abandoned has the targets of this term's abandoned transfers. Their TimeoutNow may arrive at any moment.
	abandoned []txn.StoreID

	freshness
	fences
}

func (g *group) lastApplied() txn.Index { return g.first + txn.Index(len(g.histories)) - 1 }

// findGroup returns nil for a Region of which no event has told.
func (r *regions) findGroup(id txn.RegionID) *group {
	if int(id) >= len(r.groups) {
		return nil
	}
	return r.groups[id]
}

func (r *regions) group(region *txn.Region) *group {
	if *at(&r.groups, int(region.ID)) == nil {
		r.groups[region.ID] = &group{region: region, winners: map[txn.Term]txn.StoreID{}}
		if region.Start == "" {
			r.firstGroup = r.groups[region.ID]
		}
	}
	return r.groups[region.ID]
}

// onApplied reports whether this replica is the first to apply the entry.
func (c *Checker) onApplied(e *event.Applied) bool {
	g := c.group(e.Region)
	if g.histories == nil {
		g.first = e.Index
	}
	if e.Store == g.leader && e.Term == g.term {
		g.leaderApplied = max(g.leaderApplied, e.Index)
	}
	i := int(e.Index - g.first)
	switch {
	case i == len(g.histories):
		g.histories = append(g.histories, e.History)
		c.checkFences(g, e)
		return true
	case i < 0 && g.forgotten:
	case i < 0 || i > len(g.histories) || g.histories[i] != e.History:
		c.violate(ReplicasDiffer, on(e.Region.Start), "%s's entries of %s up to %d are not those that another replica applied", e.Store, e.Region.ID, e.Index)
	}
	return false
}

func (c *Checker) checkInRange(e *event.Applied) {
	for i := range e.Batch.Modifies {
		if key := e.Batch.Modifies[i].Key; !e.Region.Contains(key) {
			c.violate(WriteOutsideRegion, on(key), "%s has applied %s's %s to %q in %s", e.Store, e.Batch.By, e.Batch.Cause, key, e.Region)
		}
	}
}

// CompareReplicas holds replicas at one applied index to the same data.
func (c *Checker) CompareReplicas(prints []event.Fingerprint) {
	slices.SortStableFunc(prints, func(a, b event.Fingerprint) int {
		return cmp.Or(cmp.Compare(a.Region, b.Region), cmp.Compare(a.Applied, b.Applied))
	})
	for _, replica := range prints {
		if orphan := replica.Orphan; orphan != nil {
			c.noteCause(ValueOrphaned, on(orphan.Key, orphan.Write.Start), "%s keeps the value that %s wrote to %q, with no lock or record that refers to it",
				replica.Store, c.Name(orphan.Write.Start), orphan.Key)
		}
	}
	for i := 1; i < len(prints); i++ {
		if a, b := prints[i-1], prints[i]; a.Region == b.Region && a.Applied == b.Applied && a.Sum != b.Sum {
			c.violate(ReplicasDiffer, about{}, "%s and %s have both applied %s up to entry %d, and hold different data", a.Store, b.Store, a.Region, a.Applied)
		}
	}
}

func (c *Checker) onElected(e event.Elected) {
	g := c.group(e.Region)
	if g == c.firstGroup {
		c.disturbDetector()
	}
	if rival, taken := g.winners[e.Term]; taken {
		c.violate(TwoLeaders, on(e.Region.Start), "%s and %s both won term %d of %s", rival, e.Store, e.Term, e.Region.ID)
	}
	g.winners[e.Term] = e.Store
	if e.Term < g.term {
		return
	}
	c.checkLeaderComplete(g, e)
	c.checkNoOlderLease(g, e)
	planned := e.Term == g.term+1 && g.transferee == e.Store && !slices.Contains(g.abandoned, e.Store) && e.ByTransfer
	g.term, g.leader, g.planned = e.Term, e.Store, planned
	g.transferee, g.abandoned = 0, nil
	g.electedAt, g.issuedBeforeElection = c.Now(), c.highestIssued
	// After a split, locks survive only if the parent's leader wins the first election.
	lost := func(h holding) bool { return !planned && (!e.First || h.store != e.Store) }
	// The winner may have yet to apply a split or a merge that its predecessor did.
	c.excuse(e.Region.Range, lost)
	c.excuse(g.region.Range, lost)
}

func (c *Checker) onLeaderTransfer(e event.LeaderTransfer) {
	g := c.group(e.Region)
	switch {
	case e.Term != g.term:
	case e.Abandoned:
		g.transferee = 0
		g.abandoned = append(g.abandoned, e.To)
	default:
		g.transferee = e.To
	}
}

func (c *Checker) onSteppedDown(e event.SteppedDown) {
	g := c.group(e.Region)
	if g == c.firstGroup {
		c.disturbDetector()
	}
	if e.Term != g.term {
		return
	}
	g.leader = 0
	if g.transferee == 0 {
		c.excuse(e.Region.Range, func(h holding) bool { return h.store == e.Store })
	}
}

func (c *Checker) onRegionChanged(e event.RegionChanged) {
	g := c.group(e.Region)
	if g == c.firstGroup {
		c.disturbDetector()
	}
	if !e.Region.Epoch.After(g.region.Epoch) {
		return
	}
	g.region = e.Region
	switch e.Kind {
	case event.EntrySplit:
		child := c.group(e.Other)
		child.parent, child.bornAt = g, e.Region.Epoch.Version
		child.highestRead = g.highestRead
	case event.EntryCommitMerge:
		c.group(e.Other).absorbed = true
		g.highestRead = max(g.highestRead, c.group(e.Other).highestRead)
		c.onMerged(e.Other)
	default:
		return
	}
	c.checkTiling(e)
}

func (c *Checker) checkTiling(e event.RegionChanged) {
	var live []*txn.Region
	for _, g := range c.groups {
		if g != nil && !g.absorbed {
			live = append(live, g.region)
		}
	}
	slices.SortStableFunc(live, func(a, b *txn.Region) int { return cmp.Compare(a.Start, b.Start) })
	for i, region := range live {
		if next := live[(i+1)%len(live)]; region.End != next.Start || (region.End == "") != (i == len(live)-1) {
			c.violate(RegionsOverlap, on(region.End), "after %s's %s, %s is followed by %s", e.Region.ID, e.Kind, region, next)
		}
	}
}
