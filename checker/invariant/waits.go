package invariant

import (
	"maps"
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// waits follows the requests that wait for locks, and holds that the oldest waiter of a key wakes when a
// command removes the key's lock.
//
// A wait starts when the store queues a request. Its end is taken from the reply on the wire, and a release
// from the changes that a command wrote, so the waiter manager's own account of its wake-ups plays no part.
// Only a command's release counts: TiKV wakes nobody when a lock is lost or its Region moves.
type waits struct {
	byKey    map[txn.Key][]*wait
	byWaiter map[txn.Timestamp][]*wait
}

// A wait is a request that has been queued, and has been neither answered nor queued again.
type wait struct {
	txn.WaitFor
	store   txn.StoreID
	request *txn.Request
	fair    bool
	since   sim.Time
	// overtaken is set when another waiter of the key has been woken since the last release ended. A store
	// wakes a waiter before it proposes the release, so that wake-up may belong to the next release to end.
	overtaken bool
	// owed is set once a release that ended at releasedAt should have woken it.
	owed       bool
	releasedAt sim.Time
	// ambiguous is set once one copy of a duplicated request has been answered, since the reply does not say which.
	ambiguous bool
	// doubtful is set when the deadlock detector may rightly not know of this wait.
	doubtful bool
	// sharesEdge is set if its transaction has had another wait for the key meanwhile.
	sharesEdge bool
	// freedAt is when a release left the key free with only ordinary waiters, all of whom must then wake. It is zero again
	// once the key is locked or another waiter comes.
	freedAt sim.Time
}

func (c *Checker) onWaiting(e event.Waiting) {
	command := e.Request.Command.(*txn.AcquirePessimisticLock)
	if earlier := c.waitsOf(e.Request, command); len(earlier) > 0 && len(earlier) >= c.unanswered.Get(e.Request).copies {
		// A fair waiter has run again, and found the key taken.
		c.settleWakeUp(earlier[0])
		c.endWait(earlier[0])
	}
	w := &wait{WaitFor: e.WaitFor, store: e.Store, request: e.Request, fair: command.Force, since: c.Now()}
	// A fair waiter leaves the detector's graph when it is woken, which the wire does not show.
	w.doubtful = w.fair || c.holdsNothing(command) || c.doubtWaits(w.Waiter, w.Key)
	w.sharesEdge = c.shareEdge(w.WaitFor)
	c.noteFreed(w.store, w.Key, false)
	c.byKey[w.Key] = append(c.byKey[w.Key], w)
	c.byWaiter[w.Waiter] = append(c.byWaiter[w.Waiter], w)
}

// waitsOf returns the waits of a request. It has more than one only if the network has duplicated it.
func (c *Checker) waitsOf(request *txn.Request, command *txn.AcquirePessimisticLock) []*wait {
	var found []*wait
	for _, w := range c.byWaiter[command.Start] {
		if w.request == request {
			found = append(found, w)
		}
	}
	return found
}

// queue returns the waits for a key on one store.
func (c *Checker) queue(store txn.StoreID, key txn.Key) []*wait {
	var found []*wait
	for _, w := range c.byKey[key] {
		if w.store == store {
			found = append(found, w)
		}
	}
	return found
}

func (c *Checker) endWait(w *wait) {
	removeWait(c.byKey, w.Key, w)
	removeWait(c.byWaiter, w.Waiter, w)
	c.doubtWaits(w.Waiter, w.Key)
}

func removeWait[K comparable](index map[K][]*wait, at K, w *wait) {
	rest := slices.DeleteFunc(index[at], func(other *wait) bool { return other == w })
	if len(rest) == 0 {
		delete(index, at)
	} else {
		index[at] = rest
	}
}

func (c *Checker) forgetWaits(store txn.StoreID) {
	for _, key := range slices.Sorted(maps.Keys(c.byKey)) {
		for _, w := range c.queue(store, key) {
			c.endWait(w)
		}
	}
}

// onReleases follows a command whose changes have been applied.
func (c *Checker) onReleases(e *event.Finished) {
	if len(c.byKey) == 0 {
		return
	}
	for i := range e.Modifies {
		m := &e.Modifies[i]
		if m.Kind == txn.DeleteLock {
			c.oweWakeUp(c.queue(e.Store, m.Key))
		}
		if m.ChangesLock() {
			c.noteFreed(e.Store, m.Key, m.Kind == txn.DeleteLock)
		}
	}
}

func (c *Checker) noteFreed(store txn.StoreID, key txn.Key, free bool) {
	var at sim.Time
	if free && !slices.ContainsFunc(c.byKey[key], func(w *wait) bool { return w.fair }) {
		at = c.Now()
	}
	for _, w := range c.byKey[key] {
		if w.store == store {
			w.freedAt = at
		}
	}
}

// checkNotFree follows a wait that has timed out. The first waiter may never come back for the key, so the others must not count on it.
func (c *Checker) checkNotFree(w *wait) {
	if w.freedAt != 0 && !w.ambiguous && c.Now()-w.freedAt > 2*c.wakeUpTime() && !c.View.StalledSince(w.store, w.since) {
		c.noteCause(WakeUpLost, on(w.Key, w.Waiter, w.Holder), "%s has let %s wait for %q until it timed out, though the key had been free for %s",
			w.store, c.Name(w.Waiter), w.Key, (c.Now() - w.freedAt).Round(time.Microsecond))
	}
}

// oweWakeUp marks the oldest transaction's waits in a queue, unless the release has already woken a waiter.
func (c *Checker) oweWakeUp(queue []*wait) {
	oldest, woken := txn.MaxTimestamp, false
	for _, w := range queue {
		oldest = min(oldest, w.Waiter)
		woken = woken || w.overtaken
		w.overtaken, w.doubtful = false, true
	}
	for _, w := range queue {
		if !woken && !w.owed && w.Waiter == oldest {
			w.owed, w.releasedAt = true, c.Now()
		}
	}
}

// settleWakeUp notes that w has moved on. If a wake-up was owed to it, none is owed on its key any more.
func (c *Checker) settleWakeUp(w *wait) {
	if !w.owed {
		return
	}
	for _, other := range c.queue(w.store, w.Key) {
		other.owed = false
	}
}

func (c *Checker) onAcquireAnswered(store txn.StoreID, command *txn.AcquirePessimisticLock, response *txn.Response) {
	answered := c.waitsOf(response.Request, command)
	if len(answered) == 0 {
		return
	}
	w := answered[0]
	duplicated := c.unanswered.Find(response.Request) != nil
	switch {
	case duplicated:
		for _, each := range answered {
			each.ambiguous = true
		}
		c.settleWakeUp(w)
		c.overtake(store, w.Key)
		c.doubtWaits(w.Waiter, w.Key)
		return
	case response.Err != nil && response.Err.Code == txn.KeyIsLocked:
		c.checkWoken(w, "timed out")
		c.checkNotFree(w)
		c.checkDeadlockReported(w)
	case response.Err != nil && response.Err.Code == txn.WriteConflict:
		c.checkWokenInTime(w)
		c.settleWakeUp(w)
		c.overtake(store, w.Key)
	default:
		c.settleWakeUp(w)
	}
	c.expectEdgeGone(w, command)
	for _, each := range answered {
		c.endWait(each)
	}
}

func (c *Checker) overtake(store txn.StoreID, key txn.Key) {
	for _, w := range c.queue(store, key) {
		w.overtaken = true
	}
}

// checkWoken reports a wait that has ended badly, unless its wake-up may have gone to another request of its transaction.
func (c *Checker) checkWoken(w *wait, how string) {
	alsoOwed := func(other *wait) bool { return other != w && other.owed }
	if !w.owed || w.ambiguous || slices.ContainsFunc(c.queue(w.store, w.Key), alsoOwed) {
		return
	}
	c.violate(WakeUpLost, on(w.Key, w.Waiter, w.Holder), "%s released %q, and left %s, its first waiter, asleep: it %s %s later",
		w.store, w.Key, c.Name(w.Waiter), how, (c.Now() - w.releasedAt).Round(time.Microsecond))
}

// checkWokenInTime holds an ordinary waiter to a deadline. A fair one runs again first, which can take any time.
func (c *Checker) checkWokenInTime(w *wait) {
	if w.owed && !w.fair && c.Now()-w.releasedAt > c.wakeUpTime() && !c.View.StalledSince(w.store, w.releasedAt) {
		c.checkWoken(w, "woke only")
	}
}

func (c *Checker) wakeUpTime() time.Duration {
	const stages = 4 // a wake-up takes one
	return c.Store.WakeUpDelay + stages*c.World.StageLatency
}
