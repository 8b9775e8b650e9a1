package faults

import (
	"fmt"
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// An Injector applies faults to a world. It is the run's gate.
type Injector struct {
	// Resolve turns a name that is no machine's, such as a role, into one that is. It may be nil.
	Resolve func(who string) string
	// Perform carries out the step of a Custom fault. It may be nil if there are none.
	Perform func(step fmt.Stringer)
	// Catalog has the points that rules and triggers can name. Nil means all points.
	Catalog *sim.Catalog
	// Replicas are the machines of a service that has several. Isolate cuts one of them off from the rest too.
	Replicas []string

	world       *world.World
	process     *sim.Process
	servers     []string
	rules       []*activeRule
	unmatched   []Rule
	triggers    []*trigger
	watchers    []int // how many of the rules and triggers name each point
	parked      []*Parked
	parks       func(sim.Site) bool // nil unless passages wait their turn
	onParked    func()
	here        string
	mixes       int
	faults      int
	machinesHit int // counts the machines that faults have found
	calms       int // counts the calls to Calm, each of which ends the mixes before it
}

type trigger struct {
	matcher
	fire func()
}

// NewInjector returns the injector of w. Servers are the machines that Isolate and Mix treat as the cluster.
func NewInjector(w *world.World, servers ...string) *Injector {
	in := &Injector{world: w, process: w.Sim.Spawn("faults"), servers: servers}
	w.Sim.SetGate(in)
	return in
}

// defaultMaxDrift, in percent, is far worse than real clocks, and still within the margin of a sound lease.
const defaultMaxDrift = 5

// DefaultMix has every kind of fault, that far apart on average. Each machine so far that is no server is a client.
func (in *Injector) DefaultMix(every time.Duration) Mix {
	m := Mix{Catalog: in.Catalog, Kinds: Kinds(), Every: every, Servers: in.servers, MaxDrift: defaultMaxDrift}
	for _, machine := range in.world.Machines() {
		if !slices.Contains(in.servers, machine.Name) {
			m.Clients = append(m.Clients, machine.Name)
		}
	}
	return m
}

// Injected is the event of a fault.
type Injected struct{ Fault Fault }

func (e Injected) String() string { return "fault: " + e.Fault.String() }

// Inject applies f now. A fault that names no machine, such as a leader where there is none, does nothing.
func (in *Injector) Inject(f Fault) {
	hitBefore := in.machinesHit
	in.apply(f)
	_, hitsNetwork := f.(Flaky)
	if (hitsNetwork || in.machinesHit > hitBefore) && !endsFault(f) {
		in.faults++
	}
}

func (in *Injector) apply(f Fault) {
	in.process.Emit(Injected{f})
	f.Inject(in)
}

// endsFault reports whether f is the end of another fault. Such a step leaves nothing to end itself.
func endsFault(f Fault) bool {
	step, ok := f.(Step)
	return ok && step.End() == nil
}

// Faults counts the faults that have struck a machine or the network, and the rules that have caught something.
// It leaves Custom faults to whoever performs them.
func (in *Injector) Faults() int { return in.faults }

// When calls fire at the next such moment, once. During the call, Here is that moment's machine.
func (in *Injector) When(m Moment, fire func()) { in.when(m, fire) }

func (in *Injector) when(m Moment, fire func()) *trigger {
	t := &trigger{in.newMatcher(m), fire}
	in.triggers = append(in.triggers, t)
	in.watch(&t.matcher, 1)
	return t
}

func (in *Injector) disarm(triggers ...*trigger) {
	in.triggers = slices.DeleteFunc(in.triggers, func(t *trigger) bool {
		if !slices.Contains(triggers, t) {
			return false
		}
		in.watch(&t.matcher, -1)
		return true
	})
}

// watch counts a matcher among the watchers of its points, or takes it off.
func (in *Injector) watch(m *matcher, change int) {
	for _, p := range m.points {
		if missing := int(p) + 1 - len(in.watchers); missing > 0 {
			in.watchers = append(in.watchers, make([]int, missing)...)
		}
		in.watchers[p] += change
	}
}

func (in *Injector) watched(p sim.Point) bool { return int(p) < len(in.watchers) && in.watchers[p] > 0 }

// Name returns the name of the machine that who stands for now.
func (in *Injector) Name(who string) string {
	switch {
	case who == Here:
		return in.here
	case in.world.Machine(who) == nil && in.Resolve != nil:
		return in.Resolve(who)
	}
	return who
}

// withMachine calls do with the machine that who stands for, if there is one.
func (in *Injector) withMachine(who string, do func(*world.Machine)) {
	if m := in.world.Machine(in.Name(who)); m != nil {
		in.machinesHit++
		do(m)
	}
}

// ReleaseAll ends every rule.
func (in *Injector) ReleaseAll() {
	for _, r := range in.rules {
		if in.process.Traced() {
			in.process.Emit(Lapsed{r.Name})
		}
	}
	in.release(func(*activeRule) bool { return true })
}

// Lapsed is the event of a rule that ReleaseAll ends. It is emitted only for a trace.
type Lapsed struct{ Name string }

func (e Lapsed) String() string { return "the rule " + Word(e.Name) + " ends" }

// Unmatched returns the rules that have caught nothing, released or not.
func (in *Injector) Unmatched() []Rule {
	rules := slices.Clone(in.unmatched)
	for _, r := range in.rules {
		if !r.caught {
			rules = append(rules, r.Rule)
		}
	}
	return rules
}

// Calm ends every fault: mixes, rules, triggers, cuts, pauses, slow disks and wrong clocks. It restarts the servers that are down.
func (in *Injector) Calm() {
	in.disarm(slices.Clone(in.triggers)...)
	in.calms++
	in.ReleaseAll()
	in.world.Heal()
	for _, m := range in.world.Machines() {
		m.Resume()
		m.Disk.Slow(0)
		m.Clock.Correct()
	}
	for _, name := range in.servers {
		in.withMachine(name, (*world.Machine).Start)
	}
}

// Reached implements sim.Gate.
func (in *Injector) Reached(site sim.Site) {
	if !in.watched(site.Point) {
		return
	}
	var due []*trigger
	for _, t := range in.triggers {
		if t.match(&site) {
			due = append(due, t)
		}
	}
	if due == nil {
		return
	}
	in.disarm(due...)
	outer := in.here // a trigger's fault can reach another point
	for _, t := range due {
		in.here = site.Place()
		t.fire()
	}
	in.here = outer
}

// Intercept implements sim.Gate.
func (in *Injector) Intercept(p sim.Point, work sim.Passage) bool {
	return (in.watched(p) || in.parks != nil) && in.intercept(work)
}

func (in *Injector) intercept(work sim.Passage) bool {
	site := work.Site()
	in.Reached(site)
	for _, r := range in.rules {
		if r.matcher.match(&site) {
			if in.process.Traced() {
				in.process.Emit(Caught{r.Rule, site})
			}
			if !r.caught {
				in.faults++
			}
			return r.catch(work)
		}
	}
	return in.park(site, work)
}

// Servers returns the machines that faults treat as the cluster.
func (in *Injector) Servers() []string { return in.servers }
