package explore_test

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/explore"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/sim"
)

func parse(t testing.TB, lines string) *harness.Plan {
	t.Helper()
	plan, err := harness.Parse(scenarios.Model, "test.sim", strings.NewReader(strings.ReplaceAll(lines, "; ", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func search(t testing.TB, lines string, options explore.Options) *explore.Report {
	t.Helper()
	report, err := explore.Explore(t.Context(), parse(t, lines), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func outcomes(r *explore.Report) (texts []string) {
	for _, o := range r.Outcomes {
		texts = append(texts, fmt.Sprint(o.Results, o.Final, o.Verdict))
	}
	slices.Sort(texts)
	return texts
}

var tiny = []struct {
	lines  string
	faults int
}{
	{"T begin; T lock k; U begin; U lock k nowait", 0},
	{"T begin optimistic commit=1pc; T put k 1; T commit; U begin; U get k", 0},
	{"T begin optimistic; T put k 1; T commit; transfer k s2", 0},
	{"T begin optimistic; T put k 1; T commit", 1},
	{"regions m; T begin optimistic; T put a 1; T put x 1; T commit", 1},
}

func TestSkippingOrdersLosesNoOutcome(t *testing.T) {
	for _, c := range tiny {
		reduced := search(t, c.lines, explore.Options{Faults: c.faults})
		all := search(t, c.lines, explore.Options{Faults: c.faults, KeepCommuting: true})
		t.Logf("%s: %d orders of %d, %d outcomes", c.lines, reduced.Schedules, all.Schedules, len(all.Outcomes))
		if !reduced.Complete || !all.Complete || !slices.Equal(outcomes(reduced), outcomes(all)) {
			t.Errorf("%s:\nreduced %q\nall     %q", c.lines, outcomes(reduced), outcomes(all))
		}
	}
}

// This is too long to enumerate. A search also runs random orders, which owe nothing to the reduction.
func TestRandomOrdersGiveNoOtherOutcome(t *testing.T) {
	const lines = "regions m; leader a s1; leader x s2; T begin optimistic; T put a 1; T put x 1; T commit; U begin; U get x"
	report := search(t, lines, explore.Options{Faults: 1})
	if !report.Complete {
		t.Fatal(report.Reason)
	}
	for _, o := range report.Outcomes {
		if o.Schedules == 0 {
			t.Errorf("only a random order gave\n%s", o.Scenario)
		}
	}
}

func TestAReportDoesNotDependOnTheCores(t *testing.T) {
	onCores := func(n int) string {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(n))
		var text strings.Builder
		for _, o := range search(t, tiny[3].lines, explore.Options{Faults: 1}).Outcomes {
			fmt.Fprintln(&text, o.Schedules, o.Scenario)
		}
		return text.String()
	}
	if one, four := onCores(1), onCores(4); one != four {
		t.Errorf("one core gives\n%s\nand four give\n%s", one, four)
	}
}

// resultsOf runs a plan, and returns its results as an outcome lists them if steps is the order of its steps.
func resultsOf(t *testing.T, plan *harness.Plan, steps []harness.Step) (results []string, verdict checker.Verdict) {
	t.Helper()
	answers := map[string]string{}
	trace := func(_ sim.Time, event sim.Event) {
		if ended, ok := event.(harness.StepEnded); ok && answers[ended.Step.Action.String()] == "" {
			answers[ended.Step.Action.String()] = ended.Result
		}
	}
	result, err := harness.Run(t.Context(), plan, harness.Options{Trace: trace})
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range steps {
		results = append(results, step.Action.String()+" => "+answers[step.Action.String()])
	}
	return results, result.Verdict
}

func TestEachOutcomesFileReplaysIt(t *testing.T) {
	for _, c := range tiny {
		for _, o := range search(t, c.lines, explore.Options{Faults: c.faults}).Outcomes {
			got, verdict := resultsOf(t, parse(t, o.Scenario.String()), parse(t, c.lines).Steps)
			if !slices.Equal(got, o.Results) || verdict != o.Verdict {
				t.Errorf("got %q, %s; want %q, %s, from\n%s", got, verdict, o.Results, o.Verdict, o.Scenario)
			}
		}
	}
}

var seeds = flag.Int("seeds", 150, "how many seeds to compare with each search")

func TestSeedsGiveNoOtherOutcome(t *testing.T) {
	for _, c := range tiny {
		if c.faults > 0 {
			continue
		}
		report := search(t, c.lines, explore.Options{})
		steps := parse(t, c.lines).Steps
		seen := map[string]bool{}
		for seed := range sim.Seed(*seeds) {
			// All steps of one thread are armed for one moment, and the seed picks the moments.
			plan := parse(t, c.lines)
			plan.Seed = seed
			starts := map[string]time.Duration{}
			choices := seed.Stream("starts")
			for i, step := range steps {
				client := step.Traits().Client
				starts[client] += time.Duration(1+choices.IntN(1500)) * time.Microsecond
				plan.Steps[i] = harness.Step{Action: harness.At{Time: starts[client], Step: step}}
			}
			plan.Add(harness.Sleep{For: time.Minute})
			got, _ := resultsOf(t, plan, steps)
			seen[fmt.Sprint(got)] = true
			if !slices.ContainsFunc(report.Outcomes, func(o *explore.Outcome) bool { return slices.Equal(o.Results, got) }) {
				t.Fatalf("seed %d gives %q, which is not among %q", seed, got, outcomes(report))
			}
		}
		t.Logf("%s: seeds gave %d of %d outcomes", c.lines, len(seen), len(report.Outcomes))
	}
}

func TestItFindsDefectsFromTransactionsAndPlannedChanges(t *testing.T) {
	for defect, c := range map[string]struct {
		lines  string
		faults int
	}{
		"prewrite-trusts-lost-lock":   {"T begin; T add k 1; T commit; U begin; U add k 1; U commit", 1},
		"write-ignores-snapshot-term": {"T begin optimistic; T put k 1; T commit; transfer k s3; transfer k s1; U begin optimistic; U put k 2; U commit", 0},
	} {
		report := search(t, "defect "+defect+"; "+c.lines, explore.Options{Faults: c.faults, FailFast: true})
		t.Logf("%s: %d orders", defect, report.Schedules)
		if report.Verdict != checker.Fail {
			t.Fatalf("%s: %s", defect, report.Verdict)
		}
		clean := report.Failures[0].Scenario.Clone()
		clean.Defects = nil
		if _, verdict := resultsOf(t, clean, nil); verdict == checker.Fail {
			t.Errorf("it fails without %s too:\n%s", defect, clean)
		}
	}
}

func TestAResultMustHoldInEveryOrder(t *testing.T) {
	report := search(t, "T begin optimistic; T put k 1; T commit; U begin; U get k => 1", explore.Options{})
	if report.Verdict != checker.Fail || len(report.Failures) != 1 || len(report.Outcomes) != 2 {
		t.Errorf("%s, with %q", report.Verdict, outcomes(report))
	}
}

func TestASearchThatStopsEarlyIsInconclusive(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	report, err := explore.Explore(ctx, parse(t, tiny[0].lines), explore.Options{})
	if err != nil || report.Complete || report.Verdict != checker.Unknown {
		t.Errorf("%+v, %v", report, err)
	}
}

func TestStepsThatTheSeedDecidesAreRefused(t *testing.T) {
	for _, line := range []string{"workload bank", "faults random", "flaky 5% 1ms", "hold h Commit.request", "at 1s crash s1"} {
		_, err := explore.Explore(t.Context(), parse(t, "T begin; "+line), explore.Options{})
		if err == nil || !strings.HasPrefix(err.Error(), "test.sim:2: explore cannot take") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAClientMayHaveTheNameOfAStepwiseVerb(t *testing.T) {
	plan := parse(t, "deliver begin; deliver put k 1; deliver commit => ok; advance begin; advance get k => 1")
	if _, verdict := resultsOf(t, plan, nil); verdict != checker.Pass {
		t.Error(verdict)
	}
}

func BenchmarkTwoTransfers(b *testing.B) {
	const lines = "regions m; leader a s1; leader x s2; T begin; T add a -1; T add x 1; T commit; U begin; U add a -2; U add x 2; U commit"
	for b.Loop() {
		b.ReportMetric(float64(search(b, lines, explore.Options{}).Schedules), "orders")
	}
}
