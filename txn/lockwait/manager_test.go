package lockwait_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/deadlock"
	"github.com/txnsim/txnsim/txn/lockwait"
	"github.com/txnsim/txnsim/world"
)

const (
	wakeUpDelay = 20 * time.Millisecond
	waitTimeout = time.Second
	// settle is long enough for every stage to run, and shorter than any timer.
	settle = 5 * time.Millisecond
)

// A store is a lock manager with its own deadlock detector. It notes how each wait ends.
type store struct {
	*lockwait.Manager
	t     *testing.T
	sim   *sim.Sim
	ended []string
}

func newStore(t *testing.T) *store {
	s := &store{t: t, sim: sim.New(1)}
	config := &txn.StoreConfig{WakeUpDelay: wakeUpDelay, WaitForLockTimeout: waitTimeout}
	world.New(s.sim, world.DefaultConfig()).Add("s1", func(h *world.Host) world.Receiver {
		detector := deadlock.New(h, 1, config, txn.NewPDLink(h))
		detector.Reset(true)
		s.Manager = lockwait.New(h, 1, config, txn.NewRules(txn.Variants{}, defect.Set{}), detector)
		return nil
	}).Start()
	return s
}

// An owner is the request of one transaction.
type owner struct {
	store *store
	start txn.Timestamp
}

func (o owner) Resume() { o.store.ended = append(o.store.ended, fmt.Sprint(o.start, " resumes")) }

func (o owner) Abort(err *txn.Error) {
	text := fmt.Sprint(o.start, " ", err.Code)
	if err.Code == txn.KeyIsLocked {
		text += fmt.Sprintf(" by %s, fresh %t", err.Locks[0].Start, err.Fresh)
	}
	o.store.ended = append(o.store.ended, text)
}

func heldBy(key txn.Key, holder txn.Timestamp) txn.KeyLock {
	return txn.KeyLock{Key: key, Lock: &txn.Lock{Start: holder}}
}

func (s *store) wait(command txn.AcquirePessimisticLock, holder txn.KeyLock) {
	s.Wait(&lockwait.Waiter{Owner: owner{s, command.Start}, Request: &txn.Request{Command: &command}, Holder: holder, Deadline: s.sim.Now() + waitTimeout})
}

func ordinary(start txn.Timestamp) txn.AcquirePessimisticLock {
	return txn.AcquirePessimisticLock{Start: start}
}

func fair(start txn.Timestamp) txn.AcquirePessimisticLock {
	return txn.AcquirePessimisticLock{Start: start, Force: true}
}

// expectAfter lets time pass, and checks which waits end meanwhile. Waiters that are woken together end in any order.
func (s *store) expectAfter(d time.Duration, want ...string) {
	s.t.Helper()
	done := false
	s.sim.Spawn("clock").After(d, func() { done = true })
	for !done {
		if _, err := s.sim.Step(); err != nil {
			s.t.Fatal(err)
		}
	}
	slices.Sort(s.ended)
	if !slices.Equal(s.ended, want) {
		s.t.Errorf("by %s got %q, want %q", s.sim.Now(), s.ended, want)
	}
	s.ended = nil
}

func TestTheOldestWakesFirstAndALaterArrivalStopsTheRest(t *testing.T) {
	s := newStore(t)
	for _, start := range []txn.Timestamp{30, 20, 50} {
		s.wait(ordinary(start), heldBy("k", 10))
	}
	s.expectAfter(settle)
	s.Release("k")
	s.wait(ordinary(40), heldBy("k", 15))
	s.expectAfter(settle, "20 WriteConflict")
	s.expectAfter(wakeUpDelay, "30 WriteConflict")
	s.expectAfter(waitTimeout, "40 KeyIsLocked by 15, fresh false", "50 KeyIsLocked by 10, fresh false")
	if !s.Idle() {
		t.Error("a queue is left")
	}
}

func TestAFairWaiterIsHandedToTheCallerAndTheRestSleepOn(t *testing.T) {
	s := newStore(t)
	s.wait(fair(20), heldBy("k", 10))
	s.wait(ordinary(30), heldBy("k", 10))
	s.expectAfter(settle)
	head := s.Release("k")
	s.expectAfter(2 * wakeUpDelay)
	s.Wake(head)
	s.expectAfter(2*wakeUpDelay, "20 resumes")
}

func TestAReleaseWakesAWaiterWhoseTimerHasNotStarted(t *testing.T) {
	s := newStore(t)
	s.wait(ordinary(20), heldBy("k", 10))
	s.Release("k")
	s.expectAfter(2*waitTimeout, "20 WriteConflict")
}

func TestATimeoutReportsTheNewHolderAndWhetherItIsFresh(t *testing.T) {
	s := newStore(t)
	s.wait(ordinary(20), heldBy("a", 10))
	s.wait(ordinary(30), heldBy("b", 10))
	s.Acquired(heldBy("a", 11))
	s.expectAfter(waitTimeout - 100*time.Millisecond)
	s.Acquired(heldBy("b", 12))
	s.expectAfter(200*time.Millisecond, "20 KeyIsLocked by 11, fresh false", "30 KeyIsLocked by 12, fresh true")
}

func TestTheWaitThatClosesACycleFailsUnlessItIsAFirstLock(t *testing.T) {
	s := newStore(t)
	s.wait(ordinary(10), heldBy("b", 20))
	s.expectAfter(settle)
	s.wait(txn.AcquirePessimisticLock{Start: 20, FirstLock: true}, heldBy("a", 10))
	s.expectAfter(settle)
	s.wait(ordinary(20), heldBy("a", 10))
	s.expectAfter(settle, "20 Deadlock")
}

func TestOnlyAFairWaitersEdgeFollowsTheKeyToItsNewHolder(t *testing.T) {
	for _, c := range []struct {
		waiter txn.AcquirePessimisticLock
		want   []string
	}{{fair(20), []string{"20 Deadlock"}}, {ordinary(20), nil}} {
		s := newStore(t)
		s.wait(c.waiter, heldBy("a", 10))
		s.wait(ordinary(30), heldBy("b", 20))
		s.expectAfter(settle)
		s.Acquired(heldBy("a", 30))
		s.expectAfter(settle, c.want...)
	}
}
