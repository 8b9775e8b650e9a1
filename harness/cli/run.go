package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/jepsen"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/sim"
)

type runFlags struct {
	ScenarioFlags
	seeds, junit, history string
	json, trace, print    bool
	files                 *output.Set
}

func runCommand(system harness.System) *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [SCENARIO...]",
		Short: "Run scenarios and check them",
		Long: `Run runs each scenario file, and each .sim file under a folder, and checks what happened.
With no file, the seed generates the scenario.

Exit status: 0 passed, 1 a violation or an unmet expectation, 2 bad input, 3 inconclusive.`,
		Example: `  PROGRAM run --seed 42
  PROGRAM run race.sim --set NAME=VALUE --trace
  PROGRAM run failures/ --seeds 1-20 --junit report.xml
  PROGRAM run --seed 42 --print > seed-42.sim`,
		RunE: flags.run,
	}
	flags.Register(cmd, system, true)
	flags.registerAllow()
	f := cmd.Flags()
	f.StringVar(&flags.seeds, "seeds", "", "run under each seed of `A-B`, or under a random one")
	f.BoolVar(&flags.json, "json", false, "print one JSON value for each run")
	f.StringVar(&flags.junit, "junit", "", "write a JUnit report to `FILE`")
	f.BoolVar(&flags.trace, "trace", false, "print every event with its time since the first step (to standard error, with --json)")
	f.StringVar(&flags.history, "history", "", "write the run's Jepsen history to `FILE`")
	f.BoolVar(&flags.print, "print", false, "print the scenario instead of running it")
	return cmd
}

// A plannedRun is a target and its seeds.
type plannedRun struct {
	fuzz.Target
	seeds fuzz.Seeds
}

// plan reads every file, so that a mistake in one shows before anything runs.
func (f *runFlags) plan(paths []string) (plan []plannedRun, err error) {
	var files []*harness.Plan
	for _, path := range paths {
		found, bad := fuzz.Load(f.system, path)
		files = append(files, found...)
		err = errors.Join(err, bad)
	}
	if err != nil {
		return nil, err
	}
	var inputs []string
	for _, s := range files {
		inputs = append(inputs, s.Name)
	}
	mentionFiles(inputs...)
	f.files, err = output.Plan(inputs, output.File{Path: f.junit, Kind: output.JUnit}, output.File{Path: f.history, Kind: output.History})
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		files = append(files, nil)
	}
	var seeds fuzz.Seeds
	ranged := f.cmd.Flags().Changed("seeds")
	if ranged {
		if seeds, err = ReadSeeds(f.cmd, f.seeds, 1); err != nil {
			return nil, err
		}
	}
	single := len(files) == 1 && seeds.First == seeds.Last
	switch {
	case ranged && f.cmd.Flags().Changed("seed"):
		return nil, errors.New("give --seed or --seeds, not both")
	case seeds.Last == fuzz.Endless && seeds.First != seeds.Last:
		return nil, errors.New("run needs a last seed, as in --seeds 1-20; fuzz can go on without one")
	case !single && (f.print || f.history != ""):
		return nil, errors.New("--print and --history take one scenario and one seed")
	case f.print && (f.json || f.trace || f.junit != "" || f.history != ""):
		return nil, errors.New("--print runs nothing, so it cannot go with --json, --trace, --junit or --history")
	}
	for _, s := range files {
		target, err := f.target(s)
		if err != nil {
			return nil, err
		}
		if !ranged {
			seeds = fuzz.Seeds{First: f.seedOf(target), Last: f.seedOf(target)}
		}
		plan = append(plan, plannedRun{target, seeds})
	}
	return plan, nil
}

