package invariant

import (
	"fmt"
	"time"

	"github.com/txnsim/txnsim/internal/small"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/deadlock"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// wire is what the network has shown of requests and of the machines that make calls.
type wire struct {
	unanswered small.Map[*txn.Request, receipt]
	callers    []caller // by address
}

// A receipt is a request that a store has received and not answered.
type receipt struct {
	store  txn.StoreID
	at     sim.Time
	first  sim.Time // when the first copy came, where at is of the last
	copies int      // more than one if the network has duplicated it
	// leaderApplied is what its Region's leader had applied when the first copy came.
	leaderApplied txn.Index
}

// A caller is how one machine's supporting calls have fared: those to the placement driver, to the deadlock
// detector, and heartbeats. A machine is excused a duty while such a call keeps it from doing that duty.
type caller struct {
	open int // calls under way
	// busySince is when the number of calls under way last rose from zero.
	busySince sim.Time
	// delayed is the time spent in calls that took longer than a round trip.
	delayed time.Duration
	// newest is the newest timestamp that the machine has been given.
	newest txn.Timestamp
	// hinderedAt is what newest was when a call last failed, or the machine last paused or crashed.
	hinderedAt txn.Timestamp

	clientRecord
	driverClient
	statement running
	snapshot  heldSnapshot
	// owedAnswers counts the requests that a placement driver has not answered, or those to collect that a store has not.
	owedAnswers int
}

// Tap returns the tap through which the checker reads the network. Add it to the cluster's world.
func (c *Checker) Tap() world.Tap {
	return world.Tap{Sent: c.onSent, Received: c.onReceived, Replied: c.onReplied, Returned: c.onReturned}
}

func (w *wire) caller(addr world.Addr) *caller { return at(&w.callers, int(addr)) }

// roundTrip is the longest that a call takes with no fault, if its answer needs no work.
func (c *Checker) roundTrip() time.Duration { return 2 * c.World.NetworkLatency }

// supporting reports whether a call is one of those that a caller counts.
func supporting(request world.Message) bool {
	switch request := request.(type) {
	case *txn.PDRequest, *deadlock.Request:
		return true
	case *txn.Request:
		_, heartbeat := request.Command.(*txn.TxnHeartBeat)
		return heartbeat
	}
	return false
}

func (c *Checker) onSent(from, to world.Addr, m world.Message, call bool) {
	if call {
		c.caller(from).calls++
	}
	if call && supporting(m) {
		machine := c.caller(from)
		if machine.open == 0 {
			machine.busySince = c.Now()
		}
		machine.open++
	}
	switch m := m.(type) {
	case *txn.Request:
		c.updateHeartbeatDuty(m.Command)
		c.onRequestSent(from, m.Command)
		c.checkAsAsked(c.caller(from), txn.StoreID(to), m)
		if drop, ok := m.Command.(*txn.DeleteRange); ok {
			c.onCollecting(from, drop.SafePoint)
		}
	case *txn.PDRequest:
		switch m.Op {
		case txn.PublishSafePoint:
			c.onCollecting(from, m.TS)
		case txn.HoldSafePoint, txn.DropHold:
			c.checkHolding(c.caller(from), m)
		default:
		}
	case *deadlock.Request:
		if m.CleanUp {
			c.undelivered[m.WaitFor] = true
		}
	case event.RaftMessage:
		m.Summarize(&c.message)
		c.onRaftSent(&c.message)
	}
}

func (c *Checker) onReceived(from, to world.Addr, m world.Message) {
	store := txn.StoreID(to)
	c.checkDetectorRuns(store)
	c.checkEdgesGone()
	switch m := m.(type) {
	case *txn.Request:
		c.onRequestReceived(store, m)
	case *txn.PDRequest:
		c.onDriverAsked(from, m)
		if m.Op != txn.HoldSafePoint && m.Op != txn.DropHold {
			c.caller(to).owedAnswers++
		}
	case txn.Collect:
		c.caller(to).owedAnswers++
	case *deadlock.Request:
		c.onDetectorAsked(store, m)
		if m.CleanUp {
			c.doubtWaits(m.Waiter, m.Key)
		}
	case event.RaftMessage:
		m.Summarize(&c.message)
		c.onRaftReceived(&c.message)
	}
}

func (c *Checker) onRequestReceived(store txn.StoreID, request *txn.Request) {
	received := c.unanswered.Edit(request)
	if received.copies == 0 {
		received.first, received.leaderApplied = c.Now(), c.leaderApplied(request.Region)
	}
	received.store, received.at = store, c.Now()
	received.copies++
	if prewrite, ok := request.Command.(*txn.Prewrite); ok {
		c.checkKeptUntilPrewrite(store, request.Region, prewrite)
		if prewrite.Async || prewrite.OnePC {
			c.checkMaxTS(store, request.Region)
		}
	}
}

func (c *Checker) onReplied(from, to world.Addr, reply world.Message) {
	switch reply := reply.(type) {
	case *txn.PDReply:
		c.caller(from).owedAnswers--
		c.checkIssued(reply)
		c.onDriverAnswered(to, reply)
		c.checkRising(from, reply)
	case *txn.Response:
		c.onResponse(txn.StoreID(from), reply)
	case txn.Collect, *txn.NotPDLeader:
		c.caller(from).owedAnswers--
	}
}

// Unanswered describes the oldest request that a running store has received and not answered, or returns "".
// A client's timeout hides a request that is never answered, so a run must end with none.
func (c *Checker) Unanswered() string {
	for addr := range c.callers {
		if c.callers[addr].owedAnswers > 0 {
			return fmt.Sprintf("%s has not answered a request to collect, or for a placement driver", c.View.MachineName(world.Addr(addr)))
		}
	}
	var oldest receipt
	description := ""
	for request, r := range c.unanswered.All() {
		if description != "" && r.at > oldest.at {
			continue
		}
		text := fmt.Sprintf("%s has not answered %s's %s", r.store, request.By, request)
		if description == "" || r.at < oldest.at || text < description {
			oldest, description = r, text
		}
	}
	return description
}

func (c *Checker) onResponse(store txn.StoreID, response *txn.Response) {
	request := response.Request
	received := c.unanswered.Get(request)
	received.copies--
	if received.copies < 0 {
		c.noteCause(FalseAnswer, about{}, "%s has answered %s's %s twice", store, request.By, request)
	}
	if received.copies > 0 {
		*c.unanswered.Edit(request) = received
	} else {
		c.unanswered.Delete(request)
	}
	if response.Err != nil {
		c.checkRefusal(store, received, response)
	}
	switch command := request.Command.(type) {
	case *txn.AcquirePessimisticLock:
		c.onAcquireAnswered(store, command, response)
		if response.Err == nil {
			c.checkAcknowledgedLock(received, request.Region, command)
		}
	case *txn.Read:
		if response.Err == nil {
			c.onReadServed(store, received, request, command)
		}
	case *txn.TxnHeartBeat:
		if response.Err == nil {
			c.checkTTLRaised(store, request.Region, command)
		}
	}
}

func (c *Checker) onReturned(e world.Exchange) {
	c.onCallEnded(e)
	c.checkPrompt(&e)
	if supporting(e.Request) {
		c.onSupportingCall(e)
	}
	if reply, ok := e.Reply.(*txn.PDReply); ok && reply.Request.Op == txn.AdvanceSafePoint {
		c.onGCRound(e.From, reply.TS)
	}
	request, toStore := e.Request.(*txn.Request)
	if !toStore {
		return
	}
	if e.Reply == nil && !c.JudgeClients {
		// client-go may now take the store for unreachable, and send it no heartbeat until a health check succeeds.
		client := c.caller(e.From)
		client.hinderedAt = client.newest
	}
	if reply, answered := e.Reply.(*txn.Response); answered && reply.Err == nil {
		c.renewHeartbeatDuty(e.From, request.Command)
	} else if acquire, locks := request.Command.(*txn.AcquirePessimisticLock); locks && len(acquire.Keys) > 0 {
		c.onLockRefused(acquire)
	}
}

func (c *Checker) onSupportingCall(e world.Exchange) {
	from := c.caller(e.From)
	from.open--
	if e.Took > c.roundTrip() {
		from.delayed += e.Took
	}
	failed := e.Reply == nil
	switch reply := e.Reply.(type) {
	case *txn.Response:
		failed = reply.Err != nil
	case *txn.NotPDLeader:
		failed = true
	case *txn.PDReply:
		from.newest = max(from.newest, reply.TS)
		failed = reply.Request.Op == txn.GetRegion && reply.Route.Region == nil
	}
	if failed {
		from.hinderedAt = from.newest
	}
	if txn.StoreID(e.From) <= c.View.LastStore() {
		c.onStoreCall(e)
	}
}

func (c *Checker) onChanged(e world.Changed) {
	machine := c.caller(e.Addr)
	machine.hinderedAt = machine.newest
	machine.setbacks++
	if e.Change != world.Crashed {
		return
	}
	machine.open, machine.calls, machine.owedAnswers = 0, 0, 0
	store := txn.StoreID(e.Addr)
	if store == 0 || store > c.View.LastStore() {
		return
	}
	c.unanswered.DeleteFunc(func(_ *txn.Request, r *receipt) bool { return r.store == store })
	c.forgetWaits(store)
	c.excuse(txn.Range{}, func(h holding) bool { return h.store == store })
	c.disturbDetector()
	for _, g := range c.groups {
		if g != nil && g.leader == store {
			g.leader = 0
		}
	}
}
