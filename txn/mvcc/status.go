package mvcc

import (
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var (
	probeExpired         = sim.NewProbe("status.expired", "a status check rolls back a primary that has outlived its TTL")
	probeExpiredLock     = sim.NewProbe("status.expired-pessimistic", "a status check clears an expired pessimistic primary")
	probeMissing         = sim.NewProbe("status.missing", "a status check rolls back a transaction whose primary has no lock")
	probePushed          = sim.NewProbe("status.pushed", "a status check pushes a lock's minimum commit timestamp")
	probeMismatch        = sim.NewProbe("status.primary-mismatch", "a status check finds a lock that names another primary")
	probeSecondaryBarred = sim.NewProbe("status.secondary-barred", "an async commit is rolled back because one of its prewrites has not landed")
)

func (r *run) checkTxnStatus(c *txn.CheckTxnStatus) *txn.Error {
	s := r.load(c.Primary)
	if !s.lockedBy(c.Start) {
		return r.statusWithoutLock(c, s)
	}
	l := s.lock
	stray := c.VerifyPrimary && l.Primary != s.key && !r.has(defect.StatusCheckTrustsSecondary)
	switch {
	case stray && l.Pessimistic() && !c.ResolvingPessimistic:
		r.unlock(s)
		return r.statusWithoutLock(c, s)
	case stray:
		r.reach(probeMismatch)
		err := s.isLocked()
		err.Code = txn.PrimaryMismatch
		return err
	case l.Async && !c.ForceSyncCommit:
		r.alive(s.key, l)
	case r.dropStaleLock(s):
	case l.Expired(c.Now) && l.Pessimistic() && c.ResolvingPessimistic:
		r.reach(probeExpiredLock)
		r.unlock(s)
		r.response.Status = txn.StatusExpiredPessimistic
	case l.Expired(c.Now):
		r.reach(probeExpired)
		r.rollbackLock(s, collapsing)
		r.response.Status = txn.StatusExpired
	default:
		r.push(c, s)
	}
	return nil
}

func (r *run) alive(key txn.Key, l *txn.Lock) {
	r.response.Status = txn.StatusAlive
	r.response.Locks = append(r.response.Locks, txn.KeyLock{Key: key, Lock: l})
}

// dropStaleLock answers for a fair lock that landed after its transaction had ended, and reports whether it was one.
func (r *run) dropStaleLock(s state) bool {
	if !s.lock.Pessimistic() || !s.lock.WithConflict {
		return false
	}
	o := s.outcome(s.lock.Start)
	if o.status != 0 {
		r.unlock(s)
		r.answer(o)
	}
	return o.status != 0
}

// push lets a reader past a live lock, by making its transaction commit above the read.
func (r *run) push(c *txn.CheckTxnStatus, s state) {
	l := s.lock
	if l.MinCommit != 0 && c.Caller != txn.MaxTimestamp && c.Caller >= l.MinCommit {
		r.reach(probePushed)
		l = new(*l)
		l.MinCommit = max(c.Caller+1, c.Now)
		r.putLock(s.key, l)
	}
	r.alive(s.key, l)
	r.response.Pushed = c.Caller != 0 && l.MinCommit > c.Caller || c.Caller == txn.MaxTimestamp
}

func (r *run) statusWithoutLock(c *txn.CheckTxnStatus, s state) *txn.Error {
	switch o := s.outcome(c.Start); {
	case o.status != 0:
		r.answer(o)
	case !c.RollbackIfMissing:
		return s.fail(txn.TxnNotFound, "", 0)
	case c.ResolvingPessimistic:
		r.response.Status = txn.StatusMissing
	default:
		r.reach(probeMissing)
		r.response.Status = txn.StatusMissingRolledBack
		if !r.has(defect.MissingPrimaryLeavesNoRollback) {
			r.writeRollback(s, c.Start, !r.has(defect.MissingLockRollbackCollapsible), protecting)
		}
	}
	return nil
}

// heartbeat renews even a lock that has expired.
func (r *run) heartbeat(c *txn.TxnHeartBeat) *txn.Error {
	s := r.load(c.Primary)
	if !s.lockedBy(c.Start) {
		return s.fail(txn.TxnNotFound, "", 0)
	}
	l := s.lock
	if c.TTL > l.TTL {
		l = new(*l)
		l.TTL = c.TTL
		// A fair lock over a conflict may be a late copy on a committed primary, whose commit must stay repeatable.
		if !l.Async && !l.WithConflict {
			l.MinCommit = max(l.MinCommit, c.MinCommit)
		}
		r.putLock(s.key, l)
	}
	r.alive(s.key, l)
	return nil
}

// checkSecondaryLocks stops at the first key that settles the transaction's fate.
func (r *run) checkSecondaryLocks(c *txn.CheckSecondaryLocks) *txn.Error {
	for _, key := range c.Keys {
		s := r.load(key)
		own := s.lockedBy(c.Start)
		if own && !s.lock.Pessimistic() {
			r.alive(key, s.lock)
			continue
		}
		r.response.Locks = nil
		if own {
			r.unlock(s)
		}
		o := s.outcome(c.Start)
		if o.status == 0 {
			r.reach(probeSecondaryBarred)
			r.writeRollback(s, c.Start, true, collapsing)
			o.status = txn.StatusRolledBack
		}
		r.answer(o)
		break
	}
	return nil
}
