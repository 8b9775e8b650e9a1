package scenarios_test

import (
	"slices"
	"testing"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/sim/choose"
)

// A draw that went round the chooser would follow the new seed, and change the digest.
func TestEveryDecisionOfTheModelGoesToTheChooser(t *testing.T) {
	for seed := sim.Seed(1); seed <= 20; seed++ {
		plan := harness.Generate(scenarios.Model, seed, harness.Focus{})
		digest := func(c sim.Chooser) sim.Digest {
			result, err := scenarios.Run(t.Context(), plan, scenarios.Options{Chooser: c})
			if err != nil {
				t.Fatal(err)
			}
			return result.Digest
		}
		recorder := choose.NewRecorder(sim.Seeded{})
		plain, recorded := digest(nil), digest(recorder)
		plan.Seed += 1000
		replayer := choose.NewReplayer(recorder.Record())
		if replayed := digest(replayer); recorded != plain || replayed != plain || replayer.Err() != nil {
			t.Errorf("seed %d: digest %s is recorded as %s, and replays as %s: %v", seed, plain, recorded, replayed, replayer.Err())
		}
	}
}

// Package node sees only the points of the packages that it imports.
func TestTheModelsCatalogIsComplete(t *testing.T) {
	const module = "github.com/txnsim/txnsim/"
	declared := sim.DeclaredIn(module+"world", module+"txn", module+"memlock", module+"node")
	if !slices.Equal(node.Points().Points(), declared.Points()) {
		t.Errorf("the catalog has %v, but the model declares %v", node.Points().Names(), declared.Names())
	}
}
