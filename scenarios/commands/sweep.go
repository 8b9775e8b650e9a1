package commands

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/cli"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/scenarios/sweep"
)

// sweepSeeds is how many seeds a sweep takes unless it is given a range.
const sweepSeeds = 20

type sweepFlags struct {
	cli.ScenarioFlags
	plan                 sweep.Plan
	vary                 []string
	seeds, csv, svg, out string
	json                 bool
	files                *output.Set
}

// sweepTable is the kind of the file of --csv.
var sweepTable = output.Report("table of a sweep", `\A[^\n]*verdict,measure,unit,`)

// Sweep returns the command that compares settings.
func Sweep(system harness.System) *cobra.Command {
	var flags sweepFlags
	var measures strings.Builder
	for _, m := range sweep.Measures() {
		fmt.Fprintf(&measures, "  %-22s %s\n", m.Name, m.Summary)
	}
	cmd := &cobra.Command{
		Use:   "sweep SCENARIO... [--vary NAME=A,B,C]...",
		Short: "Compare settings over the same seeds, with the checkers on",
		Long: `Sweep runs every combination of the files and the varied values under the same seeds.
It compares the files if there are several, and otherwise the values of the first --vary,
each with the first. All figures are of the model, in simulated time.

Measures, besides aborted:ERROR and probe:NAME:
` + measures.String() + `
Exit status: 0 passed, 1 a variant broke a checker, 2 bad input, 3 inconclusive.`,
		Example: `  PROGRAM sweep bank.sim --vary locks=pipelined,persistent,in-memory
  PROGRAM sweep transfer.sim crash.sim --vary keys=10,100 --seeds 1-50 --measure locks-lost,outage --svg lost.svg`,
		RunE: flags.run,
	}
	flags.Register(cmd, system, false)
	f := cmd.Flags()
	f.StringArrayVar(&flags.vary, "vary", nil, "vary a setting, a workload's option or defect, as `NAME=A,B,C`; repeats")
	f.StringVar(&flags.plan.Compare, "compare", "", "compare the values of this varied `NAME` instead")
	f.StringVar(&flags.seeds, "seeds", fmt.Sprint("1-", sweepSeeds), "run each variant under the seeds `A-B`, or random ones")
	f.StringSliceVar(&flags.plan.Measures, "measure", nil, "report only these `NAMES` (default: those that are not all zero)")
	f.IntVar(&flags.plan.Jobs, "jobs", 0, "do `N` runs at a time (default: one a core)")
	f.BoolVar(&flags.json, "json", false, "print JSON, not a table")
	f.StringVar(&flags.csv, "csv", "", "also write the figures to `FILE`, as CSV")
	f.StringVar(&flags.svg, "svg", "", "also plot them in `FILE`")
	f.StringVar(&flags.out, "out", "", "save each failing variant's first failure as a scenario in `DIR`")
	return cmd
}

func (f *sweepFlags) run(cmd *cobra.Command, files []string) error {
	if err := f.complete(cmd, files); err != nil {
		return err
	}
	report, err := sweep.Run(cmd.Context(), f.plan)
	if err != nil {
		return err
	}
	if f.json {
		err = cli.PrintJSON(cmd.OutOrStdout(), report)
	} else {
		err = cli.PrintText(cmd.OutOrStdout(), report.Table())
	}
	// One output that cannot be written must not cost the others.
	err = errors.Join(err, f.files.Render(f.csv, report.CSV), f.files.Render(f.svg, report.SVG), f.saveFailures(cmd, report))
	if err != nil {
		return err
	}
	return cli.VerdictStatus(report.Verdict)
}

func (f *sweepFlags) complete(cmd *cobra.Command, files []string) (err error) {
	f.files, err = output.Plan(files,
		output.File{Path: f.csv, Kind: sweepTable}, output.File{Path: f.svg, Kind: output.Plot}, output.File{Path: f.out, Kind: output.Folder})
	if err != nil {
		return err
	}
	for _, file := range files {
		s, err := f.Load(file)
		if err != nil {
			return err
		}
		f.plan.Scenarios = append(f.plan.Scenarios, s)
	}
	for _, text := range f.vary {
		axis, err := sweep.ParseAxis(text)
		if err != nil {
			return err
		}
		f.plan.Vary = append(f.plan.Vary, axis)
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		f.plan.Progress = func(done, total int) {
			if line := fmt.Sprintf("%d of %d runs", done, total); done < total {
				cmd.PrintErrf("%s%s", line, cli.CarriageReturn)
			} else {
				cmd.PrintErrf("%*s%s", len(line), "", cli.CarriageReturn)
			}
		}
	}
	seeds, err := cli.ReadSeeds(cmd, f.seeds, sweepSeeds)
	f.plan.First, f.plan.Last = seeds.First, seeds.Last
	return err
}

func (f *sweepFlags) saveFailures(cmd *cobra.Command, report *sweep.Report) error {
	for i, v := range report.Variants {
		if v.Failed == nil || f.out == "" {
			continue
		}
		name := fmt.Sprintf("variant-%d-seed-%d", i+1, v.Failed.Seed)
		path, err := output.SaveScenario(f.out, name, []byte(v.Scenario(v.Failed.Seed).String()))
		if err != nil {
			return output.CannotWrite(f.out, err)
		}
		cmd.PrintErrf("%s: saved as %s\n", report.Label(v), path)
	}
	return nil
}
