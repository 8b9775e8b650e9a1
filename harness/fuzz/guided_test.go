package fuzz

import (
	"os"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/corpus"
	"github.com/txnsim/txnsim/scenarios"
)

func openCorpus(t testing.TB, dir string) *corpus.Corpus {
	t.Helper()
	c, err := corpus.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAGuidedSearchResumesAndCorporaMerge(t *testing.T) {
	search := func(dir string, seeds Seeds) *Report {
		return mustSearch(t, Campaign{Target: Target{System: scenarios.Model}, Seeds: seeds, Jobs: 1, Corpus: openCorpus(t, dir)})
	}
	one, other := t.TempDir(), t.TempDir()
	first := search(one, Seeds{1, 30})
	size := openCorpus(t, one).Size()
	resumed := search(one, Seeds{1, 30})
	grown := openCorpus(t, one).Size()
	if first.Verdict != checker.Pass || resumed.Verdict != checker.Pass || size == 0 || grown <= size {
		t.Fatalf("%s with %d scenarios, then %s with %d", first.Verdict, size, resumed.Verdict, grown)
	}

	search(other, Seeds{31, 34})
	if err := os.CopyFS(one, os.DirFS(other)); err != nil {
		t.Fatal(err)
	}
	if got, want := openCorpus(t, one).Size(), grown+openCorpus(t, other).Size(); got != want {
		t.Errorf("the merged corpus has %d scenarios, want %d", got, want)
	}
}

func TestAGuidedFailureReplaysFromItsFile(t *testing.T) {
	c := Campaign{Target: broken, Seeds: Seeds{1, 200}, FailFast: true, Corpus: openCorpus(t, t.TempDir()), Program: "simrun"}
	report := mustSearch(t, c)
	if len(report.Failures) == 0 {
		t.Fatal(report.Verdict)
	}
	failure := report.Failures[0]
	plan, err := harness.Load(scenarios.Model, strings.TrimPrefix(failure.Replay, "simrun run "))
	if err != nil {
		t.Fatal(err)
	}
	result, err := harness.Run(t.Context(), plan, harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if cause, _ := result.Cause(); cause.Kind != failure.Kind || cause.At != failure.At {
		t.Errorf("the file gives %v, and the search gave %v", cause, failure.Violation)
	}
}
