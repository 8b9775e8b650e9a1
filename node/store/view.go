package store

import (
	"fmt"
	"iter"

	"github.com/txnsim/txnsim/memlock"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
	"github.com/txnsim/txnsim/txn/event"
)

// A View shows one peer's state to checkers and faults. Simulated code must not use it.
type View struct {
	Store          txn.StoreID
	Region         *txn.Region
	Term           txn.Term
	Leads, Serving bool
	Applied        txn.Index
	SafeTS         txn.Timestamp
	Engine         *engine.Engine
	Table          *memlock.Table
}

// Views yields the peers that have data.
func (s *Store) Views() iter.Seq[View] {
	return func(yield func(View) bool) {
		for _, p := range s.peers {
			if p.region != nil && !yield(p.view()) {
				return
			}
		}
	}
}

// View returns the peer of a Region, if the store has one with data.
func (s *Store) View(region txn.RegionID) (View, bool) {
	if p := s.peer(region); p != nil && p.region != nil {
		return p.view(), true
	}
	return View{}, false
}

func (p *peer) view() View {
	return View{p.store.id, p.region, p.term, p.isLeader(), p.serving, p.applied, p.safeTS, p.engine, p.table}
}

// Serving returns the data of the store's peer of a Region, or nil unless that peer leads and serves the key.
func (s *Store) Serving(region txn.RegionID, key txn.Key) (*engine.Engine, *memlock.Table) {
	if p := s.peer(region); p != nil && p.serving && p.region.Contains(key) {
		return p.engine, p.table
	}
	return nil, nil
}

// ReadPeer fills in the Raft state of the store's peer of a Region, with or without data.
func (s *Store) ReadPeer(region txn.RegionID, state *event.PeerState) {
	*state = event.PeerState{}
	p := s.peer(region)
	if p == nil {
		return
	}
	state.ID, state.Region, state.Term = p.id, p.region, p.term
	state.LogTerm, state.Vote, state.LastIndex = p.log.Hard.Term, p.log.Hard.Vote, p.log.Last()
	state.RefusesVotes = p.inLeaderLease()
	state.Applied, state.SafeTS = p.applied, p.safeTS
	state.Leads, state.TableOpen = p.isLeader(), p.table.Status() == memlock.Normal
	state.Calculates, state.MaxTS = p.serving && p.MaxTSSynced(), s.scheduler.MaxTS()
	if p.canReadLocally() && p.merging.ID == 0 {
		state.Lease = p.leaseUntil - s.host.Now()
	}
}

// RunsDetector reports whether the store acts as the deadlock detector.
func (s *Store) RunsDetector() bool { return s.detector.Active() }

// DetectorHas reports whether the store's wait-for graph has an edge.
func (s *Store) DetectorHas(wait txn.WaitFor) bool { return s.detector.Has(wait) }

// Leftover names something that a store with nothing to do should not have, or returns "".
func (s *Store) Leftover() string {
	if what := s.scheduler.Leftover(); what != "" {
		return what
	}
	if s.collecting {
		return "a batch of GC to run"
	}
	// A run is not kept waiting for a timestamp that is resolved only seldom.
	resolves := s.config.StaleReads && s.config.AdvanceTSInterval <= s.config.ElectionTimeout()
	var charged txn.Bytes
	for _, p := range s.peers {
		if p.table.Len() > 0 {
			charged += p.table.Size()
		}
		switch {
		case len(p.toApply) > 0:
			return fmt.Sprintf("a committed entry of %s to apply", p.regionID)
		case resolves && p.region != nil && p.safeTS == 0:
			return fmt.Sprintf("no safe timestamp for %s", p.regionID)
		case !p.isLeader():
		case !p.MaxTSSynced():
			return fmt.Sprintf("no synced max_ts for %s", p.regionID)
		case p.adminIndex != 0, p.deferredMerge != nil:
			return fmt.Sprintf("an unfinished admin command in %s", p.regionID)
		case p.transferee != 0:
			return fmt.Sprintf("an unfinished leader transfer of %s", p.regionID)
		case p.merging.ID != 0:
			return fmt.Sprintf("an unfinished merge of %s", p.regionID)
		case p.table.Status() != memlock.Normal:
			return fmt.Sprintf("a frozen table (%s) for %s", p.table.Status(), p.regionID)
		}
	}
	if charged != s.budget.Used() {
		return fmt.Sprintf("%d bytes charged for in-memory locks that cost %d", s.budget.Used(), charged)
	}
	return ""
}
