package store

import (
	"fmt"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/node/raftlog"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

var raftPoints = func() (points [raftpb.MsgPreVoteResp + 1]sim.Point) {
	for _, kind := range []raftpb.MessageType{
		raftpb.MsgApp, raftpb.MsgAppResp, raftpb.MsgVote, raftpb.MsgVoteResp, raftpb.MsgPreVote, raftpb.MsgPreVoteResp,
		raftpb.MsgSnap, raftpb.MsgHeartbeat, raftpb.MsgHeartbeatResp, raftpb.MsgTransferLeader, raftpb.MsgTimeoutNow,
		raftpb.MsgReadIndex, raftpb.MsgReadIndexResp,
	} {
		points[kind] = sim.NewPoint(sim.Message, "raft."+raftpb.MessageType_name[int32(kind)], "that message reaches a peer")
	}
	return points
}()

var messageKinds = [len(raftPoints)]event.MessageKind{
	raftpb.MsgApp:        event.MessageAppend,
	raftpb.MsgHeartbeat:  event.MessageHeartbeat,
	raftpb.MsgSnap:       event.MessageSnapshot,
	raftpb.MsgAppResp:    event.MessageAppendAck,
	raftpb.MsgVote:       event.MessageVoteRequest,
	raftpb.MsgVoteResp:   event.MessageVoteGrant,
	raftpb.MsgTimeoutNow: event.MessageTimeoutNow,
}

// A RaftMessage goes from one peer to another.
type RaftMessage struct {
	RegionID txn.RegionID
	Region   *txn.Region // as the sender has it; nil if it has no data yet
	Message  *raftpb.Message
}

// Label implements world.Message.
func (m *RaftMessage) Label() world.Label {
	content := m.Message.GetIndex() ^ m.Message.GetCommit()<<20 ^ m.Message.GetTerm()<<40 ^ uint64(m.RegionID)<<52
	return world.Label{Point: raftPoints[m.Message.GetType()], Subject: m, Content: sim.Digest(content)}
}

// Touches implements sim.Subject.
func (m *RaftMessage) Touches(key string) bool { return m.Region.Touches(key) }

// CausedBy implements sim.Subject.
func (m *RaftMessage) CausedBy(client string) bool {
	entries := m.Message.GetEntries()
	if kind := m.Message.GetType(); kind == raftpb.MsgReadIndex || kind == raftpb.MsgReadIndexResp {
		return decodeReadIndexContext(entries[0].GetData()).by == client
	}
	return causedBy(entries, client)
}

// Acknowledges returns the sender's store and, for a successful MsgAppResp, the last index that it acknowledges.
func (m *RaftMessage) Acknowledges() (txn.StoreID, txn.Index) {
	from := txn.PeerID(m.Message.GetFrom()).Store()
	if m.Message.GetType() != raftpb.MsgAppResp || m.Message.GetReject() {
		return from, 0
	}
	return from, txn.Index(m.Message.GetIndex())
}

// Summarize implements event.RaftMessage.
func (m *RaftMessage) Summarize(into *event.RaftSummary) {
	inner := m.Message
	into.Kind = event.MessageOther
	if !inner.GetReject() {
		into.Kind = messageKinds[inner.GetType()]
	}
	into.Forced = into.Kind == event.MessageVoteRequest && len(inner.GetContext()) > 0
	into.Region = m.RegionID
	into.From, into.To = txn.PeerID(inner.GetFrom()), txn.PeerID(inner.GetTo())
	into.Term, into.Index = txn.Term(inner.GetTerm()), txn.Index(inner.GetIndex())
}

func causedBy(entries []*raftpb.Entry, client string) bool {
	return slices.ContainsFunc(entries, func(e *raftpb.Entry) bool {
		var c command
		c.decode(e, new(txn.Batch))
		return c.batch != nil && c.batch.By == client
	})
}

func (m *RaftMessage) String() string {
	inner := m.Message
	return fmt.Sprintf("%s %s term=%d index=%d commit=%d entries=%d",
		m.RegionID, inner.GetType(), inner.GetTerm(), inner.GetIndex(), inner.GetCommit(), len(inner.GetEntries()))
}

func (s *Store) onRaftMessage(from world.Sender, m *RaftMessage) {
	s.heardFrom[from.Addr] = s.host.Now()
	p := s.recipient(m)
	if m.Message.GetType() == raftpb.MsgSnap {
		// A snapshot cannot replace data that a sync or the apply queue is still working on.
		taken := p != nil && !p.busy()
		s.host.Reply(from, snapshotStatus{m, taken})
		if !taken {
			return
		}
	}
	if p != nil {
		p.step(m.Message)
	}
}

// recipient returns the peer that a message is for, or nil. It creates an empty peer for a request to one that
// the store does not have yet.
func (s *Store) recipient(m *RaftMessage) *peer {
	to, p := txn.PeerID(m.Message.GetTo()), s.peer(m.RegionID)
	switch {
	case p != nil && p.id == to:
		return p
	case p != nil && p.id > to, to <= s.tombstones[m.RegionID], m.Region == nil, raft.IsResponseMsg(m.Message.GetType()),
		m.Message.GetType() == raftpb.MsgReadIndex:
		return nil
	case p != nil:
		// A newer peer on this store means that the older one was removed.
		s.saveStructure(nil, s.destroy(p.regionID, p.id))
	}
	return s.addEmptyPeer(to, m.Region)
}

func (s *Store) addEmptyPeer(id txn.PeerID, region *txn.Region) *peer {
	p := s.addPeer(id, region.ID, replica{}, new(raftlog.Log))
	p.createdAtConfVer = region.Epoch.ConfVer
	if !s.rules.DetectorIgnoresEmptyPeers {
		s.detector.Reset(false) // an empty peer's range starts at the empty key, like the first Region's
	}
	s.host.Hit(probeEmptyPeer, region)
	return p
}

func (p *peer) step(m *raftpb.Message) {
	from, term := txn.PeerID(m.GetFrom()), txn.Term(m.GetTerm())
	// A routine message cannot change the peer's role, term or leader, so refreshRole can be skipped.
	routine := term == p.term
	switch m.GetType() {
	case raftpb.MsgApp, raftpb.MsgHeartbeat, raftpb.MsgSnap:
		if term >= p.term {
			p.onLeaderContact()
		}
		routine = routine && from == p.lead
	case raftpb.MsgAppResp, raftpb.MsgHeartbeatResp:
		p.probing = p.probing || m.GetReject() || m.GetType() == raftpb.MsgHeartbeatResp
	case raftpb.MsgReadIndex:
		m = p.checkReadIndex(m)
	case raftpb.MsgTransferLeader:
		p.onTransferMessage(m)
		return
	default:
		routine = false
		if !p.onElectionMessage(m) {
			return
		}
	}
	termBefore := p.term
	_ = p.raft.Step(m) // it fails only for a response from a peer that has left the group
	if !routine {
		p.refreshRole()
	}
	// As in Raft's own timer, a new term or a granted vote starts the wait again. A refused request does not.
	if m.GetType() == raftpb.MsgVote && (p.term > termBefore || p.term == term && p.votedFor(from)) {
		p.resetElectionTimer()
	}
	p.scheduleReady()
}
