package invariant

import (
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// detection holds that the leader of the first Region runs the deadlock detector, and that a cycle of waits is
// reported to one of its members before any of them times out.
//
// The detector is best effort, so a cycle is judged only if nothing can have hidden it: since its first wait,
// the detector has kept its graph, no store involved has stalled, every call of a store has come back promptly,
// and the placement driver has named the right store.
type detection struct {
	// calmSince is the earliest time from which the detector has been in place and within reach.
	calmSince sim.Time
}

func (c *Checker) disturbDetector() { c.calmSince = c.Now() + 1 }

// detectorStore returns the store that leads the first Region, or zero.
func (c *Checker) detectorStore() txn.StoreID {
	if c.firstGroup == nil {
		return 0
	}
	return c.firstGroup.leader
}

func (c *Checker) checkDetectorRuns(store txn.StoreID) {
	if store != 0 && store == c.detectorStore() && !c.View.RunsDetector(store) {
		c.violate(DetectorMissing, about{}, "%s leads the first Region, but runs no deadlock detector", store)
	}
}

func (c *Checker) onStoreCall(e world.Exchange) {
	reply, fromPD := e.Reply.(*txn.PDReply)
	misled := fromPD && reply.Request.Op == txn.GetRegion && reply.Route.Leader != c.detectorStore()
	_, refused := e.Reply.(*txn.NotPDLeader)
	if e.Reply == nil || e.Took > c.roundTrip() || misled || refused {
		c.disturbDetector()
	}
}

// doubtWaits stops counting on the detector to know of a transaction's waits for a key, and reports whether it
// has any. The detector keeps one edge for them all, so the end of one wait can take the others' edge away.
func (c *Checker) doubtWaits(waiter txn.Timestamp, key txn.Key) bool {
	found := false
	for _, w := range c.byWaiter[waiter] {
		if w.Key == key {
			w.doubtful, found = true, true
		}
	}
	return found
}

// holdsNothing reports whether a request is marked as its transaction's first lock, and no statement belies that.
func (c *Checker) holdsNothing(command *txn.AcquirePessimisticLock) bool {
	lockedAt, locked := c.firstLocks[command.Start]
	return command.FirstLock && (!locked || command.ForUpdate <= lockedAt)
}

// checkDeadlockReported follows a wait that has timed out.
func (c *Checker) checkDeadlockReported(w *wait) {
	if w.doubtful {
		return
	}
	cycle := c.findCycle([]*wait{w}, map[txn.Timestamp]bool{})
	if cycle == nil || !c.detectable(cycle) {
		return
	}
	var steps []string
	var members []txn.Timestamp
	for _, each := range cycle {
		steps = append(steps, c.Name(each.Waiter)+" waits for "+c.Name(each.Holder))
		members = append(members, each.Waiter)
	}
	c.violate(DetectorMissing, on(w.Key, members...), "a deadlock lasted until a wait timed out, though the detector on %s was within reach: %s",
		c.detectorStore(), strings.Join(steps, ", "))
}

// findCycle extends a path of waits until it comes back to its first waiter, or returns nil.
func (c *Checker) findCycle(path []*wait, seen map[txn.Timestamp]bool) []*wait {
	holder := path[len(path)-1].Holder
	if holder == path[0].Waiter {
		return path
	}
	if seen[holder] {
		return nil
	}
	seen[holder] = true
	for _, next := range c.byWaiter[holder] {
		if next.doubtful {
			continue
		}
		if cycle := c.findCycle(append(path, next), seen); cycle != nil {
			return cycle
		}
	}
	return nil
}

// detectable reports whether a working detector must have seen every wait of a cycle at once, and said so by now.
func (c *Checker) detectable(cycle []*wait) bool {
	first, last := c.Now(), sim.Time(0)
	for _, w := range cycle {
		first, last = min(first, w.since), max(last, w.since)
	}
	// The detector drops an edge after one wait-for-lock-timeout. Half of that leaves room for clock drift.
	if last-first+c.reportTime() > c.Store.WaitForLockTimeout/2 || c.Now()-last <= c.reportTime() {
		return false
	}
	return !slices.ContainsFunc(cycle, func(w *wait) bool { return !c.withinReach(w.store, first) })
}

// withinReach reports whether the detector must have had all that a store has told it since some moment, and kept it.
func (c *Checker) withinReach(reporter txn.StoreID, since sim.Time) bool {
	detector := c.detectorStore()
	if detector == 0 || since < c.calmSince || c.View.StalledSince(detector, since) {
		return false
	}
	for store := txn.StoreID(1); store <= c.View.LastStore(); store++ {
		if store != detector && c.View.RunsDetector(store) {
			return false // a deposed leader may be getting some of the reports
		}
	}
	return c.caller(reporter.Addr()).open == 0 && !c.View.StalledSince(reporter, since)
}

// reportTime is the longest that a wait takes to reach the detector and be answered, with no fault.
func (c *Checker) reportTime() time.Duration {
	// The store may try the wrong store first, and ask the placement driver before each of its two tries.
	const stages, roundTrips = 2, 4
	return stages*c.World.StageLatency + roundTrips*c.roundTrip()
}
