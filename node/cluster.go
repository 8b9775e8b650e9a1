// Package node wires stores and placement drivers into a cluster, and lets checkers and faults look inside it.
package node

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/node/store"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
	"github.com/txnsim/txnsim/world"
)

// replicas is how many voters a Region has, if there are that many stores.
const replicas = 3

// The data of Layout.Load is one transaction with these timestamps, below any that the oracle issues.
const (
	LoadStart  txn.Timestamp = 1
	LoadCommit               = txn.LoadedAt
)

// A Layout is how a cluster starts.
type Layout struct {
	Stores int
	PDs    int       // zero means one
	Splits []txn.Key // sorted
	// Leaders maps the position of a Region, from 0, to its first leader. The others are spread over the stores.
	Leaders map[int]txn.StoreID
	Load    []txn.Pair
}

// RegionOf returns the position of key's Region.
func (l *Layout) RegionOf(key txn.Key) int {
	i, onBoundary := slices.BinarySearch(l.Splits, key)
	if onBoundary {
		i++
	}
	return i
}

// FirstLeader returns the store that leads the Region at a position when the cluster starts.
func (l *Layout) FirstLeader(position int) txn.StoreID {
	return cmp.Or(l.Leaders[position], txn.StoreID(position%l.Stores+1))
}

// A Cluster is placement drivers and stores, which share nothing but messages.
type Cluster struct {
	world    *world.World
	drivers  []*driver
	pdLeader *driver        // the last that took the leader key
	stores   []*store.Store // from s1; each is replaced when its store restarts
}

// Start adds a cluster to a world that has no machines yet, and has its first leaders campaign.
func Start(w *world.World, c *config.Config, layout Layout) *Cluster {
	cluster := &Cluster{world: w, stores: make([]*store.Store, layout.Stores)}
	// A fault can crash a machine and start it again in the middle of its recovery. The newer start then
	// returns first, and the dead one must not take its place.
	drivers := PDNames(layout.PDs)
	cluster.addDriver(drivers[0], c)
	decoder := new(store.Decoder)
	for i := range layout.Stores {
		id := txn.StoreID(i + 1)
		w.Add(id.String(), func(h *world.Host) world.Receiver {
			started := store.Start(h, id, c, decoder)
			if h.Alive() {
				cluster.stores[i] = started
			}
			return started
		})
	}
	// A store's address is its ID, so the other drivers come after the stores.
	for _, name := range drivers[1:] {
		cluster.addDriver(name, c)
	}
	routes := layout.routes()
	data := layout.data(c.ShortValueLimit)
	for i, route := range routes {
		for _, p := range route.Peers {
			store.Install(&cluster.machine(p.Store.Addr()).Disk, p.Store, route.Region, &data[i])
		}
	}
	cluster.installDrivers(routes)
	for _, m := range w.Machines() {
		m.Start()
	}
	for _, route := range routes {
		cluster.stores[route.Leader-1].Campaign(route.ID)
	}
	return cluster
}

// routes puts each Region on its leader's store and the ones after it.
func (l *Layout) routes() []txn.Route {
	bounds := slices.Concat([]txn.Key{""}, l.Splits, []txn.Key{""})
	routes := make([]txn.Route, len(bounds)-1)
	for i := range routes {
		region := &txn.Region{ID: txn.RegionID(i + 1), Range: txn.Range{Start: bounds[i], End: bounds[i+1]}, Epoch: txn.Epoch{Version: 1, ConfVer: 1}}
		leader := l.FirstLeader(i)
		for n := range min(replicas, l.Stores) {
			region.Peers = append(region.Peers, txn.NewPeer(uint64(region.ID), txn.StoreID((int(leader)-1+n)%l.Stores+1)))
		}
		routes[i] = txn.Route{Region: region, Leader: leader}
	}
	return routes
}

func (l *Layout) data(shortValueLimit txn.Bytes) []engine.Engine {
	data := make([]engine.Engine, len(l.Splits)+1)
	for _, pair := range l.Load {
		record := txn.Write{Type: txn.WritePut, Start: LoadStart, TS: LoadCommit, Value: pair.Value}
		modifies := []txn.Modify{{Kind: txn.PutWrite, Key: pair.Key, Write: record}}
		if txn.Bytes(len(pair.Value)) > shortValueLimit {
			modifies[0].Write.Long, modifies[0].Write.Value = true, ""
			modifies = append(modifies, txn.Modify{Kind: txn.PutValue, Key: pair.Key, Write: record})
		}
		data[l.RegionOf(pair.Key)].Apply(modifies)
	}
	return data
}

func (c *Cluster) machine(addr world.Addr) *world.Machine { return c.world.Machines()[addr] }

// MachineName returns the name of the machine at an address.
func (c *Cluster) MachineName(addr world.Addr) string { return c.machine(addr).Name }

// LastStore returns the ID of the last store.
func (c *Cluster) LastStore() txn.StoreID { return txn.StoreID(len(c.stores)) }

// StoreNames returns the stores' machines.
func (c *Cluster) StoreNames() []string {
	var names []string
	for _, m := range c.world.Machines()[1 : len(c.stores)+1] {
		names = append(names, m.Name)
	}
	return names
}
