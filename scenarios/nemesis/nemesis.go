// Package nemesis adds TiKV's own faults to the general ones, and aims the mix at a scenario's cluster.
package nemesis

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// Kinds lists every kind of random fault.
func Kinds() []faults.Kind {
	planned := func(name, summary string, draw func(*faults.Mix, sim.Choices) script.Action) faults.Kind {
		return faults.Kind{Name: name, Summary: summary, Draw: func(m *faults.Mix, c sim.Choices) faults.Episode {
			if action := draw(m, c); action != nil {
				return faults.Episode{Begin: faults.Custom{Step: action}}
			}
			return faults.Episode{}
		}}
	}
	return append(faults.Kinds(),
		planned("transfer", "a planned change of leader", func(m *faults.Mix, c sim.Choices) script.Action {
			return script.Transfer{Key: key(m, c), To: store(m, c)}
		}),
		planned("split", "a Region splits at a key in use", func(m *faults.Mix, c sim.Choices) script.Action { return script.Split{Key: key(m, c)} }),
		planned("merge", "a Region joins its left neighbour", func(m *faults.Mix, c sim.Choices) script.Action { return script.Merge{Key: key(m, c)} }),
		planned("move", "a replica moves to another store", func(m *faults.Mix, c sim.Choices) script.Action {
			if move := (script.Move{Key: key(m, c), From: store(m, c), To: store(m, c)}); move.From != move.To {
				return move
			}
			return nil
		}),
		planned("gc", "a round of garbage collection", func(*faults.Mix, sim.Choices) script.Action { return script.GC{} }),
	)
}

func key(m *faults.Mix, c sim.Choices) txn.Key { return txn.Key(sim.Pick(c, m.Keys...)) }

func store(m *faults.Mix, c sim.Choices) txn.StoreID { return txn.StoreID(1 + c.IntN(len(m.Servers))) }

// Mix returns the mix of those kinds, or of all, for a cluster with those clients and keys. There must be a key.
func Mix(only []string, every time.Duration, stores int, clients []string, keys []txn.Key) faults.Mix {
	m := faults.Mix{Every: every, Services: []string{script.PD}, Clients: clients, MaxDrift: config.MaxDriftPercent}
	m.Kinds = slices.DeleteFunc(Kinds(), func(k faults.Kind) bool { return len(only) > 0 && !slices.Contains(only, k.Name) })
	if slices.ContainsFunc(m.Kinds, func(k faults.Kind) bool { return k.Name == "gc" }) {
		m.Clients = append(slices.Clone(clients), script.GCWorker)
	}
	for i := range stores {
		m.Servers = append(m.Servers, txn.StoreID(i+1).String())
	}
	for _, key := range keys {
		m.Keys = append(m.Keys, string(key))
	}
	return m
}

// Step returns the step of a script that does what f does.
func Step(f faults.Fault) script.Step {
	switch f := f.(type) {
	case faults.Custom:
		return script.Step{Action: f.Step}
	case faults.On:
		return script.Step{Action: script.On{Moment: f.Moment, Step: Step(f.Fault)}}
	}
	return script.Step{Action: script.Fault{Fault: f}}
}
