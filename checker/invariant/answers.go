package invariant

// A store's answer must be true of its keys.
//
// A client acts on what it is told, and seldom looks again. So a false answer does harm only if that very client then
// meets the race that the answer should have prevented. Each command is compared with its keys as it ends, while it
// still has their latches: a refusal has changed nothing, and a success has been applied.

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// A keyFacts is what one key shows of one transaction.
type keyFacts struct {
	event.Row
	key   txn.Key
	start txn.Timestamp
}

// ownLock returns the transaction's lock, or nil.
func (k *keyFacts) ownLock() *txn.Lock {
	if k.Lock != nil && k.Lock.Start == k.start {
		return k.Lock
	}
	return nil
}

func (k *keyFacts) prewritten() bool { return k.ownLock() != nil && !k.Lock.Pessimistic() }

// outcome reads the transaction's records. Commit is zero unless it has committed.
func (k *keyFacts) outcome() (commit txn.Timestamp, rolledBack bool) {
	for i := len(k.Writes) - 1; i >= 0 && k.Writes[i].TS >= k.start; i-- {
		w := &k.Writes[i]
		if w.RollsBack(k.start) {
			rolledBack = true
		} else if w.Start == k.start {
			commit = w.TS
		}
	}
	return commit, rolledBack
}

// hasRecordFrom reports whether any transaction has a record at or above ts.
func (k *keyFacts) hasRecordFrom(ts txn.Timestamp) bool {
	return len(k.Writes) > 0 && k.Writes[len(k.Writes)-1].TS >= ts
}

func (k *keyFacts) hasValue() bool {
	for i := len(k.Writes) - 1; i >= 0; i-- {
		if kind := k.Writes[i].Type; kind == txn.WritePut || kind == txn.WriteDelete {
			return kind == txn.WritePut
		}
	}
	return false
}

// factsOf returns false if the store no longer serves the key, or GC may have dropped the transaction's records.
func (c *Checker) factsOf(e *event.Finished, key txn.Key, start txn.Timestamp) (keyFacts, bool) {
	row, serves := c.View.Row(e.Store, e.Response.Request.Region, key)
	return keyFacts{row, key, start}, serves && start > row.SafePoint
}

// checkAnswer follows a command that Raft has not failed.
func (c *Checker) checkAnswer(e *event.Finished) {
	response := e.Response
	command := response.Request.Command
	keys, start := command.Subject()
	report := func(key txn.Key, answer any, but string) {
		c.noteCause(FalseAnswer, on(key, start), "%s has answered the %s of %s with %s, but %q %s", e.Store, command.Name(), c.Name(start), answer, key, but)
	}
	if err := response.Err; err != nil {
		k, known := c.factsOf(e, err.Key, start)
		switch {
		case !known || !slices.Contains(keys, err.Key):
		case !refusalIsFounded(command, err, &k):
			report(err.Key, err.Code, "gives no reason for that")
		case !c.detailsAreTrue(command, err, &k):
			report(err.Key, err, "does not bear its details out")
		}
		return
	}
	// A prewrite or a check of secondaries stops at the first key that decides the transaction.
	var faultyKey txn.Key
	fault := ""
	for i, key := range keys {
		k, known := c.factsOf(e, key, start)
		if known && hidesRollback(e, &k) {
			report(key, "a protected rollback", "has another's async lock, whose commit may replace that record")
		}
		if !known || decides(e, &k) {
			return
		}
		if fault == "" {
			faultyKey, fault = key, c.faultOfSuccess(e, i, &k)
		}
	}
	switch {
	case fault == "":
	case response.Status != 0:
		report(faultyKey, response.Status, fault)
	default:
		report(faultyKey, "success", fault)
	}
}

