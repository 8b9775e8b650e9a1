package scheduler

import (
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/txn/mvcc"
)

var (
	probeInMemory    = sim.NewProbe("memlock.inserted", "a pessimistic lock goes into the leader's table")
	probeFallback    = sim.NewProbe("memlock.fallback", "the table refuses a lock, which goes through Raft instead")
	probeEarlyReply  = sim.NewProbe("lock.pipelined", "a lock is acknowledged once it is proposed")
	probeWriteFailed = sim.NewProbe("write.failed", "Raft refuses or loses the write of a command that has run")
)

// prepareWrite publishes the guards and wakes waiters, both before anything is proposed.
func (j *job) prepareWrite(effects mvcc.Effects) {
	j.batch = txn.Batch{By: j.request().By, Cause: j.command().Name(), Modifies: effects.Modifies}
	if c, ok := j.command().(*txn.DeleteRange); ok {
		j.batch.SafePoint = c.SafePoint
	}
	if j.guards = effects.Guards; j.guards != nil {
		j.s.guarded = append(j.s.guarded, j)
	}
	for i := 0; i < len(effects.Modifies) && !j.s.waiters.Idle(); i++ {
		switch m := &effects.Modifies[i]; m.Kind {
		case txn.PutLock:
			j.s.waiters.Acquired(txn.KeyLock{Key: m.Key, Lock: m.Lock})
		case txn.DeleteLock:
			if heir := j.s.waiters.Release(m.Key); heir != nil {
				j.heirs = append(j.heirs, heir)
			}
		default:
		}
	}
	j.s.host.Stage(j.command().Name().Points().Propose, j.request(), (*atPropose)(j))
}

func (j *job) acquires() bool { return j.batch.Cause == txn.CmdAcquirePessimisticLock }

func (a *atPropose) Fire() {
	j := (*job)(a)
	table, modifies := j.region.Table(), j.batch.Modifies
	if j.acquires() && j.s.config.Locks == txn.InMemory {
		if table.Insert(j.stamp, modifies) {
			j.grant(txn.InMemory)
			j.hit(probeInMemory)
			j.finish(nil)
			return
		}
		j.hit(probeFallback)
	}
	switch {
	case !j.evicts():
	case j.has(defect.MemlockRemovedBeforeApply):
		table.Remove(j.stamp, modifies)
	default:
		table.Flag(j.stamp, modifies)
	}
	if j.pipelined() && j.has(defect.PipelinedAckBeforePropose) {
		j.OnProposed()
	}
	j.region.Write(j.stamp, &j.batch, j)
}

// evicts reports whether the write replaces in-memory entries. Stricter than TiKV, an acquire's does too.
func (j *job) evicts() bool { return !j.acquires() || !j.has(defect.MemlockShadowsRaftFallback) }

func (j *job) pipelined() bool {
	c := j.s.config
	return j.acquires() && !j.request().Raw && (c.Locks == txn.Pipelined || c.Locks == txn.InMemory && c.PipelinedFallback)
}

// OnProposed implements Writer. A failure after this early reply is never reported.
func (j *job) OnProposed() {
	if j.pipelined() && !j.replied {
		j.grant(txn.Pipelined)
		j.reply()
		j.hit(probeEarlyReply)
	}
}

// OnCommitted implements Writer.
func (j *job) OnCommitted() {
	if j.s.config.AsyncApplyPrewrite && j.guards != nil && !j.request().Raw {
		j.reply()
	}
}

// OnApplied implements Writer.
func (j *job) OnApplied(failure *txn.Error) {
	if failure != nil {
		j.hit(probeWriteFailed)
		j.finish(failure)
		return
	}
	if j.evicts() {
		j.region.Table().Remove(j.stamp, j.batch.Modifies)
	}
	if j.acquires() && !j.replied {
		j.grant(txn.Persistent)
	}
	j.finish(nil)
}

func (j *job) grant(mode txn.LockMode) {
	for i := range j.batch.Modifies {
		m := &j.batch.Modifies[i]
		j.s.host.Emit(event.LockGranted{
			Store: j.s.store, Region: j.request().Region, Stamp: j.stamp, KeyLock: txn.KeyLock{Key: m.Key, Lock: m.Lock}, Mode: mode,
		})
	}
}

// finish drops the guards, replies, and only then releases the latches.
func (j *job) finish(failure *txn.Error) {
	j.s.dropGuards(j)
	if _, read := j.command().(*txn.Read); !read {
		j.s.host.Emit(&event.Finished{Store: j.s.store, Response: &j.response, Modifies: j.batch.Modifies, Failure: failure})
	}
	if start, known := provesCommit(&j.response); known && failure == nil {
		j.s.commits.add(start, j.s.host.Now())
	}
	again := j.found != nil && len(j.found) == j.s.config.ResolveLockBatch && failure == nil && j.response.Err == nil
	if failure != nil {
		j.Abort(failure)
	} else if !again {
		j.reply()
	}
	for _, heir := range j.heirs {
		if failure == nil && len(j.claim.ids) > 0 {
			j.s.latches.bequeath(&heir.Owner.(*job).claim)
		}
		j.s.waiters.Wake(heir)
	}
	j.unlatch()
	if again {
		j.next, j.found, j.heirs, j.batch = j.found[len(j.found)-1]+"\x00", nil, nil, txn.Batch{}
		j.start()
	}
}
