package world

import (
	"math/rand/v2"
	"time"

	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/sim"
)

// A Host is all that a program can reach, from one boot to the next crash. After that crash, its sends, writes and timers are dropped.
type Host struct {
	*sim.Process
	machine  *Machine
	receiver Receiver
	spare    slab.Spares[stage]
	calls    slab.Spares[call]

	cancellable []cancellableCall
	heldStages  int
}

// Addr returns the machine's address.
func (h *Host) Addr() Addr { return h.machine.Addr }

// Restarted reports whether the machine has run before.
func (h *Host) Restarted() bool { return h.machine.boots > 1 }

// Random returns the machine's random stream.
func (h *Host) Random() *rand.Rand { return h.machine.Random() }

// Choose draws a number below n from the machine's stream. Unlike Random, it tells a sim.Chooser what is being decided.
func (h *Host) Choose(kind sim.DecisionKind, n int) int {
	return int(h.machine.source.Choose(kind, int64(n)))
}

// Jitter draws a wait below limit from the machine's stream, as a decision of kind sim.Timeout.
func (h *Host) Jitter(limit time.Duration) time.Duration {
	return time.Duration(h.machine.source.Choose(sim.Timeout, int64(max(limit, 1))))
}

// Now reads the machine's monotonic clock.
func (h *Host) Now() time.Duration { return h.machine.Clock.Now() }

// Wall reads the machine's wall clock, which can jump.
func (h *Host) Wall() time.Duration { return h.machine.Clock.Wall() }

// Stage runs next after the short delay of a hand-over between threads. A fault can hold it at point for longer.
func (h *Host) Stage(point sim.Point, subject sim.Subject, next sim.Handler) {
	s := h.spare.Take()
	s.host, s.point, s.subject, s.next = h, point, subject, next
	h.Work(latency(h.machine.source, h.machine.world.config.StageLatency), (*dueStage)(s))
}

type (
	stage struct {
		host    *Host
		point   sim.Point
		subject sim.Subject
		next    sim.Handler
	}
	dueStage stage // as the Handler that takes it to the gate
)

func (d *dueStage) Fire() {
	s, h := (*stage)(d), d.host
	if !h.Sim().Pass(s.point, 0, s) {
		h.heldStages++
		return
	}
	next := s.next
	h.spare.Return(s)
	h.proceed(next)
}

func (d *dueStage) Describe() sim.Description { return (*stage)(d).Describe() }

func (s *stage) Site() sim.Site {
	return sim.Site{Point: s.point, At: s.host.Name(), Subject: s.subject}
}

func (s *stage) Describe() sim.Description {
	return sim.Description{Machine: s.host.Name(), Site: s.Site(), HasPoint: true}
}

// Fire lets a held stage go on. Held work dies with its host.
func (s *stage) Fire() {
	s.host.heldStages--
	s.host.machine.endStall()
	s.host.Soon(s.next)
}

func (*stage) Duplicate() sim.Handler { return nil }

// proceed runs next now, unless a fault has struck the host on the way through the gate.
func (h *Host) proceed(next sim.Handler) {
	if h.Alive() && !h.Paused() {
		next.Fire()
	} else {
		h.Soon(next)
	}
}
