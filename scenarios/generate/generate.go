// Package generate draws scenarios. Each has a random subset of features and faults, and settings from
// ranges that include tiny values, so that no one kind of trouble hides another.
//
// It knows nothing of defects: a seed gives the same scenario whichever are on.
package generate

import (
	"fmt"
	"slices"
	"time"

	"github.com/txnsim/txnsim/scenarios/nemesis"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// Options steer the generator.
type Options struct {
	// Focus is a probe at which most faults are aimed.
	Focus string
}

// FromSeed returns the scenario of a seed.
func FromSeed(seed sim.Seed, options Options) *script.Scenario {
	s := From(seed.Stream("scenario"), options)
	s.Seed = seed
	return s
}

// From draws a scenario from any source of choices. It leaves the scenario's own seed at its default.
func From(c sim.Choices, options Options) *script.Scenario {
	g := &generator{Choices: c, Options: options, scenario: script.New()}
	story := !sim.Chance(c, 35)
	g.drawCluster()
	g.drawSettings(story)
	g.drawTransactions()
	g.drawFaultKinds()
	if story {
		g.drawStory()
	} else {
		g.drawLoad()
	}
	return g.scenario
}

type generator struct {
	sim.Choices
	Options
	scenario *script.Scenario

	keys []txn.Key
	// tick is the Raft tick. Every timeout is drawn in proportion to it.
	tick time.Duration
	// timeouts are the spans that this run's settings make interesting to wait for.
	timeouts []time.Duration
	habits   script.Workload
	kinds    []string
}

func (g *generator) chance(percent int) bool { return sim.Chance(g, percent) }

func (g *generator) add(action script.Action) {
	g.scenario.Steps = append(g.scenario.Steps, script.Step{Action: action})
}

func (g *generator) set(name string, value any) {
	g.scenario.Settings = append(g.scenario.Settings, script.Setting{Name: name, Value: fmt.Sprint(value)})
}

// subset returns each item with that chance, and at least one.
func subset[T any](g *generator, percent int, items ...T) []T {
	if picked := slices.DeleteFunc(slices.Clone(items), func(T) bool { return !g.chance(percent) }); len(picked) > 0 {
		return picked
	}
	return []T{sim.Pick(g, items...)}
}

func (g *generator) drawCluster() {
	s := g.scenario
	s.Stores = sim.Pick(g, 3, 3, 3, 3, 3, 4, 5)
	g.keys = []txn.Key{"a", "b", "c", "d", "e", "f"}[:sim.Pick(g, 2, 2, 3, 3, 4, 6)]
	if g.chance(75) {
		s.Regions = subset(g, 60, g.keys[1:]...)
	}
	for _, key := range g.keys {
		if g.chance(70) || len(s.Load) == 0 {
			s.Load = append(s.Load, txn.Pair{Key: key, Value: "0"})
		}
	}
}

func (g *generator) drawTransactions() {
	g.habits = script.Workload{
		Mode:   sim.Pick(g, script.Both, script.Both, script.Both, script.Pessimistic, script.Pessimistic, script.Optimistic),
		Commit: subset(g, 50, txn.TwoPC, txn.AsyncCommit, txn.OnePC),
		Fair:   sim.Pick(g, 0, 0, 50, 100),
		Reads:  sim.Pick(g, 10, 25, 50),
		Size:   sim.Between(g, 2, 4),
	}
}

func (g *generator) drawFaultKinds() {
	var names []string
	for _, kind := range nemesis.Kinds() {
		if kind.Name != "move" || g.scenario.Stores > 3 {
			names = append(names, kind.Name)
		}
	}
	g.kinds = subset(g, sim.Pick(g, 15, 30, 60), names...)
	// Several kinds matter only with another: a merge needs a boundary, and a lease is at risk only in a transfer.
	for _, name := range []string{"transfer", "split", "merge"} {
		if !slices.Contains(g.kinds, name) && g.chance(20) {
			g.kinds = append(g.kinds, name)
		}
	}
}

// drawLoad leaves the interleaving to chance: many clients at once, under random faults.
func (g *generator) drawLoad() {
	w := g.habits
	w.Name = sim.Pick(g, "mixed", "mixed", "mixed", "bank", "append", "register")
	w.Clients, w.Txns, w.Keys = sim.Between(g, 2, 8), sim.Between(g, 80, 160), sim.Pick(g, 2, 4, 8, 16, 64)
	w.Skew, w.Think = sim.Pick(g, 0, 0, 1.5), sim.Pick(g, 0, g.tick/10, g.tick/2)
	every := sim.Pick[time.Duration](g, 2, 4, 8) * max(g.tick/4, w.Think)
	g.add(w)
	g.add(script.RandomFaults{Only: g.kinds, Every: every, Focus: g.Focus})
}
