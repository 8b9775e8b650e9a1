package narrator

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// regions is what the narrator knows of the Regions, their leaders and their logs.
type regions struct {
	// leaders has the latest elected, with the Region as it is now. firstLeaders has those at the script's start.
	leaders      map[txn.RegionID]event.Peer
	firstLeaders []event.Peer
	// electedAt has when the latest was elected.
	electedAt map[txn.RegionID]time.Duration
	// termLeaders has the winner of each term, and led every peer that has won one.
	termLeaders map[termID]txn.StoreID
	led         map[peerID]bool
	// successors has whom each store has told to take over, until it stops leading.
	successors map[string]map[txn.RegionID]txn.StoreID
	// epochs has the latest that was told.
	epochs map[txn.RegionID]txn.Epoch

	furthestApplied map[txn.RegionID]txn.Index
	// logEnds has where each log ends, and acknowledged how far its store has told the leader that it is on disk.
	logEnds, acknowledged map[peerID]txn.Index
}

type termID struct {
	region txn.RegionID
	term   txn.Term
}

type peerID struct {
	store  txn.StoreID
	region txn.RegionID
}

func newRegions() regions {
	return regions{
		leaders: map[txn.RegionID]event.Peer{}, termLeaders: map[termID]txn.StoreID{}, led: map[peerID]bool{}, electedAt: map[txn.RegionID]time.Duration{},
		successors: map[string]map[txn.RegionID]txn.StoreID{}, epochs: map[txn.RegionID]txn.Epoch{},
		furthestApplied: map[txn.RegionID]txn.Index{}, logEnds: map[peerID]txn.Index{}, acknowledged: map[peerID]txn.Index{},
	}
}

func (r *regions) noteFirstLeaders() {
	r.firstLeaders = slices.SortedFunc(maps.Values(r.leaders), func(a, b event.Peer) int { return cmp.Compare(a.Region.Start, b.Region.Start) })
}

// regionOf returns the newest Region that is known to hold a key, or nil.
func (r *regions) regionOf(key txn.Key) (found *txn.Region) {
	newer := func(a, b *txn.Region) bool {
		return cmp.Or(cmp.Compare(a.Epoch.Version, b.Epoch.Version), cmp.Compare(a.ID, b.ID)) > 0
	}
	for _, leader := range r.leaders {
		if leader.Region.Contains(key) && (found == nil || newer(leader.Region, found)) {
			found = leader.Region
		}
	}
	return found
}

func (r *regions) regionName(key txn.Key) string {
	if region := r.regionOf(key); region != nil {
		return region.ID.String()
	}
	return word(key) + "'s Region"
}

// onPeer adds a note about a replica.
func (n *Narrator) onPeer(weight transcript.Weight, what string, p event.Peer) *transcript.Note {
	note := n.t.Say(transcript.Cluster, weight, what, p.Store.String())
	note.Range = rangeOf(p.Region.Range)
	return note
}

// remarkOnLeader points out, and reports, that a store acts for a Region which another was the last to be elected to lead.
func (n *Narrator) remarkOnLeader(note *transcript.Note, store string, region txn.RegionID) bool {
	leader := n.leaders[region].Store
	if leader == 0 || leader.String() == store {
		return false
	}
	storeID, _ := script.StoreID(store)
	if n.led[peerID{storeID, region}] {
		note.Remark(", although %s has been elected in its place", leader)
	} else {
		note.Remark(", although it has never led %s", region)
	}
	return true
}

func (n *Narrator) readRegions(e sim.Event) {
	switch e := e.(type) {
	case event.Elected:
		n.elected(e)
	case event.Resolved:
		n.onPeer(minor, "resolved", e.Peer).Word("%s publishes that nothing more will commit in %s at or below %s", e.Store, e.Region.ID, e.TS)
	case event.SafeTS:
		n.onPeer(minor, "safe-ts", e.Peer).Word("%s can now read %s alone at or below %s", e.Store, e.Region.ID, e.TS)
	case event.SteppedDown:
		n.steppedDown(e)
	case event.LeaderTransfer:
		n.transferred(e)
	case event.RegionChanged:
		n.regionChanged(e)
	case event.Destroyed:
		n.destroyed(e)
	}
}

func (n *Narrator) elected(e event.Elected) {
	note := n.onPeer(notable, "elected", e.Peer).Word("%s is elected to lead %s", e.Store, e.Region.ID)
	if e.First {
		note.Weight = routine
	} else if e.ByTransfer {
		note.With("by transfer").Word("%s takes over as the leader of %s", e.Store, e.Region.ID)
	}
	kept := n.replicas.get(note.Where, e.Region.ID).tableLocks(func(event.TableEntry) bool { return true })
	if kept != nil {
		aboutLocks(note, kept).Remark(", with %s already in its table", n.lockList(kept))
		note.Surprising = !e.First // A split hands its locks on.
	}
	term := termID{e.Region.ID, e.Term}
	if rival := n.termLeaders[term]; rival != 0 && rival != e.Store {
		note.Remark(" in term %d, which %s has already won", e.Term, rival)
	}
	n.termLeaders[term] = e.Store
	n.led[peerID{e.Store, e.Region.ID}] = true
	if e.Term >= n.leaders[e.Region.ID].Term {
		n.leaders[e.Region.ID] = e.Peer
		n.electedAt[e.Region.ID] = n.t.Now()
	}
}