func refusalIsFounded(command txn.Command, err *txn.Error, k *keyFacts) bool {
	commit, rolledBack := k.outcome()
	own := k.ownLock()
	switch err.Code {
	case txn.KeyIsLocked:
		return k.Lock != nil && (own == nil || command.Name() == txn.CmdCleanup)
	case txn.WriteConflict:
		if acquire, ok := command.(*txn.AcquirePessimisticLock); ok {
			return k.hasRecordFrom(acquire.ForUpdate + 1)
		}
		return rolledBack || k.hasRecordFrom(k.start+1)
	case txn.AlreadyExist:
		return k.hasValue() || own != nil // Under its own lock, a late request reads an older version.
	case txn.PessimisticLockRolledBack:
		return rolledBack
	case txn.PessimisticLockNotFound:
		return own == nil || err.Reason == txn.ReasonLockForUpdateTsMismatch || k.hasRecordFrom(k.start)
	case txn.LockTypeNotMatch:
		return own != nil && own.Pessimistic() == (command.Name() == txn.CmdPrewrite)
	case txn.CommitTsExpired:
		request, ok := command.(*txn.Commit)
		return own != nil && (!ok || own.MinCommit > request.Commit)
	case txn.TxnLockNotFound:
		return own == nil && commit == 0
	case txn.TxnNotFound:
		check, ok := command.(*txn.CheckTxnStatus)
		undecided := !ok || commit == 0 && !rolledBack && !check.RollbackIfMissing
		return undecided && (own == nil || own.Primary != k.key)
	case txn.Committed:
		return commit != 0
	case txn.PrimaryMismatch:
		return own != nil && own.Primary != k.key
	default:
		return true
	}
}

// decides reports whether one key is enough to bear an answer out.
func decides(e *event.Finished, k *keyFacts) bool {
	response := e.Response
	switch response.Request.Command.(type) {
	case *txn.Prewrite:
		// A transaction's first commit record may be the work of this very request, and then every key needs one.
		commit, _ := k.outcome()
		return commit != 0 && response.Commit == 0 && !slices.ContainsFunc(e.Modifies, func(m txn.Modify) bool { return commits(&m) })
	case *txn.CheckSecondaryLocks:
		return response.Status != txn.StatusAlive && showsOutcome(response, k)
	}
	return false
}

func showsOutcome(response *txn.Response, k *keyFacts) bool {
	commit, rolledBack := k.outcome()
	if response.Status == txn.StatusCommitted {
		return commit != 0 && commit == response.Commit
	}
	return response.Status.Final() && response.Commit == 0 && rolledBack && k.ownLock() == nil
}

// faultOfSuccess says how the command's key at position i belies its success, or returns "".
func (c *Checker) faultOfSuccess(e *event.Finished, i int, k *keyFacts) string {
	own := k.ownLock()
	switch command := e.Response.Request.Command.(type) {
	case *txn.AcquirePessimisticLock:
		return faultOfAcquire(command, e, k)
	case *txn.Prewrite:
		if command.Mutations[i].Op != txn.OpCheckNotExists {
			return faultOfPrewrite(command, e, k)
		}
	case *txn.PessimisticRollback:
		if own != nil && own.Pessimistic() && own.ForUpdate <= command.ForUpdate {
			return "still has that lock"
		}
	case *txn.Commit, *txn.ResolveLock:
		if own != nil {
			return "still has its lock"
		}
	case *txn.Rollback:
		if own != nil || !k.hasRecordFrom(k.start) {
			return "still has its lock, or has no record that would refuse a late prewrite"
		}
	case *txn.CheckTxnStatus:
		return c.faultOfStatus(command, e.Response, k)
	case *txn.TxnHeartBeat:
		if own == nil || len(e.Response.Locks) != 1 || e.Response.Locks[0].TTL != own.TTL {
			return "has no lock with the TTL that the answer gives"
		}
		if len(e.Modifies) > 0 && !own.Async && !own.WithConflict && own.MinCommit < command.MinCommit {
			return "has a lock that can still commit below the heartbeat's timestamp"
		}
	case *txn.CheckSecondaryLocks:
		if e.Response.Status != txn.StatusAlive || !k.prewritten() {
			return "does not show that, and nor does any other key"
		}
	}
	return ""
}

