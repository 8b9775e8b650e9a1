package faults

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/txnsim/txnsim/sim"
)

// An Episode is a fault and what ends it.
type Episode struct {
	Begin Fault
	End   Fault // nil if it needs no ending
	// Trigger, if it has a Point, is the moment that Begin waits for.
	Trigger Moment
}

// A Kind is one family of random faults.
type Kind struct {
	Name, Summary string
	// Draw returns an episode with no Begin if the mix has nobody to aim it at.
	Draw func(*Mix, sim.Choices) Episode
}

// A Mix is what random faults are drawn from.
type Mix struct {
	Kinds []Kind
	// Every is the mean time between faults. One lasts up to six times as long.
	Every time.Duration
	// Servers are the cluster, Services are other machines that can fail, and Clients can too.
	Servers, Services, Clients []string
	// Keys, if any, narrow rules and triggers.
	Keys []string
	// Points are those that rules and triggers aim at. Run fills them in as the run reaches them.
	Points []sim.Point
	// Focus, if set, is the point that most faults wait for.
	Focus string
	// MaxDrift bounds the drift of clocks, in percent.
	MaxDrift int

	rules  int
	prefix string // keeps the names of its rules apart from those of other mixes, and of a script
}

// Length draws how long a fault lasts.
func (m *Mix) Length(c sim.Choices) time.Duration { return sim.Scaled(c, 6*m.Every, 7) }

// Draw returns a random episode. Some wait for a probe, so that they land in the narrow windows.
func (m *Mix) Draw(c sim.Choices) Episode {
	e := sim.Pick(c, m.Kinds...).Draw(m, c)
	switch {
	case m.Focus != "" && sim.Chance(c, 75):
		e.Trigger = Moment{Point: m.Focus}
	case sim.Chance(c, 30):
		e.Trigger = Moment{Point: m.point(c, sim.Probe)}
	default:
		return e
	}
	if who := victim(e.Begin); slices.Contains(m.Servers, who) && sim.Chance(c, 70) {
		e.Trigger.Store = who
	} else if slices.Contains(m.Clients, who) {
		e.Trigger.By = who
	}
	return e
}

func victim(f Fault) string {
	switch f := f.(type) {
	case Crash:
		return f.Who
	case Pause:
		return f.Who
	case Isolate:
		return f.Who
	}
	return ""
}

// point picks one of the mix's points of that kind, or returns "" if it has none.
func (m *Mix) point(c sim.Choices, kind sim.PointKind) string {
	points := slices.DeleteFunc(slices.Clone(m.Points), func(p sim.Point) bool { return p.Kind() != kind })
	if len(points) == 0 {
		return ""
	}
	return sim.Pick(c, points...).String()
}

// Rule returns the episode of a new rule.
func (m *Mix) Rule(verb Verb, moment Moment) Episode {
	m.rules++
	name := m.prefix + string(verb[:1]) + strconv.Itoa(m.rules)
	return Episode{Begin: Rule{verb, name, moment}, End: Release{name}}
}

// Run injects faults from the mix, drawn from the run's seed, until Calm.
func (in *Injector) Run(m Mix) {
	s, era := in.world.Sim, in.era
	random := s.Stream("faults " + strconv.Itoa(in.mixes))
	m.prefix, in.mixes = strings.Repeat("r", in.mixes+1), in.mixes+1
	var next func()
	after := func(d time.Duration, f func()) {
		in.process.After(d, func() {
			if in.era == era {
				f()
			}
		})
	}
	wait := func() { after(time.Duration(random.Int64N(int64(2*m.Every))), next) }
	next = func() {
		wait()
		// Most aim at what this run does. The rest wait for something that it has not done yet.
		all := random.IntN(4) == 0
		m.Points = slices.DeleteFunc(slices.Clone(allPoints()), func(p sim.Point) bool { return s.Hits(p) == 0 && (!all || p.Kind() != sim.Probe) })
		e, length := m.Draw(random), m.Length(random)
		begin := func() {
			if in.Inject(e.Begin); e.End != nil {
				after(length, func() { in.Inject(e.End) })
			}
		}
		switch {
		case e.Begin == nil:
		case e.Trigger.Point == "":
			begin()
		default:
			// A trigger lapses, or a long run would gather more and more of them.
			t := in.when(e.Trigger, begin)
			after(20*m.Every, func() { in.disarm(t) })
		}
	}
	wait()
}
