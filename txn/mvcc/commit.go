package mvcc

import (
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var probeCommitTooLow = sim.NewProbe("commit.below-minimum", "a commit is refused because a reader pushed the lock's minimum")

func (e *execution) commit(c *txn.Commit) *txn.Error {
	if c.Commit <= c.Start {
		return txn.Fail(txn.InvalidTxnTso)
	}
	return e.resolveKeys(c.Keys, txn.Resolution{Start: c.Start, Commit: c.Commit})
}

// commitKey does not look at the TTL: a lock is good until someone removes it.
func (e *execution) commitKey(k keyState, start, commit txn.Timestamp) *txn.Error {
	if !k.lockedBy(start) {
		if k.txnCommitRecord(start).status == txn.StatusCommitted {
			return nil
		}
		return k.fail(txn.TxnLockNotFound)
	}
	switch {
	case commit < k.lock.MinCommit:
		e.reach(probeCommitTooLow)
		return &txn.Error{Code: txn.CommitTsExpired, Key: k.key, TS: k.lock.MinCommit}
	case !k.lock.Pessimistic():
		e.writeCommitRecord(k, k.lock, commit)
	case e.Rules.CommitDropsPessimisticLock:
		// A key that was never prewritten is no part of the commit, so it gets no record.
	default:
		e.modify(txn.PutWrite, k.key, txn.Write{Type: txn.WriteLock, TS: commit, Start: start})
	}
	e.unlock(k)
	return nil
}

// writeCommitRecord replaces any record that the key has at that timestamp, as a write to RocksDB does.
func (e *execution) writeCommitRecord(k keyState, lock *txn.Lock, commit txn.Timestamp) {
	if old := k.At(commit); old != nil && old.Type != txn.WriteRollback && old.Start != lock.Start {
		e.meetHole(defect.UnlockedWriteReplacesCommit, old.Start)
	}
	e.modify(txn.PutWrite, k.key, commitRecordOf(lock, commit))
}

func (e *execution) resolveKey(k keyState, r txn.Resolution) *txn.Error {
	if r.Commit == 0 {
		return e.rollbackKey(k, r.Start, rollbackStyle{collapse: true})
	}
	return e.commitKey(k, r.Start, r.Commit)
}

func (e *execution) resolveKeys(keys []txn.Key, r txn.Resolution) *txn.Error {
	for _, key := range keys {
		if err := e.resolveKey(e.load(key), r); err != nil {
			return err
		}
	}
	return nil
}

// resolveLock trusts the outcomes that it is given: it checks no TTL and no primary.
func (e *execution) resolveLock(c *txn.ResolveLock) *txn.Error {
	if len(c.Keys) > 0 {
		return e.resolveKeys(c.Keys, c.Txns[0])
	}
	for _, key := range e.Found {
		k := e.load(key)
		r, found := resolutionOf(c, k.lock)
		if !found {
			continue // The lock has gone since the scan, which held no latches.
		}
		if r.Commit != 0 && r.Commit <= r.Start {
			return txn.Fail(txn.InvalidTxnTso)
		}
		// A failed first statement can leave a pessimistic lock that names itself as the primary. A status check then
		// pushes its min_commit_ts, though the transaction has committed under another primary. TiKV tests that minimum
		// before it looks at the lock's type, and so refuses the whole command.
		if k.lock.Pessimistic() && r.Commit != 0 && r.Commit < k.lock.MinCommit {
			if e.Rules.ResolveDropsPushedLock {
				e.unlock(k)
				continue
			}
			e.meetHole(defect.StrayPrimaryBlocksResolve, r.Start)
		}
		if err := e.resolveKey(k, r); err != nil {
			return err
		}
	}
	return nil
}

// resolutionOf returns what c says of the transaction that holds l, which may be nil.
func resolutionOf(c *txn.ResolveLock, l *txn.Lock) (r txn.Resolution, found bool) {
	for _, r := range c.Txns {
		if l != nil && r.Start == l.Start {
			return r, true
		}
	}
	return txn.Resolution{}, false
}
