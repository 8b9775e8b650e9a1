package invariant_test

import (
	"strings"
	"testing"
	"time"

	"github.com/txnsim/txnsim/checker/invariant"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// reply has a store's answer reach the client.
func (c *cluster) reply(request *txn.Request, response txn.Response) {
	response.Request = request
	c.Tap().Replied(1, client, &response)
	c.Tap().Returned(world.Exchange{From: client, To: 1, Request: request, Reply: &response})
}

// stayStill makes the run one that has had no fault, or else one that has.
func (c *cluster) stayStill(still bool) {
	c.StillFor = func() time.Duration { return either(still, time.Hour, 0) }
}

// converse has the placement driver get a request a little later, and answer it.
func (c *cluster) converse(request txn.PDRequest, reply txn.PDReply) {
	c.now += time.Millisecond
	reply.Request = &request
	c.Tap().Sent(client, pdAddr, &request, true)
	c.Tap().Received(client, pdAddr, &request)
	c.Tap().Replied(pdAddr, client, &reply)
	c.Tap().Returned(world.Exchange{From: client, To: pdAddr, Request: &request, Reply: &reply})
}

func (c *cluster) tellDriver(op txn.PDOp, ts txn.Timestamp) {
	request := &txn.PDRequest{Op: op, TS: ts}
	c.Tap().Sent(client, pdAddr, request, false)
	c.Tap().Received(client, pdAddr, request)
}

var detailCases = []breach{
	{invariant.FalseAnswer, "a conflict's timestamp", func(c *cluster, bad bool) {
		c.writes = []txn.Write{{TS: 11}}
		c.respond(prewrite(10), txn.Response{Err: &txn.Error{Code: txn.WriteConflict, Key: k, TS: either[txn.Timestamp](bad, 12, 11)}})
	}},
	{invariant.FalseAnswer, "a resent prewrite conflicts with its own commit", func(c *cluster, bad bool) {
		c.Sound, c.writes = true, []txn.Write{{TS: 11, Start: either[txn.Timestamp](bad, 10, 9)}}
		c.respond(prewrite(10), txn.Response{Err: &txn.Error{Code: txn.WriteConflict, Key: k, TS: 11}})
	}},
	{invariant.FalseAnswer, "another lock than the key's", func(c *cluster, bad bool) {
		c.durable = &txn.Lock{Start: 5}
		shown := txn.KeyLock{Key: k, Lock: &txn.Lock{Start: either[txn.Timestamp](bad, 6, 5)}}
		c.respond(prewrite(10), txn.Response{Err: &txn.Error{Code: txn.KeyIsLocked, Key: k, Locks: []txn.KeyLock{shown}}})
	}},
	{invariant.FalseAnswer, "a lost lock that could be amended", func(c *cluster, bad bool) {
		c.Variants.AmendLostLocks = bad
		c.respond(prewrite(10), txn.Response{Err: &txn.Error{Code: txn.PessimisticLockNotFound, Reason: txn.ReasonLockMissingAmendFail, Key: k}})
	}},
	{invariant.FalseAnswer, "a rollback that an async lock does not know of", func(c *cluster, bad bool) {
		c.durable = &txn.Lock{Start: 5, Async: true, MinCommit: 10, RollbackTS: either(bad, nil, []txn.Timestamp{10})}
		c.writes = []txn.Write{{Type: txn.WriteRollback, Start: 10, TS: 10, Protected: true}}
		check := &txn.CheckSecondaryLocks{Keys: []txn.Key{k}, Start: 10}
		c.finish(check, txn.StatusRolledBack, nil, txn.Modify{Kind: txn.PutWrite, Key: k, Write: c.writes[0]})
	}},
	{invariant.FalseAnswer, "a scan that misses the table", func(c *cluster, bad bool) {
		c.memory = reservation(10, 10)
		c.respond(&txn.ScanLock{MaxStart: either[txn.Timestamp](bad, 10, 9), Limit: 1}, txn.Response{})
	}},
	{invariant.FalseAnswer, "a deadlock's chain out of order", func(c *cluster, bad bool) {
		victim, other := txn.WaitFor{Waiter: 10, Holder: 5, Key: k}, txn.WaitFor{Waiter: 5, Holder: 10, Key: k}
		chain := either(bad, []txn.WaitFor{victim, other}, []txn.WaitFor{other, victim})
		c.reply(c.ask(acquire(10, k)), txn.Response{Err: &txn.Error{Code: txn.Deadlock, Key: k, Chain: chain}})
	}},
	{invariant.FalseAnswer, "busy before the deadline", func(c *cluster, bad bool) {
		request := c.ask(prewrite(10))
		c.now += either(bad, c.Store.CommandDeadline/2, c.Store.CommandDeadline)
		c.answer(request, txn.ServerIsBusy)
	}},
	{invariant.FalseAnswer, "too early for GC at the safe point", func(c *cluster, bad bool) {
		c.startGC(either[txn.Timestamp](bad, 10, 11))
		c.answer(c.ask(prewrite(10)), txn.GCTooEarly)
	}},
	{invariant.FalseAnswer, "a stale command before any fault", func(c *cluster, bad bool) {
		c.stayStill(bad)
		c.answer(c.ask(&txn.Read{}), txn.StaleCommand)
	}},
	{invariant.MaxTSBehind, "a calculation before the sync", func(c *cluster, bad bool) {
		c.now += time.Second
		c.peers[1].Leads, c.peers[1].Calculates = true, !bad
		c.durable = &txn.Lock{Primary: k, Start: 10, TTL: 100, Async: true, MinCommit: 20}
		response := &txn.Response{Request: c.ask(prewrite(10)), MinCommit: 20}
		c.see(&event.Finished{Store: 1, Response: response, Modifies: []txn.Modify{{Key: k, Lock: c.durable}}})
	}},

	{invariant.MaxTSBehind, "a status check that raises nothing", func(c *cluster, bad bool) {
		c.peers[1].Calculates, c.peers[1].MaxTS = true, either[txn.Timestamp](bad, 9, 10)
		c.respond(&txn.CheckTxnStatus{Primary: k, Start: 10}, txn.Response{Err: &txn.Error{Code: txn.TxnNotFound, Key: k}})
	}},
	{invariant.FalseAnswer, "a 1PC that does not say that it has committed", func(c *cluster, bad bool) {
		c.writes = []txn.Write{{Start: 10, TS: 20}}
		c.finish(prewrite(10), 0, nil, either(bad, []txn.Modify{record(k, txn.WritePut, 10, 20)}, nil)...)
	}},
	{invariant.FalseAnswer, "a heartbeat that does not push", func(c *cluster, bad bool) {
		c.durable = &txn.Lock{Start: 10, MinCommit: either[txn.Timestamp](bad, 19, 20)}
		request := &txn.Request{Region: 1, Command: &txn.TxnHeartBeat{Primary: k, Start: 10, MinCommit: 20}}
		response := &txn.Response{Request: request, Locks: []txn.KeyLock{{Key: k, Lock: c.durable}}}
		c.see(&event.Finished{Store: 1, Response: response, Modifies: []txn.Modify{{Key: k, Lock: c.durable}}})
	}},
	{invariant.NotAsAsked, "a hint is ignored", func(c *cluster, bad bool) {
		c.Intend(client, invariant.Intent{})
		read := &txn.Read{}
		c.reply(c.ask(read), txn.Response{Err: &txn.Error{Code: txn.NotLeader, Leader: either[txn.StoreID](bad, 2, 0)}})
		c.ask(read)
	}},
	{invariant.NotAsAsked, "a retry after the lock wait timeout", func(c *cluster, bad bool) {
		c.Intend(client, invariant.Intent{Sequential: true})
		c.now += either(bad, 2*c.Client.LockWaitTimeout, 0)
		c.answer(c.ask(&txn.AcquirePessimisticLock{Wait: 1}), txn.WriteConflict)
		c.ask(&txn.AcquirePessimisticLock{Wait: 1})
	}},
	{invariant.FalseError, "a conflict with an older lock", func(c *cluster, bad bool) {
		statement := c.StatementBegan(client)
		c.Intend(client, invariant.Intent{Commits: true})
		met := txn.KeyLock{Key: k, Lock: &txn.Lock{Start: either[txn.Timestamp](bad, 9, 11)}}
		c.reply(c.ask(prewrite(10)), txn.Response{Err: &txn.Error{Code: txn.KeyIsLocked, Locks: []txn.KeyLock{met}}})
		c.StatementFailed(statement, txn.WriteConflict, 0)
	}},

	{invariant.NeedlessTrouble, "a slow read", func(c *cluster, bad bool) {
		c.stayStill(bad)
		c.Tap().Returned(world.Exchange{From: client, To: 1, Request: &txn.Request{Command: &txn.Read{}}, Took: c.ElectionTimeout})
	}},
	{invariant.NeedlessTrouble, "a driver steps down", func(c *cluster, bad bool) {
		c.stayStill(bad)
		c.see(event.PDSteppedDown{Why: event.LeaseExpired})
	}},

	{invariant.NotAsAsked, "nowait waits", func(c *cluster, bad bool) {
		c.Intend(client, invariant.Intent{NoWait: bad})
		c.ask(&txn.AcquirePessimisticLock{Wait: 1})
	}},
	{invariant.NotAsAsked, "nowait goes on past a live holder", func(c *cluster, bad bool) {
		c.Intend(client, invariant.Intent{NoWait: true, Sequential: true})
		status := txn.Response{Status: either(bad, txn.StatusAlive, txn.StatusExpired), Locks: []txn.KeyLock{{Key: k, Lock: &txn.Lock{}}}}
		c.reply(c.ask(&txn.CheckTxnStatus{}), status)
		c.ask(&txn.AcquirePessimisticLock{})
	}},
	{invariant.NotAsAsked, "a follower read goes to the leader", func(c *cluster, bad bool) {
		c.Intend(client, invariant.Intent{ReadTS: 10, Replica: either[txn.StoreID](bad, 2, 0)})
		c.ask(&txn.Read{TS: 10})
	}},
	{invariant.NotAsAsked, "a reader forgets its push", func(c *cluster, bad bool) {
		c.Intend(client, invariant.Intent{ReadTS: 10, Sequential: true})
		c.reply(c.ask(&txn.CheckTxnStatus{Start: 5}), txn.Response{Pushed: true})
		c.ask(&txn.Read{TS: 10, Bypass: either(bad, nil, []txn.Timestamp{5})})
	}},
	{invariant.NotAsAsked, "an async commit in two phases", func(c *cluster, bad bool) {
		c.Intend(client, invariant.Intent{Mode: txn.AsyncCommit, FitsAsync: bad})
		c.ask(prewrite(10))
	}},
	{invariant.NotAsAsked, "a request after the deadline", func(c *cluster, bad bool) {
		c.Intend(client, invariant.Intent{Timeout: time.Second})
		c.now += either(bad, 2*time.Second, time.Second/2)
		c.ask(prewrite(10))
	}},
	{invariant.FalseError, "a failure while the Commit is in doubt", func(c *cluster, bad bool) {
		c.Sound = true
		statement := c.StatementBegan(client)
		c.Intend(client, invariant.Intent{Commits: true})
		c.answer(c.ask(prewrite(10)), "")
		c.answer(c.ask(&txn.Commit{Start: 10, Commit: 20}), either(bad, txn.StaleCommand, txn.TxnLockNotFound))
		c.now += c.Client.RetryBudget
		c.StatementFailed(statement, txn.RegionUnavailable, 0)
	}},
	{invariant.FalseError, "giving up with most of the budget left", func(c *cluster, bad bool) {
		statement := c.StatementBegan(client)
		c.answer(c.ask(&txn.Read{}), txn.NotLeader)
		c.now += either(bad, c.Client.RetryBudget/10, c.Client.RetryBudget)
		c.StatementFailed(statement, txn.RegionUnavailable, 0)
	}},
	{invariant.FalseError, "a key exists, and nobody has said so", func(c *cluster, bad bool) {
		statement := c.StatementBegan(client)
		c.Intend(client, invariant.Intent{MayKnowValue: !bad})
		c.StatementFailed(statement, txn.AlreadyExist, 0)
	}},
	{invariant.FalseError, "undetermined with no Commit sent", func(c *cluster, bad bool) {
		c.Sound = true
		statement := c.StatementBegan(client)
		c.Intend(client, invariant.Intent{Commits: true})
		c.answer(c.ask(prewrite(10)), txn.StaleCommand)
		if !bad {
			c.ask(&txn.Commit{Start: 10, Commit: 20})
		}
		c.StatementFailed(statement, txn.ResultUndetermined, 0)
	}},

	{invariant.SafePointTooHigh, "a renewed hold", func(c *cluster, bad bool) {
		c.Drivers = either(bad, 1, 3)
		c.converse(txn.PDRequest{Op: txn.BeginTxn}, txn.PDReply{TS: 10})
		c.now += 20 * time.Second
		c.tellDriver(txn.HoldSafePoint, 10)
		c.now += 20 * time.Second
		c.serve(txn.AdvanceSafePoint, 10)
	}},
	{invariant.SafePointTooHigh, "a hold that its client lets lapse", func(c *cluster, bad bool) {
		c.Punctual = true
		c.converse(txn.PDRequest{Op: txn.BeginTxn}, txn.PDReply{TS: 10})
		c.now += either(bad, 40*time.Second, 20*time.Second)
		c.tellDriver(txn.DropHold, 10)
	}},
	{invariant.GCWorkUndone, "a hold that outlives its transaction", func(c *cluster, bad bool) {
		c.converse(txn.PDRequest{Op: txn.BeginTxn}, txn.PDReply{TS: 10})
		if bad {
			c.tellDriver(txn.DropHold, 10)
		}
		c.tellDriver(txn.HoldSafePoint, 10)
	}},
	{invariant.GCWorkUndone, "a safe point that nothing holds", func(c *cluster, bad bool) {
		c.Drivers = 1
		c.converse(txn.PDRequest{Op: txn.BeginTxn}, txn.PDReply{TS: millis(10)})
		c.serve(txn.GetTimestamp, millis(20))
		if bad {
			c.tellDriver(txn.DropHold, millis(10))
		}
		c.serve(txn.AdvanceSafePoint, millis(10)-1)
	}},
	{invariant.GCWorkUndone, "a due range is not handed out", func(c *cluster, bad bool) {
		c.converse(txn.PDRequest{Op: txn.ScheduleDrop}, txn.PDReply{TS: 10})
		c.converse(txn.PDRequest{Op: txn.AdvanceSafePoint}, txn.PDReply{TS: either[txn.Timestamp](bad, 10, 9)})
	}},
	{invariant.GCWorkUndone, "a dropped range is handed out again", func(c *cluster, bad bool) {
		c.converse(txn.PDRequest{Op: txn.ScheduleDrop}, txn.PDReply{TS: 10})
		if bad {
			c.converse(txn.PDRequest{Op: txn.FinishDrop, TS: 10}, txn.PDReply{})
		}
		c.converse(txn.PDRequest{Op: txn.AdvanceSafePoint}, txn.PDReply{TS: 10, Drops: []txn.Drop{{TS: 10}}})
	}},
	{invariant.GCWorkUndone, "a round that publishes nothing", func(c *cluster, bad bool) {
		c.startGC(10)
		if !bad {
			c.converse(txn.PDRequest{Op: txn.PublishSafePoint, TS: 10}, txn.PDReply{})
		}
		c.RoundSucceeded()
	}},
}

func TestAStoreMustAnswerARequestToCollect(t *testing.T) {
	c := newCluster()
	c.Tap().Received(client, 1, txn.Collect{SafePoint: 10})
	if what := c.Unanswered(); !strings.Contains(what, "collect") {
		t.Errorf("before the answer: %q", what)
	}
	c.Tap().Replied(1, client, txn.Collect{Done: true})
	if what := c.Unanswered(); what != "" {
		t.Errorf("after the answer: %q", what)
	}
}

func TestADriverMustAnswerUnlessItStepsDown(t *testing.T) {
	c := newCluster()
	c.Tap().Received(client, pdAddr, &txn.PDRequest{Op: txn.GetTimestamp})
	if c.Unanswered() == "" {
		t.Error("nothing is unanswered")
	}
	c.see(event.PDSteppedDown{Driver: "pd"})
	if what := c.Unanswered(); what != "" {
		t.Errorf("after it has stepped down: %q", what)
	}
}
