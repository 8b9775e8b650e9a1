package invariant_test

import (
	"time"

	"github.com/txnsim/txnsim/checker/invariant"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

type raftMessage event.RaftSummary

func (raftMessage) Label() world.Label { return world.Label{} }

func (m raftMessage) Summarize(into *event.RaftSummary) { *into = event.RaftSummary(m) }

func message(kind event.MessageKind, from, to txn.StoreID, term txn.Term) raftMessage {
	return raftMessage{Kind: kind, Region: 1, From: peerID(from), To: peerID(to), Term: term}
}

func (c *cluster) send(m raftMessage) {
	c.Tap().Sent(m.From.Store().Addr(), m.To.Store().Addr(), m, false)
}

func (c *cluster) deliver(m raftMessage) {
	c.Tap().Received(m.From.Store().Addr(), m.To.Store().Addr(), m)
}

// vote has a voter get a candidate's request, and grant it.
func (c *cluster) vote(voter, candidate txn.StoreID, term txn.Term, forced bool) {
	request := message(event.MessageVoteRequest, candidate, voter, term)
	request.Forced = forced
	c.deliver(request)
	c.peers[voter].LogTerm, c.peers[voter].Vote = term, peerID(candidate)
	c.send(message(event.MessageVoteGrant, voter, candidate, term))
}

// hear has a follower get an append from s1, and lets time pass.
func (c *cluster) hear(follower txn.StoreID, then time.Duration) {
	c.deliver(message(event.MessageAppend, 1, follower, 1))
	c.now += then
}

var raftCases = []breach{
	{invariant.TwoVotes, "in one term", func(c *cluster, bad bool) {
		c.vote(1, 2, 2, false)
		c.vote(1, 3, either[txn.Term](bad, 2, 3), false)
	}},
	{invariant.TwoVotes, "one of them for itself", func(c *cluster, bad bool) {
		c.vote(2, 3, 2, false)
		c.send(message(event.MessageVoteRequest, 2, 1, either[txn.Term](bad, 2, 3)))
	}},
	{invariant.RaftStateLost, "a vote, unless its term is over", func(c *cluster, bad bool) {
		c.vote(2, 3, 2, false)
		c.peers[2].LogTerm, c.peers[2].Vote = either[txn.Term](bad, 2, 3), 0
		c.hear(2, 0)
	}},
	{invariant.RaftStateLost, "an acknowledged entry, unless a later leader replaced it", func(c *cluster, bad bool) {
		ack := message(event.MessageAppendAck, 2, 1, 1)
		ack.Index = 101
		c.send(ack)
		c.peers[2].LogTerm = either[txn.Term](bad, 1, 2)
		c.hear(2, 0)
	}},
	{invariant.RaftStateLost, "a leader without an applied entry", func(c *cluster, bad bool) {
		c.prewrite(k, 10)
		c.peers[2].LastIndex = either[txn.Index](bad, 0, 1)
		c.see(event.Elected{Peer: c.peer(2, 2)})
	}},
	{invariant.TimestampNotDurable, "at the ceiling", func(c *cluster, bad bool) {
		c.ceiling = 50
		c.Tap().Replied(pdAddr, client, &txn.PDReply{Request: new(txn.PDRequest), TS: either[txn.Timestamp](bad, 50, 49)})
	}},
	{invariant.TimestampFallback, "a batch that reaches back to the last timestamp", func(c *cluster, bad bool) {
		c.ceiling = 50
		c.Tap().Replied(pdAddr, client, &txn.PDReply{Request: new(txn.PDRequest), TS: 20})
		c.Tap().Replied(pdAddr, client, &txn.PDReply{Request: &txn.PDRequest{Extra: either[uint32](bad, 2, 1)}, TS: 22})
	}},
}

var leaseCases = []breach{
	{invariant.LeaseUnprotected, "a vote too soon, even on a fast clock", func(c *cluster, bad bool) {
		c.hear(2, either(bad, 9500*time.Millisecond, 9600*time.Millisecond))
		c.vote(2, 3, 2, false)
	}},
	{invariant.LeaseUnprotected, "a forced vote, unless the candidate was sent TimeoutNow", func(c *cluster, bad bool) {
		c.hear(2, time.Second)
		c.send(message(event.MessageTimeoutNow, 1, either[txn.StoreID](bad, 2, 3), 1))
		c.vote(2, 3, 2, true)
	}},
	{invariant.LeaseUnprotected, "a campaign too soon", func(c *cluster, bad bool) {
		c.hear(2, either(bad, 9*time.Second, 10*time.Second))
		c.send(message(event.MessageVoteRequest, 2, 3, 2))
	}},
	{invariant.LeaseUnprotected, "a follower that no longer refuses", func(c *cluster, bad bool) {
		c.hear(2, either(bad, 9*time.Second, 10*time.Second))
		c.peers[2].RefusesVotes = false
		c.hear(2, 0)
	}},
	{invariant.LeaseUnprotected, "no margin for drift", func(c *cluster, bad bool) {
		c.hear(2, 0)
		c.peers[1].Lease = either(bad, 9100*time.Millisecond, 9*time.Second)
		c.send(message(event.MessageHeartbeat, 1, 2, 1))
	}},
	{invariant.LeaseUnprotected, "an election under a lease", func(c *cluster, bad bool) {
		c.peers[1].Lease = either(bad, time.Second, 0)
		c.see(event.Elected{Peer: c.peer(2, 2)})
	}},
	{invariant.LeaseUnprotected, "a new Region's election, unless the parent's leader has split too", func(c *cluster, bad bool) {
		child := c.split("m", "m")
		c.peers[1].Lease = time.Second
		if !bad {
			c.peers[1].Region = c.region
		}
		c.see(event.Elected{Peer: event.Peer{Store: 2, Region: child, Term: 1}, First: true})
	}},
}
