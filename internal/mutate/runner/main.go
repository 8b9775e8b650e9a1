//go:build unix

// Runner is the program that internal/mutate builds with its mutants in it. It reads seeds, and answers each with a line of JSON.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/internal/heap"
	"github.com/txnsim/txnsim/internal/mutate/mutant"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/sim"
)

// A mutant can make a run endless in a way that the fuzzer's watchdog does not see. The runner then exits, with no answer.
const (
	mostCPUPerSeed = time.Minute
	mostHeap       = 2 << 30
)

func main() {
	heap.Pace()
	var seedBegan atomic.Int64
	go exitIfStuck(&seedBegan)
	answers := json.NewEncoder(os.Stdout)
	for {
		var seed sim.Seed
		if _, err := fmt.Scan(&seed); err != nil {
			return
		}
		began := cpuTime()
		seedBegan.Store(int64(began))
		run, err := try(seed)
		if err != nil {
			log.Fatal(err)
		}
		run.CPUSeconds = (cpuTime() - began).Seconds()
		if err := answers.Encode(run); err != nil {
			log.Fatal(err)
		}
	}
}

func try(seed sim.Seed) (mutant.Run, error) {
	ctx := context.Background()
	campaign := fuzz.Campaign{Target: fuzz.Target{System: scenarios.Model}, Seeds: fuzz.Seeds{First: seed, Last: seed}, Jobs: 1, CountHoles: true}
	result, err := fuzz.RunWatched(ctx, campaign.At(seed), harness.Options{})
	if err != nil {
		return mutant.Run{}, err
	}
	run := mutant.Run{Inconclusive: result.Verdict == checker.Unknown, Digest: result.Digest.String(), Reached: mutant.TakeReached()}
	if result.Verdict != checker.Fail {
		return run, nil
	}
	if cause, _ := result.Cause(); cause.Hang {
		run.Failure = "hang"
		return run, nil
	}
	// A campaign gives no digest, but it has the last word on a failure: it may put one down to a known hole.
	report, err := campaign.Search(ctx)
	if err == nil && len(report.Failures) > 0 {
		run.Failure = report.Failures[0].Kind
	}
	return run, err
}

func exitIfStuck(seedBegan *atomic.Int64) {
	for range time.Tick(time.Second) {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		if cpuTime()-time.Duration(seedBegan.Load()) > mostCPUPerSeed || memory.HeapAlloc > mostHeap {
			log.Fatal("a run is stuck")
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
