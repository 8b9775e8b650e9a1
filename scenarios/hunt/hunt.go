// Package hunt measures the fuzzer: how soon it finds a defect that is switched on, and how far the failure shrinks.
package hunt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
)

// spacing is how far apart the first seeds of the searches are. The first of all is 1.
const spacing = 1_000_000_000

// Options say how hard to look.
type Options struct {
	System harness.System
	// Starts is how many searches to make, and Shrinks how many of their failures to shrink.
	Starts, Shrinks int
	// Time limits each search, ShrinkTime each shrinking, and BlindTime the one search with invariants=false. Each is above zero.
	Time, ShrinkTime, BlindTime time.Duration
	// Jobs is how many seeds run at once: by default, one for each core.
	Jobs int
}

// A Search is one search for a defect.
type Search struct {
	Start sim.Seed `json:"start"`
	// Seeds and Seconds are what it spent, whether or not it found the defect.
	Seeds   int           `json:"seeds"`
	Seconds float64       `json:"seconds"`
	Failure *fuzz.Failure `json:"failure"`
	// Unrelated are the seeds that it passed over because they also fail without the defect.
	Unrelated     []sim.Seed `json:"unrelated,omitempty"`
	ShrinkSeconds float64    `json:"shrink_seconds,omitempty"`
	// KeepsLoad says that the shrunk scenario still has a workload or random faults.
	KeepsLoad bool `json:"keeps_load,omitempty"`
}

// A Result is the hunt for one defect.
type Result struct {
	Defect string        `json:"defect"`
	Origin defect.Origin `json:"origin,omitempty"`
	// Found counts the searches that found it.
	Found int `json:"found"`
	// Checker and Kind are those that saw it most often.
	Checker string `json:"checker,omitempty"`
	Kind    string `json:"kind,omitempty"`
	Medians
	// WithoutInvariants says that it was also found with invariants=false.
	WithoutInvariants bool     `json:"without_invariants"`
	Searches          []Search `json:"searches"`
	// Best is the shrunk scenario that fails under the most seeds, and then has the fewest steps. One that keeps a load comes last.
	Best *script.Scenario `json:"-"`
}

// Check says why a system cannot be hunted for a defect, or returns nil.
func Check(system harness.System, entry defect.Entry) error {
	plan := harness.Generate(system, 1, harness.Focus{})
	c, err := script.Config(plan)
	if err != nil {
		return err
	}
	if entry.Origin == defect.Open && c.RuleSet != config.Repaired {
		return fmt.Errorf("%s is a known hole, and is always on here: fuzz counts the runs that meet it", entry.Name)
	}
	plan.Defects = []string{entry.Name}
	return plan.Validate()
}

// Defect hunts for one defect. It returns an error if o has a mistake, or ctx ends before the hunt does.
func Defect(ctx context.Context, entry defect.Entry, o Options) (*Result, error) {
	r := &Result{Defect: entry.Name, Origin: entry.Origin}
	target := fuzz.Target{System: o.System, Defects: []string{entry.Name}}
	for i := range o.Starts {
		s, err := o.search(ctx, target, fuzz.Seeds{First: 1 + sim.Seed(i)*spacing, Last: fuzz.Endless}, o.Time)
		if err != nil {
			return nil, err
		}
		if s.Failure != nil {
			r.Found++
			if r.Found <= o.Shrinks {
				s.shrink(ctx, target, o.ShrinkTime)
			}
		}
		r.Searches = append(r.Searches, s)
	}
	r.summarise()
	var err error
	r.WithoutInvariants, err = o.findBlind(ctx, target, r.Searches)
	return r, err
}

// search looks for the first seed that fails with the target's defect, and does not without it.
func (o Options) search(ctx context.Context, target fuzz.Target, seeds fuzz.Seeds, limit time.Duration) (Search, error) {
	s := Search{Start: seeds.First}
	began := time.Now()
	for left := limit; left > 0; left = limit - time.Since(began) {
		report, err := fuzz.Campaign{Target: target, Seeds: seeds, Time: left, Jobs: o.Jobs, FailFast: true}.Search(ctx)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return s, err
		}
		s.Seeds += report.Runs
		s.Seconds = time.Since(began).Seconds()
		if len(report.Failures) == 0 {
			break
		}
		f := report.Failures[0]
		withoutDefect, err := scenarios.Run(ctx, fuzz.Target{System: o.System, Settings: target.Settings}.At(f.Seed), scenarios.Options{})
		if err != nil {
			return s, err
		}
		if withoutDefect.Verdict != checker.Fail && f.Kind != fuzz.KindDiverged {
			s.Failure = &f
			break
		}
		s.Unrelated = append(s.Unrelated, f.Seed)
		seeds.First = f.Seed + 1
	}
	return s, nil
}

func (s *Search) shrink(ctx context.Context, target fuzz.Target, limit time.Duration) {
	began := time.Now()
	*s.Failure = target.Reduce(ctx, *s.Failure, limit)
	s.ShrinkSeconds = time.Since(began).Seconds()
	s.KeepsLoad = slices.ContainsFunc(s.Failure.Scenario.Steps, func(step harness.Step) bool {
		return step.Innermost().Traits().Generates
	})
}

// findBlind looks with the invariants off: first under the seeds that have failed, and then from the first start.
func (o Options) findBlind(ctx context.Context, target fuzz.Target, searches []Search) (bool, error) {
	target.Settings = []string{"invariants=false"}
	var ranges []fuzz.Seeds
	for _, s := range searches {
		if s.Failure != nil {
			ranges = append(ranges, fuzz.Seeds{First: s.Failure.Seed, Last: s.Failure.Seed})
		}
	}
	for _, seeds := range append(ranges, fuzz.Seeds{First: 1, Last: fuzz.Endless}) {
		if s, err := o.search(ctx, target, seeds, o.BlindTime); err != nil || s.Failure != nil {
			return s.Failure != nil, err
		}
	}
	return false, nil
}
