package generate

// Moves that leave locks behind for others to find.

import (
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// contestedKey is above all the others. Only failFirstLock uses it.
const contestedKey txn.Key = "z"

// failFirstLock makes a transaction's first statement fail on its last key, and perhaps loses the release of
// the others. The transaction goes on, with a new primary and with locks behind it that name the old one.
// It returns the keys for the rest of the transaction, which often leave one of those out.
func (s *interleaving) failFirstLock(t *transaction, keys []txn.Key) []txn.Key {
	const (
		loseReleasePercent = 80 // If the release arrives, nothing is left behind.
		leaveOutPercent    = 70 // Locking a key again replaces its stray lock.
	)
	if t.options.Optimistic || len(s.idleClients) == 0 {
		return keys
	}
	holder := &transaction{client: s.idleClients[0]}
	s.addStatement(holder, script.Begin{}, false)
	s.addStatement(holder, script.Lock{Keys: []txn.Key{contestedKey}}, false)
	if s.chance(loseReleasePercent) {
		release := faults.Moment{Point: txn.CmdPessimisticRollback.Points().Request.String(), By: t.client}
		s.startEpisode(s.mix.Rule(sim.Pick(s, faults.Drop, faults.Hold), release))
	}
	locked := sim.Shuffled(s, keys)[:min(len(keys), sim.Pick(s, 1, 2, 2, 2, 3))]
	s.addStatement(t, script.Lock{Keys: append(slices.Clone(locked), contestedKey), NoWait: true}, false)
	s.addStatement(holder, script.Rollback{}, false)
	t.strayKeys = locked
	if len(keys) == 1 || !s.chance(leaveOutPercent) {
		return keys
	}
	stray := sim.Pick(s, locked[0], slices.Max(locked))
	t.strayKeys = []txn.Key{stray}
	return slices.DeleteFunc(slices.Clone(keys), func(key txn.Key) bool { return key == stray })
}

// abandonCommits crashes a few clients in the middle of their commits.
func (s *interleaving) abandonCommits() {
	for _, key := range sim.Shuffled(s, s.keys)[:min(len(s.keys), sim.Between(s, 2, 4))] {
		t := s.begin(key, false)
		if t == nil {
			return
		}
		for _, key := range slices.Compact([]txn.Key{key, sim.Pick(s, key, key, s.indexKey(t))}) {
			s.addStatement(t, script.Write{Op: txn.OpPut, Key: key, Value: t.id}, false)
		}
		s.crashDuringCommit(t)
		s.addStatement(t, script.Commit{}, false)
		s.idleClients = append(s.idleClients, t.client)
	}
}

// crashDuringCommit arms a crash of a transaction's client, for just before or just after its primary commits.
func (s *interleaving) crashDuringCommit(t *transaction) {
	probe := sim.Pick(s, "client.prewritten", "client.prewritten", "client.primary-committed")
	s.startEpisode(faults.Episode{Begin: faults.Crash{Who: t.client}, Trigger: faults.Moment{Point: probe, By: t.client}})
}
