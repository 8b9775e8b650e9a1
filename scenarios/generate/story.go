package generate

import (
	"slices"
	"strconv"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/scenarios/nemesis"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/workload"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A story is an explicit interleaving of a few clients' statements, with faults placed between them.
// It reaches orders that chance would take very long to find, and does much the same under any seed.
type story struct {
	*generator
	mix     faults.Mix
	actors  []*actor
	serial  int
	pending []ending

	// These are chances in percent: of a trap for each statement, and of a fault and a sleep after it.
	traps, troubles, sleeps int
	// focus is how often the same client goes on. High, transactions run nearly one at a time.
	focus int
}

type actor struct {
	name  string
	keys  []txn.Key // of its open transaction
	queue []script.Statement
}

// An ending is the end of a fault, due after some more steps.
type ending struct {
	fault faults.Fault
	after int
}

func (g *generator) drawStory() {
	s := &story{
		generator: g,
		traps:     sim.Pick(g, 10, 25, 50), troubles: sim.Pick(g, 5, 15, 30), sleeps: sim.Pick(g, 3, 8, 20), focus: sim.Pick(g, 30, 60, 85),
	}
	var names []string
	for i := range sim.Between(g, 2, 4) {
		names = append(names, "T"+strconv.Itoa(i+1))
		s.actors = append(s.actors, &actor{name: names[i]})
	}
	s.mix = nemesis.Mix(g.kinds, g.tick, g.scenario.Stores, names, g.keys)
	s.mix.Points, s.mix.Focus = storyPoints(), g.Focus
	for range sim.Between(g, 3, 6) {
		s.chapter(sim.Between(g, 3, 7))
	}
}

// chapter runs some transactions to their ends, and then ends every fault, so that the next starts from a working cluster.
func (s *story) chapter(txns int) {
	a := s.actors[0]
	for txns > 0 || slices.ContainsFunc(s.actors, func(a *actor) bool { return len(a.queue) > 0 }) {
		if !s.chance(s.focus) || len(a.queue) == 0 {
			a = sim.Pick(s, s.actors...)
		}
		if len(a.queue) == 0 && txns == 0 {
			a = s.actors[slices.IndexFunc(s.actors, func(a *actor) bool { return len(a.queue) > 0 })]
		}
		if len(a.queue) == 0 {
			txns--
			s.plan(a)
		}
		s.speak(a)
		s.interlude()
	}
	for len(s.pending) > 0 {
		s.countDown()
	}
	s.sleep()
}

func (s *story) plan(a *actor) {
	s.serial++
	n, writes := strconv.Itoa(s.serial), 0
	d := workload.Drawer{
		Choices: s,
		Value:   func() string { writes++; return n + string(rune('a'+writes-1)) },
		// A story cannot react to a lock that fails, so no two of its transactions share an index entry.
		Index: func(row txn.Key) txn.Key { return row + "/" + txn.Key(n) },
	}
	a.keys = sim.Shuffled(s, s.keys)[:min(len(s.keys), sim.Between(s, 1, 3)+s.IntN(2))]
	a.queue = []script.Statement{script.Begin{Options: workload.DrawOptions(s, &s.habits)}}
	a.queue = append(a.queue, d.Statements(a.keys, s.habits.Size, s.chance(s.habits.Reads))...)
	if s.chance(7) {
		a.queue = append(a.queue, script.Rollback{})
	} else {
		a.queue = append(a.queue, script.Commit{})
	}
}

// speak adds an actor's next statement. It runs in the background, so that the story goes on if it has to wait.
func (s *story) speak(a *actor) {
	statement := a.queue[0]
	a.queue = a.queue[1:]
	for n := 0; n < 3 && s.chance(s.traps); n++ {
		s.trap(a, statement)
	}
	s.scenario.Steps = append(s.scenario.Steps, script.Step{Action: script.Client{Name: a.name, Statement: statement}, Background: true})
}

func (s *story) interlude() {
	s.countDown()
	for n := 0; n < 4 && s.chance(s.troubles); n++ {
		s.begin(s.mix.Draw(s))
	}
	if s.chance(s.sleeps) {
		s.sleep()
	}
}

// sleep lets one of the run's timeouts pass.
func (s *story) sleep() {
	s.add(script.Sleep{For: (sim.Pick(s, s.timeouts...)*5/4 + 100*time.Millisecond).Round(100 * time.Millisecond)})
}

func (s *story) begin(e faults.Episode) {
	if e.Begin == nil {
		return
	}
	step := nemesis.Step(e.Begin)
	if _, planned := e.Begin.(faults.Custom); planned {
		step.Background = true
	}
	if e.Trigger.Point != "" {
		step.Background = false
		step = script.Step{Action: script.On{Moment: e.Trigger, Step: step}}
	}
	s.scenario.Steps = append(s.scenario.Steps, step)
	if e.End != nil {
		s.pending = append(s.pending, ending{e.End, sim.Pick(s, 1, 2, 3, 5, 8, 13, 21)})
	}
}

// countDown ends the faults that are due.
func (s *story) countDown() {
	var later []ending
	for _, e := range s.pending {
		if e.after--; e.after > 0 {
			later = append(later, e)
		} else {
			s.scenario.Steps = append(s.scenario.Steps, nemesis.Step(e.fault))
		}
	}
	s.pending = later
}
