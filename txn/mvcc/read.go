package mvcc

import (
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
)

var probeReadFromLock = sim.NewProbe("read.from-lock", "a read takes its value from the lock of a transaction that it knows has committed")

// read ignores the in-memory table, because a pessimistic lock never blocks a read.
func (e *execution) read(c *txn.Read) *txn.Error {
	var blockers []txn.KeyLock
	readKey := func(key txn.Key, row *engine.Row) {
		switch {
		case !Blocks(row.Lock, key, c, e.Rules):
			version := versionAt(row, c.TS)
			e.returnValue(key, row, version)
			if c.NeedCommitTS && hasValue(version) {
				e.response.Commits = append(e.response.Commits, version.TS)
			}
		case slices.Contains(c.Committed, row.Lock.Start) && !c.NeedCommitTS:
			e.reach(probeReadFromLock)
			e.returnValue(key, row, new(commitRecordOf(row.Lock, 0)))
		default:
			blockers = append(blockers, txn.KeyLock{Key: key, Lock: row.Lock})
		}
	}
	for _, key := range c.Keys {
		readKey(key, e.Engine.Row(key))
	}
	if len(c.Keys) == 0 {
		visit := func(key txn.Key, row *engine.Row) bool {
			readKey(key, row)
			return c.Limit == 0 || len(e.response.Pairs)+len(blockers) < c.Limit
		}
		if c.Reverse {
			e.Engine.RowsReversed(c.Range)(visit)
		} else {
			e.Engine.Rows(c.Range)(visit)
		}
		txn.Scan{KeysOnly: c.KeysOnly}.DropValues(e.response.Pairs)
	}
	if blockers != nil {
		return keysAreLocked(blockers)
	}
	return nil
}

// Blocks reports whether a lock, or a key guard, keeps a read from the key's committed versions.
func Blocks(l *txn.Lock, key txn.Key, c *txn.Read, rules *txn.Rules) bool {
	switch {
	case l == nil, l.Type == txn.LockPessimistic, l.Type == txn.LockOnly:
		return false
	case c.ReadCommitted, !rules.ReadsStopAtLocks:
		return false
	case l.Start > c.TS, l.MinCommit > c.TS:
		return false
	case slices.Contains(c.Bypass, l.Start):
		return false
	case c.TS == txn.MaxTimestamp && key == l.Primary:
		// In two phases, a lock on the primary proves that the transaction has not committed. An async commit
		// has committed once its prewrites are done, with that lock still in place.
		return l.Async && rules.LatestReadStopsAtAsyncPrimary
	}
	return true
}
