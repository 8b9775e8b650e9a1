package invariant

// A replica that serves a read must have all that the read should see, and a leader that calculates a commit
// timestamp must know of every read that it should stay above.
//
// A history shows a breach only if the read and the write name one key. These rules hold the whole Region to it.

import (
	"slices"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// freshness is what a group's reads and writes demand of its replicas.
type freshness struct {
	// leaderApplied is the last entry that a leader of the latest term has applied, and so may have acknowledged.
	leaderApplied txn.Index
	// highestRead is the highest timestamp at which a read of the Region's keys has been served.
	highestRead txn.Timestamp
	// issuedBeforeElection is the oracle's last timestamp when the latest term was won.
	issuedBeforeElection txn.Timestamp
	// commits are in the order of the log. They are kept only once some timestamp has been resolved.
	commits []loggedCommit
}

type loggedCommit struct {
	index txn.Index
	key   txn.Key
	write txn.Write
}

// leaderApplied returns the entry that a read which arrives now must see.
func (c *Checker) leaderApplied(region txn.RegionID) txn.Index {
	if g := c.findGroup(region); g != nil {
		return g.leaderApplied
	}
	return 0
}

// onReadServed follows a store's successful reply to a read.
func (c *Checker) onReadServed(store txn.StoreID, received receipt, request *txn.Request, read *txn.Read) {
	if request.StaleRead {
		c.checkStaleRead(store, request, read)
		return
	}
	g := c.findGroup(request.Region)
	if g == nil {
		return
	}
	if request.Version == g.region.Epoch.Version && read.TS <= c.highestIssued {
		g.highestRead = max(g.highestRead, read.TS)
	}
	if request.ReplicaRead && g.leader != 0 {
		// The leader's next read would hide that it has never heard of this one.
		c.checkMaxTS(g.leader, request.Region)
	}
	if state := c.peer(store, request.Region); state.Region != nil && state.Applied < received.leaderApplied {
		c.noteCause(ReplicaBehind, on(state.Region.Start, read.TS),
			"%s has served %s's read of %s at entry %d, though its leader had applied entry %d before the read arrived",
			store, request.By, request.Region, state.Applied, received.leaderApplied)
	}
}

// checkStaleRead holds that the keys of a stale read had been resolved up to its timestamp.
func (c *Checker) checkStaleRead(store txn.StoreID, request *txn.Request, read *txn.Read) {
	for _, key := range read.Keys {
		if _, found := c.firstUnresolved(txn.Range{Start: key, End: key.Next()}, read.TS); found && read.TS != 0 {
			c.noteCause(ReplicaBehind, on(key), "%s has served %s's stale read of %q at %s, but no leader has resolved that key so far", store, request.By, key, read.TS)
		}
	}
}

// checkMaxTS follows a follower read, or the arrival of a prewrite whose commit timestamp is to be calculated.
func (c *Checker) checkMaxTS(store txn.StoreID, region txn.RegionID) {
	g, state := c.findGroup(region), c.peer(store, region)
	if g == nil || !state.Calculates || state.Term != g.term || state.Region.Epoch.Version != g.region.Epoch.Version {
		return
	}
	if state.MaxTS < g.highestRead {
		c.noteCause(MaxTSBehind, on(state.Region.Start), "%s would calculate a commit timestamp for %s from a max_ts of %s, though its keys have been read at %s",
			store, region, state.MaxTS, g.highestRead)
	}
}

// checkPublisherLeads follows a resolved timestamp. A successor commits above those that were issued before its
// election, but knows of no later one.
func (c *Checker) checkPublisherLeads(e event.Resolved) {
	if g := c.findGroup(e.Region.ID); g != nil && e.Term < g.term && e.TS > g.issuedBeforeElection {
		c.noteCause(ReplicaBehind, on(e.Region.Start), "%s has published %s as resolved to %s, which was issued after it had been replaced as the leader",
			e.Store, e.Region.ID, e.TS)
	}
}

// checkSafeTS holds that a replica's safe timestamp was resolved for all of its keys, and that it has every commit below it.
func (c *Checker) checkSafeTS(state *event.PeerState) {
	g := c.findGroup(state.Region.ID)
	if g == nil {
		return
	}
	store := state.ID.Store()
	if key, found := c.firstUnresolved(state.Region.Range, state.SafeTS); found {
		c.noteCause(ReplicaBehind, on(key), "%s would serve stale reads of %s up to %s, but no leader has resolved %q that far",
			store, state.Region.ID, state.SafeTS, key)
	}
	for i := len(g.commits) - 1; i >= 0 && g.commits[i].index > state.Applied; i-- {
		if missed := &g.commits[i]; missed.write.TS <= state.SafeTS && state.Region.Contains(missed.key) {
			c.noteCause(ReplicaBehind, on(missed.key, missed.write.Start), "%s would serve stale reads of %s up to %s, but has not applied the commit of %q at %s",
				store, state.Region.ID, state.SafeTS, missed.key, missed.write.TS)
		}
	}
}

// firstUnresolved returns the first key of a range for which no leader has published a resolved timestamp as high as ts.
func (c *Checker) firstUnresolved(keys txn.Range, ts txn.Timestamp) (key txn.Key, found bool) {
	for key = keys.Start; keys.Contains(key); {
		i := slices.IndexFunc(c.published, func(promise event.Resolved) bool { return promise.TS >= ts && promise.Region.Contains(key) })
		if i < 0 {
			return key, true
		}
		key = c.published[i].Region.End
		if key == "" {
			break
		}
	}
	return "", false
}
