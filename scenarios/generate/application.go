package generate

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/operation"
	"github.com/txnsim/txnsim/scenarios/app"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// drawApplication draws a workload of the user's operations, and adds no step that writes anything else.
func (g *generator) drawApplication(a *app.App) {
	g.cluster.Stores = sim.Pick(g, 3, 3, 3, 4, 5)
	g.drawSplits(a.Keys())
	g.drawSettings(false)
	g.keepUsable()
	g.drawFaultKinds()
	w := operation.Workload{
		Clients: sim.Between(g, 2, 5),
		// A short run keeps the data near the first rows, which the user chose so that something can go wrong.
		Operations: sim.Between(g, 20, 60),
		Think:      sim.Pick(g, 0, 0, g.tick/10, g.tick/2),
	}
	g.drawDeadlines(&w)
	g.add(w)
	g.add(harness.RandomFaults{Only: g.kinds, Every: sim.Pick[time.Duration](g, 6, 12, 24, 48) * max(g.tick/4, w.Think), Focus: g.Probe})

	// Applications mishandle these two most, so most seeds have them, at the pace of the operations.
	const lostCommitsPercent, crashesPercent = 70, 40
	var own []string
	if g.chance(lostCommitsPercent) {
		own = append(own, app.LoseCommitKind)
	}
	if g.chance(crashesPercent) {
		own = append(own, "crash-client")
	}
	if own != nil {
		g.add(harness.RandomFaults{Only: own})
	}
}

// keepUsable takes back the drawn settings that only suit a test of the protocol.
//
// An application meets today's TiKV, with its known holes. It tells nobody of its open transactions, and relies on the
// default gc-life-time instead. And if calls timed out while a store kept them waiting for a lock, little else would happen.
func (g *generator) keepUsable() {
	g.scenario.Settings = slices.DeleteFunc(g.scenario.Settings, func(s harness.Setting) bool {
		return s.Name == "rules" || s.Name == "gc-life-time" || s.Name == "rpc-timeout"
	})
	g.set("rpc-timeout", max(g.times["rpc-timeout"], 2*g.times["wait-for-lock-timeout"]))
}

// drawSplits puts the first rows in one Region or in several, so that a commit may or may not need more than one store.
func (g *generator) drawSplits(keys []txn.Key) {
	// Letters and digits also divide the keys that the operations add.
	candidates := slices.Concat(keys, []txn.Key{"5", "d", "h", "m", "r"})
	splits := sim.Shuffled(g, candidates)[:sim.Pick(g, 0, 1, 2, 3, 5)]
	slices.Sort(splits)
	g.cluster.Regions = slices.Compact(splits)
}

// drawDeadlines makes the deadlines about as long as an operation, so that they pass in each of its stages.
func (g *generator) drawDeadlines(w *operation.Workload) {
	w.Hurried = sim.Pick(g, 0, 10, 10, 30)
	if w.Hurried > 0 {
		w.Timeout = sim.Pick[time.Duration](g, 4, 8, 32) * g.chosenConfig().WriteLatency()
	}
}
