package scheduler

import (
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/mvcc"
)

var probeGuard = sim.NewProbe("read.met-guard", "a read meets the key guard of an async or 1PC prewrite that is being written")

// A concurrencyManager orders reads with async and 1PC prewrites. A reader either raises maxTS before a prewrite
// calculates its commit timestamp, or meets that prewrite's guards.
type concurrencyManager struct {
	maxTS   txn.Timestamp
	guarded []*job
}

// RaiseMaxTS notes that someone may have read at ts.
func (c *concurrencyManager) RaiseMaxTS(ts txn.Timestamp) { c.maxTS = max(c.maxTS, ts) }

// MaxTS returns the highest timestamp at which someone may have read.
func (c *concurrencyManager) MaxTS() txn.Timestamp { return c.maxTS }

func (c *concurrencyManager) checkGuards(command txn.Command, rules *txn.Rules) *txn.Error {
	for _, j := range c.guarded {
		for _, guard := range j.guards {
			if meetsGuard(command, guard, rules) {
				return &txn.Error{Code: txn.KeyIsLocked, Key: guard.Key, Locks: []txn.KeyLock{guard}}
			}
		}
	}
	return nil
}

func meetsGuard(command txn.Command, guard txn.KeyLock, rules *txn.Rules) bool {
	switch c := command.(type) {
	case *txn.Read:
		_, named := slices.BinarySearch(c.Keys, guard.Key)
		scanned := len(c.Keys) == 0 && c.Range.Contains(guard.Key) && (!c.Reverse || rules.ReverseScanMeetsGuards)
		return (named || scanned) && mvcc.Blocks(guard.Lock, guard.Key, c, rules)
	case *txn.ScanLock:
		return c.Range.Contains(guard.Key) && guard.Start <= c.MaxStart
	}
	return false
}

func (c *concurrencyManager) dropGuards(j *job) {
	if j.guards != nil {
		c.guarded = slices.DeleteFunc(c.guarded, func(other *job) bool { return other == j })
	}
}

// OldestGuard returns the least start timestamp among the store's key guards, or the largest timestamp if it has none.
func (c *concurrencyManager) OldestGuard() txn.Timestamp {
	oldest := txn.MaxTimestamp
	for _, j := range c.guarded {
		for _, guard := range j.guards {
			oldest = min(oldest, guard.Start)
		}
	}
	return oldest
}
