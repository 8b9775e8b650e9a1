package generate

// Rounds that each keep to one part of a store. A long script comes to these states by chance, and a short one seldom does.

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

func (s *interleaving) storeRound() {
	rounds := []func(){s.changeLeaderUnderCommand, s.readOnLaggingFollower}
	if s.txnOptions.Mode != script.Optimistic {
		rounds = append(rounds, s.queueForLock, s.commitOverStrayLocks)
	}
	sim.Pick(s, rounds...)()
}

// transferAndWait hands a key's Region to a store, and leaves time for that.
func (s *interleaving) transferAndWait(key txn.Key, to txn.StoreID) {
	s.inject(faults.Custom{Step: script.Transfer{Key: key, To: to}})
	s.add(harness.Sleep{For: s.tick / 10})
}

// follower returns any store but the one that should lead a key's Region.
func (s *interleaving) follower(key txn.Key) txn.StoreID {
	return txn.StoreID((int(s.leaders.guess(s, key))+s.IntN(s.cluster.Stores-1))%s.cluster.Stores + 1)
}

// finishSlowly ends what the round has started, and lets each take effect before the next.
func (s *interleaving) finishSlowly() {
	if s.chance(50) {
		slices.Reverse(s.unfinished)
	}
	for len(s.unfinished) > 0 {
		finish := s.unfinished[0]
		s.unfinished = s.unfinished[1:]
		finish()
		s.add(harness.Sleep{For: s.tick / 10})
	}
}

// changeLeaderUnderCommand holds a commit's command inside its store, while another store leads and others use the key.
// The first store mostly leads again by the time the command goes on.
func (s *interleaving) changeLeaderUnderCommand() {
	const returnPercent = 75 // A store that does not lead has the easier task.
	key := s.hotKeys[0]
	t := s.begin(key, false)
	if t == nil {
		return
	}
	s.writeRows(t, []txn.Key{key})
	key = s.hotKeys[0]
	leader := s.leaders.guess(s, key)
	points := sim.Pick(s, txn.CmdPrewrite, txn.CmdPrewrite, txn.CmdCommit).Points()
	stage := sim.Pick(s, points.Snapshot, points.Execute, points.Propose, points.Propose)
	s.startEpisode(s.mix.Rule(faults.Hold, faults.Moment{Point: stage.String(), By: t.client, Store: leader.String()}))
	s.addStatement(t, script.Commit{}, false)
	s.transferAndWait(key, s.follower(key))
	s.maybe(30, func() { s.silenceClient(t) })
	sim.Pick(s, s.overwrite, s.overwrite, func() { s.visitKeys(s.hotKeys) })()
	s.maybe(returnPercent, func() { s.transferAndWait(key, leader) })
	s.idleClients = append(s.idleClients, t.client)
	s.finishSlowly()
	s.reader()
}

// readOnLaggingFollower keeps one store from hearing of the log or from applying it, and then reads there.
func (s *interleaving) readOnLaggingFollower() {
	const stalePercent = 35 // A stale read makes every store resolve timestamps for the whole run, which is dear.
	key := s.hotKeys[0]
	lagging := s.follower(key)
	s.startEpisode(s.mix.Rule(faults.Hold, faults.Moment{Point: sim.Pick(s, "raft", "apply"), Store: lagging.String()}))
	if to := s.follower(key); to != lagging && s.chance(80) {
		s.transferAndWait(key, to)
	}
	writer := s.begin(key, false)
	if writer == nil {
		return
	}
	write := script.Write{Op: txn.OpPut, Key: key, Value: writer.id}
	writer.keysSentBy(write)
	s.addStatement(writer, write, false)
	s.maybe(50, func() { s.trapCommit(writer, writer.usedKeys()) })
	s.addStatement(writer, script.Commit{}, false)
	if s.chance(stalePercent) {
		s.readThePast(key, lagging)
	} else if reader := s.begin(key, true); reader != nil {
		s.runOneStatement(reader, script.Get{Keys: []txn.Key{key}, Replica: lagging})
	}
	s.idleClients = append(s.idleClients, writer.client)
	s.finishSlowly()
}

// readThePast waits until the present can have been resolved, and then reads a key as it was a little later.
func (s *interleaving) readThePast(key txn.Key, replica txn.StoreID) {
	if len(s.idleClients) == 0 {
		return
	}
	interval := s.scriptAdvanceInterval()
	age := interval * time.Duration(sim.Between(s, 2, 3)) / 2
	s.add(harness.Sleep{For: 2 * interval})
	reader := &transaction{client: s.idleClients[0]}
	s.addStatement(reader, script.Begin{Options: txn.Options{Stale: age}}, false)
	s.addStatement(reader, script.Get{Keys: []txn.Key{key}, Replica: replica}, false)
	s.addStatement(reader, script.Commit{}, false)
}

// queueForLock has a few transactions wait for another's lock, which is released while a stage of their wait is held.
func (s *interleaving) queueForLock() {
	key := s.hotKeys[0]
	length := sim.Between(s, 2, 4)
	firstHeld := sim.Between(s, 1, length-1)
	var queue []*transaction
	for i := range length {
		t := s.begin(key, false)
		if t == nil {
			break
		}
		if i == firstHeld {
			s.startEpisode(s.mix.Rule(faults.Hold, faults.Moment{Point: sim.Pick(s, "wait", "wait", "wake", "detector")}))
		}
		s.addStatement(t, script.Write{Op: txn.OpPut, Key: key, Value: t.id}, false)
		queue = append(queue, t)
	}
	outwait := func() { s.sleepPast(min(s.times["wait-for-lock-timeout"], s.longWait())) }
	s.maybe(30, outwait)
	for _, t := range queue {
		t.remaining = []script.Statement{sim.Pick[script.Statement](s, script.Commit{}, script.Rollback{})}
		s.resume(t)
	}
	s.finishSlowly()
	outwait() // A later release of the key would wake a waiter that these have missed.
}

// commitOverStrayLocks leaves a failed statement's locks behind, and stops the transaction partway through its commit.
// Others then meet the locks of both kinds.
func (s *interleaving) commitOverStrayLocks() {
	keys := s.someKeys(3)
	t := s.begin(keys[0], false)
	if t == nil {
		return
	}
	keys = append(keys, sim.Pick(s, s.keys...)+txn.Key(t.id)) // A new row leaves enough keys in a run that has few.
	for _, key := range sim.Shuffled(s, s.failFirstLock(t, keys)) {
		write := script.Write{Op: txn.OpPut, Key: key, Value: t.id}
		t.keysSentBy(write)
		s.addStatement(t, write, false)
	}
	// With no Commit getting through, the transaction's locks stay prewritten for as long as the round lasts.
	holdCommits := func() {
		s.startEpisode(s.mix.Rule(faults.Hold, faults.Moment{Point: txn.CmdCommit.Points().Request.String(), By: t.client}))
	}
	sim.Pick(s, holdCommits, holdCommits, func() { s.crashDuringCommit(t) }, func() { s.trapCommit(t, t.commitKeys) })()
	s.addStatement(t, script.Commit{}, false)
	s.maybe(80, func() { s.silenceClient(t) })
	// Only a writer meets a stray lock.
	if len(t.strayKeys) > 0 && s.chance(60) {
		s.hotKeys = t.strayKeys
		s.overwrite()
	} else {
		s.visitKeys(t.usedKeys())
	}
	s.idleClients = append(s.idleClients, t.client)
	s.finishSlowly()
}
