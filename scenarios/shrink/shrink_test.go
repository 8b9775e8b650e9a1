package shrink_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/shrink"
	"github.com/txnsim/txnsim/sim"
)

func parse(tb testing.TB, text string) *script.Scenario {
	tb.Helper()
	s, err := scenarios.Parse("test.sim", strings.NewReader(text))
	if err != nil {
		tb.Fatalf("%v\n%s", err, text)
	}
	return s
}

func run(tb testing.TB, s *script.Scenario) *scenarios.Result {
	tb.Helper()
	result, err := scenarios.Run(tb.Context(), s, scenarios.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return result
}

// firstFailing returns the scenario of the lowest seed that fails.
func firstFailing(tb testing.TB, of func(sim.Seed) *script.Scenario) *script.Scenario {
	tb.Helper()
	for seed := range sim.Seed(300) {
		s := of(seed + 1)
		s.Seed = seed + 1
		if run(tb, s).Verdict == checker.Fail {
			return s
		}
	}
	tb.Fatal("no seed fails")
	return nil
}

func failing(tb testing.TB, text string) *script.Scenario {
	tb.Helper()
	return firstFailing(tb, func(sim.Seed) *script.Scenario { return parse(tb, text) })
}

// shrunk shrinks s, and holds the printed file to everything that the result claims.
func shrunk(ctx context.Context, t *testing.T, s *script.Scenario, o shrink.Options) (*shrink.Result, string) {
	t.Helper()
	before := s.String()
	result, err := shrink.Shrink(ctx, s, o)
	if err != nil {
		t.Fatal(err)
	}
	if s.String() != before {
		t.Error("the input changed")
	}
	text := result.Scenario.String()
	file := parse(t, text)
	fails := func() bool {
		return slices.ContainsFunc(run(t, file).Violations, func(v scenarios.Violation) bool { return v.Kind == result.Violation.Kind })
	}
	if !fails() || run(t, file).Verdict != checker.Fail {
		t.Errorf("it does not fail with %s:\n%s", result.Violation.Kind, text)
	}
	if cured := file.Clone(); len(cured.Defects) > 0 {
		cured.Defects = nil
		if run(t, cured).Verdict != checker.Pass {
			t.Errorf("it does not pass without its defect:\n%s", text)
		}
	}
	seeds, steps := 0, 0
	for file.Seed = 1; file.Seed <= shrink.Seeds; file.Seed++ {
		if fails() {
			seeds++
		}
	}
	for line := range strings.Lines(text) {
		if line != "\n" && line[0] != '#' {
			steps++
		}
	}
	if seeds != result.FailingSeeds || steps != result.Steps || !strings.Contains(text, fmt.Sprintf("under %d of 20 seeds", result.FailingSeeds)) {
		t.Errorf("%d steps and %d seeds, but it claims %d and %d:\n%s", steps, seeds, result.Steps, result.FailingSeeds, text)
	}
	return result, text
}

func TestResultsAreShortPlainAndSteady(t *testing.T) {
	for name, input := range map[string]string{
		"a load under faults": `
			defect transfer-skips-lock-flush
			stores 5
			regions f m
			set raft-tick=100ms latch-slots=3
			workload mixed clients=5 txns=150 think=10ms
			faults random only=transfer,slow-disk,drift every=50ms`,
		"a load with a history of its own": `
			defect prewrite-skips-conflict-check
			workload append clients=6 txns=100 mode=optimistic`,
		"a race that chance must win": `
			defect read-ignores-locks
			at 0s T1 begin optimistic commit=async
			at 2ms T1 put row/1 first
			at 2ms T1 commit
			at 3ms T2 begin
			at 3ms T2 get row/1
			sleep 1s`,
		"an order that only an election gives": `
			defect async-commit-ok-after-rollback
			regions b
			set lock-ttl=100ms managed-lock-ttl=3ms heartbeat-interval=1s
			partition s1 s2 s3
			sleep 30s
			heal
			T begin pessimistic
			T put b 1 &
			T insert a 2 &
			U begin pessimistic commit=async
			U put a 3
			U put b 4 unlocked
			U put b 5 &
			U commit &
			hold slow Prewrite.request key=b
			sleep 5s`,
	} {
		t.Run(name, func(t *testing.T) {
			result, text := shrunk(t.Context(), t, failing(t, input), shrink.Options{})
			if result.Steps > 15 || result.FailingSeeds != shrink.Seeds {
				t.Errorf("it is long, or depends on its seed:\n%s", text)
			}
			for _, left := range []string{"\nworkload", "\nfaults", "\nat ", "\nseed", "\nstores", "w1.", "T1", "/"} {
				if _, steps, _ := strings.Cut(text, "format 1"); strings.Contains(steps, left) {
					t.Errorf("it still has %q:\n%s", left, text)
				}
			}
		})
	}
}

// A result is a local minimum, so the promise is about the median.
func TestGeneratedFailures(t *testing.T) {
	var steps []int
	defer func() {
		slices.Sort(steps)
		if len(steps) > 0 && steps[len(steps)/2] > 20 {
			t.Errorf("they shrink to %v steps", steps)
		}
	}()
	for _, defect := range []string{"latches-skipped", "prewrite-trusts-lost-lock", "latest-read-skips-async-primary"} {
		t.Run(defect, func(t *testing.T) {
			s := firstFailing(t, func(seed sim.Seed) *script.Scenario {
				s := harness.Generate(scenarios.Model, seed, harness.Focus{})
				s.Defects = []string{defect}
				return s
			})
			result, text := shrunk(t.Context(), t, s, shrink.Options{})
			steps = append(steps, result.Steps)
			if strings.Contains(text, "\nworkload") {
				t.Errorf("it keeps its workload:\n%s", text)
			}
		})
	}
}

const conflicts = "defect prewrite-skips-conflict-check\nworkload bank mode=optimistic keys=2 txns=40"

func TestOneInputGivesOneResult(t *testing.T) {
	s := failing(t, conflicts)
	_, first := shrunk(t.Context(), t, s, shrink.Options{})
	if _, second := shrunk(t.Context(), t, s, shrink.Options{}); first != second {
		t.Errorf("first\n%s\nand then\n%s", first, second)
	}
}

// An impatient context is done after it has been asked some number of times.
type impatient struct {
	context.Context //nolint:containedctx // It is one.
	left            int
}

func (c *impatient) Err() error {
	c.left--
	if c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestAnInterruptedSearchGivesAFileThatFails(t *testing.T) {
	s := failing(t, conflicts)
	for left := 0; left < 3000; left = 3*left + 1 {
		result, text := shrunk(&impatient{t.Context(), left}, t, s, shrink.Options{})
		if result.FailingSeeds == 0 || left == 0 && !strings.Contains(text, "\nworkload") {
			t.Errorf("after %d looks:\n%s", left, text)
		}
	}
}

func TestKindChoosesAmongFailures(t *testing.T) {
	s := parse(t, `
		defect prewrite-skips-conflict-check
		defect ack-before-fsync
		A begin optimistic
		B begin optimistic
		A put stock 1
		B put stock 2
		A commit
		B commit => error WriteConflict`)
	result, text := shrunk(t.Context(), t, s, shrink.Options{})
	if result.Violation.Kind == harness.KindExpectation || strings.Contains(text, "=>") || strings.Contains(text, "ack-before-fsync") {
		t.Errorf("by default:\n%s", text)
	}
	if _, text = shrunk(t.Context(), t, s, shrink.Options{Kind: "Expectation"}); !strings.Contains(text, "\nB commit => error WriteConflict") {
		t.Errorf("for the expectation:\n%s", text)
	}
	if _, err := shrink.Shrink(t.Context(), s, shrink.Options{Kind: harness.KindNoProgress}); !errors.Is(err, shrink.ErrNoFailure) {
		t.Errorf("for a kind that it does not have: %v", err)
	}
}

func BenchmarkShrink(b *testing.B) {
	s := failing(b, conflicts)
	for b.Loop() {
		if _, err := shrink.Shrink(b.Context(), s, shrink.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

// A transaction of many buffered writes has few events, and is slow to run all the same.
func BenchmarkShrinkAfterALargeTransaction(b *testing.B) {
	var text strings.Builder
	text.WriteString("defect prewrite-skips-conflict-check\nT begin optimistic\n")
	for i := range 20_000 {
		fmt.Fprintf(&text, "T put k%d %d\n", i, i)
	}
	text.WriteString("T commit\nT begin optimistic\nU begin optimistic\nU put a 1\nU commit\nT put a 2\nT commit\n")
	s := parse(b, text.String())
	for b.Loop() {
		if _, err := shrink.Shrink(b.Context(), s, shrink.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
