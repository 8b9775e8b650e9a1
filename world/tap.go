package world

import (
	"time"

	"github.com/txnsim/txnsim/sim"
)

// A Tap sees what programs send and receive, in every run, traced or not. Checkers use one so that
// they need not take a program's word for what it did. A tap must change nothing. Any field may be nil.
type Tap struct {
	// Sent sees each message that is not a reply, as it leaves. Call is set if the sender waits for a reply.
	Sent func(from, to Addr, m Message, call bool)
	// Received sees each message that is not a reply, just before its receiver handles it.
	Received func(from, to Addr, m Message)
	// Replied sees each reply as it leaves, even one that nobody waits for.
	Replied func(from, to Addr, reply Message)
	// Returned sees the end of each call whose caller is still alive.
	Returned func(Exchange)
	// Changed sees each start, crash, pause and resumption, after the run's listeners have.
	Changed func(Changed)
}

// An Exchange is a call that has ended.
type Exchange struct {
	From, To Addr
	Request  Message
	Reply    Message // nil if the call timed out or was refused
	Took     time.Duration
}

// AddTap shows the network's traffic to t from now on.
func (w *World) AddTap(t Tap) {
	if t.Sent != nil {
		w.taps.sent = append(w.taps.sent, t.Sent)
	}
	if t.Received != nil {
		w.taps.received = append(w.taps.received, t.Received)
	}
	if t.Replied != nil {
		w.taps.replied = append(w.taps.replied, t.Replied)
	}
	if t.Returned != nil {
		w.taps.returned = append(w.taps.returned, t.Returned)
	}
	if t.Changed != nil {
		w.taps.changed = append(w.taps.changed, t.Changed)
	}
}

type taps struct {
	sent     []func(from, to Addr, m Message, call bool)
	received []func(from, to Addr, m Message)
	replied  []func(from, to Addr, reply Message)
	returned []func(Exchange)
	changed  []func(Changed)
}

func (m *Machine) announce(change Change) {
	e := Changed{m.Name, m.Addr, change}
	m.world.Sim.Emit(e)
	for _, see := range m.world.taps.changed {
		see(e)
	}
}

func (h *Host) tapSent(to Addr, m Message, call bool) {
	if !h.Alive() {
		return
	}
	for _, see := range h.machine.world.taps.sent {
		see(h.Addr(), to, m, call)
	}
}

func (h *Host) tapReceived(from Addr, m Message) {
	for _, see := range h.machine.world.taps.received {
		see(from, h.Addr(), m)
	}
}

func (h *Host) tapReplied(to Addr, reply Message) {
	if !h.Alive() {
		return
	}
	for _, see := range h.machine.world.taps.replied {
		see(h.Addr(), to, reply)
	}
}

func (h *Host) tapReturned(to Addr, request, reply Message, began sim.Time) {
	for _, see := range h.machine.world.taps.returned {
		see(Exchange{From: h.Addr(), To: to, Request: request, Reply: reply, Took: h.Sim().Now() - began})
	}
}

// StalledSince reports whether the machine has been down or paused, or has had a stage held, at any time from t on.
// A checker may hold a machine to a deadline only if it has not.
func (m *Machine) StalledSince(t sim.Time) bool {
	h := m.host
	return h == nil || h.Paused() || h.heldStages > 0 || m.stallEnded > t
}

// endStall notes that the machine was stalled up to and including this instant.
func (m *Machine) endStall() { m.stallEnded = m.world.Sim.Now() + 1 }
