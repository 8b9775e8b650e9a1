package invariant

// GC must leave an open transaction its snapshot. The placement driver starts a hold with the start timestamp, so the
// safe point stays below it for one lifetime of a hold, whoever leads and whatever crashes. Renewals are counted
// only where there is one driver, since the wire does not show which of several needed them.

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

const holdLifetime = 30 * time.Second

// A driverClient is what the placement drivers owe one machine.
type driverClient struct {
	// owedReplies counts its requests that have reached a driver and have not been served.
	owedReplies int
	holds       []snapshotHold
}

type snapshotHold struct {
	start txn.Timestamp
	// until is how long it is sure to bind, and heardAt when a driver last heard of it.
	until, heardAt sim.Time
}

func (c *Checker) onDriverAsked(from world.Addr, request *txn.PDRequest) {
	client := c.caller(from)
	switch request.Op {
	case txn.HoldSafePoint:
		c.onHoldRenewed(client, request.TS)
		return
	case txn.DropHold:
		client.holds = slices.DeleteFunc(client.holds, func(h snapshotHold) bool { return h.start == request.TS || !c.mayStillHold(h) })
		return
	case txn.AdvanceSafePoint:
		c.onAdvanceAsked(client, request)
	case txn.FinishDrop:
		c.onDropFinished(request.TS, false)
	default:
	}
	client.owedReplies++
}

// onHoldRenewed extends a hold that has not lapsed. The safe point may already have passed one that has.
func (c *Checker) onHoldRenewed(client *caller, start txn.Timestamp) {
	c.leastSafePoint = min(c.leastSafePoint, start-1)
	i := slices.IndexFunc(client.holds, func(h snapshotHold) bool { return h.start == start })
	if i < 0 {
		client.holds = append(client.holds, snapshotHold{start: start, heardAt: c.Now()})
		return
	}
	h := &client.holds[i]
	h.heardAt = c.Now()
	if c.Drivers == 1 && c.Now() < h.until {
		h.until = c.Now() + c.onFastestClock(holdLifetime)
	}
}

func (c *Checker) onDriverAnswered(to world.Addr, reply *txn.PDReply) {
	c.highestIssued = max(c.highestIssued, reply.TS)
	client := c.caller(to)
	client.owedReplies--
	if client.owedReplies < 0 {
		c.noteCause(FalseAnswer, about{}, "the placement driver has served %s's %s twice", reply.Request.By, reply.Request)
	}
	switch reply.Request.Op {
	case txn.BeginTxn:
		client.holds = append(client.holds, snapshotHold{reply.TS, c.Now() + c.onFastestClock(holdLifetime), c.Now()})
	case txn.AdvanceSafePoint:
		c.checkHolds(reply.TS)
		c.checkAdvance(reply)
	case txn.ScheduleDrop:
		c.drops = append(c.drops, scheduledDrop{Drop: txn.Drop{Range: reply.Request.Range, TS: reply.TS}, scheduledAt: c.Now()})
	case txn.FinishDrop:
		c.onDropFinished(reply.Request.TS, true)
	case txn.PublishSafePoint:
		c.publishedSafePoint = max(c.publishedSafePoint, reply.Request.TS)
	default:
	}
}

func (c *Checker) checkHolds(safePoint txn.Timestamp) {
	for i := range c.callers {
		for _, h := range c.callers[i].holds {
			if c.Now() < h.until && safePoint >= h.start {
				c.noteCause(SafePointTooHigh, on("", h.start), "GC may go up to %s, though %s still holds its snapshot", safePoint, c.Name(h.start))
			}
		}
	}
}

// PublishedSafePoint returns the highest safe point that the placement driver has promised to pass on to the stores.
func (c *Checker) PublishedSafePoint() txn.Timestamp { return c.publishedSafePoint }
