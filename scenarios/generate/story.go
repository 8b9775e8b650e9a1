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

// A story is an explicit interleaving, which does much the same under any seed. It is told in beats:
// a transaction, a fault, or a sleep. Most races need only one or two things to be held up while others
// run to their ends, so a transaction runs whole unless it is suspended, and what is held up lasts a few beats.
type story struct {
	*generator
	mix     faults.Mix
	style   workload.Style
	verbs   []faults.Verb // of its traps
	idle    []string      // clients with no transaction
	serial  int
	pending []ending
	hot     []txn.Key // the keys of the transaction that was last suspended
	beliefs

	// These are chances in percent: that a beat is a fault or a sleep, and that a statement meets a trap or a suspension.
	troubles, sleeps, traps, suspensions int
}

// An ending is what is left to do of a fault or a transaction, due after some more beats.
type ending struct {
	finish func()
	after  int
}

// An actor is a client's open transaction.
type actor struct {
	name    string
	options txn.Options
	written []txn.Key
	queue   []script.Statement
}

func (g *generator) drawStory() {
	s := &story{
		generator: g, style: workload.DrawStyle(g), verbs: drawVerbs(g), idle: []string{"T1", "T2", "T3", "T4", "T5"},
		troubles: sim.Pick(g, 5, 25, 45), sleeps: sim.Pick(g, 5, 20, 30), traps: sim.Pick(g, 5, 25, 50), suspensions: sim.Pick(g, 5, 15, 30),
	}
	s.beliefs.start(g)
	s.mix = nemesis.Mix(append(slices.Clone(g.kinds), "delay", "stall"), g.tick, g.scenario.Stores, nil, g.keys)
	s.mix.Points, s.mix.Focus, s.mix.Leader = storyPoints(), g.Focus, func(key string) string { return s.leader(txn.Key(key)).String() }
	for _, name := range s.idle[:sim.Pick(g, 0, 0, 0, 1, 2)] {
		s.meet(name)
		s.add(script.Client{Name: name, Statement: script.Begin{}})
		s.add(script.Client{Name: name, Statement: script.Rollback{}})
		g.loseCleanUp(name)
	}
	for range sim.Between(g, 2, 7) {
		s.chapter()
	}
}

// meet lets faults name a client, which they can once it has a step of its own.
func (s *story) meet(client string) {
	if !slices.Contains(s.mix.Clients, client) {
		s.mix.Clients = append(s.mix.Clients, client)
	}
}

// chapter tells some beats, and goes on until all that they began has ended.
func (s *story) chapter() {
	for beats := sim.Between(s, 4, 9); beats > 0 || len(s.pending) > 0; beats-- {
		switch {
		case beats < -3:
		case s.chance(s.troubles):
			s.trouble()
		case s.chance(s.sleeps) && len(s.pending) > 0, len(s.idle) == 0:
			s.sleep()
		default:
			s.transaction()
		}
		s.countDown()
	}
	if s.chance(50) {
		s.sleep()
	}
}

func (s *story) later(finish func()) {
	s.pending = append(s.pending, ending{finish, sim.Pick(s, 1, 2, 2, 3, 3, 4, 5, 7)})
}

// countDown finishes what is due, oldest first.
func (s *story) countDown() {
	waiting := s.pending
	s.pending = nil
	for _, e := range waiting {
		if e.after--; e.after > 0 {
			s.pending = append(s.pending, e)
		} else {
			e.finish()
		}
	}
}

func (s *story) transaction() {
	s.serial++
	n, writes := strconv.Itoa(s.serial), 0
	d := workload.Drawer{
		Choices: s, Style: s.style,
		Value: func() string { writes++; return n + string(rune('a'+writes-1)) },
		// A story cannot react to a lock that fails, so no two of its transactions share an index entry.
		Index: func(txn.Key) txn.Key { return indexKeys + txn.Key(n) },
	}
	i := s.IntN(min(len(s.idle), 3))
	a := &actor{name: s.idle[i], options: workload.DrawOptions(s, &s.habits)}
	s.idle = slices.Delete(s.idle, i, i+1)
	keys := sim.Shuffled(s, s.keys)[:min(len(s.keys), 4)]
	if len(s.pending) > 0 && s.hot != nil && s.chance(40) {
		keys = []txn.Key{sim.Pick(s, s.hot...)}
	}
	a.queue = append(d.Statements(keys, s.habits.Size, s.chance(s.habits.Reads)), script.Commit{})
	if s.chance(5) {
		a.queue[len(a.queue)-1] = script.Rollback{}
	}
	s.say(a, script.Begin{Options: a.options})
	s.meet(a.name)
	s.misroute(a.name, keys[0])
	s.proceed(a)
}

// say adds a statement. It runs in the background, so that the story goes on if it has to wait.
func (s *story) say(a *actor, statement script.Statement) {
	s.scenario.Steps = append(s.scenario.Steps, script.Step{Action: script.Client{Name: a.name, Statement: statement}, Background: true})
}

// proceed runs a transaction until it ends or is suspended.
func (s *story) proceed(a *actor) {
	for len(a.queue) > 0 {
		statement := a.queue[0]
		a.queue = a.queue[1:]
		keys := a.keysOf(statement)
		trapped := false
		for n := 0; n < 3 && len(keys) > 0 && s.chance(s.trapChance(statement)); n++ {
			s.trap(a, statement, keys)
			trapped = true
		}
		s.say(a, statement)
		if trapped && s.chance(85) || len(a.queue) > 0 && s.chance(s.suspensions) {
			if hot := slices.DeleteFunc(slices.Concat(keys, a.written), func(key txn.Key) bool { return key >= indexKeys }); len(hot) > 0 {
				s.hot = hot
			}
			s.later(func() { s.proceed(a) })
			return
		}
	}
	s.idle = append(s.idle, a.name)
}

func (s *story) trouble() {
	var key txn.Key
	if s.hot != nil && s.chance(60) {
		key = sim.Pick(s, s.hot...)
	}
	for _, e := range s.mix.Draw(s, string(key)) {
		s.begin(e)
	}
}

// sleep lets one of the run's timeouts pass.
func (s *story) sleep() {
	s.add(script.Sleep{For: (sim.Pick(s, s.timeouts...)*5/4 + 100*time.Millisecond).Round(100 * time.Millisecond)})
}

func (s *story) begin(e faults.Episode) {
	if e.Trigger.Point == "" {
		s.inject(e.Begin)
	} else {
		s.add(script.On{Moment: e.Trigger, Step: nemesis.Step(e.Begin)})
	}
	if e.End != nil {
		s.later(func() { s.inject(e.End) })
	}
}

func (s *story) inject(f faults.Fault) {
	step := nemesis.Step(f)
	switch action := step.Action.(type) {
	case script.Transfer:
		s.transferred(action)
		step.Background = true
	case script.GC:
		if key := sim.Pick(s, s.keys...); s.chance(4) {
			s.add(script.DeleteRange{Range: txn.Range{Start: key, End: key + "0"}})
		}
		if s.chance(60) {
			s.add(script.Sleep{For: holdsLapse})
		}
		step.Background = true
	case script.Split, script.Merge, script.Move:
		step.Background = true
	}
	s.scenario.Steps = append(s.scenario.Steps, step)
}

// holdsLapse is long enough for GC to pass the transactions of clients that have crashed.
const holdsLapse = 45 * time.Second
