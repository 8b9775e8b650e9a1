package sim

import "time"

type state uint8

const (
	running state = iota
	paused
	dead
)

// A Process is a program from one start to its death. It can be killed in the middle of its own event.
// Go cannot stop the code there, so it runs on, but whatever it schedules, emits or reaches is ignored.
type Process struct {
	sim     *Sim
	name    string
	machine string // empty for a process outside the machines
	state   state
	backlog []Handler // what has fallen due during a pause
}

// Spawn starts a process outside the machines, such as a script. Its events may change anything.
func (s *Sim) Spawn(name string) *Process { return &Process{sim: s, name: name} }

// SpawnOn starts a machine's process, under the machine's name. Its events must change only that machine's state.
func (s *Sim) SpawnOn(machine string) *Process {
	return &Process{sim: s, name: machine, machine: machine}
}

// Sim returns the run that p is part of.
func (p *Process) Sim() *Sim { return p.sim }

// Name returns the name that p was spawned under.
func (p *Process) Name() string { return p.name }

// Alive reports whether p has not been killed.
func (p *Process) Alive() bool { return p.state != dead }

// Paused reports whether p is paused.
func (p *Process) Paused() bool { return p.state == paused }

// Soon runs h when the current event ends, before time moves on.
func (p *Process) Soon(h Handler) { p.sim.soon = append(p.sim.soon, job{p, h}) }

// Work runs h once work that takes d is done.
func (p *Process) Work(d time.Duration, h Handler) {
	j := p.sim.spare.Take()
	j.job = job{p, h}
	p.sim.schedule(&p.sim.work, d, j)
}

// After calls f after a wait of d.
func (p *Process) After(d time.Duration, f func()) { p.Set(new(Timer), d, Func(f)) }

// Pause holds back everything that falls due, until Resume.
func (p *Process) Pause() {
	if p.state == running {
		p.state = paused
	}
}

// Resume runs what fell due during the pause, in order.
func (p *Process) Resume() {
	if p.state != paused {
		return
	}
	p.state = running
	for _, h := range p.backlog {
		p.Soon(h)
	}
	p.backlog = nil
}

// Kill ends p. Its tasks unwind once the current event ends, since one of them may be running.
func (p *Process) Kill() {
	p.state = dead
	p.backlog = nil
	p.sim.Spawn("").Soon(Func(func() {
		for _, t := range p.sim.tasks {
			if t.owner == p {
				t.timer.Stop()
				t.resume()
			}
		}
	}))
}

// A Timer is a wait that can be stopped. The zero Timer is stopped; one in use must not be copied.
type Timer struct {
	handler Handler // nil when stopped
	job     queuedJob
	queued  bool
}

// Set makes t fire h after d, instead of whatever it was set for.
func (p *Process) Set(t *Timer, d time.Duration, h Handler) {
	t.Stop()
	t.handler = h
	t.job.job = job{p, (*dueTimer)(t)}
	p.sim.schedule(&p.sim.timers, d, &t.job)
	t.queued = true
}

// Stop keeps t from firing.
func (t *Timer) Stop() {
	if t.queued {
		t.job.owner.sim.timers.remove(&t.job)
	}
	t.handler = nil
	t.queued = false
}

// Running reports whether t is set and has not fired.
func (t *Timer) Running() bool { return t.handler != nil }

// dueTimer is a Timer as the Handler of its own deadline, which saves allocating one.
type dueTimer Timer

// Fire checks again, because a timer may be stopped or set anew while it waits in a paused process's backlog.
func (t *dueTimer) Fire() {
	if h := t.handler; h != nil && !t.queued {
		t.handler = nil
		h.Fire()
	}
}
