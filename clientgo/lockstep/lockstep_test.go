package lockstep

import (
	"context"
	"errors"
	"math/rand"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// A rig is one machine with goroutines, in a simulation that has an event every period.
type rig struct {
	*Process
	sim     *sim.Sim
	machine *world.Machine
}

// simulate runs script as a task of the machine for a simulated minute, and returns the error that ended the run.
func simulate(period, patience time.Duration, script func(*sim.Task, rig)) error {
	var failure error
	hang := run(1, patience, func(l *Lockstep) {
		s := sim.New(1)
		var machine *world.Machine
		machine = world.New(s, world.DefaultConfig()).Add("m", func(h *world.Host) world.Receiver {
			h.Go(func(t *sim.Task) { script(t, rig{l.Attach(h), s, machine}) })
			return nil
		})
		machine.Start()
		s.Spawn("background").Go(func(t *sim.Task) {
			for s.Now() < time.Minute {
				t.Sleep(period)
			}
			s.Stop()
		})
		failure = s.Run(context.Background())
	})
	if hang != nil {
		return hang
	}
	return failure
}

func mustSimulate(t *testing.T, period time.Duration, script func(*sim.Task, rig)) {
	t.Helper()
	if err := simulate(period, patience, script); err != nil {
		t.Fatal(err)
	}
}

// now asks the simulation for its time.
func (r rig) now() (now sim.Time) {
	_ = r.Call(context.Background(), Rank{}, func(*sim.Task) { now = r.sim.Now() })
	return now
}

func TestSleepsTakeSimulatedTime(t *testing.T) {
	waits := []time.Duration{time.Millisecond, 7 * time.Millisecond, 300 * time.Millisecond, 20 * time.Second}
	for _, period := range []time.Duration{700 * time.Microsecond, time.Second, time.Minute} {
		var took []time.Duration
		mustSimulate(t, period, func(task *sim.Task, r rig) {
			r.Do(task, func() {
				for _, wait := range waits {
					before := r.now()
					time.Sleep(wait)
					took = append(took, r.now()-before)
				}
			})
		})
		if len(took) != len(waits) {
			t.Fatalf("with events every %s, only %d sleeps ended", period, len(took))
		}
		for i, wait := range waits {
			if late := took[i] - wait; late < -time.Microsecond || late > MostLate(wait) {
				t.Errorf("with events every %s, a sleep of %s took %s", period, wait, took[i])
			}
		}
	}
}

func TestCallsStartInOrderOfRank(t *testing.T) {
	var order []string
	mustSimulate(t, time.Second, func(task *sim.Task, r rig) {
		r.Do(task, func() {
			for key := range map[string]bool{"a": true, "b": true, "c": true, "d": true, "e": true} {
				go r.Call(context.Background(), Rank{Key: key}, func(*sim.Task) { order = append(order, key) }) //nolint:errcheck // The order shows it.
			}
		})
	})
	if want := []string{"a", "b", "c", "d", "e"}; !slices.Equal(order, want) {
		t.Errorf("the calls started in the order %q", order)
	}
}

func TestAPauseHoldsCallsAndACrashEndsThem(t *testing.T) {
	var afterPause sim.Time
	var afterCrash error
	ranAfterCrash := false
	mustSimulate(t, time.Second, func(task *sim.Task, r rig) {
		faults := r.sim.Spawn("faults")
		faults.After(time.Second, r.machine.Pause)
		faults.After(5*time.Second, r.machine.Resume)
		faults.After(6*time.Second, func() { r.machine.Crash(0) })
		r.Do(task, func() {
			time.Sleep(2 * time.Second)
			afterPause = r.now()
			time.Sleep(2 * time.Second)
			afterCrash = r.Call(context.Background(), Rank{}, func(*sim.Task) { ranAfterCrash = true })
		})
		ranAfterCrash = true
	})
	if afterPause != 5*time.Second || ranAfterCrash || !errors.Is(afterCrash, ErrClosed) {
		t.Errorf("the paused call ran at %s; the crashed machine ran on: %t, and its call gave %v", afterPause, ranAfterCrash, afterCrash)
	}
}

func TestAPanicEndsTheRun(t *testing.T) {
	for want, f := range map[string]func(){"boom": func() { panic("boom") }, "Goexit": runtime.Goexit} {
		err := simulate(time.Second, patience, func(task *sim.Task, r rig) { r.Do(task, f) })
		if panicked, ok := errors.AsType[*sim.Panic](err); !ok || !strings.Contains(panicked.Message, want) {
			t.Errorf("got %v, want a panic about %s", err, want)
		}
	}
}

func TestAMutexHeldAcrossACallIsAHang(t *testing.T) {
	err := simulate(time.Second, 500*time.Millisecond, func(task *sim.Task, r rig) {
		var mu sync.Mutex
		holder := func() {
			mu.Lock()
			defer mu.Unlock()
			r.now()
		}
		r.Do(task, func() {
			go holder()
			holder()
		})
	})
	hang, ok := errors.AsType[*Hang](err)
	if !ok || !strings.Contains(hang.Stacks, "sync.(*Mutex).Lock") || strings.Contains(hang.Stacks, "\n\n") {
		t.Errorf("got %v, want a hang with the one goroutine that waits for the mutex", err)
	}
}

func TestAGoroutineThatNeverGivesUpDoesNotHoldTheRun(t *testing.T) {
	calls := 0
	mustSimulate(t, time.Second, func(task *sim.Task, r rig) {
		r.Do(task, func() {
			for {
				_ = r.Call(context.Background(), Rank{}, func(t *sim.Task) { t.Sleep(time.Second) })
				calls++
			}
		})
	})
	if calls < 59 {
		t.Errorf("it made %d calls in a minute", calls)
	}
}

func TestTheGlobalSourceFollowsTheSeed(t *testing.T) {
	draw := func(seed sim.Seed) (n int64) {
		if err := Run(seed, func(*Lockstep) { n = rand.Int63() }); err != nil {
			t.Fatal(err)
		}
		return n
	}
	if first, again, other := draw(1), draw(1), draw(2); first != again || first == other {
		t.Errorf("seed 1 drew %d and then %d, and seed 2 drew %d", first, again, other)
	}
}
