package invariant

// GC must leave an open transaction its snapshot. The placement driver starts a hold with the start timestamp, so the
// safe point stays below it for one lifetime of a hold, whoever leads and whatever crashes. Renewals are not counted,
// since the wire does not show which driver needed them.

import (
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
	heldStart   txn.Timestamp
	heldUntil   sim.Time
}

func (c *Checker) onDriverAsked(from world.Addr, request *txn.PDRequest) {
	client := c.caller(from)
	switch request.Op {
	case txn.HoldSafePoint:
		// A machine has one hold, so a late renewal of an older one replaces it.
		if request.TS != client.heldStart {
			client.heldUntil = 0
		}
	case txn.DropHold:
		if request.TS == client.heldStart {
			client.heldUntil = 0
		}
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
		client.heldStart = reply.TS
		client.heldUntil = c.Now() + holdLifetime/time.Duration(100+c.MaxDriftPercent)*100
	case txn.AdvanceSafePoint:
		c.checkHolds(reply.TS)
	case txn.PublishSafePoint:
		c.publishedSafePoint = max(c.publishedSafePoint, reply.Request.TS)
	default:
	}
}

func (c *Checker) checkHolds(safePoint txn.Timestamp) {
	for i := range c.callers {
		if client := &c.callers[i]; c.Now() < client.heldUntil && safePoint >= client.heldStart {
			c.noteCause(SafePointTooHigh, on("", client.heldStart), "GC may go up to %s, though %s still holds its snapshot", safePoint, c.Name(client.heldStart))
		}
	}
}

// PublishedSafePoint returns the highest safe point that the placement driver has promised to pass on to the stores.
func (c *Checker) PublishedSafePoint() txn.Timestamp { return c.publishedSafePoint }
