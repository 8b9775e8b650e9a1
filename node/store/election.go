package store

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/memlock"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

var (
	probeTimedOut    = sim.NewProbe("election.started", "a peer has heard from no leader for too long, and campaigns")
	probeElected     = sim.NewProbe("election.won", "a peer wins an election that is not its Region's first")
	probeSteppedDown = sim.NewProbe("election.stepped-down", "a leader becomes a follower")
	probeLocksLost   = sim.NewProbe("memlock.cleared", "a leader steps down with locks in its table")
)

// electionState is a peer's role in its Raft group, and its election timer.
//
// etcd raft draws its election timeout from crypto/rand, which would break determinism. So only leaders
// are ticked. Every other peer runs the timer here, and calls Campaign when it is up.
type electionState struct {
	role raft.StateType
	term txn.Term
	lead txn.PeerID
	// transferTerm is the term for which a TimeoutNow last made this peer campaign.
	transferTerm txn.Term

	// voteBlockedUntil is one election timeout after this peer last heard from a leader. See inLeaderLease.
	voteBlockedUntil  time.Duration
	timerStart        time.Duration
	randomizedTimeout time.Duration
	// createdAtConfVer is the conf version of the message that created a peer with no data.
	createdAtConfVer uint64
}

// leadership is the state that lasts for one term as leader.
type leadership struct {
	serving     bool // it has applied an entry of its own term, and so every earlier committed entry
	maxTSSynced bool
	electedAt   time.Duration
	lastIndex   txn.Index
	// lastUrgentIndex is the last entry of whose commit the followers must be told at once. See canSkip.
	lastUrgentIndex txn.Index
	// resolving is set while it waits to be confirmed for a resolved timestamp. It published the last at publishedIndex.
	resolving      bool
	publishedIndex txn.Index
	lease
	pendingAdmin
	transfer
}

func (p *peer) isLeader() bool { return p.role == raft.StateLeader }

func (p *peer) onLeaderContact() {
	p.timerStart = p.store.host.Now()
	p.voteBlockedUntil = p.timerStart + p.store.config.ElectionTimeout()
}

func (p *peer) resetElectionTimer() {
	s := p.store
	p.timerStart = s.host.Now()
	p.randomizedTimeout = s.config.ElectionTimeout() + s.config.RaftTick*time.Duration(s.host.Choose(sim.Timeout, config.ElectionTicks))
}

// inLeaderLease reports whether a leader's lease may still count on this peer, which must then refuse to vote.
//
// The deadline is kept in memory only. A store that has restarted cannot know when it last heard from a leader, so it
// refuses for one election timeout from its start.
func (p *peer) inLeaderLease() bool {
	s := p.store
	return s.host.Now() < p.voteBlockedUntil || s.host.Restarted() && s.host.Now() < s.startedAt+s.config.ElectionTimeout()
}

// onElectionMessage prepares for a message about an election, and reports whether Raft should be given it.
//
// A vote request is forced if its candidate was sent TimeoutNow. The leader has then given its lease up, so the
// request may be granted at once.
func (p *peer) onElectionMessage(m *raftpb.Message) bool {
	forced := len(m.GetContext()) > 0
	switch m.GetType() {
	case raftpb.MsgTimeoutNow:
		if txn.Term(m.GetTerm()) < p.term || !p.mayCampaign() {
			return false
		}
		p.transferTerm = txn.Term(m.GetTerm()) + 1
		p.resetElectionTimer()
	case raftpb.MsgVote, raftpb.MsgPreVote:
		if !forced && p.inLeaderLease() {
			return false
		}
		if !forced {
			// Raft is not ticked here, so it would refuse for as long as it knows a leader.
			_ = p.raft.ForgetLeader() // it cannot fail
		}
	default:
	}
	return true
}

func (p *peer) votedFor(candidate txn.PeerID) bool {
	status := p.raft.BasicStatus()
	return txn.PeerID(status.GetVote()) == candidate
}

// mayCampaign reports whether the peer has data, and has applied every committed change of membership. Raft cannot
// check the latter, since it counts an entry as applied once it has handed it over.
func (p *peer) mayCampaign() bool {
	return p.region != nil && !slices.ContainsFunc(p.toApply, func(e *raftpb.Entry) bool { return e.GetType() == raftpb.EntryConfChange })
}

func (p *peer) tickElection() {
	if p.store.host.Now()-p.timerStart < p.randomizedTimeout {
		return
	}
	p.resetElectionTimer()
	check := pd.StalePeerCheck{Region: p.regionID, Peer: p.id, ConfVer: p.createdAtConfVer}
	if p.region != nil {
		check.ConfVer = p.region.Epoch.ConfVer
	}
	p.store.pd.Send(check)
	if p.mayCampaign() {
		p.hit(probeTimedOut)
		p.campaign()
	}
}

