package generate

import (
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

func (s *interleaving) drawsGCRound() bool {
	const gcPercent = 4 // Its long wait is dear.
	return slices.Contains(s.kinds, "gc") && s.chance(gcPercent)
}

// changeUnderGC holds GC's pass over abandoned locks at one of its steps, while Regions change.
//
// The pass goes from Region to Region by what it has learnt of their bounds. It takes a few milliseconds, so a change
// seldom lands inside it by chance.
func (s *interleaving) changeUnderGC() {
	s.abandonCommits()
	s.finishSlowly()
	points := sim.Pick(s, txn.CmdScanLock, txn.CmdCheckTxnStatus, txn.CmdResolveLock, txn.CmdResolveLock).Points()
	point := sim.Pick(s, points.Request, points.Request, points.Reply)
	s.prepareGC()
	s.startEpisode(s.mix.Rule(faults.Hold, faults.Moment{Point: point.String(), By: script.GCWorker}))
	s.scenario.Steps = append(s.scenario.Steps, harness.Step{Action: script.GC{}, Background: true})
	for range sim.Between(s, 1, 3) {
		key := sim.Pick(s, s.keys...)
		var change, undo harness.Action = script.Split{Key: key}, script.Merge{Key: key}
		if slices.Contains(s.cluster.Regions, key) {
			change, undo = undo, change
		}
		if s.chance(20) {
			s.transferAndWait(key, s.follower(key))
			continue
		}
		s.inject(faults.Custom{Step: change})
		s.add(harness.Sleep{For: s.tick / 10})
		s.afterRound = append(s.afterRound, undo)
	}
	s.finishSlowly()
	s.add(harness.Sleep{For: s.tick})
	s.reader()
}
