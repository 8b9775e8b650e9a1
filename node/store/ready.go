package store

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn/event"
)

// readyState is a peer's work between Raft and its data. It handles one Ready at a time, and queues the committed
// entries.
type readyState struct {
	readyScheduled bool
	syncing        bool
	// probing is set when an empty append in the next Ready may be Raft's search for the end of a follower's log.
	probing   bool
	ready     raft.Ready
	proposing *raftpb.Message
	toApply   []*raftpb.Entry
}

type (
	readyDue    peer
	readySynced peer
)

func (p *peer) busy() bool { return p.syncing || len(p.toApply) > 0 }

// scheduleReady handles Raft's output when the current event ends, so that several steps share one Ready.
func (p *peer) scheduleReady() {
	if !p.readyScheduled && !p.syncing {
		p.readyScheduled = true
		p.store.host.Soon((*readyDue)(p))
	}
}

func (r *readyDue) Fire() {
	r.readyScheduled = false
	(*peer)(r).handleReady()
}

func (p *peer) handleReady() {
	for !p.destroyed && !p.syncing && p.raft.HasReady() {
		p.ready = p.raft.Ready()
		mustSync := p.persist()
		// A leader's messages can go before its own sync. Votes and acknowledgements go after it, in advance.
		p.sendReady(true)
		p.probing = false
		switch {
		case !mustSync:
			p.advance()
		case !p.store.rules.SyncLogBeforeAck:
			p.store.host.Sync(p.region, sim.Func(func() {}))
			p.advance()
		default:
			p.syncing = true
			p.store.host.Sync((*readySynced)(p), (*readySynced)(p))
		}
	}
}

// persist puts the Ready in the log and the journal, and reports whether it must be synced.
func (p *peer) persist() bool {
	ready := &p.ready
	p.log.SetHard(ready.HardState)
	if ready.Snapshot != nil {
		p.install(ready.Snapshot)
	}
	if !ready.MustSync && ready.Snapshot == nil {
		return false // only the commit index has changed, and a leader will send that again
	}
	p.log.Append(ready.Entries...)
	p.store.saveLog(p, ready.Entries)
	for i := 0; i < len(ready.Entries) && p.store.host.Traced(); i++ {
		appended := new(event.Appended)
		p.describe(p.decode(ready.Entries[i]), &appended.Entry)
		p.store.host.Emit(appended)
	}
	return true
}

// sendReady sends the Ready's messages of one class: those that only a leader sends, or all the others.
func (p *peer) sendReady(fromLeader bool) {
	for _, m := range p.ready.Messages {
		switch m.GetType() {
		case raftpb.MsgApp, raftpb.MsgHeartbeat, raftpb.MsgSnap, raftpb.MsgTimeoutNow:
			if fromLeader && !p.canSkip(m) {
				p.send(m)
			}
		default:
			if !fromLeader {
				p.send(m)
			}
		}
	}
}

// canSkip is TiKV's skip_bcast_commit: an append that carries only the commit index is dropped, since the next append
// or heartbeat carries it too. The commit of a new leader's first entry, or of an admin command, is sent at once.
func (p *peer) canSkip(m *raftpb.Message) bool {
	return m.GetType() == raftpb.MsgApp && len(m.GetEntries()) == 0 && !p.probing && p.applied >= p.lastUrgentIndex
}

// Touches implements sim.Subject.
func (r *readySynced) Touches(key string) bool { return r.region.Touches(key) }

// CausedBy implements sim.Subject.
func (r *readySynced) CausedBy(client string) bool { return causedBy(r.ready.Entries, client) }

func (r *readySynced) Fire() {
	p := (*peer)(r)
	p.syncing = false
	p.advance()
	p.handleReady()
}

func (p *peer) advance() {
	// An empty peer that a split has replaced during the sync must still send its vote.
	p.sendReady(false)
	if p.destroyed {
		return
	}
	p.raft.Advance(p.ready)
	if p.role == raft.StateCandidate || p.role == raft.StatePreCandidate {
		p.refreshRole() // it has just counted its own vote
	}
	if committed := p.ready.CommittedEntries; len(committed) > 0 {
		p.onCommitted(committed[len(committed)-1])
		p.enqueue(committed)
	}
	if len(p.ready.ReadStates) > 0 {
		p.onReadStates(p.ready.ReadStates)
	}
}
