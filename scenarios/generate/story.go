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

// A story is an explicit interleaving, which does much the same under any seed.
//
// Most races need one or two things to be held up while others run to their ends. So each chapter opens a
// window, by stopping a transaction or starting a fault, and then tells a few beats about the same keys: a
// rival, a reader, another fault, a sleep. Then it closes whatever is open.
type story struct {
	*generator
	mix     faults.Mix
	planned []faults.Kind // those of the mix that are operations, with windows of their own
	style   workload.Style
	verbs   []faults.Verb // of its traps
	echoes  bool          // every request of a victim arrives again later
	idle    []string      // clients with no transaction
	serial  int
	pending []func()  // what is left to do of the open windows, oldest first
	hot     []txn.Key // what the chapter is about
	beliefs

	beats []func() // of a chapter
	// These are chances in percent: that a fault opens a chapter, that a rival is itself stopped,
	// that beats follow the closing of a window, and that the script waits for a statement however long it takes.
	troubles, nesting, encores, patience int
	// These are the chances that a victim stumbles, and that an operation finds litter.
	stumbles, littering int
}

func (g *generator) drawStory() {
	s := &story{
		generator: g, style: workload.DrawStyle(g), verbs: drawVerbs(g), echoes: g.chance(20),
		stumbles: sim.Pick(g, 0, 30*min(len(g.keys), 3)), littering: sim.Pick(g, 0, 30, 90),
		troubles: sim.Pick(g, 0, 30, 90), nesting: sim.Pick(g, 5, 30, 70), encores: sim.Pick(g, 10, 50), patience: sim.Pick(g, 10, 50, 90),
	}
	if slices.Contains(g.kinds, "pause") || g.times["rpc-timeout"] > 5*g.tick || g.times["retry-budget"] > 10*g.tick {
		s.patience = 0 // it could wait for hours, or for ever
	}
	s.beats = append(subset(g, 55, s.reader, s.trouble, s.sleep, s.reader, s.trouble), subset(g, 65, s.rival, s.reader)...)
	if regions := &g.scenario.Regions; s.stumbles > 0 && !slices.Contains(*regions, indexKeys) {
		*regions = append(*regions, indexKeys) // a statement fails in part only across batches
	}
	s.beliefs.start(g)
	s.mix = nemesis.Mix(g.kinds, g.tick, g.scenario.Stores, nil, g.keys)
	s.mix.Points, s.mix.Focus, s.mix.Leader = storyPoints(), g.Focus, func(key string) string { return s.suspect(g, txn.Key(key)).String() }
	s.mix.HoldInTraps = true
	s.planned = slices.DeleteFunc(slices.Clone(s.mix.Kinds), func(k faults.Kind) bool { return k.LeadsTo == nil })
	for i := range sim.Pick(g, 4, 12, 12) {
		s.idle = append(s.idle, "T"+strconv.Itoa(i+1))
	}
	for range sim.Between(g, 4, 14) {
		s.chapter()
	}
}

// meet lets faults name a client, which they can once it has a step of its own.
func (s *story) meet(client string) {
	if n := len(s.mix.Clients); !slices.Contains(s.mix.Clients, client) {
		if s.mix.Clients = append(s.mix.Clients, client); len(s.lost) > 0 && s.chance(60) {
			s.add(s.loss(client, n))
		}
	}
}

func (s *story) chapter() {
	s.hot, s.doubt = []txn.Key{sim.Pick(s, s.keys...)}, 0
	// In a busy chapter a rival and a reader look at each change. In a quiet one, what is left behind stays for later.
	busy := s.chance(30)
	if slices.Contains(s.kinds, "transfer") {
		s.inject(faults.Custom{Step: script.Transfer{Key: s.hot[0], To: s.suspect(s, s.hot[0])}}) // puts a wrong belief right
	}
	if len(s.planned) > 0 && s.chance(s.troubles) {
		kind := sim.Pick(s, s.planned...)
		littered := s.chance(s.littering) || kind.Name == "gc" // its first step has nothing else to do
		if littered {
			s.litter()
		}
		s.start(s.mix.DrawOf(s, string(s.hot[0]), kind, 1))
		s.maybe(45, s.sleep)
		busy = s.chance(80) && (!littered || s.chance(30)) // a rival would clear the litter away
	} else {
		s.transaction(s.someKeys(4), s.habits.Size, s.chance(s.habits.Reads/4), true)
	}
	if busy {
		s.reader()
		s.maybe(90, sim.Pick(s, s.trouble, s.trouble, s.cutOff))
		s.look()
	} else {
		for _, beat := range s.beats {
			s.maybe(75, beat)
		}
	}
	// Windows mostly nest, but some overlap.
	for oldestFirst, encores := s.chance(50), 4; len(s.pending) > 0; encores-- {
		i := len(s.pending) - 1
		if s.chance(10) {
			i = s.IntN(len(s.pending))
		} else if oldestFirst {
			i = 0
		}
		finish := s.pending[i]
		s.pending = slices.Delete(s.pending, i, i+1)
		switch finish(); {
		case encores <= 0:
		case busy:
			s.look()
		case s.chance(s.encores):
			s.maybe(50, s.sleep)
			s.maybe(70, s.rival)
			s.maybe(50, s.reader)
		}
	}
}

