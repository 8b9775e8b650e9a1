package invariant

import (
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// oracle holds that a timestamp is issued only below a ceiling that a majority of the placement drivers have on disk. The
// next leader starts from that ceiling, so any other timestamp could be issued again.
//
// It also holds that timestamps leave the drivers in rising order. That shows a deposed leader which still answers, even
// where no client is left waiting for the answer.
type oracle struct {
	// syncedCeiling is the ceiling as it was last read from the disk. It only rises, so it is read only when it is reached.
	syncedCeiling txn.Timestamp
	lastIssued    txn.Timestamp
	lastIssuer    world.Addr
}

func (c *Checker) checkIssued(reply *txn.PDReply) {
	if reply.TS < c.syncedCeiling || reply.TS == 0 {
		return
	}
	c.syncedCeiling = c.View.SyncedCeiling()
	if reply.TS >= c.syncedCeiling {
		c.violate(TimestampNotDurable, about{}, "the placement driver has issued %s, but a crash would restart it from %s", reply.TS, c.syncedCeiling)
	}
}

func (c *Checker) checkRising(driver world.Addr, reply *txn.PDReply) {
	if op := reply.Request.Op; op != txn.GetTimestamp && op != txn.BeginTxn {
		return
	}
	first := reply.TS - txn.Timestamp(reply.Request.Extra)
	if first <= c.lastIssued {
		c.violate(TimestampFallback, about{}, "%s has issued %s to %s, after %s had issued %s",
			c.View.MachineName(driver), first, reply.Request.By, c.View.MachineName(c.lastIssuer), c.lastIssued)
		return
	}
	c.lastIssued, c.lastIssuer = reply.TS, driver
}
