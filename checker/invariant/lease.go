package invariant

import (
	"time"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// leases holds each step of the argument that a leader may read under its lease:
//
//  1. A peer that hears from its leader helps to elect no other for one election timeout, unless the leader
//     has sent TimeoutNow.
//  2. A lease ends while so many peers still refuse that the rest are no quorum.
//  3. So no peer is elected while another holds a lease on the same keys.
//
// A stale read needs a broken step, an election, a write and a read within a fraction of a tick. A broken step
// alone is far more common. The first two are measured in true time, with every clock as far off as it may be.
type leases struct {
	timeoutNows map[timeoutNow]bool
}

// A timeoutNow is a TimeoutNow that the leader of a term has sent.
type timeoutNow struct {
	target txn.PeerID
	term   txn.Term
}

// onFastestClock is how long d lasts on the fastest clock allowed.
func (c *Checker) onFastestClock(d time.Duration) time.Duration {
	return d / time.Duration(100+c.MaxDriftPercent) * 100
}

func (c *Checker) shortestRefusal() time.Duration { return c.onFastestClock(c.ElectionTimeout) }

// longestLease is how long a lease lasts on the slowest clock allowed.
func (c *Checker) longestLease(lease time.Duration) time.Duration {
	return lease / time.Duration(100-c.MaxDriftPercent) * 100
}

func (c *Checker) onLeaderContact(m *event.RaftSummary, follower *member, state *event.PeerState) {
	follower.contacted = c.Now()
	// A busy peer drops a snapshot unread.
	if state.ID == m.To && m.Term >= state.Term && m.Kind != event.MessageSnapshot {
		follower.refusesUntil = c.Now() + c.shortestRefusal()
	}
}

// byTransfer reports whether a vote request belongs to a leader transfer, whatever its sender claims.
func (c *Checker) byTransfer(request *event.RaftSummary) bool {
	return request.Forced && c.timeoutNows[timeoutNow{request.From, request.Term - 1}]
}

func (c *Checker) onVoteRequest(m *event.RaftSummary, voter *member) {
	if c.Now() >= voter.refusesUntil || c.byTransfer(m) {
		voter.freeTerm = max(voter.freeTerm, m.Term)
	}
}

// checkGrant judges a vote by the moment of its request, since the reply waits for a sync.
func (c *Checker) checkGrant(m *event.RaftSummary) {
	if m.Term > c.member(m.From).freeTerm {
		c.violate(LeaseUnprotected, about{}, "%s has voted for %s in term %d of %s, less than an election timeout after it heard from its leader",
			m.From.Store(), m.To.Store(), m.Term, m.Region)
	}
}

func (c *Checker) checkCampaign(m *event.RaftSummary) {
	// A candidate that has since followed the winner of this term or a later one may still send its old request.
	g := c.findGroup(m.Region)
	stillRunning := g == nil || g.term < m.Term
	if stillRunning && c.Now() < c.member(m.From).refusesUntil && !c.byTransfer(m) {
		c.violate(LeaseUnprotected, about{}, "%s campaigns for term %d of %s, less than an election timeout after it heard from its leader",
			m.From.Store(), m.Term, m.Region)
	}
}

func (c *Checker) checkRefuses(region txn.RegionID, peer *member, state *event.PeerState) {
	if c.Now() < peer.refusesUntil && !state.RefusesVotes {
		c.violate(LeaseUnprotected, about{}, "%s heard from the leader of %s only %s ago, but is already free to vote for another",
			state.ID.Store(), region, (c.Now() - peer.contacted).Round(time.Millisecond))
	}
}

// checkLeaseCovered looks at a leader's lease each time that it sends a heartbeat.
func (c *Checker) checkLeaseCovered(m *event.RaftSummary) {
	leader := &c.state
	c.View.ReadPeer(m.From.Store(), m.Region, leader)
	if leader.ID != m.From || leader.Lease == 0 {
		return
	}
	end := c.Now() + c.longestLease(leader.Lease)
	voters, free := 0, 0
	for _, p := range leader.Region.Peers {
		if p.Learner {
			continue
		}
		voters++
		if p.ID != leader.ID && c.member(p.ID).contacted+c.shortestRefusal() < end {
			free++
		}
	}
	if free > voters/2 {
		c.violate(LeaseUnprotected, on(leader.Region.Start),
			"%s has %s left of its lease on %s, but with clocks up to %d%% off, a quorum can be free to vote before then",
			m.From.Store(), leader.Lease.Round(time.Millisecond), m.Region, c.MaxDriftPercent)
	}
}

// checkNoOlderLease holds that no lease is left on an elected peer's keys: of an earlier term of its Region,
// or of a Region from before the splits that made it.
func (c *Checker) checkNoOlderLease(g *group, e event.Elected) {
	for ancestor := g; ancestor != nil; ancestor = ancestor.parent {
		for store := txn.StoreID(1); store <= c.View.LastStore(); store++ {
			holder := c.peer(store, ancestor.region.ID)
			if holder.Lease == 0 {
				continue
			}
			olderTerm := ancestor == g && holder.Term < e.Term
			unsplit := ancestor != g && holder.Region.Epoch.Version < g.bornAt && holder.Region.Contains(e.Region.Start)
			if olderTerm || unsplit {
				c.violate(LeaseUnprotected, on(e.Region.Start), "%s has won term %d of %s while %s can still read %s under its lease of term %d, for another %s",
					e.Store, e.Term, e.Region.ID, store, holder.Region.ID, holder.Term, holder.Lease.Round(time.Millisecond))
			}
		}
	}
}
