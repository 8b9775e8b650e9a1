// Package etcd is the part of etcd that the placement drivers embed: a Raft log that holds their leader's key, the lease
// on that key, and the values that the leader saves.
package etcd

import (
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/node/raftlog"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

var probeSnapshot = sim.NewProbe("failover.snapshot", "a placement driver that is far behind catches up from a snapshot")

// electionTicks is PD's election-interval over its tick-interval. A leader sends a heartbeat at each tick.
const electionTicks = 6

// keptEntries is how many applied entries stay in memory, for followers that are a little behind.
const keptEntries = 4

// Config is what a Member starts with.
type Config struct {
	// Members has every member's address, in the order of their IDs.
	Members []world.Addr
	Tick    time.Duration
	// LeaseTTL is for how long the leader key outlives its last renewal.
	LeaseTTL time.Duration
	// OnChange is called after each tick, and whenever the member's role or its State may have changed.
	OnChange func()
}

// A Member is one replica of the log, from a start to the next crash.
type Member struct {
	host    *world.Host
	config  Config
	id      ID
	members []world.Addr

	snapshot
	raft *raft.RawNode
	log  raftlog.Log
	// busy is set while a Ready is due, or waits for its sync.
	busy  bool
	ready raft.Ready

	role raft.StateType
	term txn.Term
	lead ID
	// transferring is set while Raft hands its leadership over, and takes no proposals.
	transferring bool
	leadership
	// revoked is the key whose deletion has been asked of the present leader.
	revoked LeaderKey

	// As in a store, only a leader's Raft is ticked, and the others time their own silence.
	ticker            sim.Timer
	heardAt           time.Duration
	randomizedTimeout time.Duration
}

// leadership is the state that lasts for one term as Raft's leader.
type leadership struct {
	electedAt time.Duration
	// proposals has what to call as each of its entries applies, in their order.
	proposals []func()
	renewals  []renewal
}

// Start recovers a member from its disk.
func Start(host *world.Host, id ID, c Config) *Member {
	m := &Member{host: host, config: c, id: id, members: c.Members}
	m.recover()
	node, err := raft.NewRawNode(&raft.Config{
		ID: uint64(id), Storage: &m.log, Applied: uint64(m.applied), Logger: raftlog.Quiet{},
		ElectionTick: electionTicks, HeartbeatTick: 1, PreVote: true, CheckQuorum: true,
		MaxSizePerMsg: 1 << 20, MaxInflightMsgs: 256, DisableProposalForwarding: true,
	})
	if err != nil {
		panic(err)
	}
	m.raft = node
	// A lone member has nobody to hear from or to wait for, so it needs no ticks.
	if !m.Alone() {
		m.resetElectionTimer()
		host.Set(&m.ticker, host.Jitter(c.Tick), sim.Func(m.tick))
	}
	if m.Alone() || id == 1 && !host.Restarted() {
		m.campaign()
	}
	return m
}

// State returns what the member has applied. Unless it Leads, that may be out of date.
func (m *Member) State() *State { return &m.state }

// Alone reports whether it is the only member.
func (m *Member) Alone() bool { return len(m.members) == 1 }

// Leads reports whether it is Raft's leader, has applied every entry of earlier terms, and takes proposals.
func (m *Member) Leads() bool {
	return m.role == raft.StateLeader && m.appliedTerm == m.term && !m.transferring
}

// LeadsSoon reports whether it Leads, or is in an election that a quorum has agreed to.
func (m *Member) LeadsSoon() bool {
	return m.role == raft.StateCandidate || m.role == raft.StateLeader && !m.transferring
}

// KnowsLeader reports whether it follows a leader, or is one.
func (m *Member) KnowsLeader() bool { return m.lead != 0 }

// Put saves values, and calls done once they are committed. The member must lead, and done is dropped if that ends first.
func (m *Member) Put(values Values, done func()) {
	m.propose(command{putValues, State{Values: values}}, done)
}

// TransferLeader asks Raft to hand its leadership over. Raft gives up after an election timeout.
func (m *Member) TransferLeader(to ID) {
	m.raft.TransferLeader(uint64(to))
	m.afterStep()
}

func (m *Member) propose(c command, done func()) {
	if m.raft.Propose(c.encode()) == nil {
		m.proposals = append(m.proposals, done)
		m.scheduleReady()
	}
}

// Receive handles another member's message.
func (m *Member) Receive(message *Message) {
	if message.raft == nil {
		m.deleteKey(message.resigned)
		return
	}
	switch message.raft.GetType() {
	case raftpb.MsgVote, raftpb.MsgPreVote:
		if m.silence() >= m.electionTimeout() {
			// Raft is not ticked here, so it would refuse for as long as it knows a leader.
			_ = m.raft.ForgetLeader() // it cannot fail
		}
	case raftpb.MsgApp, raftpb.MsgHeartbeat, raftpb.MsgSnap, raftpb.MsgTimeoutNow:
		if txn.Term(message.raft.GetTerm()) >= m.term {
			m.heardAt = m.host.Now()
		}
	default:
	}
	_ = m.raft.Step(message.raft) // It refuses only messages that no member sends.
	m.afterStep()
}

func (m *Member) electionTimeout() time.Duration { return electionTicks * m.config.Tick }

func (m *Member) silence() time.Duration { return m.host.Now() - m.heardAt }

func (m *Member) resetElectionTimer() {
	m.heardAt = m.host.Now()
	m.randomizedTimeout = m.electionTimeout() + m.config.Tick*time.Duration(m.host.Choose(sim.Timeout, electionTicks))
}

func (m *Member) tick() {
	m.host.Set(&m.ticker, m.config.Tick, sim.Func(m.tick))
	if m.role == raft.StateLeader {
		m.raft.Tick()
		m.expireKey()
	} else {
		m.revoked = LeaderKey{} // The request may have been lost.
		if m.silence() >= m.randomizedTimeout {
			m.resetElectionTimer()
			m.campaign()
		}
	}
	m.afterStep()
}

func (m *Member) campaign() {
	_ = m.raft.Campaign() // it cannot fail
	m.scheduleReady()
}

// afterStep follows whatever can change Raft's role, so that a deposed leader stops at once.
func (m *Member) afterStep() {
	status := m.raft.BasicStatus()
	role, term, lead := status.RaftState, txn.Term(status.GetTerm()), ID(status.Lead)
	if m.role == raft.StateLeader && role != raft.StateLeader {
		m.resetElectionTimer()
	}
	if role != m.role || term != m.term || lead != m.lead {
		m.leadership = leadership{electedAt: m.host.Now()}
		m.revoked = LeaderKey{}
	}
	m.role, m.term, m.lead = role, term, lead
	m.transferring = status.LeadTransferee != raft.None
	m.config.OnChange()
	m.scheduleReady()
}
