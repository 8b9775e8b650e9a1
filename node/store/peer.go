package store

import (
	"math"
	"slices"

	"go.etcd.io/raft/v3"

	"github.com/txnsim/txnsim/memlock"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/node/raftlog"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/txn/scheduler"
)

var (
	probeEmptyPeer = sim.NewProbe("peer.created-empty", "a Raft message makes a store create a peer that has no data yet")
	probeStalePeer = sim.NewProbe("peer.found-stale", "a peer learns from the placement driver that it was removed or merged away")
)

// anyPeer is the tombstone of a Region that has been merged away: no peer of it may ever be created again.
const anyPeer txn.PeerID = math.MaxUint64

// A peer is one replica of one Region. Until a split or a snapshot gives it data, its region is nil.
type peer struct {
	store     *Store
	id        txn.PeerID
	regionID  txn.RegionID
	destroyed bool

	replica
	collected      gcProgress
	recoveredIndex txn.Index // the last entry of the log that it read from disk
	table          *memlock.Table

	raft *raft.RawNode
	log  *raftlog.Log

	electionState
	readyState
	readProgress
	leadership
	// proposals are kept after the peer steps down, since their entries may still commit.
	proposals     []proposal
	followerReads []followerRead
}

// addPeer starts a peer from a replica and its log. It replaces any peer that the store has of that Region.
func (s *Store) addPeer(id txn.PeerID, regionID txn.RegionID, r replica, log *raftlog.Log) *peer {
	p := &peer{store: s, id: id, regionID: regionID, replica: r, log: log, table: memlock.New(&s.budget)}
	log.Source = p
	log.Hard.Commit = max(log.Hard.Commit, r.applied)
	log.Hard.Term = max(log.Hard.Term, r.appliedTerm)
	node, err := raft.NewRawNode(&raft.Config{
		ID: uint64(id), Storage: log, Applied: uint64(r.applied), Logger: raftlog.Quiet{},
		ElectionTick: config.ElectionTicks, HeartbeatTick: config.HeartbeatTicks, PreVote: true, CheckQuorum: true,
		MaxSizePerMsg: 1 << 20, MaxInflightMsgs: 256, DisableProposalForwarding: true,
	})
	if err != nil {
		panic(err)
	}
	p.raft, p.term = node, log.Hard.Term
	p.resetElectionTimer()
	p.table.Set(memlock.NotLeader, p.stamp())
	if s.host.Traced() {
		p.table.Changed = p.traceTable
	}
	if i, found := s.search(regionID); found {
		old := s.peers[i]
		old.destroyed = true
		// A leader's lease may count on the old peer, and so on this one.
		p.voteBlockedUntil = old.voteBlockedUntil
		s.peers[i] = p
	} else {
		s.peers = slices.Insert(s.peers, i, p)
	}
	s.byRegion = append(s.byRegion, make([]*peer, max(int(regionID)+1-len(s.byRegion), 0))...)
	s.byRegion[regionID] = p
	p.scheduleReady()
	return p
}

// destroy removes the store's peer of a Region, if it has one, and returns the tombstone that bars every peer ID up to
// last. The caller must save it.
func (s *Store) destroy(region txn.RegionID, last txn.PeerID) tombstone {
	s.tombstones[region] = max(s.tombstones[region], last)
	if i, found := s.search(region); found {
		p := s.peers[i]
		s.peers = slices.Delete(s.peers, i, i+1)
		s.byRegion[region] = nil
		p.destroyed = true
		if p.isLeader() {
			p.stepDown()
		}
		p.role, p.lead, p.term = raft.StateFollower, 0, 0
		p.table.Clear()
		p.table.Set(memlock.NotLeader, p.stamp())
		// They may yet commit on the other peers.
		p.failProposals(math.MaxUint64, txn.RegionNotFound)
		p.failFollowerReads(txn.RegionNotFound)
		s.host.Emit(event.Destroyed{Store: s.id, Region: region})
	}
	return tombstone{region, s.tombstones[region]}
}

// destroyAbsorbed destroys the peers of the Regions that have been merged into region.
func (s *Store) destroyAbsorbed(region *txn.Region) []tombstone {
	var dead []tombstone
	for _, id := range region.Absorbed {
		if s.tombstones[id] != anyPeer {
			dead = append(dead, s.destroy(id, anyPeer))
		}
	}
	return dead
}

// Engine implements scheduler.Region.
func (p *peer) Engine() *engine.Engine { return p.engine }

// Table implements scheduler.Region.
func (p *peer) Table() scheduler.Table { return p.table }

// Version implements scheduler.Region.
func (p *peer) Version() txn.Version { return p.region.Epoch.Version }

func (p *peer) hit(probe sim.Point) { p.store.host.Hit(probe, p.region) }

func (p *peer) stamp() txn.Stamp {
	if p.region == nil {
		return txn.Stamp{Term: p.term}
	}
	return txn.Stamp{Term: p.term, Version: p.region.Epoch.Version}
}

func (p *peer) event() event.Peer {
	return event.Peer{Store: p.store.id, Region: p.region, Term: p.term}
}

func (p *peer) report() pd.Report {
	return pd.Report{Route: txn.Route{Region: p.region, Leader: p.store.id}, Term: p.term, Merging: p.merging}
}

// heartbeatPD reports a leader's Region to the placement driver without waiting for the periodic heartbeat. Others go
// with it.
func (p *peer) heartbeatPD(others ...pd.Report) {
	if p.serving {
		p.store.pd.Send(&pd.Heartbeat{Reports: append(others, p.report())})
	}
}

func (p *peer) tick() {
	p.expireFollowerReads()
	if p.isLeader() {
		p.raft.Tick()
		p.refreshRole()
		p.reactivateTableIfDue()
		p.reportUnreachable()
		p.retryReadIndexes()
		p.scheduleReady()
	} else {
		p.tickElection()
	}
	if p.merging.ID != 0 {
		p.proposeCommitMerge()
		p.heartbeatPD()
	}
}

func (p *peer) traceTable(keys []txn.Key) {
	e := event.Table{Peer: p.event(), Status: p.table.Status().String()}
	for _, key := range keys {
		if entry, ok := p.table.Entry(key); ok {
			e.Changed = append(e.Changed, event.TableEntry{KeyLock: txn.KeyLock{Key: key, Lock: entry.Lock}, Flagged: entry.Flagged})
		} else {
			e.Removed = append(e.Removed, key)
		}
	}
	if p.region != nil && !p.destroyed {
		p.store.host.Emit(e)
	}
}

func (p *peer) traceContents(why string) {
	if p.store.host.Traced() && p.region != nil {
		p.store.host.Emit(event.Loaded{Peer: p.event(), Index: p.applied, Last: p.log.Last(), Why: why, Contents: slices.Collect(p.engine.Contents())})
	}
}
