package fuzz

import (
	"context"
	"testing"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/sim"
)

func TestASeedThatStopsTimeIsReportedAndEndsTheSearch(t *testing.T) {
	const stuckSeed = 1
	stuckInAnEvent := func(ctx context.Context, plan *harness.Plan, options harness.Options) (*harness.Result, error) {
		if plan.Seed == stuckSeed {
			options.Trace = func(sim.Time, sim.Event) { <-t.Context().Done() }
		}
		return harness.Run(ctx, plan, options)
	}
	c := Campaign{Target: Target{System: scenarios.Model}, Seeds: Seeds{stuckSeed, 3}, Jobs: 1}
	r, err := c.search(t.Context(), watchdog{stuckInAnEvent, 1, time.Millisecond, 0}.watch)
	if err != nil {
		t.Fatal(err)
	}
	if r.Verdict != checker.Fail || r.Runs != 1 || r.Failures[0].Seed != stuckSeed || r.Failures[0].Kind != harness.KindNoProgress {
		t.Fatalf("got %+v", r)
	}
	if err := c.Save(t.Context(), r, t.TempDir(), time.Hour); err != nil || r.Failures[0].File == "" || r.Failures[0].Shrunk != nil {
		t.Errorf("saved as %+v: %v", r.Failures[0], err)
	}
}

func TestASeedWithTooManyEventsIsReported(t *testing.T) {
	plan := Target{System: scenarios.Model}.At(1)
	for limit, want := range map[uint64]checker.Verdict{100: checker.Fail, scenarios.Model.Catalog().MostEvents: checker.Pass} {
		result, err := watchdog{harness.Run, 1, time.Hour, limit}.watch(t.Context(), plan, harness.Options{})
		if err != nil || result.Verdict != want {
			t.Errorf("with a limit of %d: %+v, %v", limit, result, err)
		}
	}
}
