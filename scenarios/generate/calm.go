package generate

import (
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/nemesis"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
)

// beginCalmly gives a few scripts a start with no fault, where the checkers excuse no error and no delay.
// Some reads on followers come first, then perhaps GC, and then some planned changes, one at a time.
func (s *interleaving) beginCalmly() {
	const calmPercent = 3
	if !s.chance(calmPercent) && (s.cluster.PDCount() == 1 || !s.chance(8*calmPercent)) {
		return
	}
	s.hotKeys = s.keys
	for range sim.Between(s, 0, 2) {
		s.overwrite()
		key := sim.Pick(s, s.keys...)
		if reader := s.begin(key, true); reader != nil {
			reader.awaited = true
			s.runOneStatement(reader, script.Get{Keys: subset(s.generator, 50, s.keys...), Replica: s.follower(key)})
		}
	}
	s.maybe(40, func() { s.awaitChange(faults.Custom{Step: script.GC{}}) })
	names := s.scenario.System.Catalog().KindsWithout([]string{"transfer", "split", "merge", "move"}, s.Without)
	kinds := nemesis.KindsNamed(names)
	for range min(sim.Between(s, 1, 3), len(kinds)) {
		episode := s.mix.DrawOf(s, string(sim.Pick(s, s.keys...)), sim.Pick(s, kinds...), 0)
		for _, e := range episode {
			s.awaitChange(e.Begin)
			s.awaitChange(e.End)
		}
	}
	if slices.Contains(s.kinds, nemesis.Failover) {
		s.awaitChange(faults.Custom{Step: script.TransferPD{To: sim.Between(s, 2, s.cluster.PDCount())}})
		s.add(harness.Sleep{For: 2 * s.tick})
		s.overwrite()
	}
}

// awaitChange adds a planned change that the script waits for. It ignores any other fault.
func (s *interleaving) awaitChange(f faults.Fault) {
	if _, planned := f.(faults.Custom); planned {
		s.inject(f)
		s.scenario.Steps[len(s.scenario.Steps)-1].Background = false
	}
}
