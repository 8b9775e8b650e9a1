package explain_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/harness"
	stories "github.com/txnsim/txnsim/harness/story"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/explain"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

const mostLines = 60

func load(t testing.TB, path string) *script.Scenario {
	t.Helper()
	s, err := scenarios.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// tell returns a scenario's story, with its text and its page.
func tell(t *testing.T, s *script.Scenario) (story *explain.Story, text string, page []byte) {
	t.Helper()
	var words, html bytes.Buffer
	story, err := explain.WritePage(t.Context(), &html, s)
	if err == nil {
		err = story.Text(&words, explain.Filter{})
	}
	if err != nil {
		t.Fatal(err)
	}
	return story, words.String(), html.Bytes()
}

// Whatever a seed generates, its story is short, is of the run that Run gives, and is the same every time, as is its page.
func TestGeneratedRuns(t *testing.T) {
	catalogue := defect.Catalogue()
	for i := 0; i < len(catalogue); i += 4 {
		s := harness.Generate(scenarios.Model, sim.Seed(i+1), harness.Focus{})
		s.Defects = []string{catalogue[i].Name}
		story, text, page := tell(t, s)
		if _, again, pageAgain := tell(t, s); again != text || !bytes.Equal(page, pageAgain) {
			t.Errorf("seed %d is told in two ways", s.Seed)
		}
		result, err := scenarios.Run(t.Context(), s, scenarios.Options{})
		if err != nil || result.Digest != story.Result.Digest {
			t.Errorf("seed %d: the story is of another run than Run's: %v", s.Seed, err)
		}
		if strings.Contains(text, "%!") || len(result.Violations) > 0 && strings.Count(text, "\n") > mostLines {
			t.Errorf("seed %d has a garbled or a long story:\n%s", s.Seed, text)
		}
	}
}

func TestAStoryIsTheSameWithoutItsPage(t *testing.T) {
	// It has no defect, so only its failure shows that there is a run to compare with.
	unmet, err := harness.Parse(scenarios.Model, "unmet.sim", strings.NewReader("A begin\nA put k 1\nA commit\nB begin\nB get k => none"))
	if err != nil {
		t.Fatal(err)
	}
	plans := []*script.Scenario{unmet}
	for seed := range sim.Seed(5) {
		s := harness.Generate(scenarios.Model, seed+1, harness.Focus{})
		plans = append(plans, s.Clone(), s)
		s.Defects = []string{"read-ignores-locks"}
	}
	for i, s := range plans {
		_, want, _ := tell(t, s)
		told, err := stories.Options{Purpose: transcript.ForText}.Tell(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		if err := told.Text(&got, stories.Filter{}); err != nil || got.String() != want {
			t.Errorf("plan %d: error %v, and\n%s\nin place of\n%s", i, err, &got, want)
		}
		if told.Page(io.Discard) == nil {
			t.Errorf("plan %d has a page all the same", i)
		}
	}
}

// The story of each scenario file in which a defect breaks a rule is short, shows where the runs part, and ends with the rule.
func TestFailuresShowTheirCause(t *testing.T) {
	var paths []string
	err := filepath.WalkDir("../../testdata", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".sim" {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	failures := 0
	for _, path := range paths {
		s := load(t, path)
		if len(s.Defects) == 0 {
			continue
		}
		story, text, _ := tell(t, s)
		if len(story.Result.Violations) == 0 {
			continue
		}
		failures++
		lines, err := story.Lines(explain.Filter{})
		parts := slices.ContainsFunc(lines, func(l explain.Line) bool { return l.Role == explain.Otherwise })
		paragraphs := strings.Split(text, "\n\n")
		ends := strings.Contains(paragraphs[len(paragraphs)-1], "Broken rule: "+story.Result.Violations[0].Kind)
		if length := strings.Count(text, "\n") - strings.Count(text, "\n#"); err != nil || !parts || !ends || length > mostLines {
			t.Errorf("%s: error %v, parts %t, ends with the rule %t, %d lines:\n%s", path, err, parts, ends, length, text)
		}
	}
	if failures == 0 {
		t.Error("no scenario file breaks a rule")
	}
}

func BenchmarkTell(b *testing.B) {
	s := load(b, "testdata/busy.sim")
	for b.Loop() {
		story, err := explain.Tell(b.Context(), s)
		if err != nil || story.Text(io.Discard, explain.Filter{}) != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(story.Result.Events), "events")
	}
}

func BenchmarkWritePage(b *testing.B) {
	s := load(b, "testdata/busy.sim")
	for b.Loop() {
		if _, err := explain.WritePage(b.Context(), io.Discard, s); err != nil {
			b.Fatal(err)
		}
	}
}

// The time for each key should be about the same at both sizes.
func BenchmarkOneTransaction(b *testing.B) {
	for _, keys := range []int{2_000, 20_000} {
		s := harness.NewPlan(scenarios.Model)
		s.Add(script.Client{Name: "T", Statement: script.Begin{}})
		for i := range keys {
			s.Add(script.Client{Name: "T", Statement: script.Write{Op: txn.OpPut, Key: txn.Key(fmt.Sprint("k", i)), Value: "v"}})
		}
		s.Add(script.Client{Name: "T", Statement: script.Commit{}})
		s.Add(harness.Sleep{For: time.Second}) // The commit of the secondaries ends before the final checks start.
		b.Run(fmt.Sprint("keys=", keys), func(b *testing.B) {
			for b.Loop() {
				if _, err := explain.WritePage(b.Context(), io.Discard, s); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*keys), "µs/key")
		})
	}
}
