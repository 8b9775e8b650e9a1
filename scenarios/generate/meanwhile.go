package generate

// Moves that change the world under a suspended transaction. They aim at its own keys and its own client,
// which a random fault seldom hits, let alone twice.

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// meanwhile makes each move with that chance. Mostly the causes come first, and then those who see the effects.
func (s *interleaving) meanwhile(t *transaction, keys []txn.Key, percent int) {
	const (
		shuffledPercent   = 15
		loseQuorumPercent = 20 // Nothing else can happen during an outage, so it is rarer than the others.
	)
	if len(keys) == 0 || percent == 0 {
		return
	}
	moves := []func(){
		func() { s.changeRegions(keys) },
		s.overwrite,
		func() { s.silenceClient(t) },
		s.collectGarbage,
		func() { s.visitKeys(keys) },
		func() { s.maybe(loseQuorumPercent, s.loseQuorum) },
	}
	if s.hasStragglers {
		moves = slices.Insert(moves, 0, s.readOnStraggler)
	}
	if s.chance(shuffledPercent) {
		moves = sim.Shuffled(s, moves)
	}
	for _, move := range moves {
		s.maybe(percent, move)
	}
}

// changeRegions makes the client's routes stale. It splits the keys apart, and gives some of them other leaders.
func (s *interleaving) changeRegions(keys []txn.Key) {
	const (
		transferPercent = 50 // Each half then stays with its store as often as it leaves.
		sleepPercent    = 60 // The client learns of the change only when it tries again.
		mergePercent    = 80 // Otherwise the keys would soon each have a Region, and no later split would part a batch.
	)
	transfer := func() {
		key := sim.Pick(s, keys...)
		s.transferAndWait(key, s.follower(key))
	}
	s.maybe(transferPercent, transfer)
	at := sim.Pick(s, keys[min(1, len(keys)-1):]...) // A split at the first key would part nothing.
	s.inject(faults.Custom{Step: script.Split{Key: at}})
	s.add(harness.Sleep{For: s.tick / 10})
	s.maybe(transferPercent, transfer)
	if !slices.Contains(s.cluster.Regions, at) && s.chance(mergePercent) {
		s.afterRound = append(s.afterRound, script.Merge{Key: at})
	}
	s.maybe(sleepPercent, s.sleep)
}

// overwrite commits a newer version of one of the transaction's rows. A delete is as likely as a put, since it
// is the one version that GC drops even when it is the newest.
func (s *interleaving) overwrite() {
	key := sim.Pick(s, s.hotKeys...)
	other := s.begin(key, false)
	if other == nil {
		return
	}
	s.runOneStatement(other, sim.Pick(s, script.Write{Op: txn.OpPut, Key: key, Value: other.id}, script.Write{Op: txn.OpDelete, Key: key}))
}

// silenceClient loses the signs of life of a client that lives on, until its locks have expired.
func (s *interleaving) silenceClient(t *transaction) {
	heartbeats := faults.Moment{Point: txn.CmdTxnHeartBeat.Points().Request.String(), By: t.client}
	s.startEpisode(s.mix.Rule(faults.Drop, heartbeats))
	if s.chance(50) {
		// This also ends its hold on the safe point.
		s.startEpisode(faults.EpisodeOf(faults.Partition{Sides: [][]string{{t.client}, s.cluster.PDNames()}}))
	}
	ttl := max(s.times["lock-ttl"], s.times["managed-lock-ttl"])
	if window := s.times["async-commit-window"]; t.options.Commit == txn.AsyncCommit && window < s.longWait() {
		ttl = max(ttl, window)
	}
	s.sleepPast(min(ttl, s.longWait()))
}

// collectGarbage runs GC while the transaction is open.
func (s *interleaving) collectGarbage() {
	// Its wait outlasts most clients' retries, so it is rare unless the run has GC among its faults.
	const otherRunsPercent = 30
	if !slices.Contains(s.kinds, "gc") && !s.chance(otherRunsPercent) {
		return
	}
	s.inject(faults.Custom{Step: script.GC{}})
	s.add(harness.Sleep{For: s.tick})
}

// visitKeys has one other client read or lock some of the keys, one at a time. So it meets each lock with
// what it has learnt from the last, and the stores of the other keys see no fresh timestamp.
func (s *interleaving) visitKeys(keys []txn.Key) {
	keys = sim.Shuffled(s, keys)[:sim.Pick(s, 1, 1, len(keys))]
	visitor := s.begin(keys[0], true)
	if visitor == nil {
		return
	}
	for _, key := range keys {
		var statement script.Statement = script.Get{Keys: []txn.Key{key}}
		// Only its row's lock guards an index entry, so nobody locks the entry itself.
		if !s.isIndexEntry(key) && s.chance(50) {
			statement = script.Lock{Keys: []txn.Key{key}, NoWait: s.chance(50)}
		}
		visitor.remaining = append(visitor.remaining, statement)
	}
	visitor.remaining = append(visitor.remaining, script.Rollback{})
	s.resume(visitor)
}

// loseQuorum cuts every store off from the others until the round ends. They still answer clients, but none can lead.
func (s *interleaving) loseQuorum() {
	var sides [][]string
	for _, store := range s.cluster.StoreNames() {
		sides = append(sides, []string{store})
	}
	s.startEpisode(faults.EpisodeOf(faults.Partition{Sides: sides}))
	s.sleep()
}

// drawDeadline returns the timeout of a statement, or zero. A short one passes between two of its requests,
// and a long one during its retries.
func (s *interleaving) drawDeadline(statement script.Statement) time.Duration {
	switch statement.(type) {
	case script.Get, script.Lock, script.Write, script.Commit:
	default:
		return 0 // client-go takes no context for a scan or a rollback.
	}
	if !s.chance(s.percent.deadline) {
		return 0
	}
	short := time.Duration(sim.Between(s, 1, 8)) * time.Millisecond
	long := sim.Pick(s, s.timeouts...) * time.Duration(sim.Between(s, 1, 6)) / 2
	return max(sim.Pick(s, short, long, long, long), time.Millisecond)
}
