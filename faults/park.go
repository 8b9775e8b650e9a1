package faults

import (
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// Parked is a message or a stage that waits at its point until it is let through or lost by name.
type Parked struct {
	Site sim.Site
	work sim.Handler
}

// Message returns what waits, or nil if that is a stage.
func (p *Parked) Message() world.Message { return world.MessageOf(p.work) }

// IsUnawaitedReply reports whether p is a reply that comes too late to change anything.
func (p *Parked) IsUnawaitedReply() bool { return world.IsUnawaitedReply(p.work) }

// Park makes every passage that is picked wait, unless a rule catches it. Arrived is called for each.
func (in *Injector) Park(picked func(sim.Site) bool, arrived func()) {
	in.parks = picked
	in.onParked = arrived
}

// Parked returns what waits, oldest first. The caller must not change it.
func (in *Injector) Parked() []*Parked { return in.parked }

// FindParked returns the oldest waiting passage that fits m, or its Nth. It returns nil if there is none.
func (in *Injector) FindParked(m Moment) *Parked {
	matcher := in.newMatcher(m)
	for _, p := range in.parked {
		if matcher.match(&p.Site) {
			return p
		}
	}
	return nil
}

// Deliver lets a waiting passage go on.
func (in *Injector) Deliver(p *Parked) {
	in.unpark(p)
	in.process.Work(0, p.work)
}

// Lose destroys a waiting message.
func (in *Injector) Lose(p *Parked) {
	in.unpark(p)
	in.faults++
}

// ForgetStages destroys the stages that wait on a machine which has crashed. Messages on their way to it stay.
func (in *Injector) ForgetStages(machine string) {
	in.parked = slices.DeleteFunc(in.parked, func(p *Parked) bool {
		return p.Site.Point.Kind() == sim.Stage && p.Site.At == machine
	})
}

func (in *Injector) unpark(p *Parked) {
	in.parked = slices.DeleteFunc(in.parked, func(other *Parked) bool { return other == p })
}

// park reports whether it has taken the work.
func (in *Injector) park(site sim.Site, work sim.Passage) bool {
	if in.parks == nil || !in.parks(site) {
		return false
	}
	in.parked = append(in.parked, &Parked{site, work})
	in.onParked()
	return true
}

// EndParking lets all that waits go on, in order.
func (in *Injector) EndParking() {
	in.parks = nil
	for len(in.parked) > 0 {
		in.Deliver(in.parked[0])
	}
}
