package generate

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/workload"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// These shares of the scenarios have each of the other forms of read.
const scansPercent, replicasPercent, pastPercent = 30, 25, 12

// varyReads gives the reads of a finished interleaving their other forms, each in a share of the scenarios.
func (g *generator) varyReads() {
	if g.chance(scansPercent) {
		g.varyScans()
	}
	if g.chance(replicasPercent) {
		g.readOnReplicas()
	}
	if g.chance(pastPercent) {
		g.addReadsOfThePast()
	}
}

// varyLoadReads is varyReads for a load.
func (g *generator) varyLoadReads(w script.Workload) script.Workload {
	if g.chance(scansPercent) {
		g.drawPageSize()
		w.VariedScans = 100
	}
	if g.chance(replicasPercent) {
		w.ReplicaReads = sim.Pick(g, 50, 100)
	}
	if g.chance(pastPercent) {
		w.Stale = g.drawStaleness(g.advanceInterval(g.tick/2, g.tick, 2*g.tick))
	}
	return w
}

// drawPageSize makes pages so small that a Region can change between two of them.
func (g *generator) drawPageSize() { g.set("scan-batch-size", sim.Pick(g, 2, 2, 3)) }

// drawStaleness falls on either side of the age of a safe timestamp.
func (g *generator) drawStaleness(interval time.Duration) time.Duration {
	return sim.Pick(g, interval/2, interval, 3*interval/2, 3*interval)
}

// rewriteStatements replaces each statement of the script.
func (g *generator) rewriteStatements(rewrite func(script.Statement) script.Statement) {
	for i := range g.scenario.Steps {
		step := &g.scenario.Steps[i]
		if client, ok := step.Action.(script.Client); ok {
			client.Statement = rewrite(client.Statement)
			step.Action = client
		}
	}
}

func (g *generator) varyScans() {
	g.drawPageSize()
	g.rewriteStatements(func(statement script.Statement) script.Statement {
		scan, ok := statement.(script.Scan)
		if !ok {
			return statement
		}
		return workload.VaryScan(g, scan)
	})
}

// readOnReplicas sends most reads to some store. That it may lead, or have no replica, is part of the test.
func (g *generator) readOnReplicas() {
	percent := sim.Pick(g, 50, 100)
	g.rewriteStatements(func(statement script.Statement) script.Statement {
		switch read := statement.(type) {
		case script.Get:
			read.Replica = cmp.Or(read.Replica, g.drawReplica(percent))
			return read
		case script.Scan:
			read.Replica = g.drawReplica(percent)
			return read
		}
		return statement
	})
}

// drawReplica returns a store with that chance, and otherwise zero.
func (g *generator) drawReplica(percent int) txn.StoreID {
	if !g.chance(percent) {
		return 0
	}
	return txn.StoreID(sim.Between(g, 1, g.cluster.Stores))
}

// advanceInterval returns how often the stores resolve a timestamp. The first call picks it.
func (g *generator) advanceInterval(choices ...time.Duration) time.Duration {
	const setting = "advance-ts-interval"
	if g.times[setting] == 0 {
		g.times[setting] = max(sim.Pick(g, choices...), g.profile.least(setting, g.tick))
		g.set(setting, g.times[setting])
	}
	return g.times[setting]
}

// scriptAdvanceInterval is advanceInterval for a script, which sleeps through hundreds of ticks.
func (g *generator) scriptAdvanceInterval() time.Duration {
	return g.advanceInterval(g.tick, 3*g.tick, 6*g.tick)
}

// addReadsOfThePast puts read-only transactions between the script's steps. Each has a client of its own, and the
// script waits for none of them, though it may let time pass first so that a timestamp is resolved.
func (g *generator) addReadsOfThePast() {
	const sleepPercent, atPercent = 50, 15
	interval := g.scriptAdvanceInterval()
	for i := range sim.Between(g, 2, 8) {
		begin := script.Begin{Options: txn.Options{Stale: g.drawStaleness(interval)}}
		if g.chance(atPercent) {
			begin.Options = txn.Options{At: txn.LoadedAt + txn.ToMillis(time.Duration(g.IntN(20))*g.tick).Timestamp()}
		}
		var steps []harness.Step
		if g.chance(sleepPercent) {
			steps = append(steps, harness.Step{Action: harness.Sleep{For: 2 * interval}})
		}
		for _, statement := range []script.Statement{
			begin,
			script.Get{Keys: subset(g, 70, g.keys...), Replica: g.drawReplica(70)},
			script.Scan{Replica: g.drawReplica(70)},
			script.Commit{},
		} {
			steps = append(steps, harness.Step{Action: script.Client{Name: "past" + strconv.Itoa(i+1), Statement: statement}, Background: true})
		}
		g.scenario.Steps = slices.Insert(g.scenario.Steps, g.IntN(len(g.scenario.Steps)+1), steps...)
	}
}
