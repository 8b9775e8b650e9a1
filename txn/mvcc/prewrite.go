package mvcc

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var (
	probeAfterCommit = sim.NewProbe("prewrite.after-commit", "a late prewrite finds that its transaction has committed")
	probeLongValue   = sim.NewProbe("prewrite.long-value", "a value goes to the default CF")
)

// A prewriter is one Prewrite request in progress. Its checks are in prewrite_checks.go.
type prewriter struct {
	*execution
	*txn.Prewrite
	calculating bool          // It is async or 1PC, and has not fallen back to two phases.
	minCommit   txn.Timestamp // The largest over its keys so far.
}

func (e *execution) prewrite(c *txn.Prewrite) *txn.Error {
	p := prewriter{execution: e, Prewrite: c, calculating: c.Async || c.OnePC}
	var blockers []txn.KeyLock
	var failedAssertion *txn.Error
	for i, key := range c.Keys {
		k := e.load(key)
		m := &c.Mutations[i]
		wasCalculating := p.calculating
		err := p.prewriteKey(k, m)
		fellBack := wasCalculating && !p.calculating
		if commit := p.earlierCommit(k, m, fellBack || mayFollowOwnCommit(err)); commit != 0 {
			p.reportEarlierCommit(commit)
			return nil
		}
		switch {
		case err == nil:
		case err.Code == txn.KeyIsLocked:
			blockers = append(blockers, err.Locks...)
		case err.Code == txn.AssertionFailed:
			// A conflict on a later key would explain it, and is reported in its place.
			failedAssertion = cmp.Or(failedAssertion, err)
		default:
			return err
		}
	}
	switch {
	case failedAssertion != nil:
		return failedAssertion
	case blockers != nil:
		return keysAreLocked(blockers)
	case p.calculating && c.OnePC:
		p.commitInOnePhase()
	case p.calculating:
		e.response.MinCommit = p.minCommit
	case c.OnePC:
		p.fallBackFromOnePhase()
	}
	return nil
}

// mayFollowOwnCommit reports whether a key could give this error because the transaction has already committed there.
func mayFollowOwnCommit(err *txn.Error) bool {
	switch {
	case err == nil:
		return false
	case err.Code == txn.WriteConflict:
		return err.Reason != txn.ReasonSelfRolledBack
	}
	return err.Code == txn.KeyIsLocked || err.Code == txn.PessimisticLockNotFound
}

// earlierCommit returns the timestamp at which the transaction has already committed this key, or zero. It makes a
// resent prewrite succeed without writing.
//
// To save a read, TiKV looks only at a key that was refused or fell back. Nothing refuses an unlocked key unless
// the request is marked as a retry, so a repeated request without that mark writes the key a second time.
func (p *prewriter) earlierCommit(k keyState, m *txn.Mutation, refused bool) txn.Timestamp {
	unlocked := p.unlocked(m)
	if !refused && !unlocked {
		return 0
	}
	commit := k.txnCommitRecord(p.Start).commit
	switch {
	case commit == 0, unlocked && !p.Rules.RetryChecksUnlockedKeys:
		return 0
	case !refused && !p.Rules.UnlockedKeyChecksOwnCommit:
		p.meetHole(defect.PrewriteWithoutRetryFlag, p.Start)
		return 0
	}
	return commit
}

// reportEarlierCommit answers as if this request had made the commit. A two-phase prewrite's reply has no field
// for that, so its client goes on to send a Commit, which succeeds.
func (p *prewriter) reportEarlierCommit(commit txn.Timestamp) {
	p.reach(probeAfterCommit)
	p.discardChanges()
	if p.OnePC {
		p.response.Commit = commit
	} else if p.Async {
		p.response.MinCommit = commit
	}
}

func (p *prewriter) pessimistic() bool { return p.ForUpdate != 0 }

// unlocked reports whether a pessimistic transaction writes the key with no lock, as TiDB does a non-unique index.
func (p *prewriter) unlocked(m *txn.Mutation) bool {
	return p.pessimistic() && m.Action == txn.SkipPessimisticCheck
}

