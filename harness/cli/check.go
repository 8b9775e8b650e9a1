package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/draw"
	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/jepsen"
	"github.com/txnsim/txnsim/checker/linear"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/output"
)

type checkFlags struct {
	checker.Options
	model, html, total string
	json               bool
	files              *output.Set
}

// Check returns the command that checks a history file. It is the same for every system.
func Check(harness.System) *cobra.Command {
	var flags checkFlags
	var models []string
	for _, m := range checker.Models() {
		models = append(models, string(m))
	}
	cmd := &cobra.Command{
		Use:   "check [HISTORY...]",
		Short: "Check Jepsen histories against a consistency model",
		Long: `Check reads histories in EDN, JSON or the columns of Jepsen's history.txt, from files or from standard
input, and recognises the workload: list-append, read-write register, compare-and-set register,
key-value, bank, counter, set or monotonic.

Models:
  ` + strings.Join(models, "\n  ") + `

Exit status: 0 passed, 1 an anomaly, 2 bad input, 3 inconclusive.`,
		Example: `  PROGRAM check history.edn
  PROGRAM check history.edn --model strict-serializable --html anomalies.html
  gunzip -c history.json.gz | PROGRAM check --json`,
		RunE: flags.run,
	}
	f := cmd.Flags()
	f.StringVar(&flags.model, "model", "", "the model `M` (each workload has a default)")
	f.BoolVar(&flags.json, "json", false, "print one JSON value for each history")
	f.StringVar(&flags.html, "html", "", "show the verdict, and each anomaly on a time line, in the page `FILE`")
	f.Int64Var(&flags.Budget, "budget", linear.DefaultBudget, "give up a search for a linearization, or for an order of writes, after `N` steps")
	f.StringVar(&flags.total, "total", "", "the sum `N` that a bank must hold (default that of its first read)")
	f.BoolVar(&flags.AllowNegative, "allow-negative", false, "let bank accounts be overdrawn")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("model", cobra.FixedCompletions(models, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

// parse checks the flags, and returns the model that they name, if any.
func (f *checkFlags) parse(cmd *cobra.Command) (checker.Model, error) {
	if f.Budget < 1 {
		return "", errors.New("--budget must be at least 1")
	}
	if cmd.Flags().Changed("total") {
		total, isNumber := history.String(f.total).Number()
		if !isNumber {
			return "", fmt.Errorf("--total must be a number such as 100 or 99.5, not %q", f.total)
		}
		f.Total = total
	}
	if f.model == "" {
		return "", nil
	}
	return checker.ParseModel(f.model)
}

// run checks every file even if one is bad. In the exit status, bad input outranks a failure, and a failure an inconclusive check.
func (f *checkFlags) run(cmd *cobra.Command, files []string) error {
	model, err := f.parse(cmd)
	if err != nil {
		return err
	}
	switch {
	case f.html != "" && len(files) > 1:
		return errors.New("--html draws one history at a time")
	case len(files) == 0:
		if info, err := os.Stdin.Stat(); err == nil && info.Mode()&fs.ModeCharDevice != 0 {
			return fmt.Errorf("name a history file, or pipe one in; see %s --help", cmd.CommandPath())
		}
		files = []string{"-"}
	}
	planned, err := output.Plan(files, output.File{Path: f.html, Kind: output.Page})
	if err != nil {
		return err
	}
	f.files = planned
	quitOnInterrupt(cmd.Context())
	reached := map[Status]bool{}
	for _, file := range files {
		c, err := f.check(cmd.InOrStdin(), file, model)
		if err != nil {
			cmd.PrintErrln(locateInHistory(c.File, err))
			reached[StatusBadInput] = true
			continue
		}
		reached[StatusFailed] = reached[StatusFailed] || c.Verdict == checker.Fail
		reached[StatusInconclusive] = reached[StatusInconclusive] || c.Verdict == checker.Unknown
		if err := errors.Join(f.print(cmd.OutOrStdout(), c), f.draw(c)); err != nil {
			return err
		}
	}
	for _, s := range []Status{StatusBadInput, StatusFailed, StatusInconclusive} {
		if reached[s] {
			return s
		}
	}
	return nil
}

// A checkedHistory is the result for one file.
type checkedHistory struct {
	File       string           `json:"file"`
	Workload   history.Workload `json:"workload"`
	Model      checker.Model    `json:"model"`
	Operations int              `json:"operations"`
	checker.Result
	history history.History
}

func (f *checkFlags) check(stdin io.Reader, file string, model checker.Model) (checkedHistory, error) {
	c := checkedHistory{File: file, Model: model}
	in := stdin
	if file == "-" {
		c.File = "<stdin>"
	} else {
		opened, err := os.Open(file)
		if err != nil {
			return c, err
		}
		defer opened.Close() //nolint:errcheck // It was only read.
		in = opened
	}
	h, err := jepsen.Read(in)
	if err != nil {
		return c, err
	}
	c.history = h
	c.Workload = h.Workload
	c.Operations = len(h.Ops)
	if model == "" {
		c.Model = checker.DefaultModel(c.history)
	}
	c.Result, err = f.Check(c.history, c.Model)
	return c, err
}

// locateInHistory puts an error in the form file:line: cause.
func locateInHistory(file string, err error) string {
	if bad, ok := errors.AsType[*history.Error](err); ok && bad.Line > 0 {
		return fmt.Sprintf("%s:%d: %s", file, bad.Line, bad.Cause)
	}
	return fmt.Sprintf("%s: %v", file, output.WithoutPath(err))
}

func (c checkedHistory) headline() string {
	return fmt.Sprintf("%s: %s under %s (%s, %d %s)", c.File, c.Verdict, c.Model, c.Workload, c.Operations, english.PluralWord(c.Operations, "operation", ""))
}

func (f *checkFlags) print(w io.Writer, c checkedHistory) error {
	if f.json {
		return PrintJSON(w, c)
	}
	text := c.headline() + "\n"
	if c.Reason != "" {
		text += fmt.Sprintf("  not complete: %s\n", c.Reason)
	}
	for _, a := range c.Anomalies {
		text += fmt.Sprintf("\n%s: %s\n", a.Kind, a.Message)
	}
	if c.Omitted > 0 {
		text += fmt.Sprintf("\n%d more of these kinds %s not shown.\n", c.Omitted, english.PluralWord(c.Omitted, "is", "are"))
	}
	return PrintText(w, text)
}

func (f *checkFlags) draw(c checkedHistory) error {
	return f.files.Render(f.html, func(w io.Writer) error { return draw.HistoryPage(w, c.headline(), c.Result, c.history) })
}
