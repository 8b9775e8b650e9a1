package mvcc

import (
	"slices"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var (
	probeLockLost = sim.NewProbe("prewrite.lock-lost", "a prewrite finds that its pessimistic lock is gone")
	probeAmended  = sim.NewProbe("prewrite.amended", "a prewrite goes on without its lost lock, since nobody touched the key")
)

// checkLock is a prewrite's first step on a key that it has not yet prewritten.
func (p *prewriter) checkLock(k keyState, m *txn.Mutation) *txn.Error {
	expectsLock := p.pessimistic() && m.Action == txn.DoPessimisticCheck
	switch {
	case k.lock == nil && expectsLock:
		return p.amendPessimisticLock(k)
	case k.lock == nil:
		return nil
	case k.lock.Start != p.Start && expectsLock:
		return k.lockNotFound(txn.ReasonLockTsMismatch)
	case k.lock.Start != p.Start:
		return p.reportForeignLock(k)
	case !p.pessimistic():
		return k.fail(txn.LockTypeNotMatch)
	case p.Rules.PrewriteChecksForUpdateTS && m.ExpectForUpdate != 0 && m.ExpectForUpdate != k.lock.ForUpdate:
		// The fair lock that the client knows of was lost, and a late copy of its request took this one.
		return k.lockNotFound(txn.ReasonLockForUpdateTsMismatch)
	case expectsLock && m.ExpectForUpdate == 0 && k.lockedOverUnseenRecord():
		p.meetHole(defect.LateFairLockHidesCommit, p.Start)
	}
	return nil
}

// lockedOverUnseenRecord reports whether a fair request took the key over a newer record, and no statement has locked it since.
func (k keyState) lockedOverUnseenRecord() bool {
	return k.lock.WithConflict && k.At(k.lock.ForUpdate) != nil
}

// reportForeignLock gives a pessimistic transaction a TTL of zero, so that it rolls the holder back at once.
// If it waited while it holds locks, the deadlock detector would not know of that wait.
func (p *prewriter) reportForeignLock(k keyState) *txn.Error {
	if p.pessimistic() && p.Rules.PrewriteKillsHolder {
		k.lock = new(*k.lock)
		k.lock.TTL = 0
	}
	return k.failWithLock(txn.KeyIsLocked)
}

// amendPessimisticLock lets a prewrite go on without its lost lock, if the key has had no record since the transaction started.
func (p *prewriter) amendPessimisticLock(k keyState) *txn.Error {
	p.reach(probeLockLost)
	newest := k.newestRecord()
	switch {
	case !p.Rules.PrewriteChecksLostLock:
		return nil
	case !p.Rules.AmendLostLocks, newest != nil && newest.TS >= p.Start:
		return k.lockNotFound(txn.ReasonLockMissingAmendFail)
	}
	p.reach(probeAmended)
	return nil
}

// checkRecords is the second step: the check for conflicts in the write CF, and then for an insert's uniqueness.
func (p *prewriter) checkRecords(k keyState, m *txn.Mutation) *txn.Error {
	var err *txn.Error
	switch {
	case !p.pessimistic():
		err = p.checkSinceStart(k, txn.ReasonOptimistic)
	case m.Action == txn.DoConstraintCheck:
		err = p.checkSinceStart(k, txn.ReasonLazyUniquenessCheck)
	case m.Action == txn.DoPessimisticCheck:
		return nil // The key was checked when it was locked.
	case p.refusedByOwnRollback(k):
		return k.writeConflict(txn.ReasonSelfRolledBack, p.Start)
	case p.Retry && p.Rules.RetryChecksUnlockedKeys:
		err = p.checkSinceForUpdate(k)
	default:
		return nil // TiKV reads no records for the first attempt on an unlocked key.
	}
	if err == nil && shouldNotExist(m.Op) && hasValue(k.newestVersion()) {
		return k.fail(txn.AlreadyExist)
	}
	return err
}

// checkAssertion is the third step. Unless the request is strict, it checks only a key whose records have been read already.
func (p *prewriter) checkAssertion(k keyState, m *txn.Mutation) *txn.Error {
	if m.Assertion == txn.AssertNothing {
		return nil
	}
	checkedConflicts := !p.pessimistic() || m.Action == txn.DoConstraintCheck || p.unlocked(m) && p.Retry
	amended := m.Action == txn.DoPessimisticCheck && k.lock == nil
	if !p.StrictAssertions && !checkedConflicts && !amended {
		return nil
	}
	version := k.newestVersion()
	if hasValue(version) == (m.Assertion == txn.AssertExist) {
		return nil
	}
	if !checkedConflicts {
		// The client may be wrong only because it has lost a lock, which is then the error to report.
		if err := p.checkSinceForUpdate(k); err != nil {
			return err
		}
	}
	err := &txn.Error{Code: txn.AssertionFailed, Reason: txn.ReasonExist, Key: k.key}
	if m.Assertion == txn.AssertNotExist {
		err.Reason = txn.ReasonNotExist
	}
	if version != nil {
		err.Start, err.TS = version.Start, version.TS
	}
	return err
}

func shouldNotExist(op txn.Op) bool { return op == txn.OpInsert || op == txn.OpCheckNotExists }

// refusedByOwnRollback reports whether an unlocked key is refused for the rollback with which a resolver ended the
// transaction. That record is on the primary or, under async commit and 1PC, on any key. TiKV has no such check,
// and finds the record only if the request is marked as a retry.
func (p *prewriter) refusedByOwnRollback(k keyState) bool {
	var checked bool
	var hole defect.Defect
	switch {
	case k.key == p.Primary:
		checked = p.Rules.UnlockedPrimaryChecksRollback
		hole = defect.UnlockedPrimaryPassesRollback
	case p.Async || p.OnePC:
		checked = p.Rules.UnlockedAsyncChecksRollback
		hole = defect.AsyncCommitPassesRollback
	default:
		return false
	}
	rolledBack := k.txnCommitRecord(p.Start).status == txn.StatusRolledBack
	if rolledBack && !checked {
		p.meetHole(hole, p.Start)
	}
	return rolledBack && checked
}

// checkSinceStart refuses a key that has any record above the transaction's start.
func (p *prewriter) checkSinceStart(k keyState, reason string) *txn.Error {
	newest := k.newestRecord()
	twoPhase := !p.Async && !p.OnePC
	if p.Rules.OnlyVersionsConflict && twoPhase && !k.txnCommitRecord(p.Start).exists() {
		newest = k.newestVersion()
	}
	switch {
	case newest == nil:
		return nil
	case newest.RollsBack(p.Start):
		return k.writeConflict(txn.ReasonSelfRolledBack, newest.TS)
	case newest.TS > p.Start && p.Rules.PrewriteChecksConflicts:
		return k.writeConflict(reason, newest.TS)
	}
	return nil
}

// checkSinceForUpdate refuses an unlocked key that has a commit above the for-update timestamp. The lock on the
// key's row should have kept others away, so that commit is the transaction's own, or the lock was lost.
func (p *prewriter) checkSinceForUpdate(k keyState) *txn.Error {
	for _, w := range slices.Backward(k.Writes) {
		switch {
		case w.RollsBack(p.Start):
			return k.writeConflict(txn.ReasonSelfRolledBack, w.TS)
		case w.TS <= p.ForUpdate:
			return nil
		case w.Type != txn.WriteRollback:
			err := k.lockNotFound(txn.ReasonNonLockKeyConflict)
			err.TS = w.TS
			return err
		}
	}
	return nil
}
