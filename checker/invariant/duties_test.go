package invariant_test

import (
	"time"

	"github.com/txnsim/txnsim/checker/invariant"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/deadlock"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

func acquire(start txn.Timestamp, key txn.Key) *txn.AcquirePessimisticLock {
	return &txn.AcquirePessimisticLock{Keys: []txn.Key{key}, Primary: key, Start: start, ForUpdate: start + 100}
}

var lockingCases = []breach{
	{invariant.LockNotTaken, "by a statement", func(c *cluster, bad bool) {
		c.StatementLocked(10, k, either[txn.Timestamp](bad, 0, 11))
	}},
	{invariant.LockNotTaken, "by a store", func(c *cluster, bad bool) {
		c.now += time.Millisecond
		c.memory = reservation(either[txn.Timestamp](bad, 9, 10), 10)
		c.answer(c.ask(acquire(10, k)), "")
	}},
	{invariant.LockNotTaken, "by a store, unless the lock is pipelined", func(c *cluster, bad bool) {
		lock := txn.KeyLock{Key: k, Lock: reservation(10, 10)}
		c.see(event.LockGranted{Store: 1, Region: 1, KeyLock: lock, Mode: either(bad, txn.Persistent, txn.Pipelined)})
		c.answer(c.ask(acquire(10, k)), "")
	}},
}

// wait has a request reach s1 and join a queue.
func (c *cluster) wait(command *txn.AcquirePessimisticLock, holder txn.Timestamp) *txn.Request {
	request := c.ask(command)
	c.see(event.Waiting{Store: 1, Request: request, WaitFor: txn.WaitFor{Waiter: command.Start, Holder: holder, Key: command.Keys[0]}})
	return request
}

// release has a command remove the lock of k, and lets a second pass.
func (c *cluster) release(failure *txn.Error) {
	c.finish(&txn.Rollback{}, 0, failure, unlock(k, 5))
	c.now += time.Second
}

var wakeUpCases = []breach{
	{invariant.WakeUpLost, "the oldest times out", func(c *cluster, bad bool) {
		younger, oldest := c.wait(acquire(20, k), 5), c.wait(acquire(10, k), 5)
		c.release(nil)
		c.answer(either(bad, oldest, younger), txn.KeyIsLocked)
	}},
	{invariant.WakeUpLost, "unless the release failed", func(c *cluster, bad bool) {
		waiter := c.wait(acquire(10, k), 5)
		c.release(either(bad, nil, txn.Fail(txn.NotLeader)))
		c.answer(waiter, txn.KeyIsLocked)
	}},
	{invariant.WakeUpLost, "unless another was woken before the release was applied", func(c *cluster, bad bool) {
		oldest, younger := c.wait(acquire(10, k), 5), c.wait(acquire(20, k), 5)
		c.answer(oldest, either(bad, txn.KeyIsLocked, txn.WriteConflict))
		c.release(nil)
		c.answer(younger, txn.KeyIsLocked)
	}},
	{invariant.WakeUpLost, "woken late, unless the store stalled", func(c *cluster, bad bool) {
		waiter := c.wait(acquire(10, k), 5)
		c.release(nil)
		c.stalled = !bad
		c.answer(waiter, txn.WriteConflict)
	}},
	{invariant.WakeUpLost, "unless the store crashed with an older waiter", func(c *cluster, bad bool) {
		c.wait(acquire(10, k), 5)
		c.see(crashed(either[world.Addr](bad, 1, 2)))
		waiter := c.wait(acquire(20, k), 5)
		c.release(nil)
		c.answer(waiter, txn.KeyIsLocked)
	}},
}

// deadlock has three transactions wait for each other, and the first time out after meanwhile.
func (c *cluster) deadlock(meanwhile func()) {
	c.now += time.Millisecond
	first := c.wait(acquire(10, "a"), 20)
	c.wait(acquire(20, "b"), 30)
	c.wait(acquire(30, "c"), 10)
	meanwhile()
	c.now += time.Second
	c.answer(first, txn.KeyIsLocked)
}

// excusedDeadlock is a deadlock that goes unreported, which is legal after excuse.
func excusedDeadlock(name string, excuse func(*cluster)) breach {
	return breach{invariant.DetectorMissing, "a cycle, unless " + name, func(c *cluster, bad bool) {
		c.deadlock(func() {
			if !bad {
				excuse(c)
			}
		})
	}}
}

var deadlockCases = []breach{
	{invariant.DetectorMissing, "on the first Region's leader, unless it has stepped down", func(c *cluster, bad bool) {
		if !bad {
			c.see(event.SteppedDown{Peer: c.peer(1, 1)})
		}
		c.detectors[1] = false
		c.ask(&txn.Read{})
	}},
	excusedDeadlock("a store stalled", func(c *cluster) { c.stalled = true }),
	excusedDeadlock("the detector lost its graph", func(c *cluster) { c.split("m", "m") }),
	excusedDeadlock("there are two detectors", func(c *cluster) { c.detectors[2] = true }),
	excusedDeadlock("a store's call failed", func(c *cluster) { c.callPD(1, txn.PDRequest{Op: txn.GetRegion}, nil) }),
	excusedDeadlock("a store was sent to the wrong detector", func(c *cluster) {
		c.callPD(1, txn.PDRequest{Op: txn.GetRegion}, &txn.PDReply{Route: txn.Route{Region: c.region, Leader: 2}})
	}),
	excusedDeadlock("a report is on its way", func(c *cluster) { c.Tap().Sent(1, 2, &deadlock.Request{}, true) }),
	excusedDeadlock("a late clean-up removed an edge", func(c *cluster) {
		c.Tap().Received(2, 1, &deadlock.Request{WaitFor: txn.WaitFor{Waiter: 20, Holder: 30, Key: "b"}, CleanUp: true})
	}),
	{invariant.DetectorMissing, "a cycle, unless a member rightly claims to hold nothing", func(c *cluster, bad bool) {
		if bad {
			c.StatementLocked(20, "a", 21)
		}
		claim := acquire(20, "b")
		claim.FirstLock = true
		c.now += time.Millisecond
		first := c.wait(acquire(10, "a"), 20)
		c.wait(claim, 10)
		c.now += time.Second
		c.answer(first, txn.KeyIsLocked)
	}},
}

// lockPrimary has the client begin at 10 and lock k, and lets time pass.
func (c *cluster) lockPrimary(then time.Duration) {
	c.callPD(client, txn.PDRequest{Op: txn.BeginTxn}, &txn.PDReply{TS: 10})
	c.memory = reservation(10, 10)
	c.answer(c.ask(acquire(10, k)), "")
	c.now += then
}

// beat has a heartbeat with that TTL succeed.
func (c *cluster) beat(ttl time.Duration) {
	c.memory.TTL = txn.ToMillis(ttl)
	c.answer(c.ask(&txn.TxnHeartBeat{Primary: k, Start: 10, TTL: txn.ToMillis(ttl)}), "")
}

// excusedSilence is a primary that expires after a minute with no heartbeat, which is legal after excuse.
func excusedSilence(name string, excuse func(*cluster)) breach {
	return breach{invariant.HeartbeatMissed, "unless " + name, func(c *cluster, bad bool) {
		c.lockPrimary(time.Minute)
		if !bad {
			excuse(c)
		}
		c.status(10, 50, txn.StatusExpiredPessimistic)
	}}
}

var heartbeatCases = []breach{
	{invariant.HeartbeatMissed, "unless none was due yet", func(c *cluster, bad bool) {
		c.lockPrimary(either(bad, 11*time.Second, 9*time.Second))
		c.status(10, 50, txn.StatusExpiredPessimistic)
	}},
	{invariant.HeartbeatMissed, "unless the TTL was ignored", func(c *cluster, bad bool) {
		c.lockPrimary(time.Minute)
		c.status(10, either(bad, 50, txn.MaxTimestamp), txn.StatusExpired)
	}},
	{invariant.HeartbeatMissed, "a heartbeat that gives too little", func(c *cluster, bad bool) {
		c.lockPrimary(time.Minute)
		c.beat(either(bad, time.Second, 80*time.Second))
		c.status(10, 50, txn.StatusExpiredPessimistic)
	}},
	{invariant.HeartbeatMissed, "a heartbeat that the store ignores", func(c *cluster, bad bool) {
		c.lockPrimary(0)
		c.memory.TTL = either[txn.Millis](bad, 29, 30)
		c.answer(c.ask(&txn.TxnHeartBeat{Primary: k, Start: 10, TTL: 30}), "")
	}},
	{invariant.HeartbeatMissed, "unless its statement was refused another key, and has not asked again", func(c *cluster, bad bool) {
		c.lockPrimary(time.Minute)
		c.Tap().Returned(world.Exchange{From: client, To: 1, Request: c.ask(acquire(10, "other"))})
		if bad {
			c.ask(acquire(10, "other"))
		}
		c.status(10, 50, txn.StatusExpiredPessimistic)
	}},
	excusedSilence("the client crashed", func(c *cluster) { c.see(crashed(client)) }),
	excusedSilence("the client got no timestamp", func(c *cluster) { c.callPD(client, txn.PDRequest{}, nil) }),
	excusedSilence("the client gave the lock up", func(c *cluster) { c.ask(&txn.PessimisticRollback{Start: 10, ForUpdate: 110}) }),
}
