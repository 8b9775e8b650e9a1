package store

import (
	"slices"

	"github.com/txnsim/txnsim/memlock"
	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/codec"
	"github.com/txnsim/txnsim/txn/event"
)

var (
	probeMergeFlushed    = sim.NewProbe("merge.flushed", "a source leader proposes its in-memory locks ahead of a merge")
	probeMergeRefused    = sim.NewProbe("merge.refused", "PrepareMerge cannot be proposed after the table was frozen for it")
	probeMergePrepared   = sim.NewProbe("merge.prepared", "a source peer applies PrepareMerge")
	probeMergeCommitted  = sim.NewProbe("merge.committed", "a target peer applies CommitMerge")
	probeMergeRolledBack = sim.NewProbe("merge.rolled-back", "a source peer applies RollbackMerge")
)

// prepareMerge stops the source's lock table from taking inserts, and proposes its locks and then PrepareMerge. The
// locks reach the target in the lock CF, as part of the source's data.
func (p *peer) prepareMerge(cmd *pd.AdminCmd) {
	switch {
	case p.table.Status() != memlock.Normal, p.deferredMerge != nil, p.table.Size() > p.store.config.MergeLockLimit:
		return
	case p.table.Len() > 0 && p.applied < p.lastIndex:
		// A pending proposal may replace one of the locks, and the lock's copy must not be applied after it.
		p.deferredMerge = cmd
		return
	}
	p.table.Set(memlock.MergingRegion, p.stamp())
	// With no proposal pending, the write that flagged a lock has failed or will fail. So flagged locks are proposed too.
	if p.store.rules.MergeFlushesLocks && p.flush(true) {
		p.hit(probeMergeFlushed)
	}
	if !p.proposeAdmin(cmd) {
		p.hit(probeMergeRefused)
		if p.store.rules.RefusedMergeReopensTable {
			p.reactivateTable()
		}
	}
}

func (p *peer) applyPrepareMerge(cmd *pd.AdminCmd) {
	region := *p.region
	region.Epoch.Version++
	region.Epoch.ConfVer++
	p.merging = cmd.Target
	p.setRegion(cmd.Kind, &region, nil)
	if p.isLeader() {
		p.reactivateTable()
	}
	p.store.saveStructure([]*peer{p})
	p.heartbeatPD()
	p.hit(probeMergePrepared)
}

// proposeCommitMerge has the target propose CommitMerge, if it leads on this store and has the epoch that PrepareMerge
// named. The entry carries the source's data, which cannot change while it is merging. PrepareMerge must be synced
// here first, or a crash could bring the source back as an ordinary Region.
func (p *peer) proposeCommitMerge() {
	target := p.store.peer(p.merging.ID)
	if target != nil && target.canProposeAdmin() && target.region.Epoch == p.merging.Epoch && p.store.unsynced == 0 {
		source := new(codec.Writer)
		p.replica.encode(source)
		target.proposeAdmin(&pd.AdminCmd{Kind: event.EntryCommitMerge, Epoch: p.merging.Epoch, Source: *source})
	}
}

func (p *peer) applyCommitMerge(cmd *pd.AdminCmd) {
	source := decodeReplica(new(codec.Reader(cmd.Source)))
	region := *p.region
	region.End = source.region.End
	region.Epoch.Version = max(region.Epoch.Version, source.region.Epoch.Version) + 1
	region.Absorbed = slices.Concat(region.Absorbed, source.region.Absorbed, []txn.RegionID{source.region.ID})
	p.engine.Absorb(source.engine)
	p.collected = gcProgress{}
	if p.store.rules.MergeResetsSafeTS {
		p.forgetSafeTS()
	}
	p.setRegion(cmd.Kind, &region, source.region)
	p.traceContents("merge")
	p.store.saveStructure([]*peer{p}, p.store.destroyAbsorbed(&region)...)
	if p.isLeader() {
		p.syncMaxTS()
	}
	p.heartbeatPD()
	p.hit(probeMergeCommitted)
}

func (p *peer) applyRollbackMerge() {
	region := *p.region
	region.Epoch.Version++
	p.merging = pd.MergeTarget{}
	p.setRegion(event.EntryRollbackMerge, &region, nil)
	if p.isLeader() {
		p.reactivateTable()
	}
	p.store.saveStructure([]*peer{p})
	p.heartbeatPD()
	p.hit(probeMergeRolledBack)
}
