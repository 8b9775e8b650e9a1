package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/harness/shrink"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/sim"
)

type shrinkFlags struct {
	ScenarioFlags
	kind, out string
	json      bool
	files     *output.Set
}

// A shrunkScenario is the result as --json prints it.
type shrunkScenario struct {
	Scenario     string            `json:"scenario"`
	Seed         sim.Seed          `json:"seed"`
	Violation    harness.Violation `json:"violation"`
	Steps        int               `json:"steps"`
	FailingSeeds int               `json:"failing_seeds"`
	Seeds        int               `json:"seeds"`
	Version      string            `json:"version"`
}

func shrinkCommand(system harness.System) *cobra.Command {
	var flags shrinkFlags
	cmd := &cobra.Command{
		Use:   "shrink [SCENARIO]",
		Short: "Cut a failing scenario down to a few steps",
		Long: `Shrink prints the smallest scenario that it can find with the same kind of violation. It turns
workloads and random faults into explicit steps, and pins races so that they fail under any seed.
With no file, it shrinks the scenario that --seed generates. Ctrl-C prints the best so far.

Exit status: 0 it printed a scenario, 2 bad input or a scenario that does not fail.`,
		Example: `  PROGRAM shrink failure.sim > small.sim
  PROGRAM shrink --seed 42 --defect NAME --out small.sim`,
		Args: cobra.MaximumNArgs(1),
		RunE: flags.run,
	}
	flags.Register(cmd, system, true)
	flags.registerAllow()
	cmd.Flags().StringVar(&flags.kind, "kind", "", "keep a violation of this `KIND` (default: the run's first)")
	cmd.Flags().StringVar(&flags.out, "out", "", "write the scenario to `FILE`, and not to standard output")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the scenario and its figures as one JSON value")
	return cmd
}

func (f *shrinkFlags) run(cmd *cobra.Command, args []string) error {
	var path string
	if len(args) > 0 {
		path = args[0]
	}
	if path == "" && !cmd.Flags().Changed("seed") {
		return fmt.Errorf("name a scenario file, or a --seed that fails; see %s --help", cmd.CommandPath())
	}
	t, err := f.targetOf(path)
	if err != nil {
		return err
	}
	f.files, err = output.Plan(args, output.File{Path: f.out, Kind: output.Scenario})
	if err != nil {
		return err
	}
	result, err := shrink.Shrink(cmd.Context(), t.At(f.seedOf(t)), shrink.Options{Kind: f.kind, Allow: t.Allow})
	if err != nil && cmd.Context().Err() != nil {
		return cmd.Context().Err()
	}
	if errors.Is(err, shrink.ErrNoFailure) && path != "" {
		return fmt.Errorf("%s: %w", path, err)
	} else if err != nil {
		return err
	}
	harness.NoteRecurrence(cmd.Context(), result.Scenario, result.Violation.Kind, t.Allow)
	if err = f.print(cmd, result); err == nil && !f.json && f.out == "" {
		cmd.PrintErrln() // sets the summary apart, where both streams go to one place
	}
	if cmd.Context().Err() != nil {
		cmd.PrintErrln("this is the best that was found before the interrupt")
	}
	cmd.PrintErrf("%s in %s, under %d of %d seeds\n", result.Violation.Kind, spelling.Count(result.Steps, "step"), result.FailingSeeds, shrink.Seeds)
	return err
}

func (f *shrinkFlags) print(cmd *cobra.Command, r *shrink.Result) error {
	text := scenarioText(r.Scenario)
	if err := f.files.Write(f.out, []byte(text)); err != nil {
		return err
	}
	switch {
	case f.json:
		shown := shrunkScenario{text, r.Scenario.Seed, r.Violation, r.Steps, r.FailingSeeds, shrink.Seeds, harness.Version()}
		return PrintJSON(cmd.OutOrStdout(), shown)
	case f.out == "":
		return printScenario(string(output.Scenario.Content([]byte(text))))
	}
	return nil
}
