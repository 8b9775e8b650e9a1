package sim

import (
	"context"
	"errors"
)

// ErrLimit is the error of a run that passed its limit.
var ErrLimit = errors.New("the run passed its limit of events")

// Limit makes the run give up after that many events. Zero is no limit.
func (s *Sim) Limit(events uint64) { s.limit = events }

// HoldTimers says whether timers wait while any work is under way. If they do, how long the work takes decides nothing.
func (s *Sim) HoldTimers(hold bool) { s.timersWait = hold }

// SetChore makes Run call chore first, and then after each batch of events. It is for the process's own upkeep, and must not touch the run.
func (s *Sim) SetChore(chore func()) { s.chore = chore }

// Stop ends the run when the current event ends.
func (s *Sim) Stop() { s.stopped = true }

// Stopped reports whether Stop has been called.
func (s *Sim) Stopped() bool { return s.stopped }

// Run runs events until Stop is called, none is left or ctx is done, and then calls Close.
// A panic in simulated code comes back as a *Panic.
func (s *Sim) Run(ctx context.Context) error {
	defer s.Close()
	defer s.pulse.end()
	const stepsPerBatch = 1 << 8 // asking ctx after each step would be slow
	for {
		s.pulse.beat(s.now)
		if s.chore != nil {
			s.chore()
		}
		steps, err := s.runSteps(stepsPerBatch)
		if err != nil || steps < stepsPerBatch {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// Step runs one event, and reports whether there was one. It runs none once the run is Stopped.
// A panic in simulated code comes back as a *Panic, and the limit as ErrLimit. After either, every
// later Step returns the same error. Whoever drives a run with Step must Close it.
func (s *Sim) Step() (ran bool, err error) {
	steps, err := s.runSteps(1)
	return steps > 0, err
}

// Next returns the time at which the next event is due, or false if there is none.
func (s *Sim) Next() (Time, bool) {
	if s.hasSoon() || s.idlersAreDue() {
		return s.now, true
	}
	if q := s.earliest(); q != nil {
		return max(q.heap[0].at, s.now), true
	}
	return 0, false
}

// AdvanceTo moves the clock on to t, or to the next event if that is due sooner. It runs nothing, and never moves the clock back.
func (s *Sim) AdvanceTo(t Time) {
	if next, ok := s.Next(); ok {
		t = min(t, next)
	}
	s.now = max(s.now, t)
}

// Close ends every task, and so frees its coroutine. It must not be called from simulated code. A second call does nothing.
func (s *Sim) Close() {
	for _, t := range s.tasks {
		if t.owner != nil {
			t.owner.state = dead
		}
		t.stop()
	}
	s.tasks, s.spareTasks = nil, nil
}

// runSteps runs up to n steps, and returns how many it ran.
func (s *Sim) runSteps(n int) (steps int, err error) {
	defer func() {
		if value := recover(); value != nil {
			s.failure = AsPanic(value)
			s.current = nil
			steps, err = steps+1, s.failure
		}
	}()
	for steps < n && s.failure == nil && !s.stopped && s.step() {
		steps++
		if s.limit != 0 && s.events > s.limit {
			s.failure = ErrLimit
		}
	}
	return steps, s.failure
}

// step runs whatever is next, and reports whether there was anything.
func (s *Sim) step() bool {
	var next job
	switch {
	case s.hasSoon():
		next = s.takeSoon()
	case s.idlersAreDue():
		for _, t := range s.idlers {
			t.Wake()
		}
		s.idlers = s.idlers[:0]
		return true
	default:
		q := s.earliest()
		if q == nil {
			return false
		}
		first := queued{q, q.heap[0]}
		if s.chooser != nil {
			first = s.pick(first)
		}
		next = s.take(first)
	}
	switch next.owner.state {
	case running:
		next.handler.Fire()
	case paused:
		next.owner.backlog = append(next.owner.backlog, next.handler)
	case dead:
	}
	return true
}

func (s *Sim) hasSoon() bool { return s.soonHead < len(s.soon) }

func (s *Sim) idlersAreDue() bool { return s.work.empty() && len(s.idlers) > 0 }

func (s *Sim) takeSoon() job {
	next := s.soon[s.soonHead]
	s.soonHead++
	if s.soonHead == len(s.soon) {
		s.soon, s.soonHead = s.soon[:0], 0
	}
	return next
}

// earliest returns the queue whose first job goes next, or nil if both are empty.
func (s *Sim) earliest() *queue {
	switch {
	case !s.work.empty() && (s.timersWait || s.timers.empty() || s.work.heap[0].before(s.timers.heap[0])):
		return &s.work
	case !s.timers.empty():
		return &s.timers
	}
	return nil
}

// take moves time on to a job, and takes it out of its queue. A job is late only if it was held, or a chooser passed it over.
func (s *Sim) take(next queued) job {
	s.now = max(s.now, next.at)
	s.running = next.id
	s.events++
	s.digest = s.digest.With(uint64(s.now))
	next.queue.remove(next.job)
	if next.queue == &s.timers {
		next.job.handler.(*dueTimer).queued = false
	} else {
		s.spare.Return(next.job)
	}
	return next.job.job
}
