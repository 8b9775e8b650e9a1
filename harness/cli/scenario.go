package cli

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/sim"
)

// ScenarioFlags are the flags that choose a scenario and override its set-up.
type ScenarioFlags struct {
	seed              uint64
	settings, defects []string
	focus, model      string
	allowed, without  []string
	cmd               *cobra.Command
	system            harness.System
}

// Register adds --set and --defect. If the command runs one seed, it adds --seed, --focus and --without, which change what a seed generates.
func (f *ScenarioFlags) Register(cmd *cobra.Command, system harness.System, withSeed bool) {
	f.system = system
	f.cmd = cmd
	if withSeed {
		cmd.Flags().Uint64Var(&f.seed, "seed", 1, "run under seed `N`, which generates the scenario if no file is named")
		f.registerFocus()
	}
	cmd.Flags().StringArrayVar(&f.settings, "set", nil, "override a setting, as `NAME=VALUE`; repeats")
	cmd.Flags().StringArrayVar(&f.defects, "defect", nil, "switch on the defect `NAME`; repeats")
	if slices.ContainsFunc(system.Catalog().Settings, func(s harness.SettingInfo) bool { return s.Name == modelSetting }) {
		cmd.Flags().StringVar(&f.model, "model", "", "hold transactions to the isolation model `M`, such as serializable; short for --set model=M")
	}
}

// modelSetting is the setting behind --model. A system that lacks it has no such flag.
const modelSetting = "model"

func (f *ScenarioFlags) registerFocus() {
	f.cmd.Flags().StringVar(&f.focus, "focus", "", "aim random faults at `PROBE`")
	f.cmd.Flags().StringSliceVar(&f.without, "without", nil, "keep each `FEATURE` of a list out of generated scenarios")
}

func (f *ScenarioFlags) registerAllow() {
	f.cmd.Flags().StringArrayVar(&f.allowed, "allow", nil, "count violations of this `KIND`, and go on; repeats")
}

// allowedKinds takes each value of --allow as a list, unless all of it names a kind: a user's own rule may have a comma in its name.
func (f *ScenarioFlags) allowedKinds() (kinds []string) {
	for _, value := range f.allowed {
		if _, err := spelling.Spell("violation", value, f.system.Catalog().KindNames()); err == nil {
			kinds = append(kinds, value)
		} else if value != "" {
			kinds = append(kinds, strings.Split(value, ",")...)
		}
	}
	return kinds
}

// target applies the flags to a scenario or, if that is nil, to generated ones.
func (f *ScenarioFlags) target(s *harness.Plan) (fuzz.Target, error) {
	settings := slices.Clone(f.settings)
	if f.cmd.Flags().Changed("model") {
		settings = append(settings, modelSetting+"="+f.model)
	}
	t := fuzz.Target{System: f.system, Scenario: s, Settings: settings, Defects: f.defects, Focus: f.focus, Without: f.without, Allow: f.allowedKinds()}
	return t.Checked()
}

// targetOf is target for the scenario of a file, or for generated ones if path is empty.
func (f *ScenarioFlags) targetOf(path string) (fuzz.Target, error) {
	if path == "" {
		return f.target(nil)
	}
	s, err := harness.Load(f.system, path)
	if err != nil {
		return fuzz.Target{}, err
	}
	return f.target(s)
}

// seedOf returns the seed of --seed, or else the scenario's own.
func (f *ScenarioFlags) seedOf(t fuzz.Target) sim.Seed {
	if t.Scenario == nil || f.cmd.Flags().Changed("seed") {
		return sim.Seed(f.seed)
	}
	return t.Scenario.Seed
}

// Load returns the scenario of a file, or of the seed if path is empty, with the flags applied.
func (f *ScenarioFlags) Load(path string) (*harness.Plan, error) {
	t, err := f.targetOf(path)
	if err != nil {
		return nil, err
	}
	return t.At(f.seedOf(t)), nil
}

// LoadOrEmpty is Load, but with no path it starts from the scenario of an empty file.
func (f *ScenarioFlags) LoadOrEmpty(path string) (*harness.Plan, error) {
	if path != "" {
		return f.Load(path)
	}
	t, err := f.target(harness.NewPlan(f.system))
	if err != nil {
		return nil, err
	}
	return t.At(f.seedOf(t)), nil
}

// ReadSeeds reads the value of --seeds. For "random" it gives that many from a fresh one, or no end if count is 0.
func ReadSeeds(cmd *cobra.Command, text string, count sim.Seed) (fuzz.Seeds, error) {
	if !strings.EqualFold(text, "random") {
		return fuzz.ParseSeeds(text)
	}
	// Every reader of JSON keeps a number of this size exactly.
	seeds := fuzz.Seeds{First: rand.N[sim.Seed](1e12), Last: fuzz.Endless}
	if count > 0 {
		seeds.Last = seeds.First + count - 1
	}
	cmd.PrintErrf("starting at seed %d\n", seeds.First)
	return seeds, nil
}
