package invariant

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// liveness holds the duties whose neglect a timeout would otherwise hide.
type liveness struct {
	waiters   map[queueID][]event.Waiting
	unrenewed map[string]unrenewed // by client
}

type queueID struct {
	store txn.StoreID
	key   txn.Key
}

// unrenewed is a primary lock that has had no heartbeat yet.
type unrenewed struct {
	start txn.Timestamp
	since sim.Time
}

func (c *Checker) onWaiting(e event.Waiting) {
	id := queueID{e.Store, e.Key}
	c.waiters[id] = append(c.waiters[id], e)
}

func (c *Checker) onWaitEnded(e event.WaitEnded) {
	id := queueID{e.Store, e.Key}
	c.waiters[id] = slices.DeleteFunc(c.waiters[id], func(w event.Waiting) bool { return w.ID == e.ID })
}

func (c *Checker) onReleased(e event.Released) {
	queue := c.waiters[queueID{e.Store, e.Key}]
	if len(queue) == 0 {
		return
	}
	if first := slices.MinFunc(queue, func(a, b event.Waiting) int { return cmp.Compare(a.Waiter, b.Waiter) }); first.ID != e.Woken {
		c.violate(WakeUpLost, on(e.Key, first.Waiter, first.Holder),
			"%s has released %q, and left %s, its first waiter, asleep", e.Store, e.Key, c.Name(first.Waiter))
	}
}

func (c *Checker) onDetector(e event.Detector) {
	for _, g := range c.groups {
		if g != nil && g.region.Start == "" && g.leader == e.Store && !e.Active {
			c.violate(DetectorMissing, about{}, "%s leads the first Region, but has stopped its deadlock detector", e.Store)
		}
	}
}

func (c *Checker) onTxn(e event.Txn) {
	switch e.Phase {
	case event.PrimaryLocked:
		c.unrenewed[e.Client] = unrenewed{e.Start, c.Now()}
	case event.PrimaryDropped, event.HeartbeatDue, event.Ended:
		delete(c.unrenewed, e.Client)
	case event.Began:
	}
}

func (c *Checker) checkHeartbeat(check *txn.CheckTxnStatus, status txn.Status) {
	if status != txn.StatusExpired && status != txn.StatusExpiredPessimistic || check.Now == txn.MaxTimestamp {
		return
	}
	for _, client := range slices.Sorted(maps.Keys(c.unrenewed)) {
		if u := c.unrenewed[client]; u.start == check.Start && c.Now()-u.since > c.HeartbeatInterval {
			c.violate(HeartbeatMissed, on(check.Primary, u.start),
				"the primary %q of %s has expired, though its client is running: it has sent no heartbeat in %s, and one is due every %s",
				check.Primary, c.Name(u.start), (c.Now() - u.since).Round(time.Millisecond), c.HeartbeatInterval)
		}
	}
}

func (c *Checker) onChanged(e world.Changed) {
	delete(c.unrenewed, e.Machine)
	if e.Change != world.Crashed {
		return
	}
	crashed := func(store txn.StoreID) bool { return store.String() == e.Machine }
	c.excuse(txn.Range{}, func(h holding) bool { return crashed(h.store) })
	maps.DeleteFunc(c.waiters, func(id queueID, _ []event.Waiting) bool { return crashed(id.store) })
	for _, g := range c.groups {
		if g != nil && crashed(g.leader) {
			g.leader = 0
		}
	}
}