func (p *prewriter) prewriteKey(k keyState, m *txn.Mutation) *txn.Error {
	if p.pessimistic() && m.Op == txn.OpCheckNotExists {
		return &txn.Error{Code: txn.Other, Reason: "a pessimistic prewrite cannot only check a key", Key: k.key}
	}
	if k.lockedBy(p.Start) && !k.lock.Pessimistic() {
		p.answerDuplicate(k, m)
		return nil
	}
	if err := p.checkLock(k, m); err != nil {
		return err
	}
	if err := p.checkRecords(k, m); err != nil {
		return err
	}
	if err := p.checkAssertion(k, m); err != nil {
		return err
	}
	if m.Op == txn.OpCheckNotExists {
		p.minCommit = max(p.minCommit, p.MinCommit, p.Start+1)
	} else {
		p.writeLock(k, m)
	}
	return nil
}

// answerDuplicate answers for a key that is already prewritten, as the first request did.
func (p *prewriter) answerDuplicate(k keyState, m *txn.Mutation) {
	p.calculating = p.calculating && k.lock.Async
	p.minCommit = max(p.minCommit, k.lock.MinCommit)
	if p.Rules.OnlyVersionsConflict {
		p.response.Floor = max(p.response.Floor, k.lock.MinCommit)
	}
	p.response.Floor = max(p.response.Floor, p.floor(k, m))
}

// floor returns the least timestamp at which a key may commit without replacing a record, or zero if any will do.
// Only a record that no conflict check has refused can be in the way.
//
// An unlocked key's last commit may have been calculated, and so be ahead of the oracle. A lock or a conflict check
// would keep this transaction above it. With neither, TiKV lets it commit at that same timestamp, and replace the record.
func (p *prewriter) floor(k keyState, m *txn.Mutation) txn.Timestamp {
	if newest := k.newestRecord(); newest != nil && p.Rules.OnlyVersionsConflict {
		return newest.TS + 1
	}
	if !p.unlocked(m) || !p.Rules.UnlockedWriteCommitsAboveLast {
		return 0
	}
	for _, w := range slices.Backward(k.Writes) {
		if w.Type != txn.WriteRollback {
			return w.TS + 1
		}
	}
	return 0
}

func (p *prewriter) writeLock(k keyState, m *txn.Mutation) {
	lock := &txn.Lock{
		Type:      txn.LockType(m.Op),
		Primary:   p.Primary,
		Start:     p.Start,
		ForUpdate: p.ForUpdate,
		MinCommit: p.MinCommit,
		TTL:       p.TTL,
		TxnSize:   p.TxnSize,
	}
	if k.lock != nil {
		// Heartbeats and readers may have raised these on the pessimistic lock.
		lock.TTL = max(lock.TTL, k.lock.TTL)
		lock.MinCommit = max(lock.MinCommit, k.lock.MinCommit)
		lock.ForUpdate = max(lock.ForUpdate, k.lock.ForUpdate)
	}
	if m.Op == txn.OpPut || m.Op == txn.OpInsert {
		lock.Type = txn.LockPut
		p.storeValue(k.key, lock, m.Value)
	}
	floor := p.floor(k, m)
	if p.calculating {
		p.calculateMinCommitTS(k.key, lock, floor)
	}
	if p.Rules.OnlyVersionsConflict {
		lock.MinCommit = max(lock.MinCommit, floor)
		floor = lock.MinCommit
	}
	p.response.Floor = max(p.response.Floor, floor)
	p.putLock(k.key, lock)
}

// storeValue keeps a short value in the lock, and a long one in the default CF.
func (p *prewriter) storeValue(key txn.Key, lock *txn.Lock, value string) {
	if txn.Bytes(len(value)) <= p.Config.ShortValueLimit {
		lock.Value = value
		return
	}
	p.reach(probeLongValue)
	lock.Long = true
	p.modify(txn.PutValue, key, txn.Write{Start: p.Start, Value: value})
}
