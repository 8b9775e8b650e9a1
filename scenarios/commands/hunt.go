// Package commands has the commands that only TiKV has, to go with those of package cli.
package commands

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/cli"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/harness/shrink"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/scenarios/hunt"
	"github.com/txnsim/txnsim/scenarios/script"
)

type huntFlags struct {
	hunt.Options
	out   string
	json  bool
	files *output.Set
}

// Hunt returns the command that measures the fuzzer on each defect.
func Hunt(system harness.System) *cobra.Command {
	flags := huntFlags{Options: hunt.Options{System: system}}
	cmd := &cobra.Command{
		Use:   "hunt [DEFECT...]",
		Short: "Measure how soon the fuzzer finds each defect, and how far it shrinks",
		Long: `Hunt switches on each defect in turn, or each of those named, searches for it from several
far-apart seeds, and shrinks what it finds. It prints the medians as a Markdown table.

Exit status: 0 every search found its defect, 2 bad input, 3 one did not.`,
		Example: `  PROGRAM hunt read-ignores-locks --starts 3
  PROGRAM hunt --out shrunk > table.md`,
		ValidArgsFunction: cli.CompleteTopic(system, "defects"),
		RunE:              flags.run,
	}
	f := cmd.Flags()
	f.IntVar(&flags.Starts, "starts", 5, "search from `N` starting seeds")
	f.DurationVar(&flags.Time, "time", time.Minute, "give each search at most `D`")
	f.IntVar(&flags.Shrinks, "shrinks", 5, "shrink the first `N` failures of each defect")
	f.DurationVar(&flags.ShrinkTime, "shrink-time", time.Minute, "shrink each failure for at most `D`")
	f.DurationVar(&flags.BlindTime, "blind-time", 10*time.Second, "give the search with invariants=false at most `D`")
	f.IntVar(&flags.Jobs, "jobs", runtime.GOMAXPROCS(0), "run `N` seeds at once")
	f.StringVar(&flags.out, "out", "", "save each defect's best shrunk scenario as NAME.sim in `DIR`")
	f.BoolVar(&flags.json, "json", false, "print one JSON value, with every search")
	return cmd
}

// prepare returns the defects to hunt.
func (f *huntFlags) prepare(names []string) ([]defect.Entry, error) {
	switch {
	case f.Starts < 1 || f.Jobs < 1:
		return nil, errors.New("--starts and --jobs must be at least 1")
	case min(f.Time, f.ShrinkTime, f.BlindTime) <= 0:
		return nil, errors.New("--time, --shrink-time and --blind-time must be above zero")
	case f.Shrinks < 0 || f.Shrinks == 0 && f.out != "":
		return nil, errors.New("--shrinks must be at least 0, or 1 with --out")
	}
	c, err := script.Config(&script.Scenario{System: f.System, Defects: names})
	if err != nil {
		return nil, err
	}
	var entries []defect.Entry
	for _, entry := range defect.Catalogue() {
		if len(names) > 0 && !c.Defects.Has(entry.Defect) {
			continue
		}
		err := hunt.Check(f.System, entry)
		if err == nil {
			entries = append(entries, entry)
		} else if len(names) > 0 {
			return nil, err
		}
	}
	if f.out == "" {
		return entries, nil
	}
	files := []output.File{{Path: f.out, Kind: output.Folder}}
	for _, entry := range entries {
		files = append(files, output.File{Path: f.fileOf(entry.Name), Kind: output.Scenario})
	}
	f.files, err = output.Plan(nil, files...)
	if err != nil {
		return nil, err
	}
	return entries, output.CannotWrite(f.out, os.MkdirAll(f.out, 0o777))
}

func (f *huntFlags) fileOf(defectName string) string { return filepath.Join(f.out, defectName+".sim") }

func (f *huntFlags) run(cmd *cobra.Command, names []string) error {
	entries, err := f.prepare(names)
	if err != nil {
		return err
	}
	results := []*hunt.Result{}
	ending := cli.StatusPassed
	for i, entry := range entries {
		r, bad := hunt.Defect(cmd.Context(), entry, f.Options)
		if cmd.Context().Err() != nil {
			ending = cli.StatusInconclusive
			break
		} else if bad != nil {
			return bad
		}
		cmd.PrintErrf("%d/%d %s\n", i+1, len(entries), f.row(r))
		for _, s := range r.Searches {
			for _, seed := range s.Unrelated {
				cmd.PrintErrf("seed %d fails without the defect too, and does not count\n", seed)
			}
		}
		results = append(results, r)
		if r.Found < f.Starts {
			ending = cli.StatusInconclusive
		}
		if f.out != "" && r.Best != nil {
			err = errors.Join(err, f.files.Write(f.fileOf(r.Defect), []byte(r.Best.String())))
		}
	}
	return cmp.Or[error](errors.Join(err, f.print(cmd, results)), ending)
}

func (f *huntFlags) print(cmd *cobra.Command, results []*hunt.Result) error {
	all := hunt.Overall(results)
	if f.json {
		return cli.PrintJSON(cmd.OutOrStdout(), struct {
			Version string         `json:"version"`
			Jobs    int            `json:"jobs"`
			Defects []*hunt.Result `json:"defects"`
			Medians hunt.Medians   `json:"medians"`
		}{harness.Version(), f.Jobs, results, all})
	}
	var text strings.Builder
	text.WriteString("| Defect | Origin | Found | Seeds | Seconds | Checker | Kind ")
	fmt.Fprintf(&text, "| Steps | Fails of %d | Seconds to shrink | Without invariants |\n", shrink.Seeds)
	text.WriteString("|---|---|--:|--:|--:|---|---|--:|--:|--:|---|\n")
	found, blind := 0, 0
	for _, r := range results {
		text.WriteString(f.row(r) + "\n")
		found += r.Found
		if r.WithoutInvariants {
			blind++
		}
	}
	fmt.Fprintf(&text, "| **Median** | | %d/%d | %s | | | %s | %d/%d |\n",
		found, len(results)*f.Starts, searchCells(all), shrinkCells(all), blind, len(results))
	fmt.Fprintf(&text, "\nMedians of %s, with %s and at most %s each; txnsim %s.\n",
		spelling.Count(f.Starts, "start"), spelling.Count(f.Jobs, "job"), f.Time, harness.Version())
	return cli.PrintText(cmd.OutOrStdout(), text.String())
}

func (f *huntFlags) row(r *hunt.Result) string {
	return fmt.Sprintf("| `%s` | %s | %d/%d | %s | %s | %s | %s | %s |", r.Defect, cmp.Or(r.Origin, "made up"), r.Found, f.Starts,
		searchCells(r.Medians), cmp.Or(r.Checker, "-"), cmp.Or(r.Kind, "-"), shrinkCells(r.Medians),
		map[bool]string{true: "yes", false: "no"}[r.WithoutInvariants])
}

func searchCells(m hunt.Medians) string { return huntCell(m.Seeds, 0) + " | " + huntCell(m.Seconds, 2) }

func shrinkCells(m hunt.Medians) string {
	return huntCell(m.Steps, -1) + " | " + huntCell(m.FailingSeeds, -1) + " | " + huntCell(m.ShrinkSeconds, 1)
}

func huntCell(figure hunt.Figure, decimals int) string {
	switch x := float64(figure); {
	case math.IsNaN(x):
		return "-"
	case math.IsInf(x, 0):
		return "over"
	default:
		return strconv.FormatFloat(x, 'f', decimals, 64)
	}
}
