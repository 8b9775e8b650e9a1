package invariant

// GC must leave an open transaction its snapshot. The placement driver starts a hold with the start timestamp, so the
// safe point stays below it for one lifetime of a hold, whoever leads and whatever crashes. Renewals are not counted,
// since the wire does not show which driver needed them.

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
	until sim.Time
}

func (c *Checker) onDriverAsked(from world.Addr, request *txn.PDRequest) {
	client := c.caller(from)
	switch request.Op {
	case txn.HoldSafePoint:
	case txn.DropHold:
		now := c.Now()
		client.holds = slices.DeleteFunc(client.holds, func(h snapshotHold) bool { return h.start == request.TS || h.until <= now })
	default:
		client.owedReplies++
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
		shortestLifetime := holdLifetime / time.Duration(100+c.MaxDriftPercent) * 100
		client.holds = append(client.holds, snapshotHold{reply.TS, c.Now() + shortestLifetime})
	case txn.AdvanceSafePoint:
		c.checkHolds(reply.TS)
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
