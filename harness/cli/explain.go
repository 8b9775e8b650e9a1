package cli

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/harness/story"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/sim"
)

type explainFlags struct {
	ScenarioFlags
	filter story.Filter
	// against and againstSeed name the run to compare with.
	against     []string
	againstSeed uint64
	html        string
	json        bool
	files       *output.Set
}

func explainCommand(system harness.System) *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain [SCENARIO]",
		Short: "Tell the story of one run, in the terminal or as a page",
		Long: `Explain runs a scenario once, and tells what happened in plain sentences. It keeps what bears on the
violation, or on the script's own steps. It compares the run with another: the same without its
defects or, if it fails without any, the nearest that passes. Then ! marks the first thing that
happens only in this run, and ? what happens in the other instead. The exit status is that of run.`,
		Example: `  PROGRAM explain failure.sim
  PROGRAM explain failure.sim --html failure.html
  PROGRAM explain failure.sim --against-seed 2
  PROGRAM explain --seed 7 --store s1 --from 2s --until 3s --all`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := f.Load(append(args, "")[0])
			if err != nil {
				return err
			}
			f.files, err = output.Plan(args, output.File{Path: f.html, Kind: output.Page})
			if err != nil {
				return err
			}
			return f.explain(cmd, s)
		},
	}
	f.Register(cmd, system, true)
	flags := cmd.Flags()
	flags.StringVar(&f.html, "html", "", "also write a page that steps through the whole run to `FILE`")
	flags.StringArrayVar(&f.filter.Keys, "key", nil, "tell only what concerns `KEY`; repeats")
	flags.StringArrayVar(&f.filter.Txns, "txn", nil, "tell only what concerns one client or "+system.Catalog().Unit()+", by its `NAME` in the story; repeats")
	flags.StringArrayVar(&f.filter.Stores, "store", nil, "tell only what `STORE` does; repeats")
	flags.DurationVar(&f.filter.From, "from", 0, "start at `TIME` after the script's first step")
	flags.DurationVar(&f.filter.Until, "until", 0, "stop at `TIME` after the script's first step")
	flags.BoolVar(&f.filter.All, "all", false, "fold nothing, and tell retries and redirects too")
	flags.StringArrayVar(&f.against, "against", nil, "compare with the run that has this setting, as `NAME=VALUE`; repeats")
	flags.Uint64Var(&f.againstSeed, "against-seed", 0, "compare with the run of the same steps under seed `N`")
	flags.BoolVar(&f.json, "json", false, "print the result and the story's lines as one JSON value")
	return cmd
}

func (f *explainFlags) storyOptions(cmd *cobra.Command, catalog *harness.Catalog) (options story.Options, err error) {
	for _, pair := range f.against {
		name, value, isPair := strings.Cut(pair, "=")
		if !isPair {
			return options, fmt.Errorf("--against %q: write NAME=VALUE", pair)
		}
		setting := harness.Setting{Name: name, Value: value}
		if err := catalog.CheckSetting(setting); err != nil {
			return options, fmt.Errorf("--against: %w", err)
		}
		options.Against = append(options.Against, setting)
	}
	if cmd.Flags().Changed("against-seed") {
		options.AgainstSeed = new(sim.Seed(f.againstSeed))
	}
	if f.html == "" {
		options.Purpose = transcript.ForText
	}
	return options, nil
}

func (f *explainFlags) explain(cmd *cobra.Command, plan *harness.Plan) error {
	options, err := f.storyOptions(cmd, plan.System.Catalog())
	if err != nil {
		return err
	}
	told, err := options.Tell(cmd.Context(), plan)
	if err != nil {
		return err
	}
	var text, page bytes.Buffer
	if err := f.tell(&text, told); err != nil {
		return err
	}
	if f.html != "" {
		if err := told.Page(&page); err != nil {
			return err
		}
	}
	if err := f.files.Write(f.html, page.Bytes()); err != nil {
		return err
	}
	if _, err := text.WriteTo(cmd.OutOrStdout()); err != nil {
		return output.CannotWrite("the output", err)
	}
	return VerdictStatus(told.Result.Verdict)
}

func (f *explainFlags) tell(text *bytes.Buffer, told *story.Story) error {
	if !f.json {
		return told.Text(text, f.filter)
	}
	lines, err := told.Lines(f.filter)
	if err != nil {
		return err
	}
	return PrintJSON(text, struct {
		*harness.Result
		Story    []story.Line `json:"story"`
		Evidence []story.Line `json:"evidence"`
	}{told.Result, lines, told.Evidence()})
}
