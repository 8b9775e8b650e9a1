package generate

import (
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// contested is a key above all the others, which only a stumble uses.
const contested txn.Key = "z"

// stumble makes a transaction's first statement fail on its last key, and perhaps loses the release of
// the others. The transaction goes on, with a new primary and with locks behind it that name the old one.
// It returns the keys for the rest of the transaction, which often forgets one of those.
func (s *story) stumble(a *actor, keys []txn.Key) []txn.Key {
	if a.options.Optimistic || len(s.idle) == 0 {
		return keys
	}
	holder := &actor{name: s.idle[0]}
	s.say(holder, script.Begin{}, false)
	s.say(holder, script.Lock{Keys: []txn.Key{contested}}, false)
	if s.chance(80) {
		s.begin(s.mix.Rule(sim.Pick(s, faults.Drop, faults.Hold), faults.Moment{Point: txn.CmdPessimisticRollback.Points().Request.String(), By: a.name}))
	}
	some := sim.Shuffled(s, keys)[:min(len(keys), sim.Pick(s, 1, 2, 2, 2, 3))]
	s.say(a, script.Lock{Keys: append(slices.Clone(some), contested), NoWait: true}, false)
	s.say(holder, script.Rollback{}, false)
	if a.strays = some; len(keys) > 1 && s.chance(70) {
		a.strays = []txn.Key{sim.Pick(s, some[0], slices.Max(some))}
		return slices.DeleteFunc(slices.Clone(keys), func(key txn.Key) bool { return key == a.strays[0] })
	}
	return keys
}

// litter leaves a few transactions abandoned in the middle of their commits.
func (s *story) litter() {
	for _, key := range sim.Shuffled(s, s.keys)[:min(len(s.keys), sim.Between(s, 2, 4))] {
		a := s.begins(key, false)
		if a == nil {
			return
		}
		for _, key := range slices.Compact([]txn.Key{key, sim.Pick(s, key, key, indexKeys+txn.Key(a.serial))}) {
			s.say(a, script.Write{Op: txn.OpPut, Key: key, Value: a.serial}, false)
		}
		probe := sim.Pick(s, "client.prewritten", "client.prewritten", "client.primary-committed")
		s.begin(faults.Episode{Begin: faults.Crash{Who: a.name}, Trigger: faults.Moment{Point: probe, By: a.name}})
		s.say(a, script.Commit{}, false)
		s.idle = append(s.idle, a.name)
	}
}
