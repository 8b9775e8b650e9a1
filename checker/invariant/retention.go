package invariant

import (
	"slices"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// An acknowledged pessimistic lock stays visible on its key's leader until a write removes it, and a removed lock
// stays removed.
//
// A lock that is only in memory, or only proposed, may be lost in a crash or an unplanned change of leader. One that
// is in the lock CF may not.

// A holding is a lock that a store has acknowledged.
type holding struct {
	start, forUpdate txn.Timestamp
	// store is the leader that must show it, or zero while it passes from one leader to the next.
	store txn.StoreID
	mode  txn.LockMode // as it was granted
	// flagged is set once a write to it has failed. A transfer leaves such an entry behind.
	flagged bool
}

// excuse gives up the locks in a range that may have been lost, unless they have reached the lock CF.
func (c *Checker) excuse(keys txn.Range, lost func(holding) bool) {
	for _, key := range c.matching(keys, func(k *keyLocks) bool { return k.held.start != 0 && lost(k.held) }) {
		k := c.locksOn(key)
		if k.durable.start == k.held.start {
			// The copy in the lock CF may have an older for-update timestamp than the one that was lost.
			k.held = holding{start: k.held.start, mode: txn.Persistent}
		} else {
			k.held = holding{}
			c.tidy(k)
		}
	}
}

// release follows a write that has removed a transaction's pessimistic lock.
func (k *keyLocks) release(start txn.Timestamp) {
	if i := slices.Index(k.inMemory, start); i >= 0 {
		k.inMemory = slices.Delete(k.inMemory, i, i+1)
	}
	if k.held.start == start {
		k.held = holding{}
	}
}

func (c *Checker) onGranted(e event.LockGranted) {
	c.noteGrant(e)
	k := c.edit(e.Key)
	if e.Mode == txn.InMemory && !slices.Contains(k.inMemory, e.Start) {
		k.inMemory = append(k.inMemory, e.Start)
	}
	// A leader that has been deposed, or has not yet applied a split, promises nothing.
	if g := c.groups[e.Region]; e.Stamp.Term < g.term || g.leader != e.Store || e.Stamp.Version < g.region.Epoch.Version {
		c.tidy(k)
		return
	}
	if h := k.held; h.start != 0 && h.start != e.Start {
		c.violate(LockLost, on(e.Key, h.start, e.Start), "%s has granted %q to %s while %s holds it, with no crash or unplanned election in between",
			e.Store, e.Key, c.Name(e.Start), c.Name(h.start))
	}
	k.held = holding{start: e.Start, forUpdate: e.ForUpdate, store: e.Store, mode: e.Mode}
}

// shows reports whether a peer has a transaction's lock on key, or does not serve the key.
func (c *Checker) shows(store txn.StoreID, region txn.RegionID, key txn.Key, start txn.Timestamp) bool {
	inMemory, durable, serves := c.View.Locks(store, region, key)
	return !serves || inMemory != nil && inMemory.Start == start || durable != nil && durable.Start == start
}

// checkKeptUntilPrewrite finds an in-memory lock that has vanished under a steady leader, which the prewrite would amend unnoticed.
func (c *Checker) checkKeptUntilPrewrite(store txn.StoreID, region txn.RegionID, prewrite *txn.Prewrite) {
	if prewrite.ForUpdate == 0 {
		return
	}
	for _, key := range prewrite.Keys {
		h := &c.locksOn(key).held
		if h.store == store && h.mode == txn.InMemory && !h.flagged && !c.shows(store, region, key, h.start) {
			c.violate(LockLost, on(key, h.start), "%s was told by %s that it holds %q, but the lock is gone, with no crash or unplanned election",
				c.Name(h.start), store, key)
		}
	}
}

// carried checks that each lock of a range has arrived at the range's new leader.
func (c *Checker) carried(keys txn.Range, to txn.StoreID, how string, arrived func(*keyLocks) bool) {
	for _, key := range c.matching(keys, func(k *keyLocks) bool { return k.held.start != 0 }) {
		k := c.locksOn(key)
		switch h := k.held; {
		case arrived(k):
			k.held.store = to
		case h.flagged:
			k.held = holding{}
			c.tidy(k)
		default:
			c.violate(LockLost, on(key, h.start), "%s was told%s that it holds %q, but the lock is gone after %s", c.Name(h.start), toldBy(h.store), key, how)
		}
	}
}

func toldBy(store txn.StoreID) string {
	if store == 0 {
		return ""
	}
	return " by " + store.String()
}

func (c *Checker) onServing(e event.Serving) {
	g := c.group(e.Region)
	// A peer can start to lead a Region that has been merged away, and the locks of its keys are then another's.
	if g.absorbed || e.Term != g.term || e.Region.Epoch.Version != g.region.Epoch.Version {
		return
	}
	how := "the election of " + e.Store.String()
	switch {
	case len(g.winners) == 1:
		how = "a split"
	case g.planned:
		how = "a planned transfer to " + e.Store.String()
	}
	c.carried(e.Region.Range, e.Store, how, func(k *keyLocks) bool { return c.shows(e.Store, e.Region.ID, k.key, k.held.start) })
	for _, l := range c.View.Table(e.Store, e.Region.ID) {
		c.checkStillHeld(l.Key, l.Start, e.Store.String()+" has it in its table as it starts to lead")
	}
}

func (c *Checker) onMerged(source *txn.Region) {
	c.carried(source.Range, 0, "a merge", func(k *keyLocks) bool { return k.durable.start == k.held.start })
}

func (c *Checker) checkStillHeld(key txn.Key, start txn.Timestamp, what string) {
	if !slices.Contains(c.locksOn(key).inMemory, start) {
		c.violate(LockResurrected, on(key, start), "the pessimistic lock of %s on %q was removed or prewritten, but %s", c.Name(start), key, what)
	}
}

func (c *Checker) onWriteFailed(e *event.Finished) {
	request := e.Response.Request
	for i := range e.Modifies {
		m := &e.Modifies[i]
		h := &c.locksOn(m.Key).held
		if h.start == 0 || !m.ChangesLock() || h.store != e.Store {
			continue
		}
		if !c.shows(e.Store, request.Region, m.Key, h.start) {
			c.violate(LockLost, on(m.Key, h.start), "%s was told that it holds %q, but %s has no such lock after %s's %s failed with %s",
				c.Name(h.start), m.Key, e.Store, request.By, request.Command.Name(), e.Failure.Code)
		}
		h.flagged = true
	}
}

// checkUnlock holds that a late release of a failed statement spares what a later statement has locked.
func (c *Checker) checkUnlock(command *txn.PessimisticRollback, e *event.Finished) {
	for i := range e.Modifies {
		key := e.Modifies[i].Key
		k := c.edit(key)
		if h := k.unlocked; h.start == command.Start && h.forUpdate > command.ForUpdate && !h.flagged {
			c.violate(LockLost, on(key, h.start), "%s locked %q at %s, but a release of what it had locked up to %s has removed that",
				c.Name(h.start), key, h.forUpdate, command.ForUpdate)
		}
		k.unlocked = holding{}
		c.tidy(k)
	}
}

func (c *Checker) checkShadowing(e *event.Finished) {
	for i := range e.Modifies {
		key := e.Modifies[i].Key
		if c.locksOn(key).durable.start == 0 {
			continue
		}
		old, stored, _ := c.View.Locks(e.Store, e.Response.Request.Region, key)
		if old != nil && stored != nil && old.Start == stored.Start && old.ForUpdate < stored.ForUpdate {
			c.violate(StaleMemlock, on(key, old.Start), "%s has stored the lock of %s on %q with for-update %s, but its table still answers with %s",
				e.Store, c.Name(old.Start), key, stored.ForUpdate, old.ForUpdate)
		}
	}
}
