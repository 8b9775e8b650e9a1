package etcd

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// scheduleReady handles Raft's output when the current event ends, or after the Ready that is being synced.
func (m *Member) scheduleReady() {
	if !m.busy && m.raft.HasReady() {
		m.busy = true
		m.host.Soon((*readyDue)(m))
	}
}

type readyDue Member

func (r *readyDue) Fire() { (*Member)(r).handleReady() }

// handleReady sends and applies nothing until the Ready is synced.
func (m *Member) handleReady() {
	m.ready = m.raft.Ready()
	ready := &m.ready
	m.log.SetHard(ready.HardState)
	if ready.Snapshot != nil {
		m.install(ready.Snapshot)
	}
	if !ready.MustSync && ready.Snapshot == nil {
		m.advance()
		return
	}
	m.log.Append(ready.Entries...)
	m.rewriteJournal()
	m.host.Sync(nil, sim.Func(m.advance))
}

func (m *Member) advance() {
	ready := &m.ready
	m.raft.Advance(*ready)
	for _, message := range ready.Messages {
		m.send(ID(message.GetTo()), &Message{raft: message})
		if message.GetType() == raftpb.MsgSnap {
			// If it is lost, the follower rejects the next append, and Raft sends another.
			m.raft.ReportSnapshot(message.GetTo(), raft.SnapshotFinish)
		}
	}
	for _, e := range ready.CommittedEntries {
		m.apply(e)
	}
	m.log.Compact(m.applied - min(m.applied, keptEntries))
	for _, state := range ready.ReadStates {
		m.onConfirmed(state)
	}
	m.busy = false
	m.afterStep()
}

func (m *Member) send(to ID, message *Message) { m.host.Send(m.members[to-1], message) }

func (m *Member) apply(e *raftpb.Entry) {
	m.applied, m.appliedTerm = txn.Index(e.GetIndex()), txn.Term(e.GetTerm())
	if len(e.GetData()) == 0 {
		return
	}
	m.state.apply(decodeCommand(e.GetData()), m.applied)
	// No proposal is forwarded, so the entries of a leader's own term are its proposals.
	if m.role == raft.StateLeader && m.appliedTerm == m.term {
		done := m.proposals[0]
		m.proposals = m.proposals[1:]
		done()
	}
}
