package fuzz

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
)

func TestSeedsAreMissingJustWhenARangeHasAHole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var parts []Part
		var named, held []sim.Seed
		for range rapid.IntRange(1, 6).Draw(t, "parts") {
			first := sim.Seed(rapid.IntRange(0, 6).Draw(t, "first"))
			of := rapid.Uint32Range(1, 4).Draw(t, "of")
			part := Part{
				Seeds{first, first + sim.Seed(rapid.IntRange(0, 20).Draw(t, "more"))},
				Shard{rapid.Uint32Range(0, of-1).Draw(t, "index"), of},
			}
			parts = append(parts, part)
			named = slices.AppendSeq(named, part.Seeds.In(Shard{}))
			held = slices.AppendSeq(held, part.Seeds.In(part.Shard))
		}
		hole := slices.ContainsFunc(named, func(seed sim.Seed) bool { return !slices.Contains(held, seed) })
		if reason := missingSeeds(parts); hole != (reason != "") {
			t.Fatalf("%v: hole %t, reason %q", parts, hole, reason)
		}
	})
}

// timedSearch runs a campaign of ten seconds on a fake clock. Each seed takes one, but the stuck seed never ends.
func timedSearch(t *testing.T, c Campaign, stuck, failing sim.Seed) (r *Report) {
	t.Helper()
	run := func(ctx context.Context, s *script.Scenario, _ scenarios.Options) (*scenarios.Result, error) {
		takes := 1001 * time.Millisecond
		if s.Seed == stuck {
			takes = time.Hour
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(takes):
		}
		if s.Seed == failing {
			return &scenarios.Result{Verdict: checker.Fail, Seed: s.Seed, Violations: []scenarios.Violation{{Kind: "lost-update"}}}, nil
		}
		return &scenarios.Result{Verdict: checker.Pass, Seed: s.Seed}, nil
	}
	c.Scenario, c.Seeds, c.Time = harness.NewPlan(scenarios.Model), Seeds{1, Endless}, 10*time.Second
	synctest.Test(t, func(t *testing.T) {
		var err error
		if r, err = c.search(t.Context(), run); err != nil {
			t.Fatal(err)
		}
	})
	return r
}

func TestATimedSearchCountsOnlySeedsThatItFinished(t *testing.T) {
	for _, test := range []struct {
		stuck, failing sim.Seed
		verdict        checker.Verdict
		parts          []Part
	}{
		{0, 0, checker.Pass, []Part{{Seeds: Seeds{1, 18}}}},
		{3, 0, checker.Unknown, []Part{{Seeds: Seeds{1, 2}}}},
		{1, 0, checker.Unknown, []Part{}},
		{3, 6, checker.Fail, []Part{{Seeds: Seeds{1, 2}}, {Seeds: Seeds{6, 6}}}},
	} {
		r := timedSearch(t, Campaign{Target: Target{System: scenarios.Model}, Jobs: 2}, test.stuck, test.failing)
		merged, err := Merge(throughJSON(t, r))
		if err != nil || r.Verdict != test.verdict || merged.Verdict != test.verdict || !slices.Equal(r.Parts, test.parts) {
			t.Errorf("%+v: %s, parts %v; merged %+v, %v", test, r.Verdict, r.Parts, merged, err)
		}
	}
}

func TestTimedShardsMergeThoughTheyEndApart(t *testing.T) {
	slow := timedSearch(t, Campaign{Target: Target{System: scenarios.Model}, Jobs: 1, Shard: Shard{0, 2}}, 0, 0)
	quick := timedSearch(t, Campaign{Target: Target{System: scenarios.Model}, Jobs: 3, Shard: Shard{1, 2}}, 0, 0)
	r, err := Merge(slow, quick)
	if err != nil || r.Verdict != checker.Pass || r.Runs != 36 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestASeedThatCannotRunIsInconclusive(t *testing.T) {
	refuse := func(context.Context, *script.Scenario, scenarios.Options) (*scenarios.Result, error) {
		return nil, errors.New("bad settings")
	}
	r, err := Campaign{Target: Target{System: scenarios.Model}, Seeds: Seeds{1, 2}}.search(t.Context(), refuse)
	if err != nil || r.InconclusiveRuns != 2 || r.Inconclusive[1].Reason != "bad settings" {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestGuidedAndPlainReportsDoNotMerge(t *testing.T) {
	plain := mustSearch(t, Campaign{Target: Target{System: scenarios.Model}, Seeds: Seeds{1, 1}})
	guided := mustSearch(t, Campaign{Target: Target{System: scenarios.Model}, Seeds: Seeds{2, 2}, Corpus: openCorpus(t, t.TempDir())})
	if _, err := Merge(throughJSON(t, plain), throughJSON(t, guided)); err == nil || !strings.Contains(err.Error(), "a corpus guided only one") {
		t.Errorf("got %v", err)
	}
}

func TestAReportIsReadAsPowerShellSavesIt(t *testing.T) {
	report, err := json.Marshal(mustSearch(t, Campaign{Target: Target{System: toy()}, Seeds: Seeds{First: 1, Last: 2}}))
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		file := transform.NewReader(strings.NewReader(string(report)+"\r\n"), saved.NewEncoder())
		if read, err := ReadReports(file); err != nil || read[0].Runs != 2 {
			t.Errorf("%s: %v", saved, err)
		}
	}
}
