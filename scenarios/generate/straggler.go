package generate

import (
	"strconv"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// drawStraggler has one store miss the planned changes of a finished interleaving, and makes it the readers' favourite.
//
// A replica that is up to date reads as its leader does. One that has missed a transfer, a split or a merge acts on an
// old leader or an old range until the next message reaches it, and a random fault seldom ends just before a read.
func (g *generator) drawStraggler() {
	const missedPercent = 70 // It also has to meet some changes as they happen.
	g.straggler = txn.StoreID(sim.Between(g, 1, g.cluster.Stores))
	var steps []harness.Step
	for i, step := range g.scenario.Steps {
		if !changesRegion(step.Action) || !g.chance(missedPercent) {
			steps = append(steps, step)
			continue
		}
		rule := faults.Rule{Verb: faults.Drop, Name: "missed" + strconv.Itoa(i), Moment: faults.Moment{Point: "raft", Store: g.straggler.String()}}
		steps = append(steps, harness.StepOf(rule), step, harness.Step{Action: harness.Sleep{For: g.tick / 10}}, harness.StepOf(rule.End()))
	}
	g.scenario.Steps = steps
}

func changesRegion(action harness.Action) bool {
	switch action.(type) {
	case script.Transfer, script.Split, script.Merge:
		return true
	}
	return false
}
