package generate

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// varyReads gives the reads of a finished interleaving their other forms, each in a share of the scenarios.
func (g *generator) varyReads() {
	const scansPercent, replicasPercent, pastPercent = 30, 25, 12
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

// varyScans draws each scan's order and limit, with pages so small that a Region can change between two of them.
func (g *generator) varyScans() {
	g.set("scan-batch-size", sim.Pick(g, 2, 2, 3))
	g.rewriteStatements(func(statement script.Statement) script.Statement {
		scan, ok := statement.(script.Scan)
		if !ok {
			return statement
		}
		scan.Reverse = g.chance(50)
		scan.Limit = sim.Pick(g, 0, 0, 1, 2, 3)
		return scan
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

// advanceInterval returns how often the stores resolve a timestamp. The first call draws it.
func (g *generator) advanceInterval() time.Duration {
	const setting = "advance-ts-interval"
	if g.times[setting] == 0 {
		g.times[setting] = max(sim.Pick(g, g.tick/2, g.tick, 2*g.tick), g.profile.least(setting, g.tick))
		g.set(setting, g.times[setting])
	}
	return g.times[setting]
}

// addReadsOfThePast puts read-only transactions between the script's steps. Each has a client of its own, and the
// script waits for none of them, though it may let time pass first so that a timestamp is resolved.
func (g *generator) addReadsOfThePast() {
	const sleepPercent, atPercent = 50, 15
	interval := g.advanceInterval()
	for i := range sim.Between(g, 2, 8) {
		begin := script.Begin{Options: txn.Options{Stale: sim.Pick(g, interval/2, interval, 3*interval/2, 3*interval)}}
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
