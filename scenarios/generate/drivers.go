package generate

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/nemesis"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
)

// drawDrivers gives a few runs several placement drivers, and the faults that change their leader. Their own log costs
// as much as several Regions', and a failover stops every client, so most runs do without.
func (g *generator) drawDrivers() {
	const severalPercent = 8
	if !g.chance(severalPercent) {
		return
	}
	g.cluster.PDs = sim.Pick(g, 2, 3, 3, 3, 3, 5)
	g.kinds = append(g.kinds, nemesis.Failover)
	g.keepAllowedKinds()
}

// failoverTime outlasts an election among the placement drivers, and the lease that its winner then waits for.
func (g *generator) failoverTime() time.Duration { return 15 * g.tick }

// guessDriver returns the placement driver that should lead, by the script so far. It only aims faults, so it may be wrong.
func (s *interleaving) guessDriver() string { return script.PDName(max(s.leaders.driver, 1)) }

// failOver changes the leader of the placement drivers, or tries to, with transactions on either side of the change.
func (s *interleaving) failOver() {
	const waitPercent = 70 // The rest of the time, the old leader is back before another can take over.
	// This makes the guess true, if faults have moved the leader.
	s.scenario.Steps = append(s.scenario.Steps, harness.Step{Action: script.TransferPD{To: max(s.leaders.driver, 1)}, Background: true})
	s.add(harness.Sleep{For: s.tick / 10})
	s.startEpisodes(s.mix.DrawOf(s, string(s.hotKeys[0]), nemesis.KindsNamed([]string{nemesis.Failover})[0], 0))
	s.maybe(50, s.reader)
	s.maybe(waitPercent, func() { s.sleepPast(s.failoverTime()) })
	s.writeThenRead()
}

// drawsFailoverRound reports whether a round is to be a failover alone. A short script has too few quiet rounds to come to one.
func (s *interleaving) drawsFailoverRound() bool {
	return s.profile.failoverPercent > 0 && slices.Contains(s.kinds, nemesis.Failover) && s.chance(s.profile.failoverPercent)
}

// addFailovers makes a failover one of the actions of a quiet round.
func (s *interleaving) addFailovers() {
	s.mix.ServiceLeader = s.guessDriver
	if slices.Contains(s.kinds, nemesis.Failover) {
		s.actions = slices.Insert(s.actions, s.IntN(len(s.actions)+1), s.failOver)
	}
}
