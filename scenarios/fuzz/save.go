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
	"github.com/txnsim/txnsim/scenarios/script"
)

// Save writes each failure of a report that Search returned to a new file under dir, and notes that in the report.
// It first shrinks each for at most shrinkTime, or until ctx is done. One that cannot be saved does not stop the others.
func (c Campaign) Save(ctx context.Context, r *Report, dir string, shrinkTime time.Duration) error {
	var failed error
	i := 0
	for small := range inOrder(context.WithoutCancel(ctx), c.jobs(), slices.Values(slices.Clone(r.Failures)),
		func(_ context.Context, f Failure) Reduced { return r.Target.Reduce(ctx, f, shrinkTime) }) {
		f := &r.Failures[i]
		i++
		file, err := saveNew(dir, fmt.Sprintf("%s-%d", f.Kind, f.Seed), small.Scenario.String())
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("cannot save seed %d under %s: %w", f.Seed, dir, err))
			continue
		}
		f.File, f.ReplayFile, f.Shrunk = file, r.Target.ReplaySaved(c.program(), file), small.Shrunk
	}
	return failed
}

// Reduced is a failure's scenario, with comments that say what fails and which version wrote it.
type Reduced struct {
	Scenario *script.Scenario
	// Shrunk is nil if the scenario is whole, and so runs to the digest that its seed gave.
	Shrunk *Shrunk
}

// Reduce shrinks a failure of t for at most that long, or until ctx is done.
func (t Target) Reduce(ctx context.Context, f Failure, limit time.Duration) Reduced {
	s := t.At(f.Seed)
	//SHRINK
	s.Comments = append([]string{f.Violation.String(), fmt.Sprintf("Saved whole by txnsim %s.", scenarios.Version())}, s.Comments...)
	return Reduced{Scenario: s}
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
