// Package nemesis adds TiKV's own faults to the general ones, and aims the mix at a scenario's cluster.
package nemesis

import (
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// Kinds lists every kind of random fault.
func Kinds() []faults.Kind {
	return append(faults.Kinds(),
		faults.Kind{
			Name: "transfer", Summary: "a planned change of leader, and often another back", Draw: transfer,
			LeadsTo: []string{"transfer.", "raft.MsgTransferLeader", "raft.MsgTimeoutNow", "raft.MsgTimeoutNow", "raft.MsgVote", "apply"},
		},
		faults.Kind{
			Name: "split", Summary: "a Region splits at a key in use, and often merges again", LeadsTo: []string{"split.", "apply", "sync", "raft.MsgVote"},
			Draw: func(m *faults.Mix, c sim.Choices) faults.Episode {
				return planned(c, script.Split{Key: key(m)}, script.Merge{Key: key(m)})
			},
		},
		faults.Kind{
			Name: "merge", Summary: "a Region joins its left neighbour, and often splits off again", LeadsTo: []string{"merge.", "apply", "sync"},
			Draw: merge,
		},
		faults.Kind{
			Name: "move", Summary: "a replica moves to another store", LeadsTo: []string{"move.", "snapshot.", "raft.MsgSnap", "apply"},
			Draw: func(m *faults.Mix, c sim.Choices) faults.Episode {
				from := store(sim.Pick(c, m.Servers...))
				return planned(c, script.Move{Key: key(m), From: from, To: other(m, c, from)}, nil)
			},
		},
		faults.Kind{
			Name: "gc", Summary: "a round of garbage collection",
			LeadsTo: []string{"gc.", "ScanLock.reply", "CheckTxnStatus.request", "ResolveLock.request"},
			Draw:    func(_ *faults.Mix, c sim.Choices) faults.Episode { return planned(c, script.GC{}, nil) },
		},
		faults.Kind{Name: "misroute", Summary: "a client takes the wrong store for a Region's leader", Draw: misroute},
		faults.Kind{
			Name: Failover, Summary: "the leader of several placement drivers hands over, crashes, pauses or is cut off", Draw: failover,
			LeadsTo: []string{"failover.resigned", "failover.elected", "etcd", "sync"},
		},
	)
}

// planned returns the episode of a step, which more often than not is undone later.
func planned(c sim.Choices, do, undo harness.Action) faults.Episode {
	if move, ok := do.(script.Move); ok && move.From == move.To {
		return faults.Episode{}
	}
	e := faults.Episode{Begin: faults.Custom{Step: do}}
	if undo != nil && sim.Chance(c, 60) {
		e.End = faults.Custom{Step: undo}
	}
	return e
}

func transfer(m *faults.Mix, c sim.Choices) faults.Episode {
	from := store(m.Server(c))
	return planned(c, script.Transfer{Key: key(m), To: other(m, c, from)}, script.Transfer{Key: key(m), To: from})
}

func merge(m *faults.Mix, c sim.Choices) faults.Episode {
	at := key(m)
	if m.Key() == slices.Min(m.Keys) { // it is likely to be in the first Region, which has no left neighbour
		at = txn.Key(sim.Pick(c, m.Keys...))
	}
	return planned(c, script.Merge{Key: at}, script.Split{Key: at})
}

func misroute(m *faults.Mix, c sim.Choices) faults.Episode {
	clients := slices.DeleteFunc(slices.Clone(m.Clients), func(name string) bool { return name == script.GCWorker })
	if len(clients) == 0 {
		return faults.Episode{}
	}
	return planned(c, script.Route{Client: sim.Pick(c, clients...), Key: key(m), Store: store(sim.Pick(c, m.Servers...))}, nil)
}

// Failover names the kind of fault that needs several placement drivers.
const Failover = "failover"

// failover mostly hands over, since the others change the leader only if they outlast an election and a lease.
func failover(m *faults.Mix, c sim.Choices) faults.Episode {
	const plannedPercent = 50
	if len(m.Services) < 2 {
		return faults.Episode{}
	}
	leader := m.ServiceLeader()
	if sim.Chance(c, plannedPercent) {
		from := slices.Index(m.Services, leader) + 1
		to := (from+c.IntN(len(m.Services)-1))%len(m.Services) + 1
		return planned(c, script.TransferPD{To: to}, script.TransferPD{To: from})
	}
	return faults.EpisodeOf(sim.Pick[faults.Step](c, faults.Crash{Who: leader}, faults.Pause{Who: leader}, faults.Isolate{Who: leader}))
}

func key(m *faults.Mix) txn.Key { return txn.Key(m.Key()) }

func store(name string) txn.StoreID {
	id, _ := script.StoreID(name) // Mix has named the servers.
	return id
}

// other returns a store that is not this one, if there is any.
func other(m *faults.Mix, c sim.Choices, this txn.StoreID) txn.StoreID {
	n := len(m.Servers)
	return txn.StoreID((int(this)+c.IntN(max(n-1, 1)))%n + 1)
}

// KindsNamed returns the kinds of those names.
func KindsNamed(names []string) []faults.Kind {
	return slices.DeleteFunc(Kinds(), func(k faults.Kind) bool { return !slices.Contains(names, k.Name) })
}

// Mix returns the mix of those kinds, for a cluster with those clients and keys. There must be a key. The caller sets its period.
func Mix(kinds []faults.Kind, layout *script.Layout, clients []string, keys []txn.Key) faults.Mix {
	m := faults.Mix{
		Catalog: node.Points(), Kinds: kinds, Servers: layout.StoreNames(), Services: layout.PDNames(), Clients: clients,
		Chatter: "raft", MaxDrift: config.MaxDriftPercent,
	}
	if slices.ContainsFunc(m.Kinds, func(k faults.Kind) bool { return k.Name == "gc" }) {
		m.Clients = append(slices.Clone(clients), script.GCWorker)
	}
	for _, key := range keys {
		m.Keys = append(m.Keys, string(key))
	}
	return m
}
