// Package lockstep runs ordinary goroutines in step with the simulator's event loop.
//
// The loop and the goroutines share one testing/synctest bubble, whose clock moves only when every goroutine in it
// is blocked. They take turns. A goroutine that wants something of the simulation queues a call, and blocks. The loop
// sorts the queued calls, and runs each as a task of the goroutine's machine. When that task ends, the loop brings
// the bubble's clock up to its own, wakes that one goroutine, and waits until all are blocked again.
//
// The package knows nothing of TiKV.
package lockstep

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/txnsim/txnsim/sim"
)

// The loop cannot see the goroutines' timers, and moving the bubble's clock for every event would cost more than the
// events do. So while the cluster is busy the loop runs ahead, and looks at intervals for calls that a timer has set
// off. Such a call starts late, by at most leastInterval or by one part in quietShare of the timer's own wait.
const (
	leastInterval = 4 * time.Millisecond
	quietShare    = 8
)

// MostLate returns how late a goroutine can act on a timer of that length.
func MostLate(wait time.Duration) time.Duration { return max(leastInterval, wait/quietShare) }

// A Lockstep is the goroutines of one run. Its methods are for the event loop's side.
type Lockstep struct {
	sim     *sim.Sim
	process *sim.Process // owns the timer, and is never paused or killed
	timer   sim.Timer
	alarm   *time.Timer // ends the loop's sleep

	// epoch is the bubble's time at simulated time zero. It gains a nanosecond whenever a call returns. So the timers
	// that two goroutines then set do not fall due at one instant, when the runtime would fire them in a random order.
	epoch    time.Time
	lastTurn sim.Time

	mu       sync.Mutex
	queued   []*call
	watching bool          // the loop is asleep, and wants to hear of the next call
	arrived  chan struct{} // how it hears
	spare    []*call       // the other buffer of queued
	made     []*call       // every call of the run, for close to fail
	unused   []*call       // those of them that can be made again
	over     bool

	workers, idleWorkers []*worker
	closers              []func()

	// turns is odd while the loop waits for the goroutines. The watchdog reads it from outside the bubble.
	turns *atomic.Uint64
}

func newLockstep(turns *atomic.Uint64) *Lockstep {
	alarm := time.NewTimer(0)
	alarm.Stop()
	return &Lockstep{alarm: alarm, epoch: time.Now(), arrived: make(chan struct{}, 1), turns: turns}
}

func (l *Lockstep) bind(s *sim.Sim) {
	if l.sim == nil {
		l.sim, l.process = s, s.Spawn("lockstep")
	}
	if l.sim != s {
		panic("lockstep: one Run holds one simulation")
	}
}

// turn brings the goroutines up to the present, calls wake, and lets them run until all are blocked.
func (l *Lockstep) turn(wake func()) {
	l.turns.Add(1)
	time.Sleep(l.until(l.sim.Now()))
	wake()
	synctest.Wait()
	l.turns.Add(1)
	l.endTurn()
}

func (l *Lockstep) endTurn() {
	l.startCalls()
	l.lastTurn = l.sim.Now()
	l.process.Set(&l.timer, leastInterval, (*lookDue)(l))
}

// until returns how far the bubble's clock is behind a simulated time.
func (l *Lockstep) until(at sim.Time) time.Duration { return time.Until(l.epoch.Add(at)) }

type (
	lookDue  Lockstep
	callsDue Lockstep
)

// Fire runs the bubble's clock up to the simulation's next event, or to the first call that comes before it.
func (d *lookDue) Fire() {
	l := (*Lockstep)(d)
	now := l.sim.Now()
	next, found := l.sim.Next()
	if !found {
		next = now + time.Hour
	}
	if l.sleep(l.until(next)) {
		l.process.Set(&l.timer, -l.until(now), (*callsDue)(l))
		return
	}
	l.process.Set(&l.timer, next-now+MostLate(next-l.lastTurn), d)
}

// Fire starts the calls that woke the loop, now that the simulation has reached their time.
func (d *callsDue) Fire() { (*Lockstep)(d).endTurn() }

// sleep lets the bubble's clock run for d, or until a call is queued. It reports whether one is.
func (l *Lockstep) sleep(d time.Duration) bool {
	l.turns.Add(1)
	defer l.turns.Add(1)
	l.watch(true)
	l.alarm.Reset(d)
	select {
	case <-l.alarm.C:
	case <-l.arrived:
		l.alarm.Stop()
	}
	synctest.Wait()
	return l.watch(false)
}

// watch says whether a queued call should wake the loop, and reports whether there is one.
func (l *Lockstep) watch(watching bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watching = watching
	select {
	case <-l.arrived:
	default:
	}
	return len(l.queued) > 0
}

// queue adds a call for the loop to start, or returns nil if the run is over. It and release are for the goroutines.
func (l *Lockstep) queue(r request) *call {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.over {
		return nil
	}
	var c *call
	if last := len(l.unused) - 1; last >= 0 {
		c, l.unused = l.unused[last], l.unused[:last]
	} else {
		c = newCall()
		l.made = append(l.made, c)
	}
	c.request, c.at = r, time.Now()
	l.queued = append(l.queued, c)
	if l.watching {
		l.watching = false
		l.arrived <- struct{}{}
	}
	return c
}

// release lets a call that has ended be used again.
func (l *Lockstep) release(c *call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unused = append(l.unused, c)
}

// startCalls starts the queued calls in an order that does not depend on how Go scheduled their goroutines.
func (l *Lockstep) startCalls() {
	l.mu.Lock()
	calls := l.queued
	l.queued, l.spare = l.spare[:0], calls
	l.mu.Unlock()
	slices.SortStableFunc(calls, func(a, b *call) int {
		return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.process.host.Addr(), b.process.host.Addr()), a.rank.compare(b.rank))
	})
	for _, c := range calls {
		c.start()
	}
}

// AtClose has f called when the run is over and every call fails. It must stop the goroutines that would go on for ever.
func (l *Lockstep) AtClose(f func()) { l.closers = append(l.closers, f) }

// close fails every call, and lets enough time pass for the goroutines to give up.
func (l *Lockstep) close() {
	const drain = time.Hour
	l.turns.Or(1)
	l.mu.Lock()
	l.over = true
	l.mu.Unlock()
	for _, c := range l.made {
		close(c.done)
	}
	for _, w := range l.workers {
		close(w.jobs)
	}
	for _, f := range l.closers {
		go f()
	}
	time.Sleep(drain)
}
