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
	// Instant makes End follow Begin at once, where it would otherwise come some time later.
	Instant bool
	// Trigger, if it has a Point, is the moment that Begin waits for.
	Trigger Moment
}

// EpisodeOf returns the episode that begins with a step, and ends with its End.
func EpisodeOf(begin Step) Episode { return Episode{Begin: begin, End: begin.End()} }

// A Kind is one family of random faults.
type Kind struct {
	Name, Summary string
	// Draw returns an episode with no Begin if the mix has nobody to aim it at.
	Draw func(*Mix, sim.Choices) Episode
	// LeadsTo has prefixes of the names of the points that such a fault makes the system pass. Traps aim at those.
	LeadsTo []string
}

// A Mix is what random faults are drawn from.
//
// A fault at a random time seldom lands inside a short operation, such as a transfer of leadership. So a fault that
// starts such an operation may come with traps. A trap is set just before the fault, at a point that the operation
// will pass: it holds the work there, or injects another fault at that moment, or both.
type Mix struct {
	// Catalog has the points that faults can aim at. Nil means all points or, under Injector.Run, those of the injector.
	Catalog *sim.Catalog
	Kinds   []Kind
	// Every is the mean time between faults. One lasts up to six times as long.
	Every time.Duration
	// EveryOperations, unless zero, adds a fault for that many calls of Mixer.OperationBegins, on average.
	// It strikes within OperationTakes of the call.
	EveryOperations int
	OperationTakes  time.Duration
	// Servers are the cluster, Services are other machines that can fail, and Clients can too.
	Servers, Services, Clients []string
	// Keys, if any, narrow rules. Leader, if set, returns the server in charge of one, which most faults then hit.
	Keys   []string
	Leader func(key string) string
	// ServiceLeader, if set, returns the one in charge among Services that are replicas of each other.
	ServiceLeader func() string
	// Spares, if set, reports whether a machine must not be crashed just now.
	Spares func(machine string) bool
	// Points are those that rules and triggers aim at. Run fills them in as the run reaches them.
	Points []sim.Point
	// Focus, if set, is the point that most faults wait for.
	Focus string
	// Chatter, if set, is the family of the messages that servers send each other, such as "raft".
	Chatter string
	// HoldInTraps lets a trap hold its point even if no kind of the mix would.
	HoldInTraps bool
	// MaxDrift bounds the drift of clocks, in percent.
	MaxDrift int

	key    string // that the faults being drawn are about
	rules  int
	prefix string // keeps the names of its rules apart from those of other mixes, and of a script
}

// These chances, in percent, shape a mix. They are rough weights, not measured optima.
const (
	// anyServerPercent of faults ignore who leads. Followers matter too, but most state is the leader's.
	anyServerPercent = 30
	// trapPercent is the chance of each further trap, so that most operations still run undisturbed.
	trapPercent = 35
	// focusPercent of faults wait for the Focus. The others bring about the states that lead there.
	focusPercent = 75
	// probePercent of faults wait for a probe. It is low because the probe may never come.
	probePercent = 15
	// oneServerTrapPercent of held stages are held on one server, so that the others move on without it.
	oneServerTrapPercent = 70
	// holdAndFaultPercent of the traps that hold a point also inject a fault there.
	holdAndFaultPercent = 50
	// redrawPercent is the chance of drawing a trap's fault again, in the hope of one that starts an operation.
	redrawPercent = 50
	// ownServerPercent and ownClientPercent of crashes and pauses wait for their own machine to be at the point.
	// A client has the higher chance because another client's progress seldom matters to it.
	ownServerPercent, ownClientPercent = 50, 70
)

// Length draws how long a fault lasts. It may be several periods, so that faults overlap.
func (m *Mix) Length(c sim.Choices) time.Duration {
	const longestInPeriods, halvings = 6, 5
	return sim.Scaled(c, longestInPeriods*m.Every, halvings)
}

// Key returns the key that the faults being drawn are about.
func (m *Mix) Key() string { return m.key }

// Server returns a server to hit: mostly the one in charge of Key.
func (m *Mix) Server(c sim.Choices) string {
	if m.Leader != nil && !sim.Chance(c, anyServerPercent) {
		if leader := m.Leader(m.key); leader != "" {
			return leader
		}
	}
	return sim.Pick(c, m.Servers...)
}

