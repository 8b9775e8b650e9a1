package invariant

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/internal/small"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// heartbeatLifetime is the age at which a transaction stops its heartbeats.
const heartbeatLifetime = time.Hour

// heartbeats holds that a pessimistic transaction's primary does not expire for want of a heartbeat.
//
// The duty starts when the client is told that it has its primary lock, and ends when it asks to prewrite or to
// roll back. Both are read from the wire. A client may give its heartbeats up once a call for them has failed.
//
// It also gives its primary up if the statement that locked it fails on another key. The wire may not show that, since
// client-go sends its PessimisticRollback under the caller's context, which may have ended. So the duty lapses when
// that statement is refused a key or cancels its request, and returns when it asks for the key again.
type heartbeats struct {
	duties small.Map[txn.Timestamp, heartbeatDuty] // by start timestamp
}

type heartbeatDuty struct {
	client    world.Addr
	forUpdate txn.Timestamp // of the primary lock
	// renewedAt is when the primary was locked or last renewed, and delayed is the client's caller.delayed then.
	renewedAt sim.Time
	delayed   time.Duration
	// from is a timestamp that the client had before its next heartbeat, which must give a full TTL beyond it.
	from txn.Timestamp
	// refused has the first key of each batch that the primary's statement has been refused, and has not asked for again.
	refused []txn.Key
}

// renewHeartbeatDuty follows a successful reply that a client has received.
func (c *Checker) renewHeartbeatDuty(client world.Addr, command txn.Command) {
	switch command := command.(type) {
	case *txn.AcquirePessimisticLock:
		if slices.Contains(command.Keys, command.Primary) && !command.OnlyIfExists {
			*c.duties.Edit(command.Start) = heartbeatDuty{client: client, forUpdate: command.ForUpdate, renewedAt: c.Now(), delayed: c.caller(client).delayed}
		}
	case *txn.TxnHeartBeat:
		duty := c.duties.Find(command.Start)
		expiry := command.Start.Physical() + command.TTL
		if duty != nil && expiry >= duty.from.Physical()+txn.ToMillis(c.Client.ManagedLockTTL) {
			machine := c.caller(client)
			duty.renewedAt, duty.delayed, duty.from = c.Now(), machine.delayed, machine.newest
		}
	}
}

// updateHeartbeatDuty follows a request that a client has sent.
func (c *Checker) updateHeartbeatDuty(command txn.Command) {
	switch command := command.(type) {
	case *txn.AcquirePessimisticLock:
		if duty := c.duties.Find(command.Start); duty != nil && command.ForUpdate == duty.forUpdate {
			duty.refused = slices.DeleteFunc(duty.refused, func(key txn.Key) bool { return slices.Contains(command.Keys, key) })
		}
	case *txn.Prewrite:
		c.duties.Delete(command.Start)
	case *txn.Rollback:
		c.duties.Delete(command.Start)
	case *txn.PessimisticRollback:
		// The release of an earlier attempt leaves the lock of a later one alone.
		if command.ForUpdate >= c.duties.Get(command.Start).forUpdate {
			c.duties.Delete(command.Start)
		}
	}
}

// onLockRefused follows a request for locks that has failed, or has had no answer.
func (c *Checker) onLockRefused(acquire *txn.AcquirePessimisticLock) {
	if duty := c.duties.Find(acquire.Start); duty != nil && duty.forUpdate == acquire.ForUpdate {
		duty.refused = append(duty.refused, acquire.Keys[0])
	}
}

func (c *Checker) mayHaveGivenUp(start txn.Timestamp, duty *heartbeatDuty) bool {
	return len(duty.refused) > 0 || slices.ContainsFunc(c.View.Cancelled(duty.client), func(m world.Message) bool {
		request, toStore := m.(*txn.Request)
		if !toStore {
			return false
		}
		acquire, locks := request.Command.(*txn.AcquirePessimisticLock)
		return locks && acquire.Start == start && acquire.ForUpdate == duty.forUpdate
	})
}

// checkHeartbeat follows a status check.
func (c *Checker) checkHeartbeat(check *txn.CheckTxnStatus, status txn.Status) {
	expired := status == txn.StatusExpired || status == txn.StatusExpiredPessimistic
	duty := c.duties.Find(check.Start)
	if duty == nil || !expired || check.Now == txn.MaxTimestamp || c.mayHaveGivenUp(check.Start, duty) {
		return
	}
	client := c.caller(duty.client)
	age := client.newest.Physical() - check.Start.Physical()
	if client.hinderedAt >= check.Start || age.Duration() >= heartbeatLifetime {
		return
	}
	// A heartbeat may need a timestamp and a route before its own call. Slow calls do not count against the client.
	const calls = 3
	allowed := c.Client.HeartbeatInterval + calls*c.roundTrip() + client.delayed - duty.delayed
	if client.open > 0 {
		allowed += c.Now() - client.busySince
	}
	if silence := c.Now() - duty.renewedAt; silence > allowed {
		c.violate(HeartbeatMissed, on(check.Primary, check.Start),
			"the primary %q of %s has expired, though its client is running: no heartbeat has renewed it in %s, and one is due every %s",
			check.Primary, c.Name(check.Start), silence.Round(time.Millisecond), c.Client.HeartbeatInterval)
	}
}

// checkTTLRaised follows a store's successful reply to a heartbeat.
func (c *Checker) checkTTLRaised(store txn.StoreID, region txn.RegionID, beat *txn.TxnHeartBeat) {
	inMemory, durable, _ := c.View.Locks(store, region, beat.Primary)
	raised, found := false, false
	for _, l := range []*txn.Lock{inMemory, durable} {
		if l != nil && l.Start == beat.Start {
			found = true
			raised = raised || l.TTL >= beat.TTL
		}
	}
	if found && !raised {
		c.violate(HeartbeatMissed, on(beat.Primary, beat.Start), "%s has acknowledged a heartbeat of %s, but has not raised the TTL of its primary %q to %s",
			store, c.Name(beat.Start), beat.Primary, beat.TTL.Duration())
	}
}
