package invariant

import (
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// collection holds that GC resolves the old prewritten locks before it drops any version, since it could
// otherwise drop the record that says whether their transactions committed.
//
// A round starts when its worker is given a safe point. Its pass over the locks must be done by the time that
// the worker publishes that safe point or destroys a range.
type collection struct {
	// safePoint is the furthest that GC has been allowed to go. Below it, a missing record proves nothing.
	safePoint txn.Timestamp
	// publishedSafePoint is the furthest that the stores are to collect.
	publishedSafePoint txn.Timestamp
	round              gcRound
}

type gcRound struct {
	worker    world.Addr
	safePoint txn.Timestamp
	began     sim.Time
	old       []txn.Key // the prewritten locks at or below the safe point that leaders had as it began
}

func (c *Checker) onGCRound(worker world.Addr, safePoint txn.Timestamp) {
	c.safePoint = max(c.safePoint, safePoint)
	old := c.matching(txn.Range{}, func(k *keyLocks) bool { return k.durable.prewritten && k.durable.start <= safePoint })
	// A prewrite that its leader has yet to apply is still on its way, and can only commit above the safe point.
	old = slices.DeleteFunc(old, func(key txn.Key) bool { return !c.leaderHasPrewrite(key) })
	c.round = gcRound{worker: worker, safePoint: safePoint, began: c.Now(), old: old}
}

// onCollecting follows a request that lets versions at or below a safe point be dropped.
func (c *Checker) onCollecting(worker world.Addr, safePoint txn.Timestamp) {
	c.safePoint = max(c.safePoint, safePoint)
	if worker != c.round.worker || safePoint != c.round.safePoint {
		return
	}
	for _, key := range c.round.old {
		if l := c.locksOn(key).durable; l.start != 0 && l.since < c.round.began {
			c.violate(LockSurvivedGC, on(key, l.start), "GC is about to drop versions up to %s, but has left the lock of %s on %q unresolved",
				safePoint, c.Name(l.start), key)
		}
	}
	c.round.old = nil
}

// leaderHasPrewrite reports whether key's leader has its prewritten lock in the lock CF.
func (c *Checker) leaderHasPrewrite(key txn.Key) bool {
	return slices.ContainsFunc(c.groups, func(g *group) bool {
		if g == nil || g.leader == 0 || !g.region.Contains(key) {
			return false
		}
		_, durable, _ := c.View.Locks(g.leader, g.region.ID, key)
		return durable != nil && durable.Start == c.locksOn(key).durable.start && !durable.Pessimistic()
	})
}
