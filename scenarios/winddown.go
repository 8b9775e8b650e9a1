package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/driver"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// settling is what the winding down finds, and who waits for it.
type settling struct {
	final     []txn.Pair // every key, as the last read saw it
	finalRead bool
	finalTS   txn.Timestamp
	tests     []settledTest
}

type settledTest struct {
	step harness.Step
	test func(script.Settled) string
}

// WhenSettled implements script.Cluster.
func (c *cluster) WhenSettled(step harness.Step, test func(script.Settled) string) {
	c.tests = append(c.tests, settledTest{step, test})
}

// WindDown implements harness.Instance. It demands that every client finishes, that no lock survives
// a resolver's pass after its TTL, that every key can be read, and that the stores come to rest.
func (c *cluster) WindDown() {
	env := c.env
	for _, driver := range c.nodes.PDMachines() {
		driver.Start()
	}
	for _, s := range c.clients {
		if c.app == nil && (s.txn != nil || env.Unfinished(s.name) != nil) { // an operation ends its own transaction
			s.rollBackLeftover()
		}
	}
	// An operator may go on failing for as long as it likes, unless the script expects a result of it.
	env.AwaitSteps(func(a *harness.Activity) bool { return !c.isDriver(a.Machine) || a.Step.Want != nil })
	if c.app != nil {
		c.app.EnsureSuccess()
	}
	c.retry("a resolver's pass", c.resolveEverything)
	c.finishPlannedChange()
	c.retry("the final read of every key", c.readEverything)
	if c.onlyFailed() {
		c.retry("a commit", c.commitALock)
	}
	c.awaitRest(c.leftover)
	if !env.GaveUp() && c.checksInvariants() {
		c.invariants.CompareReplicas(c.nodes.Fingerprints())
		c.invariants.CheckReleases()
	}
}

func (c *cluster) awaitRest(leftover func() string) {
	if !c.env.GaveUp() && !c.env.Await(c.patience(), func() bool { return leftover() == "" }) {
		c.env.Stuck(leftover())
	}
}

// leftover says what keeps the cluster from being at rest, or returns "".
func (c *cluster) leftover() string {
	what := c.nodes.Leftover()
	// The invariants see no event after their first violation, so they would miss a later crash or late write.
	if what == "" && c.checksInvariants() && c.invariants.Violation() == nil {
		what = cmp.Or(c.invariants.Unanswered(), c.nodes.Uncollected(c.invariants.PublishedSafePoint(), c.invariants.WrittenLate))
	}
	// A run is not kept waiting for a timestamp that is resolved only seldom.
	if what == "" && c.checksInvariants() && c.config.StaleReads && c.config.AdvanceTSInterval <= c.config.ElectionTimeout() {
		what = c.nodes.Unresolved(c.finalTS)
	}
	return what
}

// finishPlannedChange demands that the last transfer, split, merge or move to time out can be done now that the
// faults are over. An operator's timeout would otherwise hide a change that never works.
func (c *cluster) finishPlannedChange() {
	change := c.nodes.PD().LastTimedOut()
	if change == nil {
		return
	}
	// The failed attempt must leave nothing behind, which a second one would clear away.
	c.awaitRest(c.nodes.Leftover)
	if c.env.GaveUp() {
		return
	}
	done := false
	c.nodes.PDMachine().Host().Go(func(t *sim.Task) {
		for !change.Retry(t) {
			t.Sleep(c.config.RaftTick)
		}
		done = true
		c.env.Task.Wake()
	})
	if !c.env.Await(c.patience(), func() bool { return done }) {
		c.env.Stuck(change.Name + " still times out")
	}
}

// rollBackLeftover ends whatever transaction the client has open once its steps are done.
func (s *session) rollBackLeftover() {
	step := harness.Step{Action: script.Client{Name: s.name, Statement: script.Rollback{}}}
	s.cluster.env.Enqueue(step, s.name, func(t *sim.Task) harness.Answer {
		if s.txn != nil {
			s.unfinishedReader = onlyReads(s.recorder.history.Txns[s.record])
			return script.Outcome(s.Rollback(t))
		}
		return harness.OK()
	})
}

func onlyReads(x snapshot.Txn) bool {
	return !slices.ContainsFunc(x.Ops, func(op snapshot.Op) bool { return op.Kind != snapshot.Read && op.Kind != snapshot.Scan })
}

// retry runs something on the inspector until it succeeds, or its time is up.
func (c *cluster) retry(what string, attempt func(*sim.Task, *session) error) {
	if c.env.GaveUp() {
		return
	}
	inspector := c.sessions[script.Inspector]
	done := false
	var err error
	inspector.machine.Host().Go(func(t *sim.Task) {
		for err = attempt(t, inspector); err != nil; err = attempt(t, inspector) {
			t.Sleep(c.config.RaftTick)
		}
		done = true
		c.env.Task.Wake()
	})
	// It visits every Region, and every lock that a client's operation may have left, one at a time.
	const writesPerVisit = 3
	visits := time.Duration(len(c.applied) + len(c.recorder.times))
	patience := c.patience() + c.nodes.TimestampLead() + visits*writesPerVisit*c.config.WriteLatency()
	switch {
	case c.env.Await(patience, func() bool { return done }):
	case err != nil:
		c.env.Stuck(fmt.Sprintf("%s still fails: %v", what, err))
	default:
		c.env.Stuck(what + " has not finished")
	}
}

// onlyFailed reports whether some transaction ended in an error, and none committed a change. Faults can do that, but so
// does a cluster that refuses everything, and then no checker has anything to object to.
func (c *cluster) onlyFailed() bool {
	aborts := c.env.Result.Measures.Aborts
	_, rolledBackFreely := aborts[""]
	failed := len(aborts) > 1 || len(aborts) == 1 && !rolledBackFreely
	return failed && !c.recorder.sawCommit && c.app == nil && c.gateway == nil
}

// commitALock takes a key through every step of a transaction, and changes no value.
func (c *cluster) commitALock(t *sim.Task, s *session) error {
	if err := s.Begin(t, txn.Options{}); err != nil {
		return err
	}
	if _, err := s.Lock(t, driver.LockOptions{}, c.keysInUse()[:1]); err != nil {
		return errors.Join(err, s.Rollback(t))
	}
	return s.Commit(t)
}

func (c *cluster) readEverything(t *sim.Task, s *session) error {
	if err := s.Begin(t, txn.Options{Optimistic: true}); err != nil {
		return err
	}
	pairs, err := s.Scan(t, txn.Scan{})
	s.txn.Rollback(t)
	if err != nil {
		s.close(snapshot.Aborted)
		return err
	}
	s.close(snapshot.Committed)
	c.final, c.finalTS = pairs, s.ledger.start
	c.finalRead = true
	return nil
}

// resolveEverything succeeds only with a pass that meets no lock.
func (c *cluster) resolveEverything(t *sim.Task, s *session) error {
	met, alive, err := s.client.ResolveExpired(t)
	if err != nil || met == nil {
		return err
	}
	if c.gateway != nil && alive > c.patience()/2 {
		// A program outside chooses its own TTL, so this is no fault of the cluster.
		c.env.GiveUp(fmt.Sprintf("no final read was made: a lock on %q lives for another %s", met[0].Key, alive))
		return nil
	}
	t.Sleep(alive)
	return fmt.Errorf("%s has a lock on %q", c.recorder.name(met[0].Start), met[0].Key)
}
