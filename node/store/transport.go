package store

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

var (
	snapshotStatusPoint = sim.NewPoint(sim.Message, "raft.MsgSnapStatus", "the sender of a snapshot learns whether it was taken")

	probeSnapshotFailed = sim.NewProbe("snapshot.failed", "a leader tells Raft that a snapshot was lost or refused")
	probeUnreachable    = sim.NewProbe("peer.unreachable", "a leader stops streaming entries to a store that has long been silent")
)

// A snapshotStatus answers a MsgSnap, as the end of TiKV's snapshot stream does.
type snapshotStatus struct {
	snapshot *RaftMessage
	taken    bool
}

// Label implements world.Message.
func (s snapshotStatus) Label() world.Label {
	return world.Label{Point: snapshotStatusPoint, Subject: s.snapshot}
}

func (s snapshotStatus) String() string {
	if s.taken {
		return s.snapshot.RegionID.String() + " snapshot taken"
	}
	return s.snapshot.RegionID.String() + " snapshot refused"
}

func (p *peer) send(m *raftpb.Message) {
	to := txn.PeerID(m.GetTo()).Store().Addr()
	message := p.store.messages.New()
	message.RegionID, message.Region, message.Message = p.regionID, p.region, m
	switch m.GetType() {
	case raftpb.MsgSnap:
		p.store.host.Go(func(t *sim.Task) { p.sendSnapshot(t, to, message) })
		return
	case raftpb.MsgTimeoutNow:
		p.suspectLease()
	default:
	}
	p.store.host.Send(to, message)
}

// sendSnapshot tells Raft how the sending ended. Until then Raft sends that peer no entries, and no other snapshot.
func (p *peer) sendSnapshot(t *sim.Task, to world.Addr, snapshot *RaftMessage) {
	reply, err := p.store.host.Call(t, to, snapshot, p.store.config.ElectionTimeout())
	if p.destroyed || p.term != txn.Term(snapshot.Message.GetTerm()) {
		return
	}
	status := raft.SnapshotFinish
	if err != nil || !reply.(snapshotStatus).taken {
		status = raft.SnapshotFailure
	}
	p.raft.ReportSnapshot(snapshot.Message.GetTo(), status)
	if status == raft.SnapshotFailure {
		p.hit(probeSnapshotFailed)
	}
}

// reportUnreachable tells Raft of each follower that has not responded for an election timeout, which stands for
// gRPC's keepalive. Raft then probes that follower with one message at a time.
func (p *peer) reportUnreachable() {
	s := p.store
	for _, member := range p.region.Peers {
		if member.ID == p.id || s.host.Now()-max(s.heardFrom[member.Store], p.electedAt) < s.config.ElectionTimeout() {
			continue
		}
		streaming := false
		p.eachProgress(func(id txn.PeerID, pr progress) {
			streaming = streaming || id == member.ID && pr.State == tracker.StateReplicate
		})
		if streaming {
			p.raft.ReportUnreachable(uint64(member.ID))
			p.hit(probeUnreachable)
		}
	}
}
