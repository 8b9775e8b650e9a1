package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/harness/shrink"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/sim"
)

// reportFlags say how a campaign's report is given.
type reportFlags struct {
	json, probes bool
	junit        string
	files        *output.Set
	words        countWords
}

func (f *reportFlags) registerReport(cmd *cobra.Command, system harness.System) {
	f.words = countWordsOf(system)
	cmd.Flags().BoolVar(&f.json, "json", false, "print the report as one JSON value")
	cmd.Flags().StringVar(&f.junit, "junit", "", "write a JUnit report to `FILE`")
	cmd.Flags().BoolVar(&f.probes, "probes", false, "print how many runs reached each probe")
}

// deliver prints the report and writes its JUnit file. It tries each even if the other fails.
func (f *reportFlags) deliver(cmd *cobra.Command, r *fuzz.Report) error {
	unwritten := writeJUnit(f.files, f.junit, cmd.Root().Name()+" fuzz", r.Cases())
	var err error
	if f.json {
		err = PrintJSON(cmd.OutOrStdout(), r)
	} else {
		err = PrintText(cmd.OutOrStdout(), describeFindings(r)+f.describeProbes(r)+describeTotals(r, f.words))
	}
	if err != nil {
		for _, failure := range r.Failures {
			err = fmt.Errorf("%w\nseed %d fails with %s: %s", err, failure.Seed, failure.Kind, failure.Replay)
		}
	}
	return errors.Join(unwritten, err)
}

func describeFailure(title string, f fuzz.Failure) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s in %s, first under seed %d\n  %s\n  replay: %s\n",
		title, spelling.Count(f.Count, "run"), f.Seed, hanging(f.Message), f.Replay)
	if f.Count > 1 {
		fmt.Fprintf(&text, "  seeds:  %s\n", describeSeeds(f.Seeds, f.Count))
	}
	if len(f.Kinds) > 1 {
		var kinds []string
		for _, kind := range slices.Sorted(maps.Keys(f.Kinds)) {
			kinds = append(kinds, fmt.Sprintf("%s in %d", kind, f.Kinds[kind]))
		}
		fmt.Fprintf(&text, "  kinds:  %s\n", strings.Join(kinds, ", "))
	}
	if f.Behavior != nil && len(f.Behavior.Defects) > 0 {
		fmt.Fprintf(&text, "  needs:  %s\n", strings.Join(f.Behavior.Defects, ", "))
	}
	if s := f.Shrunk; s != nil {
		fmt.Fprintf(&text, "  shrunk to %s, failing under %d of %d seeds\n", spelling.Count(s.Steps, "step"), s.FailingSeeds, shrink.Seeds)
		if s.Stopped {
			text.WriteString("  shrinking was stopped before its end; the command shrink can go on from the saved file\n")
		}
	}
	if f.Recurs != nil {
		fmt.Fprintf(&text, "  recurs in %d of %s under its own seed\n", f.Recurs.Failed, spelling.Count(f.Recurs.Runs, "run"))
	}
	if f.File != "" {
		fmt.Fprintf(&text, "  saved:  %s\n", f.ReplayFile)
	}
	text.WriteString("\n")
	return text.String()
}

// describeSeeds keeps to one line. The JSON report lists more.
func describeSeeds(seeds []sim.Seed, count int) string {
	const mostShown = 12
	shown := seeds[:min(len(seeds), mostShown)]
	text := strings.Trim(fmt.Sprint(shown), "[]")
	if count > len(shown) {
		text += fmt.Sprintf(" and %s more (see --json)", humanize.Comma(int64(count-len(shown))))
	}
	return text
}

func describeKnown(known fuzz.Known) string {
	switch {
	case !known.Fails:
		return fmt.Sprintf("known: %s does not fail, so it matches nothing\n", known.File)
	case known.Count == 0:
		return ""
	}
	return fmt.Sprintf("known: %s in %s, under %s\n", known.File, spelling.Count(known.Count, "run"), describeSeeds(known.Seeds, known.Count))
}

