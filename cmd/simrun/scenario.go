package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/generate"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
)

// scenarioFlags are the flags that choose a scenario and override its set-up.
type scenarioFlags struct {
	seed              uint64
	settings, defects []string
	cmd               *cobra.Command
}

// register adds --set and --defect, and --seed if the command runs one seed.
func (f *scenarioFlags) register(cmd *cobra.Command, withSeed bool) {
	f.cmd = cmd
	if withSeed {
		cmd.Flags().Uint64Var(&f.seed, "seed", 1, "run under seed `N`, which generates the scenario if no file is named")
	}
	cmd.Flags().StringArrayVar(&f.settings, "set", nil, "override a setting, as `NAME=VALUE`; repeats")
	cmd.Flags().StringArrayVar(&f.defects, "defect", nil, "switch on the defect `NAME`; repeats")
}

// load returns the scenario of a file, or of the seed if path is empty, with the flags applied.
func (f *scenarioFlags) load(path string) (*script.Scenario, error) {
	if path == "" {
		s := generate.FromSeed(sim.Seed(f.seed), generate.Options{})
		return s, f.apply(s)
	}
	s, err := scenarios.Load(path)
	if err != nil {
		return nil, err
	}
	if f.cmd.Flags().Changed("seed") {
		s.Seed = sim.Seed(f.seed)
	}
	return s, f.apply(s)
}

func (f *scenarioFlags) apply(s *script.Scenario) error {
	for _, pair := range f.settings {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("--set %q: write NAME=VALUE", pair)
		}
		s.Settings = append(s.Settings, script.Setting{Name: name, Value: value})
	}
	s.Defects = append(s.Defects, f.defects...)
	_, err := s.Config()
	return err
}
