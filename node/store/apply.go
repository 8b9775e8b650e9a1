package store

import (
	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

var (
	applyPoint = sim.NewPoint(sim.Stage, "apply", "a peer is about to apply a committed entry")

	probeCompacted = sim.NewProbe("log.compacted", "a peer forgets the older half of its Raft log")
)

type applyDue peer

func (p *peer) enqueue(committed []*raftpb.Entry) {
	if len(p.toApply) > 0 {
		p.toApply = append(p.toApply, committed...)
		return
	}
	p.toApply = committed[:len(committed):len(committed)]
	p.store.host.Stage(applyPoint, (*applyDue)(p), (*applyDue)(p))
}

// Touches implements sim.Subject.
func (a *applyDue) Touches(key string) bool { return a.region.Touches(key) }

// CausedBy implements sim.Subject.
func (a *applyDue) CausedBy(client string) bool { return causedBy(a.toApply[:1], client) }

func (a *applyDue) Fire() {
	p := (*peer)(a)
	if p.destroyed {
		return
	}
	p.apply(p.toApply[0])
	p.toApply = p.toApply[1:]
	if len(p.toApply) > 0 {
		p.store.host.Stage(applyPoint, a, a)
	}
}

func (p *peer) apply(e *raftpb.Entry) {
	s := p.store
	applied := &s.appliedEvent
	if s.host.Traced() {
		applied = new(event.Applied)
	}
	c := p.decode(e)
	p.applied, p.appliedTerm = txn.Index(e.GetIndex()), txn.Term(e.GetTerm())
	p.history = p.history.With(e.GetTerm()<<32 | uint64(c.checksum))
	matchesEpoch := c.matchesEpoch(p.region.Epoch)
	if matchesEpoch && c.batch != nil {
		p.engine.Apply(c.batch.Modifies)
		p.engine.SafePoint = max(p.engine.SafePoint, c.batch.SafePoint)
	}
	p.describe(c, &applied.Entry)
	applied.Refused, applied.History = !matchesEpoch, p.history
	s.host.Emit(applied)
	if matchesEpoch && c.admin != nil {
		p.applyAdmin(c.admin)
	}
	if p.destroyed {
		return
	}
	p.answerProposal(matchesEpoch)
	if p.isLeader() {
		p.afterApplyAsLeader()
	}
	p.serveFollowerReads()
	p.advanceSafeTS()
	if limit := txn.Index(s.config.RaftLogLimit); p.applied-p.log.Base() > limit {
		p.log.Compact(p.applied - limit/2)
		p.hit(probeCompacted)
	}
}

func (p *peer) applyAdmin(cmd *pd.AdminCmd) {
	switch cmd.Kind {
	case event.EntryTransferLeader:
		p.applyFence(cmd)
	case event.EntrySplit:
		p.applySplit(cmd)
	case event.EntryPrepareMerge:
		p.applyPrepareMerge(cmd)
	case event.EntryCommitMerge:
		p.applyCommitMerge(cmd)
	case event.EntryRollbackMerge:
		p.applyRollbackMerge()
	case event.EntryChangePeer:
		p.applyChangePeer(cmd)
	case event.EntryEmpty, event.EntryWrite:
	}
}

// setRegion follows an admin command that has changed the epoch.
func (p *peer) setRegion(kind event.EntryKind, region, other *txn.Region) {
	p.region = region
	p.table.Set(p.table.Status(), p.stamp())
	p.store.host.Emit(event.RegionChanged{Peer: p.event(), Kind: kind, Other: other})
	p.resetDetector(p.isLeader())
}

// answerProposal answers this peer's proposal of the entry that it has just applied, if there is one. Proposals of
// earlier terms can no longer commit, so they fail.
func (p *peer) answerProposal(tookEffect bool) {
	p.failProposals(p.appliedTerm, txn.StaleCommand)
	if len(p.proposals) == 0 || p.proposals[0].term != p.appliedTerm || p.proposals[0].index != p.applied {
		return
	}
	writer := p.popProposal()
	switch {
	case writer == nil:
	case tookEffect:
		writer.OnApplied(nil)
	default:
		writer.OnApplied(p.epochNotMatch())
	}
}

func (p *peer) afterApplyAsLeader() {
	if !p.serving && p.appliedTerm == p.term {
		p.serving = true
		p.store.host.Emit(event.Serving{Peer: p.event()})
		p.heartbeatPD()
	}
	if p.applied == p.adminIndex {
		blocked := p.blocked
		p.adminIndex = 0
		p.splitting, p.versionChanging = false, false
		p.blocked = nil
		for _, writer := range blocked {
			writer.OnApplied(p.epochNotMatch())
		}
	}
	if cmd := p.deferredMerge; cmd != nil && p.applied == p.lastIndex {
		p.deferredMerge = nil
		p.prepareMerge(cmd)
	}
	p.serveReads()
}
