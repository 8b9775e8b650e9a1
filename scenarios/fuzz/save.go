package fuzz

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natefinch/atomic"

	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/shrink"
)

// Save reduces each failure of a report that Search returned, writes it to a new file under dir, and notes that in the report.
// One that cannot be saved does not stop the others.
func (c Campaign) Save(ctx context.Context, r *Report, dir string, shrinkTime time.Duration) (failed error) {
	// An interrupt ends the shrinking, but every failure is still saved.
	reduce := func(_ context.Context, f Failure) Failure { return r.Target.Reduce(ctx, f, shrinkTime) }
	saved := make([]Failure, 0, len(r.Failures))
	for f := range inOrder(context.WithoutCancel(ctx), c.jobs(), slices.Values(r.Failures), reduce) {
		if file, err := saveNew(dir, fmt.Sprintf("%s-%d", f.Kind, f.Seed), f.Scenario.String()); err != nil {
			failed = errors.Join(failed, fmt.Errorf("cannot save seed %d under %s: %w", f.Seed, dir, err))
		} else {
			f.File, f.ReplayFile = file, r.Target.ReplaySaved(c.program(), file)
		}
		saved = append(saved, f)
	}
	r.Failures = saved
	return failed
}

// Reduce returns a failure of t with its Scenario, shrunk for at most that long or until ctx is done.
// If it has no time, or is not of a kind that shrinks, the scenario is whole, and runs to the digest that its seed gave.
func (t Target) Reduce(ctx context.Context, f Failure, limit time.Duration) Failure {
	s := t.At(f.Seed)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if ctx.Err() == nil && f.Kind != KindDiverged {
		if small, err := shrink.Shrink(ctx, s, shrink.Options{Kind: f.Kind, Allow: t.Allow}); err == nil {
			f.Scenario, f.Shrunk = small.Scenario, &Shrunk{small.Steps, small.FailingSeeds}
			return f
		}
	}
	s.Comments = append([]string{f.String(), fmt.Sprintf("Saved whole by txnsim %s.", scenarios.Version())}, s.Comments...)
	f.Scenario = s
	return f
}

// saveNew writes text as name.sim, or name-2.sim and so on if that holds anything else.
func saveNew(dir, name, text string) (string, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	for n := 1; ; n++ {
		path := filepath.Join(dir, name+".sim")
		if n > 1 {
			path = filepath.Join(dir, fmt.Sprintf("%s-%d.sim", name, n))
		}
		// Creating the file claims its name against other processes that save here.
		claim, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
		if errors.Is(err, fs.ErrExist) {
			if old, err := os.ReadFile(path); err == nil && string(old) == text {
				return path, nil
			}
			continue
		}
		if err != nil {
			return "", err
		}
		if err := errors.Join(claim.Close(), atomic.WriteFile(path, strings.NewReader(text))); err != nil {
			return "", errors.Join(err, os.Remove(path))
		}
		return path, nil
	}
}