func (f *runFlags) run(cmd *cobra.Command, paths []string) error {
	plan, err := f.plan(paths)
	if err != nil {
		return err
	}
	if f.print {
		return printScenario(scenarioText(plan[0].At(plan[0].seeds.First)))
	}
	var done tally
	err = f.runAll(plan, &done)
	if err == nil && done.runs > 1 && !f.json {
		err = PrintText(cmd.OutOrStdout(), fmt.Sprintf("\n%s: %d passed, %d failed, %d inconclusive\n",
			spelling.Count(done.runs, "run"), done.runs-done.failed-done.inconclusive, done.failed, done.inconclusive))
	}
	err = errors.Join(err, writeJUnit(f.files, f.junit, cmd.CommandPath(), done.cases))
	switch {
	case err != nil:
		return err
	case done.failed > 0:
		return StatusFailed
	case cmd.Context().Err() != nil, done.inconclusive > 0:
		return StatusInconclusive
	}
	return nil
}

// A tally counts the runs that have a verdict.
type tally struct {
	runs, failed, inconclusive int
	cases                      []fuzz.Case // only for --junit
}

// runAll stops at an error or an interrupt.
func (f *runFlags) runAll(plan []plannedRun, done *tally) error {
	for _, p := range plan {
		for seed := range p.seeds.In(fuzz.Shard{}) {
			c, err := f.runOne(p.Target, seed)
			if c.Verdict != "" {
				done.add(c, f.junit != "")
			}
			if err != nil || f.cmd.Context().Err() != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tally) add(c fuzz.Case, keep bool) {
	t.runs++
	switch c.Verdict {
	case checker.Fail:
		t.failed++
	case checker.Unknown:
		t.inconclusive++
	case checker.Pass:
	}
	if keep {
		t.cases = append(t.cases, c)
	}
}

// runOne runs and prints one run. It returns the case even if it could not write it.
func (f *runFlags) runOne(t fuzz.Target, seed sim.Seed) (fuzz.Case, error) {
	s := t.At(seed)
	options := harness.Options{Allow: t.Allow, History: f.history != ""}
	trace := newTracePrinter(f.cmd.OutOrStdout())
	if f.json {
		trace = newTracePrinter(f.cmd.ErrOrStderr())
	}
	if f.trace {
		options.Trace = trace.add
	}
	result, err := harness.Replay(f.cmd.Context(), s, options)
	if f.cmd.Context().Err() != nil && result == nil {
		result = &harness.Result{Verdict: checker.Unknown, Reason: "the run was interrupted", Seed: seed, Violations: []harness.Violation{}}
	} else if err != nil {
		return fuzz.Case{}, err
	}
	shown := shownRun{countWordsOf(f.system), t.File(), result, t.Replay(ProgramName(f.system), seed), harness.Version()}
	cause, failed := result.Cause()
	if err = trace.finish(); err == nil && f.json {
		err = PrintJSON(f.cmd.OutOrStdout(), shown)
	} else if err == nil {
		err = PrintText(f.cmd.OutOrStdout(), shown.String())
	}
	if err != nil && failed {
		err = fmt.Errorf("%w\nseed %d fails with %s: %s", err, seed, cause.Kind, shown.Replay)
	}
	return fuzz.Case{
		Class: cmp.Or(t.File(), "generated"), Name: fmt.Sprint("seed ", seed), Verdict: result.Verdict,
		Kind: cause.Kind, Message: cmp.Or(cause.Message, result.Reason), Replay: []string{shown.Replay},
	}, errors.Join(err, f.writeHistory(result))
}

func (f *runFlags) writeHistory(result *harness.Result) error {
	if f.history == "" || f.cmd.Context().Err() != nil && result.History.Workload == "" {
		return nil
	}
	return WriteHistory(f.files, f.history, result)
}

// WriteHistory writes a run's Jepsen history to one of a command's files.
func WriteHistory(files *output.Set, path string, result *harness.Result) error {
	if len(result.History.Ops) == 0 {
		return output.CannotWrite(path, errors.New("the run has no history: no client read or wrote anything that a history can hold, or a raw step ran"))
	}
	return files.Render(path, func(w io.Writer) error { return jepsen.Write(w, result.History) })
}
