package scheduler

import (
	"slices"

	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/internal/small"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A latchID is a key's full hash or, with StoreConfig.LatchSlots, its slot.
type latchID uint64

// latches let one command at a time work on a key. Every command takes them in the same order,
// and keeps those it has while it waits for the next, so they cannot deadlock.
type latches struct {
	queues small.Map[latchID, *latchQueue]
	spare  slab.Spares[latchQueue]
	slots  int
}

// A latchQueue is first come, first served. Its head has the latch.
type latchQueue struct{ claims []*claim }

// A claim is the latches that one command needs.
type claim struct {
	ids    []latchID
	inline [2]latchID // Backs ids for a small command, which saves an allocation.
	owned  int        // It has the latches ids[:owned].
	queued bool       // It waits for ids[owned].
	wake   sim.Handler
}

func (l *latches) id(key txn.Key) latchID {
	hash := latchID(sim.Digest(0).WithText(string(key)))
	if l.slots > 0 {
		return hash % latchID(l.slots)
	}
	return hash
}

func (l *latches) prepare(c *claim, keys []txn.Key, wake sim.Handler) {
	*c = claim{wake: wake}
	c.ids = c.inline[:0]
	for _, key := range keys {
		c.ids = append(c.ids, l.id(key))
	}
	if len(c.ids) > 1 {
		slices.Sort(c.ids)
		c.ids = slices.Compact(c.ids)
	}
}

// acquire reports whether c has all its latches. If not, it is woken when it can go further.
func (l *latches) acquire(c *claim) bool {
	for ; c.owned < len(c.ids); c.owned++ {
		q := l.queue(c.ids[c.owned])
		if !c.queued {
			q.claims = append(q.claims, c)
		}
		c.queued = q.claims[0] != c
		if c.queued {
			return false
		}
	}
	return true
}

func (l *latches) queue(id latchID) *latchQueue {
	q := l.queues.Edit(id)
	if *q == nil {
		*q = l.spare.Take()
	}
	return *q
}

// handLatchTo gives a woken fair waiter its one latch as soon as the present owner releases it, ahead of the queue.
// It does not wake the waiter. Where two keys share a slot, the second such waiter queues like anyone else.
func (l *latches) handLatchTo(waiter *claim) {
	q := l.queues.Get(waiter.ids[0])
	alreadyHandedOver := len(q.claims) > 1 && !q.claims[1].queued
	if !alreadyHandedOver {
		q.claims = slices.Insert(q.claims, 1, waiter)
		waiter.owned = 1
	}
}

// abandon leaves a woken claim's place at the head of its queue taken for ever.
func (l *latches) abandon(c *claim) {
	l.queues.Get(c.ids[c.owned]).claims[0] = new(claim)
	c.queued = false
}

// release gives up what c owns and, if it was woken at the head of a queue, that place too.
func (l *latches) release(c *claim, wake func(sim.Handler)) {
	held := c.ids[:c.owned]
	if c.queued {
		held = c.ids[:c.owned+1]
	}
	for _, id := range held {
		q := l.queues.Get(id)
		q.claims = slices.Delete(q.claims, 0, 1)
		if len(q.claims) == 0 {
			l.queues.Delete(id)
			l.spare.Return(q)
		} else if next := q.claims[0]; next.queued {
			wake(next.wake)
		}
	}
	c.owned = 0
	c.queued = false
}
