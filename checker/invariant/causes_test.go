package invariant_test

import (
	"slices"
	"testing"
	"time"

	"github.com/txnsim/txnsim/checker/invariant"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

func (c *cluster) respond(command txn.Command, response txn.Response) {
	response.Request = &txn.Request{Region: 1, Command: command}
	c.see(&event.Finished{Store: 1, Response: &response})
}

// serve has the placement driver get a request of the client, and answer it.
func (c *cluster) serve(op txn.PDOp, ts txn.Timestamp) {
	request := &txn.PDRequest{Op: op}
	c.Tap().Received(client, pdAddr, request)
	c.Tap().Replied(pdAddr, client, &txn.PDReply{Request: request, TS: ts})
}

func (c *cluster) applyAdmin(kind event.EntryKind) {
	c.index++
	c.see(&event.Applied{Entry: event.Entry{Peer: c.peer(1, 1), Index: c.index, Kind: kind}})
}

func (c *cluster) raiseVersion() {
	c.region = new(*c.region)
	c.region.Epoch.Version++
}

func (c *cluster) heartbeat(to txn.StoreID) { c.deliver(message(event.MessageHeartbeat, 1, to, 1)) }

func prewrite(start txn.Timestamp) *txn.Prewrite {
	return &txn.Prewrite{Keys: []txn.Key{k}, Mutations: make([]txn.Mutation, 1), Primary: k, Start: start, TTL: 100}
}

func millis(n txn.Millis) txn.Timestamp { return n.Timestamp() }

var causeCases = []breach{
	{invariant.FalseAnswer, "a conflict with no newer record", func(c *cluster, bad bool) {
		c.writes = []txn.Write{{TS: either[txn.Timestamp](bad, 9, 11)}}
		c.respond(prewrite(10), txn.Response{Err: &txn.Error{Code: txn.WriteConflict, Key: k, TS: c.writes[0].TS}})
	}},
	{invariant.FalseAnswer, "an async prewrite below its lock", func(c *cluster, bad bool) {
		c.durable = &txn.Lock{Primary: k, Start: 10, TTL: 100, Async: true, MinCommit: 20}
		c.respond(prewrite(10), txn.Response{MinCommit: either[txn.Timestamp](bad, 19, 20)})
	}},
	{invariant.FalseAnswer, "a lock with too short a TTL, unless an earlier request left it", func(c *cluster, bad bool) {
		c.durable = &txn.Lock{Primary: k, Start: 10, TTL: 99}
		c.finish(prewrite(10), 0, nil, either(bad, []txn.Modify{{Key: k, Lock: c.durable}}, nil)...)
	}},
	{invariant.FalseAnswer, "a push that was not made", func(c *cluster, bad bool) {
		c.durable = &txn.Lock{Start: 10, MinCommit: either[txn.Timestamp](bad, 20, 21)}
		c.respond(&txn.CheckTxnStatus{Primary: k, Start: 10, Caller: 20}, txn.Response{Status: txn.StatusAlive, Pushed: true})
	}},
	{invariant.FalseAnswer, "an expiry within the TTL", func(c *cluster, bad bool) {
		c.ask(prewrite(10))
		c.respond(&txn.CheckTxnStatus{Primary: k, Start: 10, Now: millis(either[txn.Millis](bad, 100, 101))}, txn.Response{Status: txn.StatusExpired})
	}},
	{invariant.FalseAnswer, "a rollback that another's commit hides", func(c *cluster, bad bool) {
		c.writes = []txn.Write{{Start: 5, TS: 10, Overlapped: !bad}}
		c.respond(&txn.CheckSecondaryLocks{Keys: []txn.Key{k}, Start: 10}, txn.Response{Status: txn.StatusRolledBack})
	}},
	{invariant.FalseAnswer, "a second reply, unless the request was duplicated", func(c *cluster, bad bool) {
		request := c.ask(&txn.Rollback{})
		if !bad {
			c.Tap().Received(client, 1, request)
		}
		c.answer(request, "")
		c.answer(request, "")
	}},
	{invariant.FalseError, "a timeout with no lost call", func(c *cluster, bad bool) {
		statement := c.StatementBegan(client)
		c.answer(c.ask(&txn.Read{}), either(bad, txn.KeyIsLocked, txn.NotLeader))
		c.now += c.Client.RetryBudget
		c.StatementFailed(statement, txn.RegionUnavailable, 0)
	}},
	{invariant.PrimaryNotFirst, "a secondary commits", func(c *cluster, bad bool) {
		for _, key := range []txn.Key{"p", k} {
			c.apply(txn.CmdPrewrite, txn.Modify{Kind: txn.PutLock, Key: key, Lock: &txn.Lock{Start: 10, Primary: "p"}})
		}
		if !bad {
			c.commit("p", 10, 20)
		}
		c.commit(k, 10, 20)
	}},
	{invariant.CommitTSStale, "fetched before the prewrite ended", func(c *cluster, bad bool) {
		request := c.ask(prewrite(10))
		c.serve(txn.GetTimestamp, 20)
		c.answer(request, "")
		c.ask(&txn.Commit{Start: 10, Commit: either[txn.Timestamp](bad, 20, 21)})
	}},
	{invariant.CommitTSStale, "unless it is an async prewrite that is resent after a fallback", func(c *cluster, bad bool) {
		c.serve(txn.GetTimestamp, either[txn.Timestamp](bad, 12, 11))
		c.CommitCalled(client, 10)
		c.serve(txn.GetTimestamp, 20)
		c.answer(c.ask(prewrite(10)), "")
		c.ask(&txn.Prewrite{Start: 10, Async: true, MinCommit: 12})
	}},
	{invariant.LiveTxnEnded, "a missing primary is rolled back", func(c *cluster, bad bool) {
		c.ask(prewrite(10))
		c.serve(txn.GetTimestamp, millis(either[txn.Millis](bad, 100, 101)))
		c.ask(&txn.CheckTxnStatus{Primary: k, Start: 10, RollbackIfMissing: true})
	}},
	{invariant.LockAbandoned, "unless a call has failed", func(c *cluster, bad bool) {
		c.answer(c.ask(prewrite(10)), "")
		c.answer(c.ask(&txn.Rollback{Keys: []txn.Key{"other"}, Start: 10}), either(bad, "", txn.NotLeader))
		c.TxnEnded(10)
		c.CheckReleases()
	}},
	{invariant.ReplicaBehind, "unless the write came after the read", func(c *cluster, bad bool) {
		if bad {
			c.prewrite("other", 10)
		}
		read := c.ask(&txn.Read{Keys: []txn.Key{k}})
		c.prewrite("other", 10)
		c.answer(read, "")
	}},
	{invariant.ReplicaBehind, "a safe timestamp for keys that were not resolved", func(c *cluster, bad bool) {
		resolved := &txn.Region{ID: 1, Range: txn.Range{End: either[txn.Key](bad, "m", "")}}
		c.see(event.Resolved{Peer: event.Peer{Store: 1, Region: resolved, Term: 1}, TS: 30})
		c.peers[2].SafeTS = 30
		c.heartbeat(2)
	}},
	{invariant.ReplicaBehind, "a safe timestamp ahead of the log", func(c *cluster, bad bool) {
		c.see(event.Resolved{Peer: c.peer(1, 1), TS: 5})
		c.prewrite(k, 10)
		c.commit(k, 10, 20)
		c.see(event.Resolved{Peer: c.peer(1, 1), TS: 30})
		c.peers[2].SafeTS, c.peers[2].Applied = 30, either[txn.Index](bad, 1, 2)
		c.heartbeat(2)
	}},
	{invariant.ReplicaBehind, "a deposed leader resolves a timestamp that is newer than its successor", func(c *cluster, bad bool) {
		c.serve(txn.GetTimestamp, 20)
		c.see(event.Elected{Peer: c.peer(2, 2)}, event.Resolved{Peer: c.peer(1, 1), TS: either[txn.Timestamp](bad, 21, 20)})
	}},
	{invariant.MaxTSBehind, "as soon as a follower has answered", func(c *cluster, bad bool) {
		c.serve(txn.GetTimestamp, 20)
		c.peers[1].Calculates, c.peers[1].MaxTS = true, either[txn.Timestamp](bad, 19, 20)
		request := &txn.Request{Region: 1, ReplicaRead: true, Command: &txn.Read{Keys: []txn.Key{"other"}, TS: 20}}
		c.Tap().Received(client, 2, request)
		c.Tap().Replied(2, client, &txn.Response{Request: request})
	}},
	{invariant.MaxTSBehind, "after a read of another key", func(c *cluster, bad bool) {
		c.serve(txn.GetTimestamp, 20)
		c.answer(c.ask(&txn.Read{Keys: []txn.Key{"other"}, TS: 20}), "")
		c.peers[1].Calculates, c.peers[1].MaxTS = true, either[txn.Timestamp](bad, 19, 20)
		c.ask(&txn.Prewrite{Start: 10, Async: true, MinCommit: 11})
	}},
	{invariant.FenceMissing, "a split keeps the version", func(c *cluster, bad bool) {
		c.applyAdmin(event.EntrySplit)
		if !bad {
			c.raiseVersion()
		}
		c.prewrite(k, 10)
	}},
	{invariant.FenceMissing, "a write while merging", func(c *cluster, bad bool) {
		c.applyAdmin(event.EntryPrepareMerge)
		c.raiseVersion()
		c.applyAdmin(either(bad, event.EntryEmpty, event.EntryRollbackMerge))
		c.raiseVersion()
		c.prewrite(k, 10)
	}},
	{invariant.FenceMissing, "a follower's table", func(c *cluster, bad bool) {
		c.peers[2].TableOpen, c.peers[2].Leads = true, !bad
		c.heartbeat(2)
	}},
	{invariant.SafePointTooHigh, "unless the hold has lapsed", func(c *cluster, bad bool) {
		c.serve(txn.BeginTxn, 10)
		c.now += either(bad, 20*time.Second, 30*time.Second)
		c.serve(txn.AdvanceSafePoint, 10)
	}},
	{invariant.WaitNotForgotten, "unless a store has stalled", func(c *cluster, bad bool) {
		waiter := c.wait(acquire(10, k), 5)
		c.now += time.Second
		c.answer(waiter, txn.KeyIsLocked)
		c.now += time.Second
		c.hasEdge, c.stalled = true, !bad
		c.heartbeat(2)
	}},
	{invariant.WakeUpLost, "the second waiter sleeps on a free key", func(c *cluster, bad bool) {
		first, second := c.wait(acquire(10, k), 5), c.wait(acquire(20, k), 5)
		c.finish(&txn.Rollback{}, 0, nil, unlock(k, 5))
		c.answer(first, txn.WriteConflict)
		if !bad {
			c.finish(&txn.Rollback{}, 0, nil, reserve(10))
		}
		c.now += time.Second
		c.answer(second, txn.KeyIsLocked)
	}},
	{invariant.ValueOrphaned, "at the end", func(c *cluster, bad bool) {
		c.CompareReplicas([]event.Fingerprint{{Store: 1, Region: 1, Orphan: either(bad, &txn.Modify{Key: k}, nil)}})
	}},
}

func TestEachCauseIsNotedAndAcceptsItsNearMiss(t *testing.T) {
	for _, each := range slices.Concat(causeCases, detailCases) {
		t.Run(string(each.kind)+"/"+each.name, func(t *testing.T) {
			good, bad := newCluster(), newCluster()
			each.play(good, false)
			if good.Violation() != nil || good.Causes() != nil {
				t.Errorf("the near miss gave %+v and %+v", good.Violation(), good.Causes())
			}
			each.play(bad, true)
			if causes := bad.Causes(); bad.Violation() != nil || len(causes) != 1 || causes[0].Kind != each.kind {
				t.Errorf("the breach gave %+v and %+v", bad.Violation(), causes)
			}
		})
	}
}

func TestAForgottenOutcomeIsNotTakenForNone(t *testing.T) {
	c := newCluster()
	c.apply(txn.CmdPrewrite, txn.Modify{Kind: txn.PutLock, Key: k, Lock: &txn.Lock{Start: 1, Primary: "p"}})
	for start := txn.Timestamp(1); start < 40_000; start++ {
		c.rollback("p", start)
	}
	c.Forget()
	c.apply(txn.CmdResolveLock, unlock(k, 1))
	if causes := c.Causes(); causes != nil {
		t.Errorf("got %+v", causes)
	}
}
