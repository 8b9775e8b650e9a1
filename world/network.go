package world

// Fault model of the network: a link is one-way, and keeps its messages in order unless
// Config.Reorder is set. A cut link loses what is sent on it; what was already in flight
// arrives. A flaky network also loses, duplicates and delays messages at random. Nothing
// is corrupted. A machine that is down loses its messages, and refuses calls.

import (
	"time"

	"github.com/txnsim/txnsim/sim"
)

// A Message is a value that neither side changes after it is sent.
type Message interface{ Label() Label }

// A Label tells faults and the digest what a message is.
type Label struct {
	Point   sim.Point
	Subject sim.Subject // may be nil
	Content sim.Digest
}

// A Receiver handles the messages that reach a program.
type Receiver interface {
	Receive(from Sender, m Message)
}

// ReceiverFunc makes a Receiver of a function.
type ReceiverFunc func(from Sender, m Message)

// Receive calls f.
func (f ReceiverFunc) Receive(from Sender, m Message) { f(from, m) }

// A Sender is where a message came from, and where its reply goes.
type Sender struct {
	Addr Addr
	call callRef
}

// Flakiness is how often the network harms a message, in percent, and the longest extra delay.
type Flakiness struct {
	Percent int
	Delay   time.Duration
}

type link struct {
	source *sim.Source
	cut    bool
	extra  time.Duration // added to its latency
	last   sim.Time      // when its latest message arrives
}

func (m *Machine) link(to Addr) *link {
	if int(to) >= len(m.links) || m.links[to] == nil {
		m.addLink(to)
	}
	return m.links[to]
}

func (m *Machine) addLink(to Addr) {
	if missing := int(to) + 1 - len(m.links); missing > 0 {
		m.links = append(m.links, make([]*link, missing)...)
	}
	m.links[to] = &link{source: m.world.Sim.Source("link " + m.Name + " " + m.world.machines[to].Name)}
}

// Cut makes the link from one machine to another lose everything.
func (w *World) Cut(from, to *Machine) { from.link(to.Addr).cut = true }

// Slow adds extra to the latency of the link from one machine to another.
func (w *World) Slow(from, to *Machine, extra time.Duration) { from.link(to.Addr).extra = extra }

// SetFlakiness makes every link that flaky.
func (w *World) SetFlakiness(f Flakiness) { w.flaky = f }

// Heal ends every cut, and the flakiness.
func (w *World) Heal() {
	w.flaky = Flakiness{}
	for _, m := range w.machines {
		for _, l := range m.links {
			if l != nil {
				l.cut, l.extra = false, 0
			}
		}
	}
}

// Send sends m, and expects no reply.
func (h *Host) Send(to Addr, m Message) {
	h.tapSent(to, m, false)
	h.post(to, m, callRef{}, false)
}

func (h *Host) post(to Addr, m Message, call callRef, isReply bool) {
	if h.Alive() {
		h.machine.post(to, m, call, isReply)
	}
}

func (m *Machine) post(to Addr, message Message, call callRef, isReply bool) {
	w := m.world
	w.packets++
	e := w.spare.Take()
	e.id = w.packets
	e.from, e.to = m, w.machines[to]
	e.message, e.call, e.isReply = message, call, isReply
	l := m.link(to)
	e.trace(Sent)
	if l.cut {
		e.trace(Lost)
		w.spare.Return(e)
		return
	}
	if w.flaky.Percent > 0 && l.source.Chance(sim.NetworkFault, w.flaky.Percent) {
		stillSent := w.harm(e, l.source)
		if !stillSent {
			return
		}
	}
	arrival := w.Sim.Now() + latency(l.source, w.config.NetworkLatency) + l.extra
	if !w.config.Reorder {
		arrival = max(arrival, l.last)
		l.last = arrival
	}
	takes := arrival - w.Sim.Now()
	if takes > w.config.NetworkLatency {
		// A message on a slow link does not count as work under way, so a script does not wait for it.
		w.network.Set(new(sim.Timer), takes, (*arrivedEnvelope)(e))
		return
	}
	w.network.Work(takes, (*arrivedEnvelope)(e))
}

// The answers to a sim.NetworkHarm decision.
const (
	harmLose = iota
	harmDelay
	harmDuplicate
	harms
)

// harm loses, delays or duplicates e, and reports whether it also goes its usual way.
func (w *World) harm(e *envelope, source *sim.Source) bool {
	// Halving the longest delay at random makes short delays as common as long ones.
	const halvings = 8
	delay := latency(source, w.flaky.Delay>>source.Choose(sim.Latency, halvings))
	switch source.Choose(sim.NetworkHarm, harms) {
	case harmLose:
		e.trace(Lost)
		return false
	case harmDelay:
		w.network.Set(new(sim.Timer), delay, (*arrivedEnvelope)(e))
		return false
	default:
		w.network.Set(new(sim.Timer), delay, e.Duplicate())
		return true
	}
}
