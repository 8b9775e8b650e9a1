package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/txnsim/txnsim/sim"
)

var probe = sim.NewProbe("test.probe", "a test reaches its probe")

// atProbe is a gate that calls itself at each probe.
type atProbe func()

func (f atProbe) Reached(sim.Site) { f() }

func (atProbe) Intercept(sim.Point, sim.Passage) bool { return false }

func TestWakeEndsAParkButNotASleep(t *testing.T) {
	b := newBench()
	b.p.Go(func(task *sim.Task) {
		b.outside.After(ms, task.Wake)
		b.outside.After(4*ms, task.Wake)
		b.note(fmt.Sprint(task.ParkFor(9 * ms)))
		b.note(fmt.Sprint(task.ParkFor(2 * ms)))
		task.Sleep(10 * ms)
		b.note("slept")
	})
	b.expect(t, "true@1ms false@3ms slept@13ms")
}

func TestYieldLetsOthersGoFirst(t *testing.T) {
	b := newBench()
	b.p.Go(func(task *sim.Task) {
		task.Yield()
		b.note("polite")
	})
	b.p.Go(func(*sim.Task) { b.note("other") })
	b.expect(t, "other@0s polite@0s")
}

func TestParallelWaitsForTheSlowest(t *testing.T) {
	b := newBench()
	b.p.Go(func(task *sim.Task) {
		task.Parallel(0, func(*sim.Task, int) { b.note("nobody") })
		task.Parallel(3, func(task *sim.Task, i int) {
			task.Sleep([]time.Duration{2 * ms, 3 * ms, ms}[i])
			b.note(fmt.Sprint(i))
		})
		b.note("all")
	})
	b.expect(t, "2@1ms 0@2ms 1@3ms all@3ms")
}

func TestIdleWaitsForWorkButNotForTimers(t *testing.T) {
	b := newBench()
	b.p.Work(2*ms, b.noting("work"))
	b.p.After(5*ms, b.noting("timer"))
	b.p.Go(func(task *sim.Task) {
		task.ParkUntilIdle(ms)
		b.note("limit")
		task.ParkUntilIdle(time.Second)
		b.note("idle")
	})
	b.expect(t, "limit@1ms work@2ms idle@2ms timer@5ms")
}

func TestKillInsideATaskUnwindsAllTasksOfItsProcess(t *testing.T) {
	b := newBench()
	b.p.Go(func(task *sim.Task) {
		defer b.note("sibling unwound")
		task.Sleep(time.Hour)
		b.note("sibling woke")
	})
	b.p.Go(func(task *sim.Task) {
		defer b.note("killer unwound")
		task.Sleep(ms)
		b.p.Kill()
		task.Sleep(ms)
		b.note("killer woke")
	})
	b.outside.After(2*ms, func() {
		for range 2 {
			b.outside.Go(func(task *sim.Task) {
				task.Sleep(2 * time.Hour)
				b.note("heir")
			})
		}
	})
	b.expect(t, "killer unwound@1ms sibling unwound@1ms heir@2h0m0.002s heir@2h0m0.002s")
}

func TestFaultAtAProbeStrikesBeforeTheTaskGoesOn(t *testing.T) {
	for want, strike := range map[string]func(*sim.Process){
		"before@0s":           (*sim.Process).Kill,
		"before@0s after@5ms": (*sim.Process).Pause,
	} {
		b := newBench()
		b.SetGate(atProbe(func() { strike(b.p) }))
		b.outside.After(5*ms, b.p.Resume)
		b.p.Go(func(*sim.Task) {
			b.note("before")
			b.p.Hit(probe, nil)
			b.note("after")
		})
		b.expect(t, want)
		if b.Hits(probe) != 1 {
			t.Errorf("%d hits", b.Hits(probe))
		}
	}
}

func TestRunUnwindsTheTasksThatAreLeft(t *testing.T) {
	b := newBench()
	b.p.Go(func(task *sim.Task) {
		defer b.note("unwound")
		task.Park()
		b.note("woke")
	})
	b.expect(t, "unwound@0s")
}
