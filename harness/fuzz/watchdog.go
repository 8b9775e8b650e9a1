package fuzz

// Code that loops within one event, or within one instant, stops simulated time. No checker inside the run can see that,
// so a watchdog looks at it from outside. It counts ticks and not time, so a suspended machine does not look hung.

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
)

const (
	// A run is hung after patientTicks, or after fewestTicks if it is about to take all the memory.
	watchdogTick              = 100 * time.Millisecond
	patientTicks, fewestTicks = 100, 5
	// A run takes all the memory if the process grows by this much while the run stands still.
	mostGrowth, growthPerJob = 192 << 20, 64 << 20
	// Endless recursion must be seen within one tick, since the runtime soon ends the process for it.
	mostStacks, stacksPerJob = 96 << 20, 16 << 20
)

// A watchdog runs generated scenarios. Only those are known to be small: one event of a user's file may do any amount of work.
type watchdog struct {
	run  runFunc
	jobs int
	tick time.Duration
	// mostEvents, unless zero, is where a run counts as a loop, though time passes in it.
	mostEvents uint64
}

// RunWatched is harness.Run for a scenario that is just as it was generated. A run that loops fails, with a violation whose
// Hang is set. Its goroutine cannot be stopped, so the process should then end soon.
func RunWatched(ctx context.Context, plan *harness.Plan, options harness.Options) (*harness.Result, error) {
	return watchdog{harness.Run, 1, watchdogTick, plan.System.Catalog().MostEvents}.watch(ctx, plan, options)
}

func (w watchdog) watch(ctx context.Context, plan *harness.Plan, options harness.Options) (*harness.Result, error) {
	var result *harness.Result
	var err error
	ended, pulse := make(chan struct{}), new(sim.Pulse)
	options.Pulse, options.MaxEvents = pulse, w.mostEvents
	go func() {
		defer close(ended)
		result, err = w.run(ctx, plan, options)
	}()
	// Jobs that share a core take turns.
	ticker := time.NewTicker(w.tick * time.Duration(1+(w.jobs-1)/runtime.GOMAXPROCS(0)))
	defer ticker.Stop()
	var last sim.Time
	var memoryBefore uint64
	for still := 0; ; still++ {
		select {
		case <-ended:
			if errors.Is(err, sim.ErrLimit) {
				return hung(plan, last, fmt.Sprintf("had not ended after %d events", w.mostEvents)), nil
			}
			return result, err
		case <-ticker.C:
		}
		now, running := pulse.Read()
		switch {
		case !running || now != last || still == 0:
			last, still, memoryBefore = now, 0, memoryInUse()
		case still >= patientTicks:
			return hung(plan, now, "stopped simulated time for seconds of real time"), nil
		case readMetric(stackBytes) > mostStacks+stacksPerJob*uint64(w.jobs):
			return hung(plan, now, "stopped simulated time while its stack grew without end"), nil
		case still < fewestTicks:
		case memoryInUse() > memoryBefore+mostGrowth+growthPerJob*uint64(w.jobs):
			return hung(plan, now, "stopped simulated time while it took hundreds of megabytes"), nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		}
	}
}

// memoryInUse leaves out garbage, of which the other jobs make any amount.
func memoryInUse() uint64 { return readMetric("/gc/heap/live:bytes") }

const stackBytes = "/memory/classes/heap/stacks:bytes"

func readMetric(name string) uint64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

func hung(plan *harness.Plan, at sim.Time, how string) *harness.Result {
	message := fmt.Sprintf("the run %s, so some code loops: replay it, and press Ctrl-\\ to see where", how)
	violation := harness.Violation{Kind: harness.KindNoProgress, Checker: harness.ByProgress, At: at, Message: message, Hang: true}
	return &harness.Result{Verdict: checker.Fail, Seed: plan.Seed, Violations: []harness.Violation{violation}}
}
