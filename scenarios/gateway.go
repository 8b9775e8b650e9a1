package scenarios

import (
	"time"

	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/observed"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// A Gateway is the machine through which programs outside the simulation reach the cluster. Its calls are messages
// like any client's, so faults and rules apply to them, and the checkers judge what they return.
type Gateway struct {
	Machine *world.Machine
	// HistoryLimit is about how many bytes of history are kept. Once it is reached, only the invariants go on.
	HistoryLimit int
	// OnLimit is called when that happens, with a sentence that says what is no longer checked.
	OnLimit func(notice string)
	// OnSafePoint is called with each safe point, before any version below it is dropped.
	OnSafePoint func(txn.Timestamp)

	cluster *cluster
	log     *observed.Log
	// undecided has the transactions that have sent a prewrite, and have no commit or rollback record yet.
	undecided map[txn.Timestamp]struct{}
	horizon   txn.Timestamp
	stopped   snapshot.Moment
}

// GatewayOf returns the gateway of a run that has booted. Its system must have Parts.Gateway.
func GatewayOf(env *harness.Env) *Gateway { return env.Instance.(*cluster).gateway }

func (c *cluster) addGateway() {
	g := &Gateway{cluster: c, log: observed.New(script.Gateway, c.recorder.moment), undecided: map[txn.Timestamp]struct{}{}}
	g.Machine = c.env.AddClient(script.Gateway, func(*world.Host) world.Receiver { return nil })
	c.env.World.AddTap(world.Tap{Sent: g.onSent})
	c.gateway = g
}

// Violation returns the first broken invariant in words, or "".
func (g *Gateway) Violation() string {
	if c := g.cluster; c.checksInvariants() && c.invariants.Violation() != nil {
		v := c.invariants.Violation()
		return string(v.Kind) + ": " + v.Message
	}
	return ""
}

// Call sends a request to a store. It must run in a task of the gateway's machine, and fails as world.Host.Call does.
func (g *Gateway) Call(t *sim.Task, store txn.StoreID, request *txn.Request, timeout time.Duration) (*txn.Response, error) {
	prewrite, prewrites := request.Command.(*txn.Prewrite)
	if prewrites {
		g.undecided[prewrite.Start] = struct{}{}
	}
	called := g.log.Now()
	g.log.Sent(request.Command)
	reply, err := g.Machine.Host().Call(t, store.Addr(), request, timeout)
	if err != nil {
		return nil, err
	}
	response := reply.(*txn.Response)
	if prewrites && prewrite.OnePC && response.Err != nil && response.Err.Code == txn.WriteConflict {
		g.count(prewrite.Start, &g.cluster.env.Result.Aborted) // It has left no lock, so no rollback follows.
	}
	g.log.Returned(response, called)
	g.keepWithinLimit()
	return response, nil
}

// AskPD is Call for the placement driver with that number, from 1. One that does not lead gives txn.ErrNoPDLeader.
func (g *Gateway) AskPD(t *sim.Task, number int, request *txn.PDRequest, timeout time.Duration) (*txn.PDReply, error) {
	var answer txn.Timestamp
	if request.Op == txn.GetTimestamp {
		witness := &g.cluster.recorder
		floor := witness.Asked()
		defer func() { witness.Answered(floor, answer) }() // also when a crash unwinds the task
	}
	called := g.log.Now()
	host := g.Machine.Host()
	message, err := host.Call(t, host.Lookup(txn.PDService)[number-1], request, timeout)
	if err != nil {
		return nil, err
	}
	reply, served := message.(*txn.PDReply)
	if !served {
		return nil, txn.ErrNoPDLeader
	}
	if request.Op == txn.GetTimestamp {
		answer = reply.TS
		g.log.Issued(reply.TS-txn.Timestamp(request.Extra), called)
		if request.Extra > 0 {
			g.log.Issued(reply.TS, called)
		}
		g.keepWithinLimit()
	}
	return reply, nil
}

func (g *Gateway) keepWithinLimit() {
	if g.log.Stopped() || g.log.Size() < g.HistoryLimit {
		return
	}
	const notice = "the history is full: the values of later reads are not checked, and the invariants go on, " +
		"but forget old log entries and outcomes"
	g.horizon, g.stopped = g.log.Stop(), g.cluster.recorder.moment()
	g.cluster.env.Note(notice)
	g.OnLimit(notice)
	g.forgetRegularly()
}

// forgetRegularly bounds what the invariants keep of each transaction and each log entry.
func (g *Gateway) forgetRegularly() {
	const period = 10 * time.Second
	c := g.cluster
	if c.invariants == nil {
		return
	}
	c.env.Sim.Spawn("forgetting").Go(func(t *sim.Task) {
		for !c.env.Over() {
			c.invariants.Forget()
			t.Sleep(period)
		}
	})
}

// onSent follows the safe point, whichever machine publishes it.
func (g *Gateway) onSent(_, _ world.Addr, m world.Message, _ bool) {
	if request, ok := m.(*txn.PDRequest); ok && request.Op == txn.PublishSafePoint {
		g.log.Collecting(request.TS)
		g.OnSafePoint(request.TS)
	}
}

// onFirstApplied counts a transaction by the first record that decides it, since its client may never say how it ended.
func (g *Gateway) onFirstApplied(modifies []txn.Modify) {
	for i := range modifies {
		m := &modifies[i]
		switch {
		case m.Kind != txn.PutWrite:
		case m.Write.Type == txn.WriteRollback:
			g.count(m.Write.Start, &g.cluster.env.Result.Aborted)
		default:
			g.count(m.Write.Start, &g.cluster.env.Result.Committed)
			g.log.Applied(m.Write.Start, m.Write.TS)
		}
	}
}

func (g *Gateway) count(start txn.Timestamp, outcomes *int) {
	if _, undecided := g.undecided[start]; undecided {
		delete(g.undecided, start)
		*outcomes++
	}
}

// finish adds what the gateway saw to the run's history.
func (g *Gateway) finish() {
	c := g.cluster
	// No lock is left after the final read, so a transaction with no record has written nothing.
	counts := &c.env.Result.Counts
	if c.finalRead {
		counts.Aborted += len(g.undecided)
	} else {
		counts.Unknown += len(g.undecided)
	}
	g.log.AddTo(&c.recorder.history)
	if g.log.Stopped() {
		observed.Truncate(&c.recorder.history, g.horizon, g.stopped)
	}
}
