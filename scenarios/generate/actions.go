package generate

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios/nemesis"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

func (s *interleaving) maybe(percent int, action func()) {
	if s.chance(percent) {
		action()
	}
}

// writeThenRead writes a hot key and reads it back, without waiting for either. After a transfer, the two
// always get routes of their own, since a stale read needs them on different stores.
func (s *interleaving) writeThenRead() {
	key := sim.Pick(s, s.hotKeys...)
	usual := s.leaders.misroutePercent
	s.leaders.misroutePercent = 100
	if t := s.begin(key, false); t != nil {
		s.runOneStatement(t, script.Write{Op: txn.OpPut, Key: key, Value: t.id})
	}
	if t := s.begin(key, true); t != nil {
		s.runOneStatement(t, script.Get{Keys: []txn.Key{key}})
	}
	s.leaders.misroutePercent = usual
}

// someKeys returns up to n keys, and mostly a hot one among them.
func (s *interleaving) someKeys(n int) []txn.Key {
	const elsewherePercent = 15 // Work on other keys still moves timestamps, logs and caches on.
	keys := sim.Shuffled(s, s.keys)[:min(len(s.keys), n)]
	hot := sim.Pick(s, s.hotKeys...)
	if !slices.Contains(keys, hot) && !s.chance(elsewherePercent) {
		keys[0] = hot
	}
	return keys
}

// writer runs a transaction that may write. One that is not suspended is mostly short, so that it gets to commit.
func (s *interleaving) writer() {
	if s.chance(s.percent.suspendWriter) {
		s.transaction(s.someKeys(3), s.txnOptions.Size, false, true)
	} else {
		s.transaction(s.someKeys(sim.Pick(s, 1, 1, 3)), sim.Pick(s, 1, 1, s.txnOptions.Size), false, false)
	}
}

// reader runs a transaction that only reads. It holds no locks, so it is suspended less often than a writer.
func (s *interleaving) reader() {
	s.transaction(s.someKeys(sim.Pick(s, 1, 1, 3)), 2, true, s.chance(s.percent.suspendWriter/4))
}

// randomFault draws a fault of the run's mix.
func (s *interleaving) randomFault() {
	// Planned changes have the most states, so they get over half. While one is held up, a second mostly just queues behind it.
	plannedPercent := 55
	if s.leaders.stalledPercent > 0 {
		plannedPercent = 15
	}
	kinds := s.mix.Kinds
	if len(s.plannedKinds) > 0 && s.chance(plannedPercent) {
		kinds = s.plannedKinds
	}
	s.startEpisodes(s.mix.DrawOf(s, string(sim.Pick(s, s.hotKeys...)), sim.Pick(s, kinds...), 0))
}

// isolateLeader cuts off the old leader, so that it does not learn of the new one.
func (s *interleaving) isolateLeader() {
	if !slices.Contains(s.kinds, "transfer") {
		s.randomFault()
		return
	}
	kinds := nemesis.KindsNamed([]string{"isolate", "lag"})
	s.startEpisodes(s.mix.DrawOf(s, string(s.hotKeys[0]), sim.Pick(s, kinds...), 1))
}

// sleep lets some of the run's timeouts pass.
func (s *interleaving) sleep() {
	// The long wait costs many events. It pays most when an operation is held up, and can be made to give up.
	longPercent := 20
	if s.leaders.stalledPercent > 0 {
		longPercent = 60
	}
	if s.longSleepsLeft > 0 && s.chance(longPercent) {
		s.sleepFor(s.longWait())
		return
	}
	timeouts := s.timeouts
	if s.longSleepsLeft <= 0 {
		timeouts = append(slices.DeleteFunc(slices.Clone(timeouts), s.isLong), s.tick)
	}
	s.sleepPast(max(sim.Pick(s, timeouts...), sim.Pick(s, timeouts...)))
}

// isLong reports whether a wait outlasts any election timeout.
func (g *generator) isLong(d time.Duration) bool { return d >= 2*config.ElectionTicks*g.tick }

func (s *interleaving) sleepFor(d time.Duration) {
	if s.isLong(d) {
		s.longSleepsLeft--
	}
	s.add(harness.Sleep{For: d})
}

// sleepPast adds a margin, for a timer that started late or a clock that is slow.
func (s *interleaving) sleepPast(timeout time.Duration) {
	s.sleepFor((timeout*5/4 + 100*time.Millisecond).Round(100 * time.Millisecond))
}

// longWait outlasts an operator's timeout and then a lease, and the hold that a crashed client has on the safe point.
func (g *generator) longWait() time.Duration { return 45 * g.tick }

// startEpisodes starts a fault, after the traps that come with it.
func (s *interleaving) startEpisodes(episodes []faults.Episode) {
	for _, e := range episodes {
		s.startEpisode(e)
	}
	if len(episodes) > 1 {
		s.leaders.stalledPercent = 80 // Most traps stop the operation, but some are at a point that it never passes.
	}
}

// startEpisode starts a fault or arms it, and leaves its end for the end of the round.
func (s *interleaving) startEpisode(e faults.Episode) {
	start := func(f faults.Fault) {
		if e.Trigger.Point == "" {
			s.inject(f)
		} else {
			s.add(harness.On{Moment: e.Trigger, Step: harness.StepOf(f)})
		}
	}
	start(e.Begin)
	switch {
	case e.End == nil:
	case e.Instant:
		start(e.End)
	default:
		s.later(func() { s.inject(e.End) })
	}
}

// inject adds a fault's step. The script does not wait for a planned change, which a trap may hold up.
func (s *interleaving) inject(f faults.Fault) {
	step := harness.StepOf(f)
	switch action := step.Action.(type) {
	case script.Transfer:
		s.leaders.noteTransfer(action)
		step.Background = true
	case script.TransferPD:
		s.leaders.driver = action.To
		step.Background = true
	case script.GC:
		s.prepareGC()
		step.Background = true
	case script.Split, script.Merge, script.Move:
		step.Background = true
	}
	s.scenario.Steps = append(s.scenario.Steps, step)
}

// prepareGC gives the next round of GC something to do.
func (s *interleaving) prepareGC() {
	const (
		deleteRangePercent = 4  // Little can be checked on a key once its range is given up.
		waitPercent        = 80 // Without the wait, the safe point stays behind most of what has happened.
	)
	key := sim.Pick(s, s.keys...)
	if s.chance(deleteRangePercent) {
		drop := script.DeleteRange{Range: txn.Range{Start: key, End: key + "0"}}
		s.scenario.Steps = append(s.scenario.Steps, harness.Step{Action: drop, Background: true})
	}
	switch {
	case !s.chance(waitPercent):
	case s.longSleepsLeft > 0:
		s.sleepFor(s.longWait())
	default:
		s.sleepPast(min(s.times["gc-life-time"], s.longWait()))
	}
}
