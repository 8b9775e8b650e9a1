package learn_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/learn"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
)

func eachLesson(t *testing.T, test func(*testing.T, *learn.Lesson)) {
	t.Helper()
	lessons, err := learn.Lessons()
	if err != nil || len(lessons) == 0 {
		t.Fatal("no lessons:", err)
	}
	for _, l := range lessons {
		t.Run(l.Name, func(t *testing.T) { test(t, l) })
	}
}

func run(t *testing.T, s *script.Scenario) *scenarios.Result {
	t.Helper()
	result, err := scenarios.Run(t.Context(), s, scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestEveryAnswerHoldsUnderTenSeeds(t *testing.T) {
	eachLesson(t, func(t *testing.T, l *learn.Lesson) {
		for _, a := range l.Acts {
			for a.Scenario.Seed = 1; a.Scenario.Seed <= 10; a.Scenario.Seed++ {
				if r := run(t, a.Scenario); r.Verdict != checker.Pass || r.Notes != nil {
					t.Errorf("%s, seed %d: %s %s %v %v", a.Kind, r.Seed, r.Verdict, r.Reason, r.Violations, r.Notes)
					break
				}
			}
		}
	})
}

// A variation that changes only the set-up must owe its outcome to that change.
func TestAnswersNeedTheirDefectsAndSettings(t *testing.T) {
	eachLesson(t, func(t *testing.T, l *learn.Lesson) {
		original := l.Acts[0].Scenario
		for _, a := range l.Acts[1:] {
			s := a.Scenario.Clone()
			if (a.Kind == learn.Broken) != (s.Defects != nil) {
				t.Errorf("%s has the defects %v", a.Kind, s.Defects)
			}
			if s.Defects == nil && slices.Equal(s.Settings, original.Settings) {
				continue
			}
			s.Defects, s.Settings = nil, original.Settings
			if run(t, s).Verdict == checker.Pass {
				t.Errorf("%q holds without the change", a.Answer)
			}
		}
	})
}

func TestLessonsHaveAllTheirParts(t *testing.T) {
	eachLesson(t, func(t *testing.T, l *learn.Lesson) {
		first := l.Acts[0]
		right := slices.DeleteFunc(slices.Clone(first.Choices), func(c learn.Choice) bool { return !c.Right })
		if l.Introduction == "" || first.Kind != learn.AsWritten || len(first.Choices) < 2 || len(right) != 1 {
			t.Error("it must open with an introduction, and a question with one right choice among several")
		}
		if !slices.ContainsFunc(first.Scenario.Steps, func(s harness.Step) bool { return s.Comments != nil }) {
			t.Error("it has no narration")
		}
		if l.Acts[len(l.Acts)-1].Kind != learn.Changed {
			t.Error("it must end with something to change")
		}
		for _, a := range l.Acts {
			diff := strings.Join(a.Diff(), "\n")
			if a.Answer == "" || a.Kind != learn.AsWritten && !strings.Contains(diff, "=>") && !strings.Contains(diff, "expect ") {
				t.Errorf("%q needs an answer, and an expectation that tests it", a.Question)
			}
		}
	})
}

func TestPlayAsksBeforeEachOutcome(t *testing.T) {
	eachLesson(t, func(t *testing.T, l *learn.Lesson) {
		var out strings.Builder
		asked := 0
		ask := func(string) (string, error) {
			if told := strings.Count(out.String(), l.File()+", seed 7"); told != asked {
				t.Errorf("%d runs were told before question %d", told, asked+1)
			}
			asked++
			return "", nil
		}
		verdict, err := learn.Player{Out: &out, Seed: sim.Seed(7), Ask: ask}.Play(t.Context(), l)
		if err != nil || verdict != checker.Pass || asked != len(l.Acts) {
			t.Errorf("verdict %s and error %v, after %d questions", verdict, err, asked)
		}
	})
}

func TestPlayAdmitsAWrongAnswer(t *testing.T) {
	lessons, err := learn.Lessons()
	if err != nil {
		t.Fatal(err)
	}
	l, err := learn.Find(lessons, "write-conflict")
	if err != nil {
		t.Fatal(err)
	}
	l.Acts[0].Scenario.Defects = []string{"prewrite-skips-conflict-check"}
	var out strings.Builder
	verdict, err := learn.Player{Out: &out, Seed: 1}.Play(t.Context(), l)
	if err != nil || verdict != checker.Fail || !strings.Contains(out.String(), "did not go as the lesson says") {
		t.Errorf("verdict %s and error %v:\n%s", verdict, err, &out)
	}
	site := learn.Site{Listed: []*learn.Lesson{l}, Built: []*learn.Lesson{l}, Seed: 1}
	if _, err := site.Render(t.Context()); err == nil {
		t.Error("the site was written with a wrong answer")
	}
}
