package sim_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/txnsim/txnsim/sim"
)

// busyBench has work, a timer, a sleeping task and one that never ends.
func busyBench() *bench {
	b := newBench()
	b.p.Work(2*ms, b.noting("work"))
	b.p.After(5*ms, b.noting("timer"))
	b.p.Go(func(task *sim.Task) {
		task.ParkUntilIdle(time.Second)
		b.note("idle")
		defer b.note("closed")
		task.Park()
	})
	return b
}

func TestSteppingGivesTheSameRun(t *testing.T) {
	const want = "work@2ms idle@2ms timer@5ms closed@5ms"
	whole, stepped := busyBench(), busyBench()
	whole.expect(t, want)
	for {
		due, pending := stepped.Next()
		stepped.AdvanceTo(stepped.Now() + ms)
		ran, err := stepped.Step()
		if err != nil || ran != pending || ran && stepped.Now() != due {
			t.Fatalf("Next said %s, %t, and Step gave %t, %v at %s", due, pending, ran, err, stepped.Now())
		}
		if _, more := stepped.Next(); !more {
			break
		}
	}
	stepped.Close()
	stepped.Close()
	if got := strings.Join(stepped.log, " "); got != want || stepped.Digest() != whole.Digest() {
		t.Errorf("got %s with digest %s, want %s with %s", got, stepped.Digest(), want, whole.Digest())
	}
}

func TestAdvanceToStopsAtTheNextEvent(t *testing.T) {
	b := newBench()
	b.p.After(5*ms, b.noting("timer"))
	for _, c := range []struct{ to, want sim.Time }{{3 * ms, 3 * ms}, {ms, 3 * ms}, {time.Hour, 5 * ms}} {
		b.AdvanceTo(c.to)
		if b.Now() != c.want || len(b.log) > 0 {
			t.Errorf("advancing to %s gave %s and %v", c.to, b.Now(), b.log)
		}
	}
	b.expect(t, "timer@5ms")
	b.AdvanceTo(time.Hour)
	if ran, _ := b.Step(); ran || b.Now() != time.Hour {
		t.Errorf("with no event left, the clock is at %s", b.Now())
	}
}

func TestStepRunsNothingAfterTheEnd(t *testing.T) {
	isPanic := func(err error) bool {
		_, ok := errors.AsType[*sim.Panic](err)
		return ok
	}
	for name, c := range map[string]struct {
		end  func(*bench)
		want func(error) bool
	}{
		"stop":  {func(b *bench) { b.Stop() }, func(err error) bool { return err == nil }},
		"panic": {func(*bench) { panic("broken") }, isPanic},
		"limit": {func(b *bench) { b.Limit(1) }, func(err error) bool { return errors.Is(err, sim.ErrLimit) }},
	} {
		b := newBench()
		b.p.After(ms, func() {})
		b.p.After(2*ms, func() { c.end(b) })
		b.p.After(3*ms, b.noting("too late"))
		for i := range 4 {
			ran, err := b.Step()
			if ran != (i < 2) || i > 0 && !c.want(err) {
				t.Errorf("%s: step %d gave %t, %v", name, i, ran, err)
			}
		}
		if len(b.log) > 0 || b.Stopped() != (name == "stop") {
			t.Errorf("%s: Stopped is %t, and the log is %v", name, b.Stopped(), b.log)
		}
	}
}

func TestHeldTimersWaitForAllWork(t *testing.T) {
	b := newBench()
	b.HoldTimers(true)
	b.p.After(ms, b.noting("timer"))
	b.p.Work(2*ms, b.noting("work"))
	b.expect(t, "work@2ms timer@2ms")
}