func (p *peer) campaign() {
	_ = p.raft.Campaign() // it cannot fail
	p.refreshRole()
	p.scheduleReady()
}

// Campaign makes the store's peer of a Region campaign at once, as a new cluster's first leaders do.
func (s *Store) Campaign(region txn.RegionID) { s.peer(region).campaign() }

// refreshRole copies Raft's role and term, and acts on a change. It runs after every step that can change them: by the
// next Ready, a deposed leader could already have used its lease or its lock table.
func (p *peer) refreshRole() {
	status := p.raft.BasicStatus()
	role, term := status.RaftState, txn.Term(status.GetTerm())
	changed := role != p.role || term != p.term
	if changed && p.isLeader() {
		p.stepDown()
	}
	p.role, p.term, p.lead = role, term, txn.PeerID(status.Lead)
	switch {
	case !changed:
		if p.transferee != 0 && status.LeadTransferee == raft.None {
			p.abortRaftTransfer()
		}
	case p.isLeader():
		p.onBecomeLeader()
	default:
		// The in-memory locks that a split gave to a new peer are kept only while it may still win the first election.
		if (role == raft.StateFollower || term > firstTerm) && p.store.rules.StepDownClearsMemoryLocks {
			p.table.Clear()
		}
		p.table.Set(memlock.NotLeader, p.stamp())
	}
}

func (p *peer) onBecomeLeader() {
	p.electedAt = p.store.host.Now()
	p.eachProgress(func(id txn.PeerID, pr progress) {
		if id == p.id {
			p.lastIndex = txn.Index(pr.Match)
		}
	})
	p.trackProposal(nil) // for the empty entry that Raft appends for a new leader
	p.lastUrgentIndex = p.lastIndex
	p.store.host.Emit(event.Elected{Peer: p.event(), First: p.term == firstTerm, ByTransfer: p.term == p.transferTerm})
	p.reactivateTable()
	p.syncMaxTS()
	p.resetDetector(true)
	if p.term > firstTerm {
		p.hit(probeElected)
	}
}

// reactivateTable lets the lock table take inserts again, unless the Region is merging.
func (p *peer) reactivateTable() {
	if p.merging.ID != 0 {
		p.table.Set(memlock.MergingRegion, p.stamp())
	} else {
		p.table.Set(memlock.Normal, p.stamp())
	}
}

func (p *peer) stepDown() {
	p.store.host.Emit(event.SteppedDown{Peer: p.event()})
	p.role = raft.StateFollower
	old := p.leadership
	p.leadership = leadership{}
	p.resetElectionTimer()
	p.resetDetector(false)
	for _, check := range old.readIndexes {
		for _, read := range check.reads {
			read.reader.OnSnapshot(nil, txn.Stamp{}, txn.Fail(txn.NotLeader))
		}
	}
	for _, writer := range old.blocked {
		writer.OnApplied(txn.Fail(txn.NotLeader))
	}
	p.hit(probeSteppedDown)
	if p.table.Len() > 0 {
		p.hit(probeLocksLost)
	}
}

// resetDetector follows a change to this peer. The deadlock detector runs on the leader of the first Region.
func (p *peer) resetDetector(isLeader bool) {
	if p.region.Start == "" {
		p.store.detector.Reset(isLeader)
	}
}

// MaxTSSynced implements scheduler.Region.
func (p *peer) MaxTSSynced() bool { return p.maxTSSynced || !p.store.rules.NewLeaderSyncsMaxTS }

// syncMaxTS raises the store's max_ts above every read that another store may have served in this range, by fetching a
// new timestamp. Until then the peer refuses async and 1PC prewrites, whose commit timestamps could fall below such a
// read.
func (p *peer) syncMaxTS() {
	s, term := p.store, p.term
	p.maxTSSynced = false
	if !p.store.rules.NewLeaderSyncsMaxTS {
		return
	}
	s.host.Go(func(t *sim.Task) {
		request := &txn.PDRequest{By: s.host.Name(), Op: txn.GetTimestamp}
		for p.isLeader() && p.term == term && !p.maxTSSynced {
			stamp := p.stamp()
			reply, err := s.pd.Call(t, request, config.HeartbeatTicks*s.config.RaftTick)
			if err != nil {
				t.Sleep(s.config.RaftTick)
			} else if p.isLeader() && p.stamp() == stamp {
				s.scheduler.RaiseMaxTS(reply.TS)
				p.maxTSSynced = true
			}
		}
	})
}
