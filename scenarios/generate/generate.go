// Package generate draws scenarios. Each has a random subset of features and faults, and settings from
// ranges that include tiny values, so that no one kind of trouble hides another.
//
// It knows nothing of defects: a seed gives the same scenario whichever are on.
//
// Its percentages are rough weights, tuned on the catalogue of defects. A comment says why one is high or low.
package generate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios/app"
	"github.com/txnsim/txnsim/scenarios/nemesis"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// From draws a scenario of a system from any source of choices. It leaves the scenario's own seed at its default.
func From(system harness.System, c sim.Choices, focus harness.Focus) *script.Scenario {
	return draw(system, c, focus, &modelProfile)
}

// ForClientGo is From for a system whose clients are the real client-go.
func ForClientGo(system harness.System, c sim.Choices, focus harness.Focus) *script.Scenario {
	return draw(system, c, focus, &clientGoProfile)
}

func draw(system harness.System, c sim.Choices, focus harness.Focus, p *profile) *script.Scenario {
	scenario := harness.NewPlan(system)
	g := &generator{Choices: c, Focus: focus, profile: p, scenario: scenario, cluster: script.LayoutOf(scenario)}
	if own, ok := system.(app.System); ok && own.App() != nil {
		g.drawApplication(own.App())
	} else {
		g.drawScenario()
	}
	// The last value of a setting counts, so the user's follow all that were drawn.
	scenario.Settings = append(scenario.Settings, focus.Settings...)
	return scenario
}

func (g *generator) drawScenario() {
	interleaved := !g.chance(g.profile.loadPercent)
	g.drawCluster()
	g.drawSettings(interleaved)
	g.drawTransactions()
	g.drawFaultKinds()
	g.drawDrivers()
	g.drawStormKinds()
	g.drawLostCommands()
	g.drawSkew()
	if interleaved {
		g.drawInterleaving()
		g.varyReads()
	} else {
		g.drawLoad()
	}
}

type generator struct {
	sim.Choices
	harness.Focus
	profile  *profile
	scenario *script.Scenario
	cluster  *script.Layout

	keys        []txn.Key
	indexPrefix txn.Key
	// tick is the Raft tick, or more if the latencies need that. Every timeout is drawn in proportion to it.
	tick time.Duration
	// timeouts are the spans that this run's settings make interesting to wait for.
	timeouts []time.Duration
	times    map[string]time.Duration // the settings that are times
	// txnOptions says how transactions are drawn, in a load or an interleaving.
	txnOptions script.Workload
	kinds      []string // of faults
	stormKinds []string // the planned changes of its storms, if it has any
	// lostCommands are those whose requests some clients lose for the whole script.
	lostCommands []txn.CommandName
}

func (g *generator) chance(percent int) bool { return sim.Chance(g, percent) }

func (g *generator) add(action harness.Action) {
	g.scenario.Steps = append(g.scenario.Steps, harness.Step{Action: action})
}

func (g *generator) set(name string, value any) {
	g.scenario.Settings = append(g.scenario.Settings, harness.Setting{Name: name, Value: fmt.Sprint(value)})
}

// subset returns each item with that chance, and at least one.
func subset[T any](g *generator, percent int, items ...T) []T {
	if picked := slices.DeleteFunc(slices.Clone(items), func(T) bool { return !g.chance(percent) }); len(picked) > 0 {
		return picked
	}
	return []T{sim.Pick(g, items...)}
}

// An interleaving's index entries sort after its rows or, as in TiDB, before them. There, one can be the primary.
const (
	afterRows  txn.Key = "x"
	beforeRows txn.Key = "_"
)

func (g *generator) isIndexEntry(key txn.Key) bool {
	return strings.HasPrefix(string(key), string(g.indexPrefix))
}

func (g *generator) drawCluster() {
	s := g.cluster
	s.Stores = sim.Pick(g, 3, 3, 3, 3, 3, 4, 5)
	g.keys = []txn.Key{"a", "b", "c", "d", "e", "f"}[:sim.Pick(g, 1, 2, 3, 3, 3, 4, 4, 6)]
	g.indexPrefix = sim.Pick(g, afterRows, afterRows, beforeRows)
	boundaries := append(slices.Clone(g.keys[1:]), afterRows)
	if g.indexPrefix == beforeRows {
		boundaries = slices.Insert(boundaries, 0, g.keys[0])
	}
	// Most races need keys in different Regions, but 1PC needs them in one.
	if g.chance(75) {
		s.Regions = subset(g, sim.Pick(g, 50, 100), boundaries...)
	}
	for _, key := range g.keys {
		// An insert needs an absent key.
		if g.chance(70) || len(s.Load) == 0 {
			s.Load = append(s.Load, txn.Pair{Key: key, Value: "0"})
		}
	}
}

