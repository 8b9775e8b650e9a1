package harnesstest

import (
	"cmp"
	"context"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/sim"
)

// Plans returns a rapid generator of a system's plans with o applied, for properties of your own.
func Plans(system harness.System, o Options) *rapid.Generator[*harness.Plan] {
	return rapid.Custom(func(t *rapid.T) *harness.Plan {
		s, err := o.draw(system, rapidChoices{t}, sim.Seed(rapid.Uint64().Draw(t, "seed")))
		if err != nil {
			t.Fatal(err)
		}
		return s
	})
}

// Rapid checks the property that every scenario that rapid draws passes. The -rapid flags say how many, and from which seed.
func Rapid(t *testing.T, system harness.System, o Options) {
	t.Helper()
	var failed *fuzz.Report
	// Rapid ends the test, and the last scenario that it runs is its smallest.
	t.Cleanup(func() {
		t.Helper()
		if failed != nil {
			t.Error(o.describe(t, failed))
		}
	})
	drawn := rapid.Map(Plans(system, o), func(s *harness.Plan) brief { return brief{s} })
	rapid.Check(t, func(rt *rapid.T) {
		if report := o.runDrawn(t.Context(), rt, drawn.Draw(rt, "scenario").Plan); report.Verdict == checker.Fail {
			failed = report
			rt.Fatal(report.Failures[0].Kind)
		}
	})
}

// Fuzz makes f a target of go test -fuzz. An input is a seed, and bytes that make the generator's first choices.
func Fuzz(f *testing.F, system harness.System, o Options) {
	f.Helper()
	// Go takes an input that runs for ten seconds to have hung.
	const longest = 5 * time.Second
	o.ShrinkTime = min(cmp.Or(o.ShrinkTime, longest), longest)
	for seed := range uint64(8) {
		f.Add(seed, []byte{})
	}
	described := map[string]string{} // by kind, since Go tries many inputs as it minimises one
	f.Fuzz(func(t *testing.T, seed uint64, first []byte) {
		s, err := o.draw(system, &byteChoices{first, sim.Seed(seed).Stream("choices")}, sim.Seed(seed))
		if err != nil {
			t.Fatal(err)
		}
		if report := o.runDrawn(t.Context(), t, s); report.Verdict == checker.Fail {
			kind := report.Failures[0].Kind
			if described[kind] == "" {
				described[kind] = o.describe(t, report)
			}
			t.Fatal(described[kind])
		}
	})
}

func (o Options) draw(system harness.System, c sim.Choices, seed sim.Seed) (*harness.Plan, error) {
	target, err := o.target(system, nil).Checked()
	if err != nil {
		return nil, err
	}
	target.Scenario = system.Generate(c, target.GeneratorOptions())
	target.Focus, target.Settings = "", nil // the scenario has them
	target.Scenario.System = system
	return target.At(seed), nil
}

// A tester is a *testing.T or a *rapid.T.
type tester interface {
	Fatal(...any)
	Skip(...any)
}

// runDrawn skips a scenario whose run is inconclusive: the plainest choices may leave it nothing to check.
func (o Options) runDrawn(ctx context.Context, t tester, s *harness.Plan) *fuzz.Report {
	c := fuzz.Campaign{Target: fuzz.Target{Scenario: s, Allow: o.Allow}, Seeds: fuzz.Seeds{First: s.Seed, Last: s.Seed}, Jobs: 1}
	report, err := c.Search(ctx)
	if err != nil {
		t.Fatal(err)
	}
	if report.Verdict == checker.Unknown {
		t.Skip(report.Reason)
	}
	return report
}

// A brief keeps rapid from logging a whole scenario as Go source.
type brief struct{ *harness.Plan }

func (b brief) GoString() string { return fmt.Sprintf("%d steps under seed %d", len(b.Steps), b.Seed) }

type rapidChoices struct{ t *rapid.T }

func (c rapidChoices) IntN(n int) int { return rapid.IntRange(0, n-1).Draw(c.t, "choice") }

// byteChoices spends a byte or more on each choice. Once they run out, a seed makes the rest.
type byteChoices struct {
	first []byte
	rest  sim.Choices
}

func (c *byteChoices) IntN(n int) int {
	if len(c.first) == 0 {
		return c.rest.IntN(n)
	}
	var choice uint64
	for span := n - 1; span > 0 && len(c.first) > 0; span >>= 8 {
		choice = choice<<8 | uint64(c.first[0])
		c.first = c.first[1:]
	}
	return int(choice % uint64(n))
}
