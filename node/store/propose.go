package store

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/txn/scheduler"
)

var (
	probeOldTerm  = sim.NewProbe("write.old-term", "a write is refused because another peer may have led since its snapshot")
	probeReplaced = sim.NewProbe("write.replaced", "a proposed write is given up, after a later term, a snapshot or the end of its peer")
)

// A proposal is an entry that this peer appended as leader.
type proposal struct {
	index     txn.Index
	term      txn.Term
	sent      time.Duration
	committed bool
	// epochChecked is set if the entry is certain to take effect once committed. Until a leader has applied an entry
	// of its own term, a change of epoch that it does not know of may be ahead in the log.
	epochChecked bool
	writer       scheduler.Writer // may be nil
}

// pendingAdmin is the change of epoch that a leader has proposed and not yet applied. There is one at a time.
type pendingAdmin struct {
	adminIndex      txn.Index // zero if there is none
	splitting       bool
	versionChanging bool               // a write behind it would fail its epoch check
	blocked         []scheduler.Writer // the writes that wait for it, and then fail
	confIndex       txn.Index          // of the last change of membership
	deferredMerge   *pd.AdminCmd       // a PrepareMerge that waits for earlier proposals
}

// Write implements scheduler.Region.
func (p *peer) Write(stamp txn.Stamp, batch *txn.Batch, writer scheduler.Writer) {
	err := p.checkRequest(stamp.Version)
	switch {
	case err != nil:
	case p.term > stamp.Term+1 && p.store.rules.ProposalChecksTerm:
		// Another leader may have written since the command read its keys. If the term is only one higher,
		// both terms were this peer's, so the write is safe.
		p.hit(probeOldTerm)
		err = txn.Fail(txn.StaleCommand)
	case p.deferredMerge != nil:
		err = txn.Fail(txn.ProposalInMergingMode)
	case p.versionChanging:
		p.blocked = append(p.blocked, writer)
		return
	case !p.proposeBatch(batch, writer):
		err = txn.Fail(txn.NotLeader) // Raft drops proposals during a leader transfer
	case p.serving:
		writer.OnProposed()
	}
	if err != nil {
		writer.OnApplied(err)
	}
}

func (p *peer) proposeBatch(batch *txn.Batch, writer scheduler.Writer) bool {
	if p.propose(encodeWrite(p.store.buffer(), p.region.Epoch, batch)) != nil {
		return false
	}
	p.trackProposal(writer)
	return true
}

// propose is RawNode.Propose without its allocations. A leader copies the entry, so the message and the data can be used again.
func (p *peer) propose(data []byte) error {
	if p.proposing == nil {
		p.proposing = &raftpb.Message{Type: raftpb.MsgProp.Enum(), From: new(uint64(p.id)), Entries: []*raftpb.Entry{{}}}
	}
	p.proposing.Entries[0].Data = data
	return p.raft.Step(p.proposing)
}

func (p *peer) trackProposal(writer scheduler.Writer) {
	p.lastIndex++
	p.proposals = append(p.proposals, proposal{})
	added := &p.proposals[len(p.proposals)-1]
	added.index, added.term, added.sent = p.lastIndex, p.term, p.store.host.Now()
	added.epochChecked, added.writer = p.serving, writer
	p.scheduleReady()
}

// canProposeAdmin reports whether the leader is free to start a transfer or an admin command.
func (p *peer) canProposeAdmin() bool {
	return p.serving && p.adminIndex == 0 && p.deferredMerge == nil
}

// canStartTransfer is canProposeAdmin, except that TiKV also starts a transfer behind a pending split.
func (p *peer) canStartTransfer() bool {
	return p.canProposeAdmin() || p.splitting && !p.store.rules.TransferWaitsForSplit
}

// proposeAdmin reports whether the command is now in the log. A merging Region takes only RollbackMerge.
func (p *peer) proposeAdmin(cmd *pd.AdminCmd) bool {
	free := p.canProposeAdmin() || cmd.Kind == event.EntryTransferLeader && p.canStartTransfer()
	if !free || cmd.Epoch != p.region.Epoch || (p.merging.ID != 0) != (cmd.Kind == event.EntryRollbackMerge) {
		return false
	}
	var err error
	data := encodeAdminCmd(p.store.buffer(), cmd)
	if cmd.Kind == event.EntryChangePeer {
		err = p.raft.ProposeConfChange(confChange(cmd, data))
	} else {
		err = p.propose(data)
	}
	if err != nil {
		return false
	}
	p.trackProposal(nil)
	p.lastUrgentIndex = p.lastIndex
	if cmd.Kind != event.EntryTransferLeader {
		p.adminIndex, p.versionChanging = p.lastIndex, cmd.Kind != event.EntryChangePeer
		p.splitting = cmd.Kind == event.EntrySplit
	}
	return true
}

func (p *peer) onAdminCmd(cmd *pd.AdminCmd) {
	if !p.serving || cmd.Epoch != p.region.Epoch {
		p.heartbeatPD()
		return
	}
	switch cmd.Kind {
	case event.EntryTransferLeader:
		p.startTransfer(cmd.Peer)
	case event.EntryPrepareMerge:
		p.prepareMerge(cmd)
	case event.EntryChangePeer:
		p.proposeChangePeer(cmd)
	case event.EntrySplit:
		if p.proposeAdmin(cmd) {
			p.hit(probeSplitProposed)
		}
	default:
		p.proposeAdmin(cmd)
	}
}

// onCommitted renews the lease by each newly committed proposal, and tells its writer, which may reply before the
// apply.
func (p *peer) onCommitted(last *raftpb.Entry) {
	for i := range p.proposals {
		pending := &p.proposals[i]
		if pending.index > txn.Index(last.GetIndex()) && pending.term == p.term {
			break
		}
		if !pending.committed && pending.term == p.term && p.isLeader() && txn.Term(last.GetTerm()) == p.term {
			pending.committed = true
			p.renewLeaseByEntry(pending.sent)
			if pending.epochChecked && pending.writer != nil {
				pending.writer.OnCommitted()
			}
		}
	}
}

// failProposals fails the proposals of every term before term.
func (p *peer) failProposals(term txn.Term, code txn.Code) {
	for len(p.proposals) > 0 && p.proposals[0].term < term {
		writer := p.popProposal()
		if writer != nil {
			p.hit(probeReplaced)
			writer.OnApplied(txn.Fail(code))
		}
	}
}

func (p *peer) popProposal() scheduler.Writer {
	writer := p.proposals[0].writer
	p.proposals = slices.Delete(p.proposals, 0, 1)
	return writer
}

type progress = tracker.Progress

func (p *peer) eachProgress(visit func(txn.PeerID, progress)) {
	p.raft.WithProgress(func(id uint64, _ raft.ProgressType, pr progress) { visit(txn.PeerID(id), pr) })
}
