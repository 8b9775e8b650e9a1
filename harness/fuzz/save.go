package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/harness/shrink"
)

// Save sorts the failures of a report that Search returned into bugs, shrinks each bug and each known hole, writes it to
// a new file under dir, and notes that in the report. One that cannot be saved does not stop the others.
// With no time to shrink, each kind of failure is saved whole.
func (c Campaign) Save(ctx context.Context, r *Report, dir string, shrinkTime time.Duration) (failed error) {
	if r.Abandoned {
		shrinkTime = 0
	}
	if shrinkTime > 0 && len(r.Failures) > 0 && ctx.Err() == nil {
		c.triage(ctx, r, shrinkTime)
	}
	// An interrupt ends the shrinking, but every failure is still saved.
	reduce := func(_ context.Context, f Failure) Failure {
		if f.Scenario != nil {
			return f
		}
		return r.Target.Reduce(ctx, f, shrinkTime)
	}
	all := slices.Concat(r.Failures, r.Holes)
	saved := make([]Failure, 0, len(all))
	for f := range inOrder(context.WithoutCancel(ctx), c.jobs(), slices.Values(all), reduce) {
		file, err := output.SaveScenario(dir, fmt.Sprintf("%s-%d", cmp.Or(f.hole(), f.Kind), f.Seed), []byte(f.Scenario.String()))
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("cannot save seed %d under %s: %w", f.Seed, dir, err))
		} else {
			f.File = file
			f.ReplayFile = r.Target.ReplaySaved(c.program(r.Target), file)
		}
		saved = append(saved, f)
	}
	r.Holes = saved[len(r.Failures):]
	r.Failures = slices.Clip(saved[:len(r.Failures)])
	return errors.Join(failed, r.corpusError())
}

// Reduce returns a failure of t with its Scenario, shrunk for at most that long or until ctx is done.
// If it has no time, or is not of a kind that shrinks, the scenario is whole, and runs to the digest that its seed gave.
func (t Target) Reduce(ctx context.Context, f Failure, limit time.Duration) Failure {
	return t.reduce(ctx, f, t.At(f.Seed), limit)
}

func (t Target) reduce(ctx context.Context, f Failure, plan *harness.Plan, limit time.Duration) Failure {
	if f.Hang {
		return t.shrinkOrKeep(ctx, f, plan, 0)
	}
	f = t.shrinkOrKeep(ctx, f, plan, limit)
	f.Recurs = harness.NoteRecurrence(ctx, f.Scenario, f.Kind, t.Allow)
	return f
}

func (t Target) shrinkOrKeep(ctx context.Context, f Failure, s *harness.Plan, limit time.Duration) Failure {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if ctx.Err() == nil && f.Kind != KindDiverged {
		if small, err := shrink.Shrink(ctx, s, shrink.Options{Kind: f.Kind, Hole: f.hole(), Allow: t.Allow}); err == nil {
			f.Scenario = small.Scenario
			f.Shrunk = &Shrunk{Steps: small.Steps, FailingSeeds: small.FailingSeeds, Stopped: ctx.Err() != nil}
			// What is left of a run that ran out of time still does much that its bug does not need.
			if !f.Shrunk.Stopped {
				f.Behavior, _, _ = t.observe(ctx, small.Scenario, small.Violation.Kind)
			}
			return f
		}
	}
	s.Comments = append([]string{f.String()}, whole(s).Comments...)
	f.Scenario = s
	return f
}
