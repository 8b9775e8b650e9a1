// Package fuzz runs a campaign: one scenario, or generated ones, under many seeds on all cores.
//
// Runs are counted in the order of their seeds, so a Report does not depend on how many jobs
// made it, and the reports of a campaign's shards merge into the report of the whole.
package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
)

// KindDiverged is the kind of failure of a seed that gave two different runs.
const KindDiverged = "diverged"

// MaxJobs is the most runs that a campaign keeps going at once.
const MaxJobs = 4096

// replayEvery is prime, so that the replays spread over the shards.
const replayEvery = 101

// A Campaign is a search for failures.
type Campaign struct {
	Target
	Seeds Seeds
	Shard Shard
	// Time, unless it is zero, ends the search even if seeds are left.
	Time time.Duration
	// Jobs is how many seeds run at once: by default, one for each core.
	Jobs int
	// FailFast ends the search at the lowest seed that fails.
	FailFast bool
	// Program is how a shell starts simrun, for the commands that replay failures: by default, "simrun".
	Program string
	// Progress, if set, is shown the report so far after each run, on the goroutine that called Search.
	Progress func(*Report)
}

func (c Campaign) program() string { return cmp.Or(c.Program, "simrun") }

func (c Campaign) jobs() int { return cmp.Or(c.Jobs, runtime.GOMAXPROCS(0)) }

// Search runs the campaign. If ctx ends first, it reports what it has found. It returns an error only for a mistake in c.
func (c Campaign) Search(ctx context.Context) (*Report, error) { return c.search(ctx, scenarios.Run) }

type runFunc func(context.Context, *script.Scenario, scenarios.Options) (*scenarios.Result, error)

func (c Campaign) search(ctx context.Context, run runFunc) (*Report, error) {
	var err error
	if c.Target, err = c.Checked(); err != nil {
		return nil, err
	}
	switch {
	case c.Jobs < 0 || c.Jobs > MaxJobs:
		return nil, fmt.Errorf("the number of jobs must be from 1 to %d", MaxJobs)
	case c.Time < 0:
		return nil, errors.New("the time must not be negative")
	}
	searching := ctx
	if c.Time > 0 {
		var cancel context.CancelFunc
		searching, cancel = context.WithTimeout(ctx, c.Time)
		defer cancel()
	}
	r := newReport(c.File(), c.Target)
	part, cut := Part{Seeds{c.Seeds.First, c.Seeds.First}, c.Shard}, false
	try := func(ctx context.Context, seed sim.Seed) *trial { return c.try(ctx, run, seed) }
	for t := range inOrder(searching, c.jobs(), c.Seeds.In(c.Shard), try) {
		if t == nil {
			continue
		}
		r.count(t)
		if part.Seeds.Last = t.Seed; c.Progress != nil {
			c.Progress(r)
		}
		if cut = c.FailFast && t.failure != nil; cut {
			break
		}
	}
	if !cut && searching.Err() == nil {
		part.Seeds = c.Seeds
	}
	r.Parts = []Part{part}
	// An interrupt is the only end that a campaign without limits has.
	r.Interrupted = ctx.Err() != nil && (c.Time > 0 || c.Seeds.Last != Endless)
	r.decide()
	return r, nil
}

// A trial is what a report needs of one run.
type trial struct {
	scenarios.Result
	failure  *Failure
	replay   string
	replayed bool
}

// try returns nil if ctx ends before the run does.
func (c Campaign) try(ctx context.Context, run runFunc, seed sim.Seed) *trial {
	s, options := c.At(seed), scenarios.Options{Allow: c.Allow}
	result, err := run(ctx, s, options)
	if err != nil {
		return nil
	}
	t := &trial{Result: *result, replay: c.Replay(c.program(), seed)}
	t.Measures = scenarios.Measures{}
	cause, failed := Cause(s, result)
	if !failed && seed%replayEvery == 0 && seed != c.Seeds.First {
		again, err := run(ctx, c.At(seed), options)
		t.replayed = err == nil
		if failed = t.replayed && (again.Digest != result.Digest || again.Verdict != result.Verdict); failed {
			cause = scenarios.Violation{Kind: KindDiverged, Checker: "replay", Message: fmt.Sprintf(
				"one seed gave two runs: digest %s (%s), then %s (%s)", result.Digest, result.Verdict, again.Digest, again.Verdict)}
		}
	}
	if failed {
		t.failure = &Failure{Seed: seed, Violation: cause, Count: 1, Replay: t.replay}
	}
	return t
}

// Cause returns the violation that stands for a run of s, if it failed: the first that s does not expect.
func Cause(s *script.Scenario, result *scenarios.Result) (scenarios.Violation, bool) {
	if result.Verdict != checker.Fail {
		return scenarios.Violation{}, false
	}
	expects := slices.ContainsFunc(s.Steps, func(step script.Step) bool {
		_, ok := step.Action.(script.ExpectViolation)
		return ok
	})
	first := slices.IndexFunc(result.Violations, func(v scenarios.Violation) bool { return !expects || v.Kind == scenarios.KindExpectation })
	return result.Violations[max(first, 0)], true
}
