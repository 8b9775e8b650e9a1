package generate

import (
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// drawStragglers makes readOnStraggler one of the actions of a quiet round, in a few runs.
func (s *interleaving) drawStragglers() {
	const stragglersPercent = 12 // Its changes and its reads end most races between writers.
	s.hasStragglers = s.chance(stragglersPercent)
	if s.hasStragglers {
		s.actions = slices.Insert(s.actions, s.IntN(len(s.actions)+1), s.readOnStraggler)
	}
}

// readOnStraggler has one follower miss a planned change of a hot key's Region, and then sends it a reader.
//
// A replica that is up to date reads as its leader does. One that has missed a transfer, a split or a merge acts on an
// old leader or an old range until the next message reaches it, and a random fault seldom ends just before a read.
// This does for followers what misroute does for a deposed leader.
func (s *interleaving) readOnStraggler() {
	key := sim.Pick(s, s.hotKeys...)
	var followers []txn.StoreID
	leader := s.leaders.guess(s, key)
	for store := txn.StoreID(1); int(store) <= s.cluster.Stores; store++ {
		if store != leader {
			followers = append(followers, store)
		}
	}
	followers = sim.Shuffled(s, followers)
	straggler, transfer := followers[0], script.Transfer{Key: key, To: followers[1]}
	outage := s.mix.Rule(faults.Drop, faults.Moment{Point: s.mix.Chatter, Store: straggler.String()})
	s.inject(outage.Begin)
	s.inject(faults.Custom{Step: sim.Pick[harness.Action](s, transfer, transfer, script.Split{Key: key}, script.Merge{Key: key})})
	s.add(harness.Sleep{For: s.tick / 10})
	s.inject(outage.End)
	if reader := s.begin(key, true); reader != nil {
		s.runOneStatement(reader, script.Get{Keys: []txn.Key{key}, Replica: straggler})
	}
}
