// Package sim is a deterministic event loop with virtual time.
//
// A run has one thread of control. Work is something under way that takes a short
// time, such as a message in flight. A Timer waits for a deadline, and can be stopped.
// A Process owns work, timers and Tasks, which end when it is killed and wait while it is
// paused. A Point is a named moment: it is counted, and a Gate can hold work there.
//
// The same seed and the same calls give the same run, and the same Digest. A Chooser can
// take the decisions in the seed's place.
package sim

import (
	"time"

	"github.com/txnsim/txnsim/internal/slab"
)

// Time is virtual time since the start of the run.
type Time = time.Duration

// A Handler is something to do at a moment of virtual time.
type Handler interface{ Fire() }

// Func makes a Handler of a function.
type Func func()

// Fire calls f.
func (f Func) Fire() { f() }

// A Sim is one run.
type Sim struct {
	seed    Seed
	now     Time
	lastID  EventID // of the latest event to be scheduled
	running EventID
	events  uint64
	limit   uint64
	pulse   *Pulse
	chore   func()
	digest  Digest
	stopped bool
	failure error // the panic or the limit that ended the run

	soon     []job // from soonHead on, these run before time moves on
	soonHead int
	work     queue
	timers   queue
	spare    slab.Spares[queuedJob] // for work; a Timer has its own
	idlers   []*Task                // wait in ParkUntilIdle

	tasks, spareTasks []*Task
	current           *Task

	timersWait bool // see HoldTimers
	chooser    Chooser
	candidates []queued // scratch space for pick
	pending    []Pending

	gate      Gate
	hits      []uint32
	listeners []func(Event)
	traced    bool
}

type job struct {
	owner   *Process
	handler Handler
}

// New returns a run at time zero.
func New(seed Seed) *Sim { return &Sim{seed: seed, hits: make([]uint32, len(declared))} }

// Now returns the virtual time.
func (s *Sim) Now() Time { return s.now }

// Events returns how many events have run.
func (s *Sim) Events() uint64 { return s.events }

// Digest returns a hash of the run so far.
func (s *Sim) Digest() Digest { return s.digest }

// AddToDigest makes the digest depend on a text, such as a result that no message's label shows.
func (s *Sim) AddToDigest(text string) { s.digest = s.digest.WithText(text) }

// Idle reports whether no work is under way, so that only a timer can move the run on.
func (s *Sim) Idle() bool { return s.work.empty() && !s.hasSoon() }

func (s *Sim) schedule(q *queue, delay time.Duration, j *queuedJob) {
	s.lastID++
	j.cause = s.running
	q.push(entry{s.now + max(delay, 0), s.lastID, j})
}
