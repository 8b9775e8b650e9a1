package sim

import (
	"iter"
	"runtime"
	"slices"
	"time"
)

// A Task is straight-line code that can wait in virtual time. It is a coroutine: only one
// runs at once, and it runs until it waits. Its methods, Wake aside, are for its own code.
type Task struct {
	sim      *Sim
	owner    *Process // nil between bodies: coroutines are reused, which keeps their grown stacks
	body     func(*Task)
	next     func() (struct{}, bool)
	stop     func()
	yield    func(struct{}) bool
	parked   bool
	timedOut bool
	timer    Timer
}

// unwind is the panic that ends a task whose process is dead.
type unwind struct{}

// Go runs body as a task of p, starting when the current event ends.
func (p *Process) Go(body func(*Task)) {
	s := p.sim
	if !p.Alive() {
		return
	}
	var t *Task
	if last := len(s.spareTasks) - 1; last >= 0 {
		t = s.spareTasks[last]
		s.spareTasks = s.spareTasks[:last]
	} else {
		t = &Task{sim: s}
		t.next, t.stop = iter.Pull(t.serve)
		s.tasks = append(s.tasks, t)
	}
	t.owner, t.body = p, body
	p.Soon((*wokenTask)(t))
}

// serve is the coroutine. It runs one body after another, and waits among the spare tasks in between.
func (t *Task) serve(yield func(struct{}) bool) {
	t.yield = yield
	growStack()
	for {
		t.runBody()
		t.owner, t.body, t.parked = nil, nil, false
		t.sim.spareTasks = append(t.sim.spareTasks, t)
		if !yield(struct{}{}) {
			return
		}
	}
}

// growStack gives a new coroutine the stack that a client's deepest calls need. Growing it step by step would
// copy every frame several times.
//
//go:noinline
func growStack() {
	var frame [10 << 10]byte
	runtime.KeepAlive(&frame)
}

func (t *Task) runBody() {
	defer func() {
		if value := recover(); value != nil && value != (unwind{}) {
			panic(AsPanic(value))
		}
	}()
	if t.owner != nil && t.owner.Alive() {
		t.body(t)
	}
}

func (t *Task) resume() {
	t.sim.current = t
	t.next()
	t.sim.current = nil
}

// These are a Task as the Handler of its own wake-ups, which saves allocating one.
type (
	wokenTask    Task
	timedOutTask Task
)

func (t *wokenTask) Fire() { (*Task)(t).resume() }

func (t *timedOutTask) Fire() {
	t.parked, t.timedOut = false, true
	(*Task)(t).resume()
}

// Park waits for Wake.
func (t *Task) Park() {
	t.parked, t.timedOut = true, false
	t.suspend()
}

// suspend hands control back to the event loop. It unwinds the task if its process has died, or the run is closed.
func (t *Task) suspend() {
	resumed := t.owner.Alive() && t.yield(struct{}{})
	if !resumed || !t.owner.Alive() {
		t.timer.Stop()
		panic(unwind{})
	}
}

// Wake lets a parked task go on when the current event ends. It does nothing to any other.
func (t *Task) Wake() {
	if t.parked {
		t.parked = false
		t.timer.Stop()
		t.owner.Soon((*wokenTask)(t))
	}
}

// Yield lets whatever else is due at this instant go first.
func (t *Task) Yield() {
	if t.sim.hasSoon() {
		t.parked = true
		t.Wake()
		t.suspend()
	}
}

// ParkFor waits for Wake, but no longer than d. It reports whether it was woken.
func (t *Task) ParkFor(d time.Duration) bool {
	t.owner.Set(&t.timer, d, (*timedOutTask)(t))
	t.Park()
	return !t.timedOut
}

// Sleep waits for d. Wake does not cut it short.
func (t *Task) Sleep(d time.Duration) {
	end := t.sim.now + d
	for woken := true; woken; {
		woken = t.ParkFor(end - t.sim.now)
	}
}

// ParkUntilIdle is ParkFor, and also ends once the run is Idle.
func (t *Task) ParkUntilIdle(limit time.Duration) {
	s := t.sim
	s.idlers = append(s.idlers, t)
	defer func() { s.idlers = slices.DeleteFunc(s.idlers, func(idler *Task) bool { return idler == t }) }()
	t.ParkFor(limit)
}

// Parallel calls body for each i below n, side by side, and waits for them all.
func (t *Task) Parallel(n int, body func(t *Task, i int)) {
	left, waiting := n, false
	for i := 1; i < n; i++ {
		t.owner.Go(func(child *Task) {
			body(child, i)
			left--
			if left == 0 && waiting {
				t.Wake()
			}
		})
	}
	if n > 0 {
		body(t, 0)
		left--
	}
	// Until now t may have been in a wait of its own, from which the last child must not wake it.
	waiting = true
	for left > 0 {
		t.Park()
	}
}

// obeyFault makes a running task obey a kill or a pause that has just struck its process.
func (t *Task) obeyFault() {
	switch t.owner.state {
	case running:
	case paused:
		t.owner.Soon(Func(t.Wake))
		t.Park()
	case dead:
		panic(unwind{})
	}
}
