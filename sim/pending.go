package sim

import (
	"cmp"
	"fmt"
	"slices"
)

// An EventID names a scheduled event. IDs count up from 1, in the order of scheduling.
type EventID uint64

// A Pending is an event that a Chooser may run next.
//
// The chooser is offered all work under way, apart from messages that would overtake another on an ordered link,
// and the first timer. Nothing runs before it is due: the clock moves on to the picked event's time, and the
// events that it passes run late. So a chooser can delay work until a timeout, but cannot make a timeout short.
//
// An event includes all that it starts at the same instant, with Soon, Go or Wake.
type Pending struct {
	ID EventID
	// Cause is the event that scheduled this one, or 0 if that was before the first event.
	Cause EventID
	Due   Time
	Timer bool
	Description
}

// A Description says whose an event is, and at which point.
type Description struct {
	// Machine is the only machine whose state the event can change.
	// It is empty for an event from outside, such as a fault or a script's step, which may change anything.
	Machine string
	// Site is the passage that the event is about, if HasPoint. Otherwise only its At and From can be set.
	Site     Site
	HasPoint bool
	// InOrder keeps the event behind earlier ones that are InOrder too, and have the same Site.From and Site.At.
	InOrder bool
}

// A Describer is a Handler that can say what it is. Any other is known only by the process that scheduled it.
type Describer interface{ Describe() Description }

// CommutesWith reports whether two pending events leave the same state in either order: they are work on different machines.
//
// That holds as long as machines share nothing but messages, no fault waits for a point that either passes, and
// neither depends on the exact time. With latencies of zero, time stands still until the work is done.
func (p Pending) CommutesWith(other Pending) bool {
	return p.Machine != "" && other.Machine != "" && p.Machine != other.Machine && !p.Timer && !other.Timer
}

// A queued is a job's entry, with the queue that has it.
type queued struct {
	queue *queue
	entry
}

// pick asks the chooser which job to run in place of the one that is due first.
func (s *Sim) pick(first queued) queued {
	if first.job.owner.state == dead {
		return first // it does nothing, so its place in the order is no decision
	}
	s.candidates = s.candidates[:0]
	for _, e := range s.work.heap {
		s.candidates = append(s.candidates, queued{&s.work, e})
	}
	if !s.timers.empty() && (!s.timersWait || s.work.empty()) {
		s.candidates = append(s.candidates, queued{&s.timers, s.timers.heap[0]})
	}
	slices.SortFunc(s.candidates, func(a, b queued) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.id, b.id)) })

	offered := s.candidates[:0]
	s.pending = s.pending[:0]
	for _, candidate := range s.candidates {
		// A dead process's timer is offered, since the live timers wait behind it.
		if candidate.queue == &s.work && candidate.job.owner.state == dead {
			continue
		}
		p := s.describe(candidate)
		if !p.InOrder || !slices.ContainsFunc(s.pending, p.isBehind) {
			offered = append(offered, candidate)
			s.pending = append(s.pending, p)
		}
	}

	picked := s.chooser.Pick(s.pending)
	if picked < 0 || picked >= len(offered) {
		panic(fmt.Sprintf("the chooser picked event %d of %d", picked, len(offered)))
	}
	return offered[picked]
}

func (d Description) isBehind(earlier Pending) bool {
	return earlier.InOrder && earlier.Site.From == d.Site.From && earlier.Site.At == d.Site.At
}

func (s *Sim) describe(q queued) Pending {
	p := Pending{ID: q.id, Cause: q.job.cause, Due: q.at, Timer: q.queue == &s.timers}
	handler := q.job.handler
	if p.Timer {
		handler = handler.(*dueTimer).handler
	}
	if describer, ok := handler.(Describer); ok {
		p.Description = describer.Describe()
	} else {
		p.Machine = q.job.owner.machine
		p.Site.At = q.job.owner.name
	}
	p.InOrder = p.InOrder && !p.Timer // a timer has a deadline of its own
	return p
}
