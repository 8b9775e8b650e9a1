package node

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/txnsim/txnsim/node/store"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/txn/mvcc"
	"github.com/txnsim/txnsim/world"
)

// running yields the stores that are up.
func (c *Cluster) running() iter.Seq2[txn.StoreID, *store.Store] {
	return func(yield func(txn.StoreID, *store.Store) bool) {
		for i, s := range c.stores {
			if id := txn.StoreID(i + 1); c.machine(id.Addr()).Host() != nil && !yield(id, s) {
				return
			}
		}
	}
}

func (c *Cluster) views() iter.Seq[store.View] {
	return func(yield func(store.View) bool) {
		for _, s := range c.running() {
			for v := range s.Views() {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// SafeTS returns the least safe timestamp of a store's replicas in a range. Found is false if it is down, or has none there.
func (c *Cluster) SafeTS(id txn.StoreID, keys txn.Range) (least txn.Timestamp, found bool) {
	for v := range c.views() {
		if v.Store == id && v.Region.Overlaps(keys) && (!found || v.SafeTS < least) {
			least, found = v.SafeTS, true
		}
	}
	return least, found
}

// Leader returns the peer that leads key's Region. Where a deposed one has not yet noticed, it returns the newer.
func (c *Cluster) Leader(key txn.Key) (leader store.View, found bool) {
	for v := range c.views() {
		if !v.Leads || !v.Region.Contains(key) {
			continue
		}
		if !found || v.Region.ID == leader.Region.ID && v.Term > leader.Term ||
			v.Region.ID != leader.Region.ID && v.Region.Epoch.Version > leader.Region.Epoch.Version {
			leader, found = v, true
		}
	}
	return leader, found
}

// Region returns key's Region at the newest epoch that any running store has, or nil.
func (c *Cluster) Region(key txn.Key) (newest *txn.Region) {
	for v := range c.views() {
		if r := v.Region; r.Contains(key) && (newest == nil || r.Epoch.Version > newest.Epoch.Version || r.ID == newest.ID && r.Epoch.After(newest.Epoch)) {
			newest = r
		}
	}
	return newest
}

// Locks returns key's locks in the table and the lock CF of a store's peer, if that peer serves the key.
func (c *Cluster) Locks(id txn.StoreID, region txn.RegionID, key txn.Key) (inMemory, durable *txn.Lock, serves bool) {
	data, table := c.stores[id-1].Serving(region, key)
	if data == nil {
		return nil, nil, false
	}
	return table.Get(key), data.Row(key).Lock, true
}

// Row returns a key as a command on a store's peer would see it, if that peer serves the key.
func (c *Cluster) Row(id txn.StoreID, region txn.RegionID, key txn.Key) (row event.Row, serves bool) {
	data, table := c.stores[id-1].Serving(region, key)
	if data == nil {
		return row, false
	}
	stored := data.Row(key)
	row.Lock = cmp.Or(table.Get(key), stored.Lock)
	row.Writes, row.SafePoint = stored.Writes, data.SafePoint
	return row, true
}

// Table returns the in-memory locks of a store's peer.
func (c *Cluster) Table(id txn.StoreID, region txn.RegionID) (locks []txn.KeyLock) {
	if v, ok := c.stores[id-1].View(region); ok {
		for key, l := range v.Table.Locks(txn.Range{}) {
			locks = append(locks, txn.KeyLock{Key: key, Lock: l})
		}
	}
	return locks
}

// ReadPeer fills in the state of a store's peer of a Region. It is zero if the store is down or has none.
func (c *Cluster) ReadPeer(id txn.StoreID, region txn.RegionID, state *event.PeerState) {
	if c.machine(id.Addr()).Host() == nil {
		*state = event.PeerState{}
		return
	}
	c.stores[id-1].ReadPeer(region, state)
}

func (c *Cluster) peer(id txn.StoreID, region txn.RegionID) (state event.PeerState) {
	c.ReadPeer(id, region, &state)
	return state
}

// RunsDetector reports whether a store is up, and acts as the deadlock detector.
func (c *Cluster) RunsDetector(id txn.StoreID) bool {
	return c.machine(id.Addr()).Host() != nil && c.stores[id-1].RunsDetector()
}

// Cancelled returns a machine's open requests for which it has stopped waiting.
func (c *Cluster) Cancelled(addr world.Addr) []world.Message {
	if host := c.machine(addr).Host(); host != nil {
		return host.Cancelled()
	}
	return nil
}

// DetectorHas reports whether a store's wait-for graph has an edge.
func (c *Cluster) DetectorHas(id txn.StoreID, wait txn.WaitFor) bool {
	return c.stores[id-1].DetectorHas(wait)
}

// StalledSince reports whether a store has been down or paused, or has had a stage held, at any time from t on.
func (c *Cluster) StalledSince(id txn.StoreID, t sim.Time) bool {
	return c.machine(id.Addr()).StalledSince(t)
}

// Unserved returns a key that no leader serves, if there is one.
func (c *Cluster) Unserved() (txn.Key, bool) {
	var served []txn.Range
	for v := range c.views() {
		if v.Serving {
			served = append(served, v.Region.Range)
		}
	}
	slices.SortFunc(served, func(a, b txn.Range) int { return cmp.Compare(a.Start, b.Start) })
	var next txn.Key
	for _, r := range served {
		if r.Contains(next) {
			next = r.End
			if next == "" {
				return "", false
			}
		}
	}
	return next, true
}

// Leftover says what keeps a cluster with nothing to do from being at rest, or returns "".
func (c *Cluster) Leftover() string {
	if !c.HasPDLeader() {
		return "no placement driver leads"
	}
	if key, found := c.Unserved(); found {
		return fmt.Sprintf("no leader serves %q", key)
	}
	for id, s := range c.running() {
		if what := s.Leftover(); what != "" {
			return fmt.Sprintf("%s still has %s", id, what)
		}
	}
	return c.brokenMembership()
}

// Uncollected names a replica that GC has not reached with a safe point, or that still has what no read there needs, or returns "".
// It passes over the keys that may have gained an old record since.
func (c *Cluster) Uncollected(safePoint txn.Timestamp, writtenLate func(txn.StoreID, txn.Key) bool) string {
	if safePoint == 0 {
		return ""
	}
	for v := range c.views() {
		if v.Engine.SafePoint < safePoint {
			return fmt.Sprintf("%s has not collected %s up to the safe point %s", v.Store, v.Region.ID, safePoint)
		}
		for key, row := range v.Engine.Rows(txn.Range{}) {
			old := row.Upto(safePoint)
			if (len(old) > 1 || len(old) == 1 && old[0].Type != txn.WritePut) && !writtenLate(v.Store, key) {
				return fmt.Sprintf("%s still has records of %q that no read at the safe point %s needs", v.Store, key, safePoint)
			}
		}
	}
	return ""
}

// Unresolved names a replica that cannot serve a stale read at a timestamp, or returns "". Any lock excuses them all.
func (c *Cluster) Unresolved(ts txn.Timestamp) (what string) {
	for v := range c.views() {
		for range v.Engine.Locks(txn.Range{}) {
			return ""
		}
		if v.SafeTS < ts && what == "" {
			what = fmt.Sprintf("%s has a safe timestamp of %s for %s, which stays below %s", v.Store, v.SafeTS, v.Region.ID, ts)
		}
	}
	return what
}

// brokenMembership names a member of a Region that has not caught up with its leader, or a peer that is
// no longer a member and has not been destroyed. A quorum hides both from clients.
func (c *Cluster) brokenMembership() string {
	members := map[txn.PeerID]bool{}
	for leader := range c.views() {
		if !leader.Serving {
			continue
		}
		for _, member := range leader.Region.Peers {
			members[member.ID] = true
			state := c.peer(member.Store, leader.Region.ID)
			if state.ID != member.ID || state.Term != leader.Term || state.LastIndex < leader.Applied {
				return fmt.Sprintf("the peer of %s on %s has not caught up with its leader on %s", leader.Region.ID, member.Store, leader.Store)
			}
		}
	}
	for v := range c.views() {
		if !members[c.peer(v.Store, v.Region.ID).ID] {
			return fmt.Sprintf("%s still has a peer of %s that is no longer a member", v.Store, v.Region.ID)
		}
	}
	return ""
}

// Fingerprints hashes every replica's data. It first collects them all at one safe point, so call it only when the run is over.
func (c *Cluster) Fingerprints() (prints []event.Fingerprint) {
	var safePoint txn.Timestamp
	for v := range c.views() {
		safePoint = max(safePoint, v.Engine.SafePoint)
	}
	for v := range c.views() {
		if safePoint != 0 {
			mvcc.Collect(v.Engine, safePoint, "", math.MaxInt)
		}
		var sum sim.Digest
		var orphan *txn.Modify
		for m := range v.Engine.Contents() {
			if m.Kind == txn.PutValue && !refersTo(v.Engine.Row(m.Key), m.Write.Start) {
				orphan = new(m)
			}
			sum = sum.WithText(string(m.Key)).WithText(m.Write.Value).With(uint64(m.Write.TS ^ m.Write.Start<<1)).With(uint64(m.Write.Type))
			if m.Lock != nil {
				sum = sum.WithText(m.Lock.Value).With(uint64(m.Lock.Start ^ m.Lock.MinCommit<<1)).With(uint64(m.Lock.TTL))
			}
		}
		prints = append(prints, event.Fingerprint{Store: v.Store, Region: v.Region.ID, Applied: v.Applied, Sum: sum, Orphan: orphan})
	}
	return prints
}

// refersTo reports whether a row has a lock or a record of the transaction that started at start, other than its rollback.
func refersTo(row *engine.Row, start txn.Timestamp) bool {
	if row.Lock != nil && row.Lock.Start == start {
		return true
	}
	// A record is at or above its transaction's start, and mostly just above.
	return slices.ContainsFunc(row.Writes[len(row.Upto(start)):], func(w txn.Write) bool { return w.Start == start })
}
