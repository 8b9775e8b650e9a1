package client

// client-go's own known holes.
//
// A hole is named as the cause of a failure only if the run met it, and the failure is gone when the plan runs again
// with the hole closed (see scenarios.NameKnownHoles). client-go says nothing of meeting one, so this file tells that
// from its messages. And it cannot be changed, so for that second run alone, the layers around it work around the hole.

import (
	"slices"
	"time"

	"github.com/tikv/client-go/v2/txnkv/transaction"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// A Workaround says which of client-go's holes a run avoids. The zero Workaround leaves client-go as it is.
type Workaround struct {
	Holes defect.Set
	// Duplicated has the transactions that a duplicate is known to commit. Nothing that a client sees foretells that.
	Duplicated []txn.Timestamp
}

// commitHoles make client-go report a failure for a transaction that commits.
var commitHoles = []defect.Defect{
	defect.AsyncCommitOutlivesFailedCheck, defect.StaleCommandEndsAsFailure, defect.RegroupForgetsLostReply,
	defect.AgeLimitFailsAsyncCommit, defect.DuplicateOutlivesFailure,
}

// A commitAttempt is what the messages of one commit have shown.
type commitAttempt struct {
	client  *Client
	start   txn.Timestamp
	primary txn.Key
	// unanswered has the keys of the last async or 1PC prewrite that got no reply.
	unanswered []txn.Key
	// received has the requests that would commit the transaction, once a store has received them.
	received []*txn.Request
	// doubts are the holes through which the transaction may commit, even if client-go reports that it has failed.
	doubts defect.Set
	// collected is set once a repaired store has said that GC may have dropped the transaction's records, so that its
	// refusal proves nothing. TiKV's protocol has no field for that.
	collected bool
	failed    bool
}

// commits reports whether a command can by itself decide that the transaction has committed.
func (a *commitAttempt) commits(command txn.Command) bool {
	switch command := command.(type) {
	case *txn.Prewrite:
		return command.Async || command.OnePC
	case *txn.Commit:
		return slices.Contains(command.Keys, a.primary)
	}
	return false
}

func (a *commitAttempt) doubt(hole defect.Defect) {
	if a.failed && !a.doubts.Has(hole) {
		a.meet(hole)
	}
	a.doubts = a.doubts.With(hole)
}

// meet goes through the simulation, since a duplicate can arrive after the client has crashed.
func (a *commitAttempt) meet(hole defect.Defect) {
	a.client.host.Sim().Emit(event.Hole{Defect: hole, Start: a.start, IfCommitted: true})
}

// fail notes that client-go has given the commit up as failed. It reports whether the workaround makes that undetermined.
func (a *commitAttempt) fail() (undetermined bool) {
	for _, hole := range commitHoles {
		if !a.failed && a.doubts.Has(hole) {
			a.meet(hole)
		}
	}
	a.failed = true
	workaround := &a.client.fleet.Workaround
	return a.collected || a.doubts.Overlaps(workaround.Holes) || slices.Contains(workaround.Duplicated, a.start)
}

// attemptOf returns the commit that a request belongs to, or nil.
func (f *Fleet) attemptOf(request *txn.Request) *commitAttempt {
	_, start := request.Command.Subject()
	if a := f.attempts[start]; a != nil && a.client.host.Name() == request.By {
		return a
	}
	return nil
}

// beforeSend follows a commit by its requests. It reports whether the workaround keeps this one from being sent.
func (c *Client) beforeSend(request *txn.Request) (withheld bool) {
	a := c.fleet.attemptOf(request)
	switch command := request.Command.(type) {
	case *txn.AcquirePessimisticLock:
		if command.Force && c.fleet.Workaround.Holes.Has(defect.LateFairLockHidesCommit) {
			c.fleet.fairLocks.follow(command.Start)
		}
	case *txn.Prewrite:
		c.fleet.fairLocks.expect(command)
		if a == nil {
			a = &commitAttempt{client: c, start: command.Start, primary: command.Primary}
			c.fleet.attempts[command.Start] = a
		}
		a.onPrewrite(command)
	case *txn.Rollback, *txn.PessimisticRollback:
		// client-go cleans up only after a failure that it takes for certain.
		return a != nil && a.fail()
	}
	return false
}

func (a *commitAttempt) onPrewrite(command *txn.Prewrite) {
	takesLock := func(m txn.Mutation) bool { return m.Op != txn.OpCheckNotExists }
	if command.Async && !slices.ContainsFunc(command.Mutations, takesLock) {
		a.doubt(defect.AsyncCommitOutlivesFailedCheck)
	}
	if len(command.Keys) < len(a.unanswered) && slices.Contains(a.unanswered, command.Keys[0]) {
		a.doubt(defect.RegroupForgetsLostReply)
	}
}

// afterReply takes a nil response for a call that had no answer.
func (c *Client) afterReply(t *sim.Task, store txn.StoreID, request *txn.Request, response *txn.Response) {
	a := c.fleet.attemptOf(request)
	prewrite, _ := request.Command.(*txn.Prewrite)
	switch {
	case a == nil || !a.commits(request.Command):
	case response == nil && prewrite != nil:
		a.unanswered = prewrite.Keys
	case response != nil && response.Err != nil && response.Err.Code == txn.StaleCommand:
		a.doubt(defect.StaleCommandEndsAsFailure)
	case response != nil && response.Err != nil:
		a.collected = a.collected || response.SafePoint > a.start || response.Err.Code == txn.GCTooEarly
	}
	if response != nil {
		c.fleet.fairLocks.learn(response)
		c.watchLeftovers(t, store, response)
		c.awaitFloor(t, response.Floor)
	}
}

// afterCommit returns the error that a commit's statement ends with.
func (c *Client) afterCommit(start txn.Timestamp, err error) error {
	a := c.fleet.attempts[start]
	code := txn.CodeOf(err)
	if a == nil || err == nil || code == txn.ResultUndetermined {
		delete(c.fleet.attempts, start)
		return err
	}
	if code == txn.TxnTooOld {
		a.doubt(defect.AgeLimitFailsAsyncCommit)
	}
	if a.fail() {
		return txn.Fail(txn.ResultUndetermined)
	}
	return err
}

// avoidHoles takes the precautions of the workaround that come before a commit.
func (x *Txn) avoidHoles() error {
	holes := x.client.fleet.Workaround.Holes
	if holes.Has(defect.AsyncCommitOutlivesFailedCheck) && x.options.Optimistic && x.keys(row.onlyChecks) != nil {
		x.kv.SetEnableAsyncCommit(false)
	}
	age := time.Since(transaction.TxnProbe{KVTxn: x.kv}.GetStartTime())
	if holes.Has(defect.AgeLimitFailsAsyncCommit) && age.Milliseconds() > transaction.MaxTxnTimeUse {
		return txn.Fail(txn.TxnTooOld)
	}
	return nil
}

// Tap lets the Fleet see the requests that the network has duplicated.
func (f *Fleet) Tap() world.Tap {
	return world.Tap{Received: func(_, _ world.Addr, m world.Message) {
		request, ok := m.(*txn.Request)
		if !ok {
			return
		}
		a := f.attemptOf(request)
		if a == nil || !a.commits(request.Command) {
			return
		}
		if slices.Contains(a.received, request) {
			a.doubt(defect.DuplicateOutlivesFailure)
		}
		a.received = append(a.received, request)
	}}
}

// awaitFloor holds a prewrite's reply until the oracle has passed the least timestamp at which its locks can commit.
// Only a store with a repair gives one, and TiKV's protocol has no field for it.
func (c *Client) awaitFloor(t *sim.Task, floor txn.Timestamp) {
	for now := txn.Timestamp(0); now < floor; {
		reply, err := c.callPD(t, &txn.PDRequest{By: c.host.Name(), Op: txn.GetTimestamp})
		if err == nil {
			now = reply.TS
		}
	}
}
