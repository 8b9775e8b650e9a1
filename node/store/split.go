package store

import (
	"github.com/txnsim/txnsim/memlock"
	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/node/raftlog"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var (
	probeSplitProposed = sim.NewProbe("split.proposed", "a leader proposes a split")
	probeSplitApplied  = sim.NewProbe("split.applied", "a peer has split in memory, and not yet synced that")
	probeSplitLocks    = sim.NewProbe("split.locks-handed", "a split hands in-memory locks to the new Region")
	probeSplitReplayed = sim.NewProbe("split.replayed", "a store that crashed inside a split applies it from its recovered log")
)

// applySplit keeps the left part, and makes a new Region of the right.
func (p *peer) applySplit(cmd *pd.AdminCmd) {
	s := p.store
	left := *p.region
	right := new(*cmd.Child) // The other replicas have the same command.
	left.Epoch.Version++
	right.Epoch = left.Epoch
	right.End = left.End
	left.End = right.Start
	data := p.engine.SplitOff(right.Start)

	changed := []*peer{p}
	var childTable *memlock.Table
	child := s.addChild(right, newReplica(right, data))
	if child != nil {
		changed = append(changed, child)
		if p.isLeader() && child.term < firstTerm {
			childTable = child.table
		}
	}
	if p.store.rules.SplitMovesMemoryLocks {
		p.table.SplitOff(right.Start, childTable)
	}
	p.setRegion(cmd.Kind, &left, right)
	for _, each := range changed {
		each.traceContents("split")
	}
	s.saveStructure(changed)
	p.heartbeatPD(pd.Report{Route: txn.Route{Region: right, Leader: s.id}})
	if child != nil && p.isLeader() && !child.inLeaderLease() {
		child.campaign()
	}
	if childTable != nil && childTable.Len() > 0 {
		p.hit(probeSplitLocks)
	}
	if p.applied <= p.recoveredIndex {
		p.hit(probeSplitReplayed)
	}
	p.hit(probeSplitApplied)
}

// addChild creates the new Region's peer. It returns nil if that peer has already had a snapshot, or has been
// destroyed or replaced, since the split would then take it back in time.
func (s *Store) addChild(region *txn.Region, r replica) *peer {
	id, log := region.PeerOn(s.id).ID, new(raftlog.Log)
	old := s.peer(region.ID)
	if id <= s.tombstones[region.ID] || old != nil && (old.id > id || old.region != nil) {
		return nil
	}
	if old != nil {
		log.Hard = old.log.Hard // the empty peer may have voted, and must not vote again in that term
	}
	log.Reset(r.applied, r.appliedTerm)
	return s.addPeer(id, region.ID, r, log)
}
