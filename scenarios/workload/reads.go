package workload

import (
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// VaryScan draws a scan's order, its limit, and whether it reads values.
func VaryScan(c sim.Choices, scan script.Scan) script.Scan {
	const keysOnlyPercent = 20 // The checkers can tell less from such a scan.
	scan.Reverse = sim.Chance(c, 50)
	scan.Limit = sim.Pick(c, 0, 0, 1, 2, 3)
	scan.KeysOnly = sim.Chance(c, keysOnlyPercent)
	return scan
}

// varyRead gives a get or a scan the other forms that the workload's options ask for. It draws nothing if they ask for none.
func (c *client) varyRead(statement script.Statement) script.Statement {
	if c.ReplicaReads == 0 && c.VariedScans == 0 {
		return statement
	}
	switch read := statement.(type) {
	case script.Get:
		read.Replica = c.drawReplica()
		return read
	case script.Scan:
		if sim.Chance(c.random, c.VariedScans) {
			read = VaryScan(c.random, read)
		}
		read.Replica = c.drawReplica()
		return read
	}
	return statement
}

func (c *client) drawReplica() txn.StoreID {
	if !sim.Chance(c.random, c.ReplicaReads) {
		return 0
	}
	return txn.StoreID(sim.Between(c.random, 1, c.stores))
}

// beginReading begins a transaction that will only read. Half of them are stale reads, if the workload has those.
func (c *client) beginReading() {
	if c.Stale != 0 && sim.Chance(c.random, 50) {
		c.do(script.Begin{Options: txn.Options{Stale: c.Stale}})
		return
	}
	c.begin()
}
