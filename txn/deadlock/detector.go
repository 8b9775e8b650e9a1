// Package deadlock is the central deadlock detector. It runs on the store that leads the first
// Region, and the others reach it by messages. Those can be lost or late, so it can miss a cycle,
// or report one that has already ended.
package deadlock

import (
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

var (
	requestPoint = sim.NewPoint(sim.Message, "Detect.request", "a wait, or its end, reaches the deadlock detector")
	replyPoint   = sim.NewPoint(sim.Message, "Detect.reply", "the deadlock detector's answer arrives")
	stagePoint   = sim.NewPoint(sim.Stage, "detector", "a store's deadlock service takes up one of its own waits")

	probeDetected = sim.NewProbe("deadlock.detected", "the detector finds a cycle of waits")
	probeForgot   = sim.NewProbe("deadlock.graph-emptied", "the detector loses its graph while a transaction waits")
	probeDropped  = sim.NewProbe("deadlock.unreachable", "a store gives up on reaching the detector")
)

// streamTimeout is how long a store takes to see that its stream to the detector is dead.
const streamTimeout = 3 * time.Second

const forwardAttempts = 2

// A Request reports a wait or, with CleanUp, its end.
type Request struct {
	txn.WaitFor
	CleanUp bool
	By      sim.Subject
}

// Label implements world.Message.
func (r *Request) Label() world.Label {
	return world.Label{Point: requestPoint, Subject: r.By, Content: sim.Digest(r.Waiter).With(uint64(r.Holder))}
}

func (r *Request) String() string {
	if r.CleanUp {
		return "Detect: no longer " + r.WaitFor.String()
	}
	return "Detect: " + r.WaitFor.String()
}

// A reply with neither field set stands for the stream's staying open.
type reply struct {
	request     *Request
	cycle       []txn.WaitFor
	notDetector bool
}

func (r *reply) Label() world.Label {
	return world.Label{Point: replyPoint, Subject: r.request.By, Content: sim.Digest(len(r.cycle))}
}

// A Detector is one store's deadlock service: the detector itself while it is active, and otherwise its client.
type Detector struct {
	host   *world.Host
	pd     *txn.PDLink
	store  txn.StoreID
	active bool
	graph  graph
	stream txn.StoreID // where the detector was last found
}

// New returns a store's service, not active.
func New(host *world.Host, store txn.StoreID, config *txn.StoreConfig, pd *txn.PDLink) *Detector {
	return &Detector{host: host, pd: pd, store: store, graph: graph{edges: map[txn.Timestamp][]*edge{}, lifetime: config.WaitForLockTimeout}}
}

// Active reports whether this store is the detector.
func (d *Detector) Active() bool { return d.active }

// Reset follows any change to the first Region on this store. The graph is not carried over.
func (d *Detector) Reset(leads bool) {
	if len(d.graph.edges) > 0 {
		d.host.Hit(probeForgot, nil)
	}
	clear(d.graph.edges)
	if leads || d.active {
		d.host.Emit(event.Detector{Store: d.store, Active: leads})
	}
	d.active = leads
	d.stream = 0
}

// Report sends a request to the detector, and calls found if it closes a cycle.
func (d *Detector) Report(r *Request, found func(cycle []txn.WaitFor)) {
	d.host.Stage(stagePoint, r.By, sim.Func(func() {
		switch {
		case d.active:
			if cycle := d.handle(r); cycle != nil {
				found(cycle)
			}
		case r.CleanUp && d.stream != 0:
			d.host.Send(d.stream.Addr(), r)
		default:
			d.host.Go(func(t *sim.Task) { d.forward(t, r, found) })
		}
	}))
}

// findDetector asks the placement driver who leads the first Region.
func (d *Detector) findDetector(t *sim.Task) {
	answer, err := d.pd.Call(t, &txn.PDRequest{By: d.host.Name(), Op: txn.GetRegion}, streamTimeout)
	if err == nil {
		d.stream = answer.Route.Leader
	}
}

// forward sends a request to the detector on another store, and drops it after forwardAttempts.
func (d *Detector) forward(t *sim.Task, r *Request, found func([]txn.WaitFor)) {
	for range forwardAttempts {
		if d.stream == 0 {
			d.findDetector(t)
		}
		if d.stream == 0 {
			continue
		}
		m, err := d.host.Call(t, d.stream.Addr(), r, streamTimeout)
		if err == nil && !m.(*reply).notDetector {
			if cycle := m.(*reply).cycle; cycle != nil {
				found(cycle)
			}
			return
		}
		d.stream = 0
	}
	d.host.Hit(probeDropped, r.By)
}

// Receive handles another store's request.
func (d *Detector) Receive(from world.Sender, r *Request) {
	answer := &reply{request: r, notDetector: !d.active}
	if d.active {
		answer.cycle = d.handle(r)
	}
	d.host.Reply(from, answer)
}

func (d *Detector) handle(r *Request) (cycle []txn.WaitFor) {
	if r.CleanUp {
		d.graph.remove(r.WaitFor)
	} else {
		cycle = d.graph.add(r.WaitFor, d.host.Now())
	}
	if cycle != nil {
		d.host.Emit(event.Deadlock{Store: d.store, Chain: cycle})
		d.host.Hit(probeDetected, r.By)
	}
	if d.host.Traced() {
		d.host.Emit(event.Graph{Store: d.store, Edges: d.graph.all()})
	}
	return cycle
}
