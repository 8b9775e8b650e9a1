package mvcc

import (
	"slices"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
)

var probeReadFromLock = sim.NewProbe("read.from-lock", "a read takes its value from the lock of a transaction that it knows has committed")

// read looks at the lock CF alone: the in-memory table holds nothing that blocks a read.
func (r *run) read(c *txn.Read) *txn.Error {
	var blockers []txn.KeyLock
	visit := func(key txn.Key, row *engine.Row) {
		switch {
		case !Blocks(row.Lock, key, c, r.Config.Defects):
			r.give(key, row, version(row, c.TS))
		case slices.Contains(c.Committed, row.Lock.Start):
			r.reach(probeReadFromLock)
			r.give(key, row, new(record(row.Lock, 0)))
		default:
			blockers = append(blockers, txn.KeyLock{Key: key, Lock: row.Lock})
		}
	}
	for _, key := range c.Keys {
		visit(key, r.Engine.Row(key))
	}
	if len(c.Keys) == 0 {
		for key, row := range r.Engine.Rows(c.Range) {
			visit(key, row)
		}
	}
	if blockers != nil {
		return &txn.Error{Code: txn.KeyIsLocked, Key: blockers[0].Key, Locks: blockers}
	}
	return nil
}

// Blocks reports whether a lock, or a key guard, keeps a read from the key's committed versions.
func Blocks(l *txn.Lock, key txn.Key, c *txn.Read, defects defect.Set) bool {
	switch {
	case l == nil, l.Type == txn.LockPessimistic, l.Type == txn.LockOnly:
		return false
	case c.ReadCommitted, defects.Has(defect.ReadIgnoresLocks):
		return false
	case l.Start > c.TS, l.MinCommit > c.TS:
		return false
	case slices.Contains(c.Bypass, l.Start):
		return false
	case c.TS == txn.MaxTimestamp && key == l.Primary:
		// A primary lock proves that nothing has committed, unless prewriting is what commits.
		return l.Async && !defects.Has(defect.LatestReadSkipsAsyncPrimary)
	}
	return true
}
