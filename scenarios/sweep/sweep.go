// Package sweep runs variants of a scenario over the same seeds, with the checkers on, and compares what they measure.
//
// Every figure is of the model, in simulated time.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/internal/heap"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/sweep/internal/gauge"
	"github.com/txnsim/txnsim/sim"
)

// These bound the memory of a sweep, which keeps each run's figures.
const (
	mostVariants = 1000
	mostRuns     = 1_000_000
)

// A Plan says what to run. Its variants are all the combinations of a scenario and a value of each axis.
type Plan struct {
	Scenarios []*script.Scenario
	Vary      []Axis
	// Compare names the axis along which variants are compared: a variant's baseline has that axis's first value,
	// and is alike in all else. By default it is "scenario" if there are several, and otherwise the first of Vary.
	Compare string
	// First and Last are both included.
	First, Last sim.Seed
	// Measures names those to report. Without it, the report has each that is not zero throughout.
	Measures []string
	// Jobs is the number of runs at a time, or 0 for one a core. It changes nothing in the report.
	Jobs int
	// Progress, if set, is called after each run, one call at a time.
	Progress func(done, total int)
}

// Run carries out a plan. A variant that fails a checker is no error: the report marks it.
func Run(ctx context.Context, plan Plan) (*Report, error) {
	report, err := plan.prepare()
	if err != nil {
		return nil, err
	}
	seeds := int(plan.Last-plan.First) + 1
	tallies := make([]tally, len(report.Variants))
	for i := range tallies {
		tallies[i] = newTally(report.Measures, seeds)
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(plan.Jobs, runtime.GOMAXPROCS(0)))
	var mutex sync.Mutex
	done, total := 0, seeds*len(tallies)
	for n := 0; n < total && running.Err() == nil; n++ {
		group.Go(func() error {
			heap.CollectBetweenRuns()
			variant, nth := n%len(tallies), n/len(tallies)
			r, err := report.Variants[variant].run(running, plan.First+sim.Seed(nth))
			if err != nil {
				return err
			}
			mutex.Lock()
			defer mutex.Unlock()
			report.Variants[variant].judge(r.Result)
			tallies[variant].add(report.Measures, nth, r)
			done++
			if plan.Progress != nil {
				plan.Progress(done, total)
			}
			return nil
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	report.summarise(tallies)
	return report, nil
}

func (p *Plan) prepare() (*Report, error) {
	switch {
	case len(p.Scenarios) == 0:
		return nil, errors.New("a sweep needs a scenario")
	case p.Last < p.First:
		return nil, fmt.Errorf("seeds %d-%d: the first is above the last", p.First, p.Last)
	case p.Jobs < 0:
		return nil, fmt.Errorf("a sweep cannot have %d jobs", p.Jobs)
	}
	axes, err := p.axes()
	if err != nil {
		return nil, err
	}
	r := &Report{First: p.First, Last: p.Last, Varied: axisNames(axes)}
	if r.Variants, err = p.variants(axes); err != nil {
		return nil, err
	}
	if p.Last-p.First >= sim.Seed(mostRuns/len(r.Variants)) {
		return nil, fmt.Errorf("a sweep has at most %d runs, over all its variants", mostRuns)
	}
	r.Measures, err = p.measures()
	return r, err
}

// Scenario returns a copy of the variant's scenario, under a seed.
func (v *Variant) Scenario(seed sim.Seed) *script.Scenario {
	s := v.scenario.Clone()
	s.Seed = seed
	return s
}

func (v *Variant) run(ctx context.Context, seed sim.Seed) (*run, error) {
	g := gauge.New()
	result, err := scenarios.Run(ctx, v.Scenario(seed), scenarios.Options{Trace: g.Observe})
	return &run{result, g.Readings}, err
}

// judge keeps the lowest seed of each sort of trouble, whatever the order in which runs end.
func (v *Variant) judge(result *scenarios.Result) {
	for _, note := range result.Notes {
		v.Notes[note]++
	}
	if result.CheckersOff {
		v.CheckersOffRuns++
	}
	switch result.Verdict {
	case checker.Fail:
		first := result.Violations[0]
		v.Failed = v.Failed.with(Trouble{Seed: result.Seed, Kind: first.Kind, Message: first.Message})
	case checker.Unknown:
		v.Inconclusive = v.Inconclusive.with(Trouble{Seed: result.Seed, Message: result.Reason})
	default:
	}
}

func (t *Trouble) with(other Trouble) *Trouble {
	if t == nil {
		t = &other
	} else if other.Seed < t.Seed {
		t.Seed = other.Seed
		t.Kind = other.Kind
		t.Message = other.Message
	}
	t.Runs++
	return t
}