func (s *story) maybe(percent int, beat func()) {
	if s.chance(percent) {
		beat()
	}
}

// look writes a hot key and reads it back, without waiting for either.
func (s *story) look() {
	key, usual := sim.Pick(s, s.hot...), s.misroutes
	s.misroutes = 100
	defer func() { s.misroutes = usual }()
	if a := s.begins(key, false); a != nil {
		s.glance(a, script.Write{Op: txn.OpPut, Key: key, Value: a.serial})
	}
	if a := s.begins(key, true); a != nil {
		s.glance(a, script.Get{Keys: []txn.Key{key}})
	}
}

func (s *story) later(finish func()) { s.pending = append(s.pending, finish) }

// someKeys returns up to n keys, and mostly a hot one among them.
func (s *story) someKeys(n int) []txn.Key {
	keys := sim.Shuffled(s, s.keys)[:min(len(s.keys), n)]
	if hot := sim.Pick(s, s.hot...); !slices.Contains(keys, hot) && !s.chance(15) {
		keys[0] = hot
	}
	return keys
}

func (s *story) rival() {
	if s.chance(s.nesting) {
		s.transaction(s.someKeys(3), s.habits.Size, false, true)
	} else {
		s.transaction(s.someKeys(sim.Pick(s, 1, 1, 3)), sim.Pick(s, 1, 1, s.habits.Size), false, false)
	}
}

func (s *story) reader() {
	s.transaction(s.someKeys(sim.Pick(s, 1, 1, 3)), 2, true, s.chance(s.nesting/4))
}

// trouble draws a fault. It favours an operation, unless one is under way.
func (s *story) trouble() {
	kinds := s.mix.Kinds
	if len(s.planned) > 0 && s.chance(55-s.doubt/2) {
		kinds = s.planned
	}
	s.start(s.mix.DrawOf(s, string(sim.Pick(s, s.hot...)), sim.Pick(s, kinds...), 0))
}

// cutOff keeps a leader from hearing of its fate. That is what a change of leader has most to fear.
func (s *story) cutOff() {
	if !slices.Contains(s.kinds, "transfer") {
		s.trouble()
		return
	}
	kinds := nemesis.Mix([]string{"isolate", "lag"}, 0, 0, nil, nil).Kinds
	s.start(s.mix.DrawOf(s, string(s.hot[0]), sim.Pick(s, kinds...), 1))
}

func (s *story) start(episodes []faults.Episode) {
	for _, e := range episodes {
		s.begin(e)
	}
	if len(episodes) > 1 {
		s.doubt = 80 // it has been trapped
	}
}

// sleep lets some of the run's timeouts pass.
func (s *story) sleep() {
	timeout := max(sim.Pick(s, s.timeouts...), sim.Pick(s, s.timeouts...))
	if s.chance(20 + s.doubt/2) {
		timeout = longWait
	}
	s.add(script.Sleep{For: (timeout*5/4 + 100*time.Millisecond).Round(100 * time.Millisecond)})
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
			s.scenario.Steps = append(s.scenario.Steps, script.Step{Action: script.DeleteRange{Range: txn.Range{Start: key, End: key + "0"}}, Background: true})
		}
		if s.chance(80) {
			s.add(script.Sleep{For: longWait})
		}
		step.Background = true
	case script.Split, script.Merge, script.Move:
		step.Background = true
	}
	s.scenario.Steps = append(s.scenario.Steps, step)
}

// longWait outlasts an operator's patience and then a lease, and the hold that a crashed client has on the safe point.
const longWait = 45 * time.Second
