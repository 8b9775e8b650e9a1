package generate

// A storm is many planned changes at once. One change at a time finishes before the next begins, so it never meets a
// Region that is half split, a peer that is still empty, or a merge whose target has moved on.

import (
	"time"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/nemesis"
	"github.com/txnsim/txnsim/sim"
)

// drawStormKinds gives a few runs their storms. Each change costs many events, and ends the requests under way.
func (g *generator) drawStormKinds() {
	const stormPercent = 12
	if !g.chance(stormPercent) {
		return
	}
	// Splits and merges feed each other, so a storm always has both.
	kinds := []string{"split", "merge"}
	if g.chance(50) {
		kinds = append(kinds, "transfer")
	}
	if g.cluster.Stores > 3 {
		kinds = append(kinds, "move")
	}
	g.stormKinds = g.scenario.System.Catalog().KindsWithout(kinds, g.Without)
}

// addStorm adds a load's storm, which lasts as long as its other faults.
func (g *generator) addStorm(pace time.Duration) {
	if len(g.stormKinds) > 0 {
		g.add(harness.RandomFaults{Only: g.stormKinds, Every: pace})
	}
}

// storm starts a burst of changes, on any keys. A change takes a few milliseconds, so the gaps let some overlap and others end.
func (s *interleaving) storm() {
	const (
		roundPercent = 35
		faultPercent = 15 // A peer that is cut off or restarted misses several changes, and has to catch up with them all.
		workPercent  = 35
	)
	if len(s.stormKinds) == 0 || !s.chance(roundPercent) {
		return
	}
	kinds := nemesis.KindsNamed(s.stormKinds)
	for range sim.Between(s, 3, 8) {
		s.maybe(faultPercent, s.randomFault)
		s.startEpisodes(s.mix.DrawOf(s, "", sim.Pick(s, kinds...), 0))
		if gap := sim.Pick(s, 0, 0, s.tick/500, s.tick/100, s.tick); gap > 0 {
			s.add(harness.Sleep{For: gap})
		}
		s.maybe(workPercent, sim.Pick(s, s.writer, s.reader))
	}
}
