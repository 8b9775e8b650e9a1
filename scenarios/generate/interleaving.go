package generate

import (
	"slices"
	"strconv"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/nemesis"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/workload"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// An interleaving is a script of explicit steps, which does much the same under any seed.
//
// Most races need one or two things to be held up while others run to their ends. So the script has rounds. A round
// suspends a transaction or starts a fault, and then takes a few actions on the same keys: a writer, a reader, another
// fault, a sleep. Then it finishes all that it has suspended or started.
type interleaving struct {
	*generator
	leaders leaderGuess
	style   workload.Style
	mix     faults.Mix
	// plannedKinds are the kinds of the mix that start an operation of several steps, such as a transfer.
	plannedKinds []faults.Kind
	trapKinds    []trapKind
	// duplicatesRequests makes each statement of a suspended transaction arrive again later.
	duplicatesRequests bool
	// hasStragglers lets followers miss planned changes, and then be read on.
	hasStragglers bool
	// actions are what a quiet round picks from, in this order.
	actions []func()
	percent chances
	// longSleepsLeft bounds the long sleeps that no round asks for. Their heartbeats would be most of a run's events,
	// and one more in this run shows less than a first one in another.
	longSleepsLeft int

	idleClients []string // those with no open transaction, the longest idle first
	warmClient  string   // the last to end a transaction that was not suspended
	txnCount    int
	unfinished  []func()         // each resumes a transaction or ends a fault; the oldest is first
	afterRound  []harness.Action // steps that put the cluster back as it was
	hotKeys     []txn.Key        // what the round is about
}

// chances are in percent. Each run draws its own, from low to high, because no one value suits every race.
type chances struct {
	failFirstLock  int // that the first statement of a suspended transaction fails
	abandonCommits int // that a planned change finds abandoned locks
	plannedRound   int // that a round begins with a planned change, and not a transaction
	suspendWriter  int // that a writer which overtakes a suspended transaction is suspended too
	actAfterFinish int // that more actions follow when something is finished
	await          int // that the script waits for a transaction's statements, however long they take
	deadline       int // that a statement of a suspended transaction has a deadline
	lockNothing    int // that a transaction only inserts, and leaves the checks to its commit
	reuseClient    int // that a transaction runs in the client that ended one last, whose caches are the warmest
	commitRound    int // that a round is about a commit
	storeRound     int // that it is about one part of a store instead
	move           int // of each move under a transaction that an ordinary round has suspended
}

func (g *generator) drawInterleaving() {
	s := &interleaving{
		generator: g,
		style:     workload.DrawStyle(g),
		trapKinds: drawTrapKinds(g),
		// Duplicates of everything crowd out other races, so few runs have them.
		duplicatesRequests: g.chance(20),
		percent:            g.drawChances(),
		longSleepsLeft:     sim.Pick(g, 1, 2, 6),
	}
	// The second subset makes sure that some transaction looks at the keys.
	s.actions = slices.Concat(
		subset(g, 55, s.reader, s.randomFault, s.sleep, s.reader, s.randomFault),
		subset(g, 65, s.writer, s.reader),
	)
	if s.percent.failFirstLock+s.percent.storeRound > 0 && !slices.Contains(g.cluster.Regions, afterRows) {
		g.cluster.Regions = append(g.cluster.Regions, afterRows) // A statement fails in part only across batches.
	}
	s.leaders = newLeaderGuess(g)
	s.setUpMix()
	s.addFailovers()
	s.drawStragglers()
	for i := range sim.Pick(g, g.profile.scriptClients...) {
		s.idleClients = append(s.idleClients, "T"+strconv.Itoa(i+1))
	}
	s.beginCalmly()
	for range sim.Between(g, g.profile.fewestRounds, g.profile.mostRounds) {
		s.round()
		for _, action := range s.afterRound {
			s.inject(faults.Custom{Step: action})
		}
		s.afterRound = nil
	}
}

func (g *generator) drawChances() chances {
	c := chances{
		failFirstLock:  sim.Pick(g, 0, 30*min(len(g.keys), 3)), // It needs a key to leave behind, and others to go on with.
		abandonCommits: sim.Pick(g, 0, 30, 90),
		plannedRound:   sim.Pick(g, 0, 30, 90),
		suspendWriter:  sim.Pick(g, 5, 30, 70),
		actAfterFinish: sim.Pick(g, 10, 50),
		await:          sim.Pick(g, 10, 50, 90),
	}
	if g.profile.undisturbedPercent == 0 || !g.chance(g.profile.undisturbedPercent) {
		c.deadline = sim.Pick(g, 0, 0, 20, 70)
		c.lockNothing = sim.Pick(g, 0, 0, 0, 50)
		c.reuseClient = sim.Pick(g, 0, 0, 60)
		c.commitRound = sim.Pick(g, g.profile.commitRounds...)
		c.move = sim.Pick(g, 0, 0, 0, 25)
	}
	if g.profile.storeRounds != nil {
		c.storeRound = sim.Pick(g, g.profile.storeRounds...)
	}
	// A paused client never answers, and long timeouts can add up to hours.
	if g.profile.readsForEver || slices.Contains(g.kinds, "pause") || g.times["rpc-timeout"] > 5*g.tick || g.times["retry-budget"] > 10*g.tick {
		c.await = 0
	}
	return c
}

func (s *interleaving) setUpMix() {
	s.mix = nemesis.Mix(nemesis.KindsNamed(s.kinds), s.cluster, nil, s.keys)
	s.mix.Every = s.tick
	s.mix.Points = backgroundPoints()
	s.mix.Focus = s.Probe
	s.mix.Leader = func(key string) string { return s.leaders.guess(s, txn.Key(key)).String() }
	s.mix.HoldInTraps = true
	s.plannedKinds = slices.DeleteFunc(slices.Clone(s.mix.Kinds), func(k faults.Kind) bool { return k.LeadsTo == nil })
}

// introduce lets faults name a client, which they can once it has a step of its own.
func (s *interleaving) introduce(client string) {
	const lossyPercent = 60 // The other clients work well, so they can clean up after these.
	if slices.Contains(s.mix.Clients, client) {
		return
	}
	if len(s.lostCommands) > 0 && s.chance(lossyPercent) {
		s.add(s.loseRequests(client, len(s.mix.Clients)))
	}
	s.mix.Clients = append(s.mix.Clients, client)
}

// round draws a busy round or a quiet one. In a busy one, a write and a read follow each change at once, to catch a
// state that is wrong only for a moment. In a quiet one, locks that are left behind stay for later.
func (s *interleaving) round() {
	const busyPercent = 30 // Races between transactions mostly need quiet.
	s.hotKeys = []txn.Key{sim.Pick(s, s.keys...)}
	s.leaders.stalledPercent = 0
	busy := s.chance(busyPercent)
	if slices.Contains(s.kinds, "transfer") {
		// This makes the guess true, if faults have moved the leader.
		s.inject(faults.Custom{Step: script.Transfer{Key: s.hotKeys[0], To: s.leaders.guess(s, s.hotKeys[0])}})
	}
	switch {
	case s.drawsFailoverRound():
		s.failOver()
		s.finishRound(false)
		return
	case s.percent.storeRound > 0 && s.chance(s.percent.storeRound):
		s.storeRound()
		s.finishRound(false)
		return
	case s.drawsGCRound():
		s.changeUnderGC()
		return
	case s.chance(s.percent.commitRound):
		s.disturbCommit()
		s.finishRound(false)
		// Readers then meet what the commit has left.
		s.maybe(50, s.sleep)
		s.reader()
		return
	case len(s.plannedKinds) > 0 && s.chance(s.percent.plannedRound):
		busy = s.startPlannedChange()
	default:
		// A suspended reader can do less harm than a writer, so it gets a quarter of the run's share of reads.
		s.transaction(s.someKeys(4), s.txnOptions.Size, s.chance(s.txnOptions.Reads/4), true)
	}
	s.storm()
	if busy {
		s.reader()
		s.maybe(90, sim.Pick(s, s.randomFault, s.randomFault, s.isolateLeader))
		s.writeThenRead()
	} else {
		for _, action := range s.actions {
			s.maybe(75, action) // Leaving some out makes the rounds of one run differ.
		}
	}
	s.finishRound(busy)
}

// startPlannedChange starts an operation with a trap in its way, and reports whether the round is to be busy.
func (s *interleaving) startPlannedChange() (busy bool) {
	const (
		sleepPercent = 45 // About half of the operations are held up past some timeout.
		busyPercent  = 80 // Most of them go wrong only for a request that arrives meanwhile.
		// A writer would resolve the abandoned locks before the operation could mishandle them.
		busyDespiteLocksPercent = 30
	)
	kind := sim.Pick(s, s.plannedKinds...)
	// Without old locks, GC's first phase has nothing to do.
	leavesLocks := s.chance(s.percent.abandonCommits) || kind.Name == "gc"
	if leavesLocks {
		s.abandonCommits()
	}
	s.startEpisodes(s.mix.DrawOf(s, string(s.hotKeys[0]), kind, 1))
	s.maybe(sleepPercent, s.sleep)
	return s.chance(busyPercent) && (!leavesLocks || s.chance(busyDespiteLocksPercent))
}

// finishRound resumes the round's transactions and ends its faults, from the oldest or from the newest.
func (s *interleaving) finishRound(busy bool) {
	const (
		outOfOrderPercent = 10 // This lets every order occur, though races mostly need one of the two plain ones.
		// Actions can suspend more transactions, so without a limit a round might never end.
		mostWithActions = 4
	)
	oldestFirst := s.chance(50)
	for finished := 0; len(s.unfinished) > 0; finished++ {
		i := len(s.unfinished) - 1
		if s.chance(outOfOrderPercent) {
			i = s.IntN(len(s.unfinished))
		} else if oldestFirst {
			i = 0
		}
		finish := s.unfinished[i]
		s.unfinished = slices.Delete(s.unfinished, i, i+1)
		finish()
		switch {
		case finished >= mostWithActions:
		case busy:
			s.writeThenRead()
		case s.chance(s.percent.actAfterFinish):
			s.maybe(50, s.sleep)
			s.maybe(70, s.writer) // A writer both resolves locks and leaves records, so it is the likeliest.
			s.maybe(50, s.reader)
		}
	}
}

// later leaves something for the end of the round.
func (s *interleaving) later(finish func()) { s.unfinished = append(s.unfinished, finish) }