func describeFindings(r *fuzz.Report) string {
	var text strings.Builder
	for _, f := range r.Holes {
		text.WriteString(describeFailure("known hole "+f.KnownDefect.Name, f))
	}
	for _, f := range r.Failures {
		text.WriteString(describeFailure(paintVerdict(checker.Fail, f.Kind), f))
	}
	for _, known := range r.Known {
		text.WriteString(describeKnown(known))
	}
	for _, run := range r.Inconclusive {
		fmt.Fprintf(&text, "%s under seed %d: %s\n  replay: %s\n",
			paintVerdict(checker.Unknown, "inconclusive"), run.Seed, run.Reason, run.Replay)
	}
	if more := r.InconclusiveRuns + r.Stalled - len(r.Inconclusive); more > 0 {
		fmt.Fprintf(&text, "and %s\n", spelling.Count(more, "more inconclusive run"))
	}
	for _, kind := range slices.Sorted(maps.Keys(r.Allowed)) {
		fmt.Fprintf(&text, "allowed: %s in %s\n", kind, spelling.Count(r.Allowed[kind], "run"))
	}
	if r.Differed > 0 {
		fmt.Fprintf(&text, "replays: %d of the %s that ran twice differed\n", r.Differed, spelling.Count(r.Replayed, "seed"))
	}
	for _, line := range r.NoteLines() {
		fmt.Fprintln(&text, line)
	}
	return text.String()
}

func (f *reportFlags) describeProbes(r *fuzz.Report) string {
	const mostNamed = 8
	var text strings.Builder
	missed := r.Missed()
	fmt.Fprintf(&text, "probes: reached %d of %d", len(r.Probes)-len(missed), len(r.Probes))
	if len(missed) > 0 && !f.probes {
		fmt.Fprintf(&text, "; missed %s", strings.Join(missed[:min(len(missed), mostNamed)], ", "))
		if len(missed) > mostNamed {
			fmt.Fprintf(&text, " and %d more (see --probes)", len(missed)-mostNamed)
		}
	}
	text.WriteString("\n")
	for _, probe := range slices.Sorted(maps.Keys(r.Probes)) {
		if f.probes || probe == r.Target.Focus {
			fmt.Fprintf(&text, "%9d  %s\n", r.Probes[probe], probe)
		}
	}
	return text.String()
}

func describeTotals(r *fuzz.Report, words countWords) string {
	seeds := spelling.Count(len(r.Parts), "part")
	if len(r.Parts) == 1 {
		seeds = r.Parts[0].String()
	}
	var checkersOff string
	if r.CheckersOffRuns > 0 {
		checkersOff = "; " + harness.CheckersOffText + " in " + spelling.Count(r.CheckersOffRuns, "run")
	}
	text := fmt.Sprintf("%s: %s (%s), %d failed; %s %s, %s %s, %s unknown; %s%s; txnsim %s\n",
		paintVerdict(r.Verdict, string(r.Verdict)), spelling.Count(r.Runs, "run"), seeds, r.FailedRuns(),
		spelling.Count(r.Committed, words.unit), words.committed, humanize.Comma(int64(r.Aborted)), words.aborted, humanize.Comma(int64(r.Unknown)),
		spelling.Count(r.Faults, "fault"), checkersOff, r.Version)
	if len(r.Holes) > 0 {
		text += fmt.Sprintf("  %s did harm, and only something new counts as a failure\n", spelling.Count(len(r.Holes), "known hole"))
	}
	if len(r.Parts) > 1 && r.Asked != nil {
		// Searches that were cut short end at different seeds, so no one range says what ran.
		for _, part := range r.Parts {
			text += fmt.Sprintf("  ran: %s\n", part)
		}
	}
	if r.Reason != "" {
		text += fmt.Sprintf("  inconclusive: %s\n", r.Reason)
	}
	return text
}