// Draw returns a fault about a key, or about any key if that is empty. Its traps, if it has any, come before it.
func (m *Mix) Draw(c sim.Choices, key string) []Episode {
	return m.DrawOf(c, key, sim.Pick(c, m.Kinds...), 0)
}

// DrawOf is Draw for a given kind, with at least that many traps if it leads anywhere.
func (m *Mix) DrawOf(c sim.Choices, key string, kind Kind, minTraps int) []Episode {
	const maxTraps = 3
	m.key = key
	if key == "" && len(m.Keys) > 0 {
		m.key = sim.Pick(c, m.Keys...)
	}

	var episodes []Episode
	for n := 0; n < maxTraps && len(kind.LeadsTo) > 0; n++ {
		if n >= minTraps && !sim.Chance(c, trapPercent) {
			break
		}
		episodes = append(episodes, m.trap(c, kind.LeadsTo)...)
	}

	fault := kind.Draw(m, c)
	switch {
	case m.Focus != "" && sim.Chance(c, focusPercent):
		fault = m.triggerAt(c, fault, m.Focus)
	case minTraps == 0 && sim.Chance(c, probePercent):
		fault = m.triggerAt(c, fault, m.pickPoint(c, sim.Probe))
	}
	episodes = append(episodes, fault)
	return slices.DeleteFunc(episodes, func(e Episode) bool { return e.Begin == nil })
}

// trap draws a trap at a point whose name has one of the prefixes.
func (m *Mix) trap(c sim.Choices, prefixes []string) []Episode {
	prefix := sim.Pick(c, prefixes...)
	points := slices.DeleteFunc(m.Catalog.Points(), func(p sim.Point) bool { return !strings.HasPrefix(p.String(), prefix) })
	if len(points) == 0 {
		return nil
	}
	point := sim.Pick(c, points...)

	var episodes []Episode
	holds := m.mayHold(point)
	if holds {
		moment := Moment{Point: point.String()}
		if point.Kind() == sim.Stage && sim.Chance(c, oneServerTrapPercent) {
			moment.Store = m.Server(c)
		}
		episodes = append(episodes, m.Rule(Hold, moment))
	}
	if !holds || sim.Chance(c, holdAndFaultPercent) {
		fault := m.pickTrapKind(c).Draw(m, c)
		episodes = append(episodes, m.triggerAt(c, fault, point.String()))
	}
	return episodes
}

// mayHold reports whether a trap may hold a point. A mix that leaves out delays or stalls gets none from its traps.
func (m *Mix) mayHold(point sim.Point) bool {
	if m.HoldInTraps && point.Kind() != sim.Probe {
		return true
	}
	return slices.ContainsFunc(m.Kinds, func(k Kind) bool { return k.Name == holdKinds[point.Kind()] })
}

// pickTrapKind favours the kinds that start an operation, since two operations that overlap are the likeliest
// case for a protocol's authors to have overlooked.
func (m *Mix) pickTrapKind(c sim.Choices) Kind {
	const maxRedraws = 2
	kind := sim.Pick(c, m.Kinds...)
	for range maxRedraws {
		if kind.LeadsTo != nil || !sim.Chance(c, redrawPercent) {
			break
		}
		kind = sim.Pick(c, m.Kinds...)
	}
	return kind
}

// triggerAt makes an episode wait for a point. An empty point leaves it to begin at once.
func (m *Mix) triggerAt(c sim.Choices, e Episode, point string) Episode {
	e.Trigger.Point = point
	if point == "" {
		return e
	}
	who := stoppedMachine(e.Begin)
	switch {
	case slices.Contains(m.Servers, who) && sim.Chance(c, ownServerPercent):
		e.Trigger.Store = who
	case slices.Contains(m.Clients, who) && sim.Chance(c, ownClientPercent):
		e.Trigger.By = who
	}
	return e
}

// stoppedMachine returns the machine whose program f stops, or "".
func stoppedMachine(f Fault) string {
	switch f := f.(type) {
	case Crash:
		return f.Who
	case Pause:
		return f.Who
	}
	return ""
}

// pickPoint picks one of the mix's points of that kind, or returns "" if it has none.
func (m *Mix) pickPoint(c sim.Choices, kind sim.PointKind) string {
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
	return EpisodeOf(Rule{verb, name, moment})
}
