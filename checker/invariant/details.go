package invariant

// The details of an answer must be true as well as its code. A client resolves the lock that it is shown, retries above
// the timestamp that it is given, and gives up the key that a deadlock names.

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// recordAt returns the key's record at a timestamp, or nil.
func (k *keyFacts) recordAt(ts txn.Timestamp) *txn.Write {
	i, found := slices.BinarySearchFunc(k.Writes, ts, func(w txn.Write, ts txn.Timestamp) int { return cmp.Compare(w.TS, ts) })
	if !found {
		return nil
	}
	return &k.Writes[i]
}

// detailsAreTrue follows a refusal whose code is founded.
func (c *Checker) detailsAreTrue(command txn.Command, err *txn.Error, k *keyFacts) bool {
	commit, rolledBack := k.outcome()
	prewrite, prewrites := command.(*txn.Prewrite)
	// A prewrite that comes after its own commit is a resend. A refusal would tell its client that the commit has failed.
	resent := prewrites && commit != 0 && !rolledBack && c.Sound
	switch err.Code {
	case txn.KeyIsLocked, txn.PrimaryMismatch:
		shown := len(err.Locks) > 0 && err.Locks[0].Key == k.key
		return !resent && shown && err.Locks[0].Start == k.Lock.Start && err.Locks[0].Primary == k.Lock.Primary
	case txn.WriteConflict:
		record := k.recordAt(err.TS)
		if resent || record == nil || (err.Reason == txn.ReasonSelfRolledBack) != (prewrites && record.RollsBack(k.start)) {
			return false
		}
		versionsOnly := prewrites && c.Variants.OnlyVersionsConflict && !prewrite.Async && !prewrite.OnePC && commit == 0 && !rolledBack
		return !versionsOnly || record.Type == txn.WritePut || record.Type == txn.WriteDelete
	case txn.PessimisticLockNotFound:
		return !resent && (!prewrites || c.lossIsFounded(prewrite, err, k))
	case txn.CommitTsExpired:
		return err.TS == k.Lock.MinCommit
	case txn.Committed:
		return err.TS == commit
	default:
		return true
	}
}

func (c *Checker) lossIsFounded(prewrite *txn.Prewrite, err *txn.Error, k *keyFacts) bool {
	switch err.Reason {
	case txn.ReasonLockMissingAmendFail:
		return !c.Variants.AmendLostLocks || k.hasRecordFrom(k.start)
	case txn.ReasonNonLockKeyConflict:
		record := k.recordAt(err.TS)
		return record != nil && record.Type != txn.WriteRollback && record.TS > prewrite.ForUpdate
	default:
		return true
	}
}

// hidesRollback reports whether a command has left a protected rollback where another's async lock may yet commit over it unawares.
func hidesRollback(e *event.Finished, k *keyFacts) bool {
	lock := k.Lock
	if lock == nil || lock.Start == k.start || !lock.Async || lock.MinCommit > k.start || slices.Contains(lock.RollbackTS, k.start) {
		return false
	}
	return slices.ContainsFunc(e.Modifies, func(m txn.Modify) bool {
		return m.Kind == txn.PutWrite && m.Key == k.key && m.Write.Protected && m.Write.TS == k.start
	})
}

// checkLockScan holds that a scan lists locks in order, and passes over none of the table's. GC and resolvers go on from its last key.
func (c *Checker) checkLockScan(scan *txn.ScanLock, e *event.Finished) {
	listed := e.Response.Locks
	if e.Response.Err != nil {
		return
	}
	if !slices.IsSortedFunc(listed, func(a, b txn.KeyLock) int { return cmp.Compare(a.Key, b.Key) }) {
		c.noteCause(FalseAnswer, on(listed[0].Key), "%s has answered a ScanLock with keys that are out of order", e.Store)
		return
	}
	for _, l := range c.View.Table(e.Store, e.Response.Request.Region) {
		beyondLimit := len(listed) >= scan.Limit && (len(listed) == 0 || l.Key > listed[len(listed)-1].Key)
		_, found := slices.BinarySearchFunc(listed, l.Key, func(each txn.KeyLock, key txn.Key) int { return cmp.Compare(each.Key, key) })
		if !found && !beyondLimit && scan.Range.Contains(l.Key) && l.Start <= scan.MaxStart {
			c.noteCause(FalseAnswer, on(l.Key, l.Start), "%s has answered a ScanLock without the lock that %s has on %q", e.Store, c.Name(l.Start), l.Key)
		}
	}
}

// checkCalculated follows a prewrite that has calculated a commit timestamp. Only an election or a merge ends the sync of a
// leader's max_ts, so one that is not synced now, and has had neither since the request came, was not synced then.
func (c *Checker) checkCalculated(e *event.Finished) {
	request := e.Response.Request
	g, received := c.findGroup(request.Region), c.unanswered.Get(request)
	if g == nil || received.copies == 0 || g.leader != e.Store || g.electedAt >= received.first {
		return
	}
	state := c.peer(e.Store, request.Region)
	if state.Leads && state.Term == g.term && state.Region.Epoch.Version == request.Version && !state.Calculates {
		c.noteCause(MaxTSBehind, on(state.Region.Start), "%s has calculated a commit timestamp for %s before it synced its max_ts", e.Store, request.Region)
	}
}

// checkRaisedMaxTS follows a check of a transaction. It may leave a rollback or push a lock, and a commit timestamp that is
// calculated later must stay above both.
func (c *Checker) checkRaisedMaxTS(e *event.Finished, seen ...txn.Timestamp) {
	request := e.Response.Request
	state := c.peer(e.Store, request.Region)
	for _, ts := range seen {
		if state.Calculates && ts != txn.MaxTimestamp && state.MaxTS < ts {
			c.noteCause(MaxTSBehind, on("", ts), "%s has run %s's %s, and left its max_ts of %s below %s", e.Store, request.By, request, state.MaxTS, ts)
		}
	}
}

// checkRefusal follows an error on the wire, for those that are given before a command runs or while it waits.
func (c *Checker) checkRefusal(store txn.StoreID, received receipt, response *txn.Response) {
	request, err := response.Request, response.Err
	_, ts := request.Command.Subject()
	founded := true
	switch err.Code {
	case txn.GCTooEarly:
		_, commits := request.Command.(*txn.Commit) // Its lock may still be there.
		founded = !commits && ts < c.safePoint
	case txn.ServerIsBusy:
		founded = c.Now()-received.first >= c.shortest(c.Store.CommandDeadline)
	case txn.Deadlock:
		founded = closesCycle(ts, err)
	case txn.StaleCommand:
		founded = !c.stillFor(c.Now() - received.first)
	case txn.NotLeader:
		founded = !request.ReplicaRead || ts == txn.MaxTimestamp || !c.stillFor(c.Now()-received.first)
	default:
	}
	if !founded {
		c.noteCause(FalseAnswer, on(err.Key, ts), "%s has answered %s's %s with %s, and nothing gives a reason for that", store, request.By, request, err)
	}
}

// closesCycle reports whether a deadlock's chain leads from holder to holder, ends with the victim's wait, and names the victim's key.
func closesCycle(victim txn.Timestamp, err *txn.Error) bool {
	chain := err.Chain
	for i, wait := range chain {
		if wait.Holder != chain[(i+1)%len(chain)].Waiter {
			return false
		}
	}
	return len(chain) >= 2 && chain[len(chain)-1].Waiter == victim && chain[len(chain)-2].Key == err.Key
}
