package explain_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn/event"
)

func transcribe(t *testing.T, plan *harness.Plan) *transcript.Transcript {
	t.Helper()
	run, err := transcript.Of(t.Context(), plan, transcript.ForPage)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestEveryStepHasWords(t *testing.T) {
	plan := load(t, "../../docs/every-step.sim")
	run := transcribe(t, plan)
	if run.End == nil && !run.Result.CheckersOff {
		t.Fatalf("the script did not reach its end: %s", run.Result.Reason)
	}
	var all strings.Builder
	for _, note := range run.Notes {
		all.WriteString(note.Text + "\n")
		if note.Unworded {
			t.Errorf("the narrator has no words for: %s", note.Text)
		}
	}
	for _, want := range []string{"adds 5 to n, which makes 6", "asks to lock a, within 1s", "the script checks: expect total 6 n", "expect final n=6"} {
		if !strings.Contains(all.String(), want) {
			t.Errorf("no note says %q:\n%s", want, &all)
		}
	}
}

// silentClient is TiKV with a client that gives no account of itself, as the real one does not.
type silentClient struct{ *scenarios.System }

func (s silentClient) Narrator(t *transcript.Transcript) transcript.Narrator {
	return deafToClients{s.System.Narrator(t)}
}

type deafToClients struct{ transcript.Narrator }

func (n deafToClients) Read(e sim.Event, note *transcript.Note) {
	if _, ofClient := e.(event.Txn); !ofClient {
		n.Narrator.Read(e, note)
	}
}

func TestStepsAndTheWireAreEnough(t *testing.T) {
	paths, err := filepath.Glob("../../testdata/stories/core/*.sim")
	if err != nil || len(paths) == 0 {
		t.Fatal("there are no stories:", err)
	}
	texts := func(plan *script.Scenario) (texts []string) {
		for _, note := range transcribe(t, plan).Notes {
			if !note.Late {
				texts = append(texts, note.Text)
			}
		}
		return texts
	}
	for _, path := range paths {
		plan := load(t, path)
		want := texts(plan)
		plan.System = silentClient{scenarios.Model}
		if got := texts(plan); !slices.Equal(got, want) {
			t.Errorf("%s is told as\n%s\nand not as\n%s", path, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}
