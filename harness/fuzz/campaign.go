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
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/corpus"
	"github.com/txnsim/txnsim/internal/heap"
	"github.com/txnsim/txnsim/sim"
)

// KindDiverged is the kind of failure of a seed that gave two different runs.
const KindDiverged = "diverged"

// MaxJobs is the most runs that a campaign keeps going at once.
const MaxJobs = 4096

// replayEvery is prime, so that the replays spread over the shards.
const replayEvery = 101

// A search that ends by time always cuts its last runs short. One of them counts as stalled if it has taken
// half of the whole search, and at least shortestStall.
const shortestStall = time.Second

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
	// Known are shrunk failures that are already on file. Save counts the runs that fail as one of them does, and reports only the others.
	Known []*harness.Plan
	// CountHoles keeps a run whose every violation a known hole explains from failing the campaign, unless Defects names that hole.
	CountHoles bool
	// Corpus, if set, guides a search of generated scenarios. Which ones run then also depends on the corpus, and on the number of jobs.
	Corpus *corpus.Corpus
	// Program is how a shell starts the system's command, for the lines that replay failures: by default, its catalog's.
	Program string
	// Progress, if set, is shown the report so far after each run, on the goroutine that called Search.
	Progress func(*Report)
}

func (c Campaign) program(t Target) string { return cmp.Or(c.Program, t.System.Catalog().Program) }

func (c Campaign) jobs() int { return cmp.Or(c.Jobs, runtime.GOMAXPROCS(0)) }

// Search runs the campaign. If ctx ends first, it reports what it has found. It returns an error only for a mistake in c.
func (c Campaign) Search(ctx context.Context) (*Report, error) {
	if c.Scenario != nil {
		return c.search(ctx, harness.Run)
	}
	w := watchdog{run: harness.Run, jobs: c.jobs(), tick: watchdogTick}
	// Settings, defects and a corpus can each make a run of any length.
	if c.System != nil && len(c.Settings) == 0 && len(c.Defects) == 0 && c.Corpus == nil {
		w.mostEvents = c.System.Catalog().MostEvents
	}
	return c.search(ctx, w.watch)
}

type runFunc func(context.Context, *harness.Plan, harness.Options) (*harness.Result, error)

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
	case c.Corpus != nil && c.Scenario != nil:
		return nil, ErrCorpusWithScenario
	case c.Corpus != nil:
		c.Guided = true
		c.guidance = &guidance{corpus: c.Corpus, runs: map[sim.Seed]guidedRun{}}
	}
	searching := ctx
	if c.Time > 0 {
		var cancel context.CancelFunc
		searching, cancel = context.WithTimeout(ctx, c.Time)
		defer cancel()
	}
	r := newReport(c.File(), c.Target)
	for _, probe := range c.System.Catalog().ProbeNames() {
		r.Probes[probe] = 0
	}
	r.Content = c.contentDigest()
	began := time.Now()
	asked := Part{c.Seeds, c.Shard}
	gap := false
	known := c.knownBugs(ctx, c.Target)
	try := func(ctx context.Context, seed sim.Seed) *trial {
		heap.CollectBetweenRuns()
		return c.try(ctx, run, seed)
	}
	for t := range inOrder(searching, c.jobs(), c.Seeds.In(c.Shard), try) {
		// A part's range must hold no unfinished seed, so after one only failures count, each as a part of its own.
		switch {
		case t.unfinished:
			gap = true
			if t.took >= max(time.Since(began)/2, shortestStall) {
				r.addStalled(t)
			}
			continue
		case !gap:
			r.Parts = append(r.Parts[:0], Part{Seeds{c.Seeds.First, t.Seed}, c.Shard})
		case t.failure != nil:
			r.Parts = append(r.Parts, Part{Seeds{t.Seed, t.Seed}, c.Shard})
		default:
			continue
		}
		r.count(t)
		if c.Progress != nil {
			c.Progress(r)
		}
		if t.abandoned {
			r.Abandoned = true
			break
		}
		if c.FailFast && t.failure != nil && !c.fitsKnown(ctx, t.failure, known) {
			r.StoppedEarly = len(known) > 0 && uint64(r.Runs) < asked.size()
			break
		}
	}
	if uint64(r.Runs) == asked.size() {
		r.Parts = []Part{asked}
	} else {
		r.Asked = []Part{asked}
	}
	// An interrupt is the only end that a campaign without limits has.
	r.Interrupted = ctx.Err() != nil && (c.Time > 0 || c.Seeds.Last != Endless)
	r.decide()
	return r, nil
}

// A trial is what a report needs of one run.
type trial struct {
	harness.Result
	failure  *Failure
	holes    []Failure
	replay   string
	replayed bool
	differed bool
	// abandoned is set if the run was given up in a loop. It may still be going, and take all the memory.
	abandoned bool
	// unfinished is set if the search ended first, after the run had taken that long.
	unfinished bool
	took       time.Duration
}

func (c Campaign) try(ctx context.Context, run runFunc, seed sim.Seed) *trial {
	options := harness.Options{Allow: c.Allow}
	var did *corpus.Signals
	if c.guidance != nil {
		c.guidance.begin(c.Target, seed)
		did = corpus.Collect(c.System, &options)
	}
	s := c.At(seed)
	began := time.Now()
	result, err := run(ctx, s, options)
	if err != nil {
		result = &harness.Result{Verdict: checker.Unknown, Reason: err.Error(), Seed: seed}
	}
	t := &trial{Result: *result}
	t.unfinished, t.took = err != nil && ctx.Err() != nil, time.Since(began)
	t.Measures = harness.Measures{}
	cause, failed := result.Cause()
	_, inexact := s.System.(harness.Inexact)
	t.abandoned = cause.Hang && !inexact // Such a system hangs in a process of its own.
	if err == nil && !failed && seed%replayEvery == 0 && seed != c.Seeds.First {
		again, err := run(ctx, c.At(seed), harness.Options{Allow: c.Allow})
		t.replayed = err == nil
		differs := t.replayed && (again.Digest != result.Digest || again.Verdict != result.Verdict)
		switch {
		case differs && inexact:
			t.differed = true
			result = again
			cause, failed = again.Cause()
		case differs:
			failed = true
			cause = harness.Violation{Kind: KindDiverged, Checker: "replay", Message: fmt.Sprintf(
				"one seed gave two runs: digest %s (%s), then %s (%s)", result.Digest, result.Verdict, again.Digest, again.Verdict)}
		}
	}
	if c.guidance != nil {
		c.guidance.end(c.Target, t, failed, did)
	}
	t.replay = c.Replay(c.program(c.Target), seed)
	if failed && c.CountHoles && cause.Kind != KindDiverged {
		cause, failed = c.setHolesApart(t, result)
	}
	if failed {
		t.failure = new(failureOf(seed, cause, t.replay))
	}
	return t
}
