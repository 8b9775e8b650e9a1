package mvcc

import (
	"slices"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var (
	probeLockLost    = sim.NewProbe("prewrite.lock-lost", "a prewrite finds that its pessimistic lock is gone")
	probeAmended     = sim.NewProbe("prewrite.amended", "a prewrite goes on without its lost lock, since nobody touched the key")
	probeAfterCommit = sim.NewProbe("prewrite.after-commit", "a late prewrite finds that its transaction has committed")
	probeFallback    = sim.NewProbe("prewrite.fallback", "an async or 1PC prewrite falls back to two phases")
	probeOnePC       = sim.NewProbe("prewrite.one-phase", "a prewrite commits its transaction in one phase")
	probeLongValue   = sim.NewProbe("prewrite.long-value", "a value goes to the default CF")
)

const selfRolledBack = "SelfRolledBack"

// A prewrite is one Prewrite request in progress.
type prewrite struct {
	*run
	*txn.Prewrite
	calculating bool          // async or 1PC, and not fallen back
	minCommit   txn.Timestamp // the largest over its keys
}

func (r *run) prewrite(c *txn.Prewrite) *txn.Error {
	p := prewrite{run: r, Prewrite: c, calculating: c.Async || c.OnePC}
	var blockers []txn.KeyLock
	for i, key := range c.Keys {
		s, wasCalculating := r.load(key), p.calculating
		err := p.mutate(s, &c.Mutations[i])
		if commit := p.committedAlready(s, &c.Mutations[i], mayFollowCommit(err) || p.calculating != wasCalculating); commit != 0 {
			r.reach(probeAfterCommit)
			r.Modifies, r.Guards, r.response.Commit = nil, nil, commit
			return nil
		}
		switch {
		case err == nil:
		case err.Code == txn.KeyIsLocked:
			blockers = append(blockers, err.Locks...)
		default:
			return err
		}
	}
	switch {
	case blockers != nil:
		return &txn.Error{Code: txn.KeyIsLocked, Key: blockers[0].Key, Locks: blockers}
	case p.calculating && c.OnePC:
		p.commitInOnePhase()
	case p.calculating:
		r.response.MinCommit = p.minCommit
	case c.OnePC:
		for i, m := range r.Modifies {
			if m.Kind == txn.PutLock && m.Lock.Async {
				plain := *m.Lock
				plain.Async = false
				r.Modifies[i].Lock = &plain
			}
		}
	}
	return nil
}

// mayFollowCommit reports whether a key's refusal could be the work of the transaction's own commit, or of a later one.
func mayFollowCommit(err *txn.Error) bool {
	return err != nil && (err.Code == txn.KeyIsLocked || err.Code == txn.PessimisticLockNotFound ||
		err.Code == txn.WriteConflict && err.Reason != selfRolledBack)
}

// committedAlready makes a prewrite idempotent after its commit. TiKV looks only when a key is
// refused or falls back; an unlocked key may meet no check that would refuse it, so it is always looked up.
func (p *prewrite) committedAlready(s state, m *txn.Mutation, refused bool) txn.Timestamp {
	if p.unlocked(m) && p.has(defect.RetriedPrewriteCommitsTwice) || !refused && (!p.unlocked(m) || !p.stricter()) {
		return 0
	}
	return s.outcome(p.Start).commit
}

// stricter reports whether an unlocked key gets the checks that TiKV lacks. A raw command asks what TiKV itself would answer.
func (p *prewrite) stricter() bool { return !p.response.Request.Raw }

// barredForGood reports whether an unlocked key decides its transaction, which a resolver may have told others had failed.
func (p *prewrite) barredForGood(s state) bool {
	return (p.Async || p.OnePC || s.key == p.Primary) && s.outcome(p.Start).status == txn.StatusRolledBack
}

func (p *prewrite) pessimistic() bool { return p.ForUpdate != 0 }

func (p *prewrite) unlocked(m *txn.Mutation) bool {
	return p.pessimistic() && m.Action == txn.SkipPessimisticCheck
}

func (p *prewrite) mutate(s state, m *txn.Mutation) *txn.Error {
	if p.pessimistic() && m.Op == txn.OpCheckNotExists {
		return s.fail(txn.Other, "a pessimistic prewrite cannot only check a key", 0)
	}
	if s.lockedBy(p.Start) && !s.lock.Pessimistic() {
		p.repeat(s.lock)
		return nil
	}
	if err := p.checkLock(s, m); err != nil {
		return err
	}
	if err := p.checkRecords(s, m); err != nil {
		return err
	}
	if m.Op == txn.OpCheckNotExists {
		p.minCommit = max(p.minCommit, p.MinCommit, p.Start+1)
	} else {
		p.writeLock(s, m)
	}
	return nil
}

// repeat answers a duplicate as the original was answered.
func (p *prewrite) repeat(own *txn.Lock) {
	p.calculating = p.calculating && own.Async
	p.minCommit = max(p.minCommit, own.MinCommit)
	p.reportFloor(own)
}

// reportFloor tells the client of a minimum that the primary may not share.
func (p *prewrite) reportFloor(lock *txn.Lock) {
	if p.Config.OnlyVersionsConflict {
		p.response.Floor = max(p.response.Floor, lock.MinCommit)
	}
}

func (p *prewrite) checkLock(s state, m *txn.Mutation) *txn.Error {
	expectsLock := p.pessimistic() && m.Action == txn.DoPessimisticCheck
	switch {
	case s.lock == nil && expectsLock:
		return p.amend(s)
	case s.lock == nil:
		return nil
	case s.lock.Start != p.Start && expectsLock:
		return s.fail(txn.PessimisticLockNotFound, "LockTsMismatch", 0)
	case s.lock.Start != p.Start:
		if p.pessimistic() && p.Config.PrewriteKillsHolder {
			// This wait would be invisible to the deadlock detector, so the holder is made to look expired.
			doomed := *s.lock
			doomed.TTL, s.lock = 0, &doomed
		}
		return s.isLocked()
	case !p.pessimistic():
		return s.fail(txn.LockTypeNotMatch, "", 0)
	case m.ExpectForUpdate != 0 && m.ExpectForUpdate != s.lock.ForUpdate && !p.has(defect.ForceLockReplayHidesConflict):
		return s.fail(txn.PessimisticLockNotFound, "LockForUpdateTsMismatch", 0)
	}
	return nil
}

// amend lets a lost lock pass if the key has had no record since the transaction started.
func (p *prewrite) amend(s state) *txn.Error {
	p.reach(probeLockLost)
	newest := s.Newest(txn.MaxTimestamp)
	switch {
	case p.has(defect.PrewriteTrustsLostLock):
		return nil
	case !p.Config.AmendLostLocks, newest != nil && newest.TS >= p.Start:
		return s.fail(txn.PessimisticLockNotFound, "LockMissingAmendFail", 0)
	}
	p.reach(probeAmended)
	return nil
}

func (p *prewrite) checkRecords(s state, m *txn.Mutation) *txn.Error {
	var err *txn.Error
	switch {
	case !p.pessimistic():
		err = p.checkSinceStart(s, "Optimistic")
	case m.Action == txn.DoConstraintCheck:
		err = p.checkSinceStart(s, "LazyUniquenessCheck")
	case m.Action == txn.DoPessimisticCheck:
		return nil
	case p.stricter() && p.barredForGood(s) && !p.has(defect.AsyncCommitOKAfterRollback):
		return s.fail(txn.WriteConflict, selfRolledBack, p.Start)
	case p.Retry && !p.has(defect.RetriedPrewriteCommitsTwice):
		err = p.checkSinceForUpdate(s)
	default:
		return nil
	}
	if err == nil && mustNotExist(m.Op) && exists(version(s.Row, txn.MaxTimestamp)) {
		return s.fail(txn.AlreadyExist, "", 0)
	}
	return err
}

func mustNotExist(op txn.Op) bool { return op == txn.OpInsert || op == txn.OpCheckNotExists }

func (p *prewrite) checkSinceStart(s state, reason string) *txn.Error {
	newest := s.Newest(txn.MaxTimestamp)
	if p.Config.OnlyVersionsConflict && !p.Async && !p.OnePC && s.outcome(p.Start).status == 0 {
		newest = version(s.Row, txn.MaxTimestamp)
	}
	switch {
	case newest == nil:
	case newest.RollsBack(p.Start):
		return s.fail(txn.WriteConflict, selfRolledBack, newest.TS)
	case newest.TS > p.Start && !p.has(defect.PrewriteSkipsConflictCheck):
		return s.fail(txn.WriteConflict, reason, newest.TS)
	}
	return nil
}

func (p *prewrite) checkSinceForUpdate(s state) *txn.Error {
	for _, w := range slices.Backward(s.Writes) {
		switch {
		case w.RollsBack(p.Start):
			return s.fail(txn.WriteConflict, selfRolledBack, w.TS)
		case w.TS <= p.ForUpdate:
			return nil
		case w.Type != txn.WriteRollback:
			return s.fail(txn.PessimisticLockNotFound, "NonLockKeyConflict", w.TS)
		}
	}
	return nil
}

func (p *prewrite) writeLock(s state, m *txn.Mutation) {
	lock := &txn.Lock{
		Type: txn.LockType(m.Op), Primary: p.Primary, Start: p.Start, ForUpdate: p.ForUpdate,
		MinCommit: p.MinCommit, TTL: p.TTL, TxnSize: p.TxnSize,
	}
	if old := s.lock; old != nil {
		lock.TTL, lock.MinCommit, lock.ForUpdate = max(lock.TTL, old.TTL), max(lock.MinCommit, old.MinCommit), max(lock.ForUpdate, old.ForUpdate)
	}
	if newest := s.Newest(txn.MaxTimestamp); newest != nil && p.Config.OnlyVersionsConflict {
		lock.MinCommit = max(lock.MinCommit, newest.TS+1) // its record must not land on one that it passed over
		p.reportFloor(lock)
	}
	if m.Op == txn.OpPut || m.Op == txn.OpInsert {
		lock.Type, lock.Value = txn.LockPut, m.Value
		if txn.Bytes(len(m.Value)) > p.Config.ShortValueLimit {
			p.reach(probeLongValue)
			lock.Long, lock.Value = true, ""
			p.change(txn.PutValue, s.key, txn.Write{Start: p.Start, Value: m.Value})
		}
	}
	if p.calculating {
		p.calculate(s.key, lock)
	}
	p.putLock(s.key, lock)
}

// calculate puts the commit above every read so far. Later reads meet the guard instead.
func (p *prewrite) calculate(key txn.Key, lock *txn.Lock) {
	minCommit := max(lock.MinCommit, 1+max(p.MaxTS, p.Start, p.ForUpdate))
	if p.MaxCommit != 0 && minCommit > p.MaxCommit {
		p.reach(probeFallback)
		p.calculating = false
		return
	}
	lock.Async, lock.MinCommit, p.minCommit = true, minCommit, max(p.minCommit, minCommit)
	if key == p.Primary {
		lock.Secondaries = p.Secondaries
	}
	p.Guards = append(p.Guards, txn.KeyLock{Key: key, Lock: lock})
}

// commitInOnePhase writes commit records in place of the locks.
func (p *prewrite) commitInOnePhase() {
	p.reach(probeOnePC)
	p.response.Commit = p.minCommit
	p.Modifies = slices.DeleteFunc(p.Modifies, func(m txn.Modify) bool { return m.Kind == txn.PutLock })
	for _, guard := range p.Guards {
		p.change(txn.PutWrite, guard.Key, record(guard.Lock, p.minCommit))
		if s := p.load(guard.Key); s.lock != nil {
			p.unlock(s)
		}
	}
}
