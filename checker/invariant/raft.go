package invariant

import (
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// members holds each peer to what it has told others. Raft is safe only if a peer votes once in a term, and
// keeps its vote and the entries that it has acknowledged, across restarts and splits.
//
// A lost vote or entry seldom does harm, so the loss itself is reported: a peer's state is compared with its
// earlier messages whenever a leader or a candidate next reaches it.
type members struct {
	peers [][]*member // by the store and the serial number of their IDs

	// Most of a run's messages are Raft's, so the one at hand and its peer's state are filled in here, and never copied.
	message event.RaftSummary
	state   event.PeerState
	other   event.PeerState // for any other look at a peer
}

// A member is what the wire has shown of one peer.
type member struct {
	voteTerm txn.Term
	votedFor txn.PeerID
	ackTerm  txn.Term
	ackIndex txn.Index

	// contacted is when a message of any leader last reached it.
	contacted sim.Time
	// refusesUntil is the earliest moment at which it may help to replace the last leader that it followed.
	refusesUntil sim.Time
	// freeTerm is the highest term for which it has been asked to vote while it was free to.
	freeTerm txn.Term
}

func (m *members) member(id txn.PeerID) *member {
	found := at(at(&m.peers, int(id.Store())), int(id.Serial()))
	if *found == nil {
		*found = new(member)
	}
	return *found
}

// peer returns the state of a store's peer of a Region.
func (c *Checker) peer(store txn.StoreID, region txn.RegionID) event.PeerState {
	c.View.ReadPeer(store, region, &c.other)
	return c.other
}

// at returns the element at an index of a list, which it makes long enough.
func at[T any](list *[]T, i int) *T {
	if missing := i + 1 - len(*list); missing > 0 {
		*list = append(*list, make([]T, missing)...)
	}
	return &(*list)[i]
}

func (c *Checker) onRaftSent(m *event.RaftSummary) {
	switch m.Kind {
	case event.MessageAppendAck:
		sender := c.member(m.From)
		if m.Term > sender.ackTerm || m.Term == sender.ackTerm && m.Index > sender.ackIndex {
			sender.ackTerm, sender.ackIndex = m.Term, m.Index
		}
	case event.MessageVoteRequest:
		c.noteVote(m, m.From)
		c.checkCampaign(m)
	case event.MessageVoteGrant:
		c.noteVote(m, m.To)
		c.checkGrant(m)
	case event.MessageHeartbeat:
		c.checkLeaseCovered(m)
	case event.MessageTimeoutNow:
		c.timeoutNows[timeoutNow{m.To, m.Term}] = true
	case event.MessageOther, event.MessageAppend, event.MessageSnapshot:
	}
}

func (c *Checker) onRaftReceived(m *event.RaftSummary) {
	fromLeader := m.Kind == event.MessageAppend || m.Kind == event.MessageHeartbeat || m.Kind == event.MessageSnapshot
	if !fromLeader && m.Kind != event.MessageVoteRequest {
		return
	}
	receiver := c.member(m.To)
	state := &c.state
	c.View.ReadPeer(m.To.Store(), m.Region, state)
	if state.ID == m.To {
		c.checkRemembers(m.Region, receiver, state)
		c.checkRefuses(m.Region, receiver, state)
		c.checkTableClosed(m.Region, state)
		if state.SafeTS != 0 {
			c.checkSafeTS(state)
		}
	}
	if fromLeader {
		c.onLeaderContact(m, receiver, state)
	} else {
		c.onVoteRequest(m, receiver)
	}
}

func (c *Checker) noteVote(m *event.RaftSummary, candidate txn.PeerID) {
	voter := c.member(m.From)
	if m.Term == voter.voteTerm && candidate != voter.votedFor {
		c.violate(TwoVotes, about{}, "%s has voted for both %s and %s in term %d of %s", m.From.Store(), voter.votedFor.Store(), candidate.Store(), m.Term, m.Region)
	}
	if m.Term > voter.voteTerm {
		voter.voteTerm, voter.votedFor = m.Term, candidate
	}
}

func (c *Checker) checkRemembers(region txn.RegionID, peer *member, state *event.PeerState) {
	store := state.ID.Store()
	if state.LogTerm < peer.voteTerm || state.LogTerm == peer.voteTerm && state.Vote != peer.votedFor && peer.votedFor != 0 {
		c.violate(RaftStateLost, about{}, "%s voted for %s in term %d of %s, and has forgotten that", store, peer.votedFor.Store(), peer.voteTerm, region)
	}
	// Only the leader of a later term may replace an entry.
	if state.LogTerm < peer.ackTerm || state.LogTerm == peer.ackTerm && state.LastIndex < peer.ackIndex {
		c.violate(RaftStateLost, about{}, "%s acknowledged %s up to entry %d in term %d, but is now in term %d with a log that ends at %d",
			store, region, peer.ackIndex, peer.ackTerm, state.LogTerm, state.LastIndex)
	}
}

// checkLeaderComplete holds that the winner of a Region's latest election has every entry that has been applied.
func (c *Checker) checkLeaderComplete(g *group, e event.Elected) {
	last := c.peer(e.Store, e.Region.ID).LastIndex
	if len(g.histories) > 0 && last < g.lastApplied() {
		c.violate(RaftStateLost, on(e.Region.Start), "%s has won term %d of %s with a log that ends at %d, though entry %d has been applied",
			e.Store, e.Term, e.Region.ID, last, g.lastApplied())
	}
}
