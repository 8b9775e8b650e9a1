package mvcc

import (
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var (
	probeWithConflict = sim.NewProbe("lock.with-conflict", "fair locking takes a key over a newer record")
	probeRelock       = sim.NewProbe("lock.renewed", "a transaction locks a key again, with a larger for-update timestamp")
)

func (r *run) acquire(c *txn.AcquirePessimisticLock) *txn.Error {
	for _, key := range c.Keys {
		var err *txn.Error
		switch s := r.load(key); {
		case s.lock == nil:
			err = r.acquireFree(c, s)
		case s.lock.Start != c.Start:
			err = s.isLocked()
		case !s.lock.Pessimistic():
			err = s.fail(txn.LockTypeNotMatch, "", 0)
		default:
			err = r.acquireAgain(c, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) acquireFree(c *txn.AcquirePessimisticLock, s state) *txn.Error {
	newest, latest := s.Newest(txn.MaxTimestamp), version(s.Row, txn.MaxTimestamp)
	conflict := newest != nil && newest.TS > c.ForUpdate
	atStart := s.At(c.Start)
	taken, missing := c.MustNotExist && exists(latest), c.OnlyIfExists && !exists(latest)
	switch {
	case conflict && !c.Force:
		return s.fail(txn.WriteConflict, "PessimisticRetry", newest.TS)
	case atStart != nil && atStart.RollsBack(c.Start):
		return s.fail(txn.PessimisticLockRolledBack, "", 0)
	case conflict && (taken || missing):
		return s.fail(txn.WriteConflict, "PessimisticRetry", newest.TS)
	case taken:
		return s.fail(txn.AlreadyExist, "", 0)
	case missing:
		return nil
	}
	lock := reservation(c)
	if conflict {
		r.reach(probeWithConflict)
		lock.ForUpdate, lock.WithConflict, r.response.Conflict = newest.TS, true, newest.TS
	}
	r.putLock(s.key, lock)
	if c.ReturnValues || conflict {
		r.give(s.key, s.Row, latest)
	}
	return nil
}

// acquireAgain makes no conflict check: nothing can have committed under the transaction's own lock.
func (r *run) acquireAgain(c *txn.AcquirePessimisticLock, s state) *txn.Error {
	readAt := c.ForUpdate
	if c.Force && s.lock.ForUpdate > readAt {
		readAt, r.response.Conflict = s.lock.ForUpdate, s.lock.ForUpdate
	}
	seen := version(s.Row, readAt)
	switch taken := c.MustNotExist && exists(seen); {
	case taken && seen.TS > c.ForUpdate:
		return s.fail(txn.WriteConflict, "PessimisticRetry", seen.TS)
	case taken:
		return s.fail(txn.AlreadyExist, "", 0)
	case c.ForUpdate > s.lock.ForUpdate:
		r.reach(probeRelock)
		lock := reservation(c)
		lock.WithConflict = s.lock.WithConflict
		r.putLock(s.key, lock)
	}
	if c.ReturnValues || readAt != c.ForUpdate {
		r.give(s.key, s.Row, seen)
	}
	return nil
}

func reservation(c *txn.AcquirePessimisticLock) *txn.Lock {
	return &txn.Lock{
		Type: txn.LockPessimistic, Primary: c.Primary, Start: c.Start, ForUpdate: c.ForUpdate, MinCommit: c.MinCommit, TTL: c.TTL,
	}
}

// pessimisticRollback leaves no record, so a late acquire can lock the key again.
func (r *run) pessimisticRollback(c *txn.PessimisticRollback) *txn.Error {
	keys := c.Keys
	if len(keys) == 0 {
		keys = r.Found
	}
	for _, key := range keys {
		if s := r.load(key); s.lock != nil && releases(c, s.lock) {
			r.unlock(s)
		}
	}
	return nil
}

func releases(c *txn.PessimisticRollback, l *txn.Lock) bool {
	return l.Pessimistic() && l.Start == c.Start && l.ForUpdate <= c.ForUpdate
}