// steppedDown is worth telling where the store has gone on leading long after it was replaced.
func (n *Narrator) steppedDown(e event.SteppedDown) {
	delete(n.successors[e.Store.String()], e.Region.ID)
	note := n.onPeer(minor, "stepped-down", e.Peer).Word("%s stops leading %s", e.Store, e.Region.ID)
	leader := n.leaders[e.Region.ID].Store
	if leader != e.Store && n.t.Now()-n.electedAt[e.Region.ID] > transcript.SlowMessage {
		note.Word("%s steps down at last as a leader of %s, which %s leads", e.Store, e.Region.ID, leader)
		note.Weight = routine
	}
}

func (n *Narrator) transferred(e event.LeaderTransfer) {
	store := e.Store.String()
	if e.Abandoned {
		n.onPeer(notable, "transfer-abandoned", e.Peer).Word("%s gives up handing %s to %s, and leads on", store, e.Region.ID, e.To)
		return
	}
	if n.successors[store] == nil {
		n.successors[store] = map[txn.RegionID]txn.StoreID{}
	}
	n.successors[store][e.Region.ID] = e.To
	n.onPeer(routine, "transfer", e.Peer).With(e.To.String()).Word("%s tells %s to take %s over", store, e.To, e.Region.ID)
}

func (n *Narrator) regionChanged(e event.RegionChanged) {
	region := e.Region.ID
	if !e.Region.Epoch.After(n.epochs[region]) {
		return // Another replica has told it.
	}
	n.epochs[region] = e.Region.Epoch
	if leader, ok := n.leaders[region]; ok {
		leader.Region = e.Region
		n.leaders[region] = leader
	}
	note := n.onPeer(notable, e.Kind.String(), e.Peer)
	switch e.Kind {
	case event.EntrySplit:
		note.Word("%s splits: the new %s takes %s", region, e.Other.ID, span(e.Other.Range))
		note.Range = rangeOf(txn.Range{Start: e.Region.Start, End: e.Other.End})
		left := n.replicas.get(note.Where, region).tableLocks(func(entry event.TableEntry) bool { return !e.Region.Contains(entry.Key) })
		if left != nil {
			aboutLocks(note, left).Remark(", while %s's table keeps %s", region, n.lockList(left))
		}
	case event.EntryCommitMerge:
		note.Word("%s absorbs %s, and now has %s", region, e.Other.ID, span(e.Region.Range))
	case event.EntryPrepareMerge:
		note.Word("%s stops taking writes, ready to merge", region).Weight = routine
	case event.EntryRollbackMerge:
		note.Word("%s calls its merge off", region)
	default:
		stores := transcript.List(e.Region.Peers, func(p txn.Peer) string { return p.Store.String() })
		note.With(stores).Word("%s now has replicas on %s", region, stores).Weight = minor
	}
}

func (n *Narrator) destroyed(e event.Destroyed) {
	store := e.Store.String()
	if lost := n.replicas.get(store, e.Region).onlyInMemory(); lost != nil {
		note := aboutLocks(n.t.Say(transcript.Cluster, notable, "destroyed", store), lost)
		note.Remark("%s destroys its peer of %s, and with it %s, which it had only in memory", store, e.Region, n.lockList(lost))
	}
	delete(n.replicas[store], e.Region)
}

func (n *Narrator) machineChanged(e world.Changed, note *transcript.Note) {
	if e.Change != world.Crashed {
		return
	}
	delete(n.successors, e.Machine)
	if n.t.IsClient(e.Machine) {
		n.forgetClaims(n.current(e.Machine))
	}
	if lost := n.forgetStore(e.Machine); lost != nil {
		aboutLocks(note, lost).Remark(", and loses %s, which it had only in memory", n.lockList(lost))
	}
}

func (n *Narrator) addEntryRow(e *event.Entry, verb string) {
	content := sim.Digest(e.Store).With(uint64(e.Region.ID)).With(uint64(e.Index)).With(uint64(e.Term)).With(uint64(e.Kind))
	n.t.AddRow(content.WithText(verb))
}

func (n *Narrator) appended(e *event.Appended) {
	n.addEntryRow(&e.Entry, "appended")
	n.logEnds[peerID{e.Store, e.Region.ID}] = e.Index
}

// loaded tells of entries that a store has lost in a crash, where they matter.
func (n *Narrator) loaded(e event.Loaded) {
	peer := peerID{e.Store, e.Region.ID}
	const lost = "%s has lost entry %d of %s's log, which %s"
	switch {
	case e.Last >= n.logEnds[peer]:
	case e.Last < n.acknowledged[peer]:
		n.onPeer(notable, "acknowledged-entry-lost", e.Peer).Remark(lost, e.Store, e.Last+1, e.Region.ID, "it had told its leader was on its disk")
	case e.Last < n.furthestApplied[e.Region.ID]:
		n.onPeer(notable, "entry-lost", e.Peer).Word(lost, e.Store, e.Last+1, e.Region.ID, "it had received and Raft has committed")
	}
	n.logEnds[peer] = e.Last
	r := n.replicas.get(e.Store.String(), e.Region.ID)
	r.engine = engine.Engine{}
	r.engine.Apply(e.Contents)
}
