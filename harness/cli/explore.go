package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/explore"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/internal/spelling"
)

type exploreFlags struct {
	ScenarioFlags
	options explore.Options
	time    time.Duration
	out     string
	json    bool
}

// Explore is the command that tries every order of a small scenario.
func Explore(system harness.System) *cobra.Command {
	var flags exploreFlags
	cmd := &cobra.Command{
		Use:   "explore SCENARIO",
		Short: "Try every order of a small scenario",
		Long: `Explore tries every order of a scenario's steps, messages and stages, and skips orders that commute.
Each client's steps keep their order, and so do the other steps among themselves. Every => and
expectation must hold in every order. It lists the distinct outcomes, and saves a file that replays each.

Exit status: 0 every order passed, 1 one failed, 2 bad input, 3 inconclusive, as when the time ran out.`,
		Example: `  PROGRAM explore two-transfers.sim
  PROGRAM explore two-transfers.sim --faults 1 --time 2m`,
		Args: cobra.MaximumNArgs(1),
		RunE: flags.run,
	}
	flags.Register(cmd, system, false)
	flags.registerAllow()
	f := cmd.Flags()
	f.IntVar(&flags.options.Faults, "faults", 0, "add up to `N` faults to each order")
	f.DurationVar(&flags.time, "time", 0, "stop after `D`, such as 30s")
	f.BoolVar(&flags.options.FailFast, "fail-fast", false, "stop at the first order that fails")
	f.StringVar(&flags.out, "out", "outcomes", "save a file for each outcome under `DIR`")
	f.BoolVar(&flags.json, "json", false, "print the report as one JSON value")
	return cmd
}

func (f *exploreFlags) run(cmd *cobra.Command, args []string) error {
	switch {
	case cmd.Flags().Changed("time") && f.time <= 0:
		return errors.New("--time must be above zero")
	case f.out == "":
		return errors.New("--out must name a folder")
	case len(args) == 0 || args[0] == "":
		return errors.New("name a scenario file")
	}
	target, err := f.targetOf(args[0])
	if err != nil {
		return err
	}
	if _, err := output.Plan(args, output.File{Path: f.out, Kind: output.Folder}); err != nil {
		return err
	}
	ctx := cmd.Context()
	if f.time > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.time)
		defer cancel()
	}
	f.options.Allow = target.Allow
	report, err := explore.Explore(ctx, target.At(target.Scenario.Seed), f.options)
	if err != nil {
		return err
	}
	unsaved := f.save(report, strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0])))
	if f.json {
		err = PrintJSON(cmd.OutOrStdout(), report)
	} else {
		err = PrintText(cmd.OutOrStdout(), f.describe(report, target))
	}
	if err := errors.Join(unsaved, err); err != nil {
		return err
	}
	return VerdictStatus(report.Verdict)
}

func (f *exploreFlags) save(r *explore.Report, name string) error {
	for i, outcome := range r.Outcomes {
		file, err := output.SaveScenario(f.out, fmt.Sprintf("%s-outcome-%d", name, i+1), []byte(scenarioText(outcome.Scenario)))
		if err != nil {
			return output.CannotWrite(f.out, err)
		}
		outcome.File = file
	}
	return nil
}

// describe gives each result that all outcomes share once, and only the others under each outcome.
func (f *exploreFlags) describe(r *explore.Report, target fuzz.Target) string {
	var text strings.Builder
	isShared := func(i int) bool {
		differs := func(o *explore.Outcome) bool { return i >= len(o.Results) || o.Results[i] != r.Outcomes[0].Results[i] }
		return i < len(r.Outcomes[0].Results) && !slices.ContainsFunc(r.Outcomes, differs)
	}
	if len(r.Outcomes) > 0 {
		text.WriteString("in every outcome:\n")
		for i, result := range r.Outcomes[0].Results {
			if isShared(i) {
				fmt.Fprintf(&text, "  %s\n", result)
			}
		}
	}
	for n, o := range r.Outcomes {
		fmt.Fprintf(&text, "\noutcome %d", n+1)
		if o.Faults > 0 {
			fmt.Fprintf(&text, ", with %s", spelling.Count(o.Faults, "fault"))
		}
		text.WriteString(":\n")
		for i, result := range o.Results {
			if !isShared(i) {
				fmt.Fprintf(&text, "  %s\n", result)
			}
		}
		if o.Final != "" {
			fmt.Fprintf(&text, "  final: %s\n", o.Final)
		}
		if o.Violation != nil {
			fmt.Fprintf(&text, "  %s: %s\n", paintVerdict(checker.Fail, o.Violation.Kind), hanging(o.Violation.Message))
		} else if o.Reason != "" {
			fmt.Fprintf(&text, "  %s: %s\n", paintVerdict(checker.Unknown, "inconclusive"), o.Reason)
		}
		if o.File != "" {
			fmt.Fprintf(&text, "  replay: %s\n", target.ReplaySaved(ProgramName(f.system), o.File))
		}
	}
	fmt.Fprintf(&text, "\n%s: %s, %s, %d failing; txnsim %s\n", paintVerdict(r.Verdict, string(r.Verdict)),
		spelling.Count(r.Schedules, "order"), spelling.Count(len(r.Outcomes), "outcome"), len(r.Failures), r.Version)
	switch {
	case r.Complete:
		fmt.Fprintf(&text, "  complete: %s\n", r.Covers)
	case r.Reason == "":
		text.WriteString("  the search stopped before it had tried every order\n")
	}
	if r.Reason != "" {
		fmt.Fprintf(&text, "  inconclusive: %s\n", r.Reason)
	}
	return text.String()
}