// changes reports whether a command has changed a key. Its changes are in the order of its keys, apart from those of a 1PC.
func changes(e *event.Finished, key txn.Key) bool {
	_, found := slices.BinarySearchFunc(e.Modifies, key, func(m txn.Modify, key txn.Key) int { return cmp.Compare(m.Key, key) })
	return found
}

func faultOfAcquire(command *txn.AcquirePessimisticLock, e *event.Finished, k *keyFacts) string {
	own := k.ownLock()
	switch {
	case own == nil:
		return "" // That is for lock-not-taken to judge.
	case !own.Pessimistic(), own.ForUpdate < command.ForUpdate:
		return "has no pessimistic lock at that for-update timestamp"
	case e.Response.Conflict != 0 && e.Response.Conflict != own.ForUpdate, e.Response.Conflict == 0 && command.Force && own.ForUpdate > command.ForUpdate:
		return "has a fair lock at another for-update timestamp than the answer gives"
	case command.MustNotExist && k.hasValue() && changes(e, k.key):
		return "has a value, and must have none"
	}
	return ""
}

func faultOfPrewrite(command *txn.Prewrite, e *event.Finished, k *keyFacts) string {
	response := e.Response
	if response.Commit != 0 {
		commit, _ := k.outcome()
		if len(e.Modifies) > 0 && (commit != response.Commit || k.ownLock() != nil) {
			return "has not committed in one phase at " + response.Commit.String()
		}
		return ""
	}
	switch lock := k.Lock; {
	case !k.prewritten():
		return "has no prewritten lock of it"
	case response.MinCommit != 0 && (!lock.Async || lock.MinCommit > response.MinCommit):
		return "has a lock that cannot commit asynchronously at " + response.MinCommit.String()
	case !changes(e, k.key):
		// The lock is that of an earlier request, which may have asked for less.
	case lock.Primary != command.Primary, lock.TTL < command.TTL, lock.MinCommit < command.MinCommit:
		return "has a lock with another primary, a shorter TTL or a lower min_commit_ts than was asked for"
	case lock.Async && command.MaxCommit != 0 && lock.MinCommit > command.MaxCommit:
		return "has an async lock that can only commit above max_commit_ts"
	case lock.Async && command.OnePC && !command.Async:
		return "has an async lock, which was not asked for"
	case lock.Async && command.Async && k.key == command.Primary && !slices.Equal(lock.Secondaries, command.Secondaries):
		return "has a lock that does not list the secondaries"
	}
	return ""
}

func (c *Checker) faultOfStatus(check *txn.CheckTxnStatus, response *txn.Response, k *keyFacts) string {
	status := response.Status
	expired := status == txn.StatusExpired || status == txn.StatusExpiredPessimistic
	missing := status == txn.StatusMissing || status == txn.StatusMissingRolledBack
	switch {
	case status == 0:
		return "has been given no status"
	case status == txn.StatusAlive:
		return faultOfAlive(check, response, k.ownLock())
	case k.ownLock() != nil:
		return "still has its lock"
	case expired && !c.mayHaveExpired(check.Start, check.Now):
		return "had a lock that was still within its TTL"
	case missing && !check.RollbackIfMissing:
		return "was only to be looked at"
	case status.Final() && check.VerifyPrimary && !showsOutcome(response, k):
		return "has no record of that"
	}
	return ""
}

func faultOfAlive(check *txn.CheckTxnStatus, response *txn.Response, lock *txn.Lock) string {
	if lock == nil {
		return "has no lock of it"
	}
	if lock.Async && !check.ForceSyncCommit {
		return "" // Only its secondaries can end it, and nobody can push it.
	}
	mustPush := lock.MinCommit != 0 && check.Caller != 0
	switch {
	case lock.Expired(check.Now):
		return "has a lock that has outlived its TTL"
	case check.Caller == txn.MaxTimestamp:
	case (response.Pushed || mustPush) && lock.MinCommit <= check.Caller:
		return "has a lock that can still commit at or below the caller's timestamp"
	}
	return ""
}
