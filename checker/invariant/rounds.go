package invariant

// GC must do its work, and no read would show that it does not. The placement driver lets the safe point advance as far as
// the holds allow, and hands out each range that is due until it has been dropped. The worker drops those ranges and
// publishes the safe point. Each store then answers once it has dropped the old versions.

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

type rounds struct {
	// advance is the last request for a safe point, if no other call of its worker was unanswered when it came.
	advance   *txn.PDRequest
	advanceAt sim.Time
	// leastSafePoint is what its answer must reach.
	leastSafePoint txn.Timestamp
	// holdsKnownAt is when the last new leader of the placement drivers is sure to have heard of every hold.
	holdsKnownAt sim.Time
	drops        []scheduledDrop
	// lateKeys have had a record applied at or below the safe point, perhaps after a replica's pass.
	lateKeys map[replicaKey]bool
}

type replicaKey struct {
	store txn.StoreID
	key   txn.Key
}

// A scheduledDrop is a range that the placement driver has acknowledged. FinishedAt is zero until it acknowledges the end too.
type scheduledDrop struct {
	txn.Drop
	scheduledAt, finishedAt sim.Time
	finishing               bool
}

func (c *Checker) onDriverElected(e event.PDElected) {
	if !e.First {
		c.leastSafePoint, c.holdsKnownAt = 0, c.Now()+c.longest(holdLifetime)
	}
}

func (c *Checker) onAdvanceAsked(worker *caller, request *txn.PDRequest) {
	c.advance, c.advanceAt, c.leastSafePoint = nil, c.Now(), 0
	if worker.owedReplies > 0 {
		return
	}
	c.advance = request
	// Several drivers each have their own holds, and a real client has holds that the wire does not show.
	if c.Drivers != 1 || !c.JudgeClients || c.Now() < c.holdsKnownAt {
		return
	}
	now := c.highestIssued.Physical()
	c.leastSafePoint = (now - min(now, txn.ToMillis(c.GCLifeTime))).Timestamp()
	for i := range c.callers {
		for _, h := range c.callers[i].holds {
			if c.mayStillHold(h) {
				c.leastSafePoint = min(c.leastSafePoint, h.start-1)
			}
		}
	}
}

func (c *Checker) checkAdvance(reply *txn.PDReply) {
	if reply.Request != c.advance {
		return
	}
	if reply.TS < c.leastSafePoint {
		c.noteCause(GCWorkUndone, about{}, "the safe point stays at %s, though nothing holds it below %s", reply.TS, c.leastSafePoint)
	}
	for _, d := range c.drops {
		given := slices.Contains(reply.Drops, d.Drop)
		switch {
		case !given && !d.finishing && d.scheduledAt < c.advanceAt && d.TS <= reply.TS:
			c.noteCause(GCWorkUndone, on(d.Start), "GC is not told to drop %s, which is due", d.Range)
		case given && d.finishedAt != 0 && d.finishedAt < c.advanceAt:
			c.noteCause(GCWorkUndone, on(d.Start), "GC is told to drop %s again, though it has reported that done", d.Range)
		}
	}
}

// onDropFinished follows a FinishDrop, first as it arrives and then as it is acknowledged.
func (c *Checker) onDropFinished(ts txn.Timestamp, acknowledged bool) {
	for i := range c.drops {
		if d := &c.drops[i]; d.TS == ts {
			d.finishing = true
			if acknowledged {
				d.finishedAt = c.Now()
			}
		}
	}
}

// RoundSucceeded tells the checker that the worker has ended a round of GC with no error.
func (c *Checker) RoundSucceeded() {
	round := c.round
	undropped := slices.ContainsFunc(c.drops, func(d scheduledDrop) bool {
		return !d.finishing && d.TS <= round.safePoint && d.scheduledAt < c.advanceAt
	})
	if c.JudgeClients && (undropped && c.advance != nil || c.publishedSafePoint < round.safePoint) {
		c.noteCause(GCWorkUndone, about{}, "a round of GC has ended well, but has not dropped every due range and published its safe point %s", round.safePoint)
	}
}

func (c *Checker) noteLateRecords(e *event.Applied) {
	for i := range e.Batch.Modifies {
		if m := &e.Batch.Modifies[i]; m.Kind == txn.PutWrite && m.Write.TS <= c.safePoint {
			c.lateKeys[replicaKey{e.Store, m.Key}] = true
		}
	}
}

// WrittenLate reports whether a store's copy of a key may have gained an old record after GC had passed it.
func (c *Checker) WrittenLate(store txn.StoreID, key txn.Key) bool {
	return c.lateKeys[replicaKey{store, key}]
}

func (c *Checker) mayStillHold(h snapshotHold) bool {
	return c.Now() < h.heardAt+c.longest(holdLifetime)+time.Millisecond
}
