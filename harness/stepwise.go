package harness

import (
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/sim"
)

// A Paced is a System that has only some of its messages and stages wait after a stepwise step. In any other, all do.
type Paced interface {
	System
	// WaitsItsTurn reports whether a passage waits until a deliver step names it.
	WaitsItsTurn(sim.Site) bool
}

// WaitsItsTurn reports whether a passage of a system waits after a stepwise step.
func WaitsItsTurn(system System, site sim.Site) bool {
	if paced, ok := system.(Paced); ok {
		return paced.WaitsItsTurn(site)
	}
	return site.Point.Kind() != sim.Probe
}

// stepwiseVerbs read the steps of this file. They are not keywords, since format 1 lets a client have such a name.
var stepwiseVerbs = map[string]func(*Line) Action{
	"stepwise": func(*Line) Action { return Stepwise{} },
	"deliver":  func(l *Line) Action { return Deliver{Moment: l.moment()} },
	"lose":     func(l *Line) Action { return Deliver{Moment: l.moment(), Lose: true} },
	"advance":  func(*Line) Action { return Advance{} },
}

// Stepwise hands the order of events to the script. From then on, messages and stages wait for a Deliver,
// each step runs until the system is idle, and a timer fires only while the script lets time pass.
type Stepwise struct{}

func (Stepwise) String() string { return "stepwise" }

// Traits implements Action.
func (Stepwise) Traits() Traits { return Traits{} }

// Validate implements Action.
func (a Stepwise) Validate(s *Scope) {
	s.Declare(declaredStepwise, "")
	s.requireStepwise(a)
}

// Start implements Action.
func (Stepwise) Start(e *Env, _ Step) *Activity {
	e.stepwise = true
	e.Sim.HoldTimers(true)
	waits := func(site sim.Site) bool { return WaitsItsTurn(e.Plan.System, site) }
	e.Injector.Park(waits, e.Task.Wake)
	return nil
}

// Rename implements Action.
func (a Stepwise) Rename(faults.Renamer) Action { return a }

func (s *Scope) requireStepwise(a Action) {
	switch {
	case s.Armed():
		s.Failf("%s cannot be armed", a)
	case !s.Before(declaredStepwise, ""):
		s.Failf("this step needs a stepwise step before it")
	}
}

// endStepwise gives the order of events back to the seed.
func (e *Env) endStepwise() {
	if e.stepwise {
		e.stepwise = false
		e.Sim.HoldTimers(false)
		e.Injector.EndParking()
	}
}

// Deliver lets the oldest waiting message or stage that fits a moment go on, or loses that message.
type Deliver struct {
	Moment faults.Moment
	Lose   bool
}

func (a Deliver) String() string {
	if a.Lose {
		return "lose " + a.Moment.String()
	}
	return "deliver " + a.Moment.String()
}

// Traits implements Action.
func (Deliver) Traits() Traits { return Traits{} }

// Validate implements Action.
func (a Deliver) Validate(s *Scope) {
	s.requireStepwise(a)
	s.moment(a.Moment)
	for _, p := range s.Catalog.Points.Match(a.Moment.Point) {
		switch {
		case p.Kind() == sim.Probe:
			s.Failf("this step needs a message or a stage, and %s is a probe", p)
		case a.Lose && p.Kind() != sim.Message:
			s.Failf("lose needs a message, and %s is not one", p)
		}
	}
}

// Start implements Action. If nothing fits, the run is not the one that the file describes, so it cannot pass.
func (a Deliver) Start(e *Env, step Step) *Activity {
	switch parked := e.Injector.FindParked(a.Moment); {
	case parked == nil:
		e.Inconclusive(e.Where(step) + ": no such message or stage is waiting")
	case a.Lose:
		e.Injector.Lose(parked)
	default:
		e.Injector.Deliver(parked)
	}
	return nil
}

// Rename implements Action.
func (a Deliver) Rename(r faults.Renamer) Action { return Deliver{a.Moment.Rename(r), a.Lose} }

// Advance lets time pass until a step ends, or another message or stage waits. It gives up after the system's patience.
type Advance struct{}

func (Advance) String() string { return "advance" }

// Traits implements Action.
func (Advance) Traits() Traits { return Traits{} }

// Validate implements Action.
func (a Advance) Validate(s *Scope) { s.requireStepwise(a) }

// Start implements Action.
func (Advance) Start(*Env, Step) *Activity { return nil }

func (Advance) block(e *Env) { e.Task.ParkFor(e.timing.Patience) }

// Rename implements Action.
func (a Advance) Rename(faults.Renamer) Action { return a }
