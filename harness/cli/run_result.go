package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/internal/spelling"
)

// countWords are what a system calls the things that a result counts, and two of their outcomes.
type countWords struct{ unit, committed, aborted string }

func countWordsOf(system harness.System) countWords {
	catalog := system.Catalog()
	if catalog.CountsOperations {
		return countWords{catalog.Unit(), "succeeded", "refused"}
	}
	return countWords{catalog.Unit(), "committed", "aborted"}
}

// A shownRun is the result of one run, as it is printed.
type shownRun struct {
	words countWords
	File  string `json:"scenario,omitempty"`
	*harness.Result
	Replay  string `json:"replay"`
	Version string `json:"version"`
}

// PrintResult prints a run that no command replays, as run would.
func PrintResult(w io.Writer, plan *harness.Plan, result *harness.Result, asJSON bool) error {
	shown := shownRun{words: countWordsOf(plan.System), File: plan.Name, Result: result, Version: harness.Version()}
	if asJSON {
		return PrintJSON(w, shown)
	}
	return PrintText(w, shown.String())
}

func (r shownRun) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s: %d %s, %d %s, %d unknown, %s, %d events, digest %s", paintVerdict(r.Verdict, string(r.Verdict)),
		strings.TrimPrefix(fmt.Sprintf("%s, seed %d", r.File, r.Seed), ", "),
		r.Committed, r.words.committed, r.Aborted, r.words.aborted, r.Unknown, spelling.Count(r.Faults, "fault"), r.Events, r.Digest)
	if r.CheckersOff {
		text.WriteString("; " + harness.CheckersOffText)
	}
	text.WriteString("\n")
	if r.Reason != "" {
		fmt.Fprintf(&text, "  inconclusive: %s\n", r.Reason)
	}
	for _, v := range r.Violations {
		kind := paintVerdict(checker.Fail, v.Kind)
		if r.Verdict != checker.Fail {
			kind = "as expected, " + v.Kind
		}
		fmt.Fprintf(&text, "  %s: %s\n", kind, hanging(v.Message))
	}
	for _, v := range r.Allowed {
		fmt.Fprintf(&text, "  allowed, %s\n", hanging(v.String()))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "  note: %s\n", note)
	}
	if r.Verdict == checker.Fail && r.Replay != "" {
		fmt.Fprintf(&text, "  replay: %s\n", r.Replay)
	}
	return text.String()
}