func (g *generator) drawTransactions() {
	commit := sim.Pick(g, []txn.CommitMode{txn.TwoPC}, []txn.CommitMode{txn.AsyncCommit}, subset(g, 60, txn.TwoPC, txn.AsyncCommit, txn.OnePC))
	// 1PC falls back unless its keys share a Region, so it gets half of the runs in which they all do.
	if len(g.cluster.Regions) == 0 && g.chance(50) {
		commit = []txn.CommitMode{txn.OnePC}
	}
	g.txnOptions = script.Workload{
		Mode:   sim.Pick(g, script.Both, script.Both, script.Pessimistic, script.Pessimistic, script.Pessimistic, script.Optimistic),
		Commit: commit,
		Fair:   sim.Pick(g, 0, 0, 50, 100),
		Reads:  sim.Pick(g, 5, 25, 50),
		Size:   sim.Between(g, 2, 5),
	}
}

// drawFaultKinds keeps the kinds few: frequent restarts would erase the evidence of a leak.
// It favours changes of leader, and the faults that keep an old leader from learning of one.
func (g *generator) drawFaultKinds() {
	general, planned := sim.Pick(g, 3, 10, 30), sim.Pick(g, 0, 25, 75)
	kinds := slices.DeleteFunc(nemesis.Kinds(), func(k faults.Kind) bool { return k.Name == nemesis.Failover }) // See drawDrivers.
	for _, kind := range kinds {
		percent := general
		switch kind.Name {
		case "transfer":
			percent = 55
		case "split", "merge", "gc":
			percent = planned
		case "move":
			percent = min(g.cluster.Stores-3, 1) * 60
		case "isolate", "lag":
			percent += 35
		case "crash", "delay", "stall":
			percent += 12
		}
		if g.chance(percent) {
			g.kinds = append(g.kinds, kind.Name)
		}
	}
	if g.kinds == nil {
		g.kinds = []string{sim.Pick(g, kinds...).Name}
	}
	g.keepAllowedKinds()
}

// drawSkew gives a fifth of the runs clocks that are off from the start, each as far as it may be.
func (g *generator) drawSkew() {
	if !g.chance(20) {
		return
	}
	leaseHolders := g.cluster.StoreNames()
	if g.cluster.PDCount() > 1 {
		leaseHolders = append(leaseHolders, g.cluster.PDNames()...)
	}
	for _, name := range leaseHolders {
		percent := sim.Pick(g, config.MaxDriftPercent, -config.MaxDriftPercent)
		g.add(harness.Fault{Step: faults.Drift{Who: name, Percent: percent}})
	}
}

// drawLoad leaves the interleaving to chance: many clients at once, under random faults.
func (g *generator) drawLoad() {
	w := g.txnOptions
	w.Name = sim.Pick(g, "mixed", "mixed", "mixed", "mixed", "bank", "append", "register")
	w.Clients, w.Txns, w.Keys = sim.Between(g, 2, 8), sim.Between(g, g.profile.mostTxns/2, g.profile.mostTxns), sim.Pick(g, 2, 4, 4, 8, 16, 64)
	w.Skew, w.Think = sim.Pick(g, 0, 0, 1.5), sim.Pick(g, 0, g.tick/10, g.tick/2)
	for i := range min(len(g.lostCommands)*w.Clients/2, w.Clients-1) {
		// The script's end releases its rules, and this one ends at once.
		g.add(harness.At{Time: time.Millisecond, Step: harness.Step{Action: g.loseRequests(harness.WorkloadClient(1, i+1), i)}})
	}
	g.add(g.varyLoadReads(w))
	g.add(harness.RandomFaults{Only: g.kinds, Every: sim.Pick[time.Duration](g, 3, 6, 12) * max(g.tick/4, w.Think), Focus: g.Probe})
	g.addStorm(max(g.tick/2, w.Think))
}

// drawLostCommands picks the requests that some clients lose for the whole script, so that others find their locks left behind.
// A lost release of pessimistic locks is the likeliest, since the transaction can still go on to commit.
func (g *generator) drawLostCommands() {
	for _, loss := range []struct {
		command txn.CommandName
		percent int
	}{{txn.CmdPessimisticRollback, 45}, {txn.CmdCommit, 15}, {txn.CmdRollback, 8}, {txn.CmdTxnHeartBeat, 8}} {
		if g.chance(loss.percent) {
			g.lostCommands = append(g.lostCommands, loss.command)
		}
	}
}

// loseRequests returns a rule that drops a client's requests of one lost command. Clients take those in turn, by i.
func (g *generator) loseRequests(client string, i int) harness.Action {
	moment := faults.Moment{Point: g.lostCommands[i%len(g.lostCommands)].Points().Request.String(), By: client}
	return harness.Fault{Step: faults.Rule{Verb: faults.Drop, Name: "lost-" + client, Moment: moment}}
}
