package mvcc

import (
	"slices"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var probeCommitTooLow = sim.NewProbe("commit.below-minimum", "a commit is refused because a reader pushed the lock's minimum")

func (r *run) commit(c *txn.Commit) *txn.Error {
	if c.Commit <= c.Start {
		return txn.Fail(txn.InvalidTxnTso)
	}
	return r.resolve(c.Keys, txn.Resolution{Start: c.Start, Commit: c.Commit})
}

// commitKey does not look at the TTL: a lock is good until someone removes it.
func (r *run) commitKey(s state, fate txn.Resolution) *txn.Error {
	switch {
	case !s.lockedBy(fate.Start):
		if s.outcome(fate.Start).status != txn.StatusCommitted {
			return s.fail(txn.TxnLockNotFound, "", 0)
		}
		return nil
	case fate.Commit < s.lock.MinCommit:
		r.reach(probeCommitTooLow)
		return s.fail(txn.CommitTsExpired, "", s.lock.MinCommit)
	case !s.lock.Pessimistic():
		r.change(txn.PutWrite, s.key, record(s.lock, fate.Commit))
	case r.has(defect.ResolveCommitsPessimisticLock):
		r.change(txn.PutWrite, s.key, txn.Write{Type: txn.WriteLock, TS: fate.Commit, Start: fate.Start})
	}
	r.unlock(s)
	return nil
}

func (r *run) resolveKey(s state, fate txn.Resolution) *txn.Error {
	if fate.Commit == 0 {
		return r.rollbackKey(s, fate.Start, collapsing)
	}
	return r.commitKey(s, fate)
}

func (r *run) resolve(keys []txn.Key, fate txn.Resolution) *txn.Error {
	for _, key := range keys {
		if err := r.resolveKey(r.load(key), fate); err != nil {
			return err
		}
	}
	return nil
}

// resolveLock trusts the fates that it is given: it checks no TTL and no primary.
func (r *run) resolveLock(c *txn.ResolveLock) *txn.Error {
	if len(c.Keys) > 0 {
		return r.resolve(c.Keys, c.Txns[0])
	}
	for _, key := range r.Found {
		s := r.load(key)
		switch fate := fateOf(c, s.lock); {
		case fate == nil:
		case fate.Commit != 0 && fate.Commit <= fate.Start:
			return txn.Fail(txn.InvalidTxnTso)
		default:
			if err := r.resolveKey(s, *fate); err != nil {
				return err
			}
		}
	}
	return nil
}

func fateOf(c *txn.ResolveLock, l *txn.Lock) *txn.Resolution {
	if i := slices.IndexFunc(c.Txns, func(fate txn.Resolution) bool { return l != nil && fate.Start == l.Start }); i >= 0 {
		return &c.Txns[i]
	}
	return nil
}
