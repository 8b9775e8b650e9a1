package scheduler

import (
	"slices"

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
func (j *job) prepareWrite(effects *mvcc.Effects) {
	j.batch.By = j.request.By
	j.batch.Cause = j.command().Name()
	if c, ok := j.command().(*txn.DeleteRange); ok {
		j.batch.SafePoint = c.SafePoint
	}
	j.guards = effects.Guards
	if j.guards != nil {
		j.s.guarded = append(j.s.guarded, j)
	}
	if !j.s.waiters.Idle() {
		j.notifyWaiters()
	}
	j.s.host.Stage(j.command().Name().Points().Propose, j.request, (*atPropose)(j))
}

// notifyWaiters tells the lock manager of each key that the write locks or unlocks.
func (j *job) notifyWaiters() {
	for i := range j.batch.Modifies {
		m := &j.batch.Modifies[i]
		switch m.Kind {
		case txn.PutLock:
			j.s.waiters.Acquired(txn.KeyLock{Key: m.Key, Lock: m.Lock})
		case txn.DeleteLock:
			if waiter := j.s.waiters.Release(m.Key); waiter != nil {
				j.resumable = append(j.resumable, waiter)
			}
		default:
		}
	}
}

func (j *job) acquires() bool { return j.batch.Cause == txn.CmdAcquirePessimisticLock }

func (a *atPropose) Fire() {
	j := (*job)(a)
	table := j.region.Table()
	modifies := j.batch.Modifies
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
		j.noteShadowedLocks()
	case j.s.rules.KeepMemoryLockUntilApplied:
		table.Flag(j.stamp, modifies)
	default:
		table.Remove(j.stamp, modifies)
	}
	if j.pipelined() && !j.s.rules.PipelinedReplyAfterPropose {
		j.OnProposed()
	}
	j.region.Write(j.stamp, &j.batch, j)
}

// evicts reports whether the write replaces in-memory entries. In TiKV, an acquire's does not.
func (j *job) evicts() bool { return !j.acquires() || j.s.rules.RaftLockEvictsMemoryLock }

// noteShadowedLocks notes each lock that goes through Raft while an older entry of the table goes on hiding it.
func (j *job) noteShadowedLocks() {
	for i := range j.batch.Modifies {
		m := &j.batch.Modifies[i]
		if j.region.Table().Get(m.Key) != nil {
			j.s.host.Emit(event.Hole{Defect: defect.MemlockShadowsRaftFallback, Start: m.Lock.Start})
		}
	}
}

// pipelined reports whether a lock that goes through Raft is acknowledged as soon as it is proposed.
func (j *job) pipelined() bool {
	if !j.acquires() || j.request.ReplyAfterApply {
		return false
	}
	mode := j.s.config.Locks
	return mode == txn.Pipelined || mode == txn.InMemory && j.s.rules.PipelinedFallback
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
	if j.s.config.AsyncApplyPrewrite && j.guards != nil && !j.request.ReplyAfterApply {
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
			Store: j.s.store, Region: j.request.Region, Stamp: j.stamp, KeyLock: txn.KeyLock{Key: m.Key, Lock: m.Lock}, Mode: mode,
		})
	}
}

// finish drops the guards, replies, and only then releases the latches. Failure is the write's, not the command's.
func (j *job) finish(failure *txn.Error) {
	written := failure == nil
	j.s.dropGuards(j)
	if !j.isRead() {
		j.emitFinished(failure)
	}
	if start, found := committedTxn(j.response); found && written {
		j.s.commits.add(start, j.s.host.Now())
	}
	// A command that searches goes on for as long as its scan fills a whole batch.
	moreToFind := written && j.response.Err == nil && j.found != nil && len(j.found) == j.s.config.ResolveLockBatch
	switch {
	case !written:
		j.Abort(failure)
	case !moreToFind:
		j.reply()
	}
	for _, waiter := range j.resumable {
		if written && len(j.claim.ids) > 0 {
			j.s.latches.handLatchTo(&waiter.Owner.(*job).claim)
		}
		j.s.waiters.Wake(waiter)
	}
	j.unlatch()
	if moreToFind {
		j.startNextRound()
	} else {
		j.end()
	}
}

func (j *job) emitFinished(failure *txn.Error) {
	finished := &j.s.finished
	modifies := j.batch.Modifies
	if j.s.host.Traced() {
		finished = new(event.Finished)
		modifies = slices.Clone(modifies)
	}
	finished.Store = j.s.store
	finished.Response = j.response
	finished.Modifies = modifies
	finished.Failure = failure
	j.s.host.Emit(finished)
}

func (j *job) startNextRound() {
	j.next = j.found[len(j.found)-1].Next()
	j.found = nil
	j.resumable = nil
	j.batch = txn.Batch{}
	j.start()
}
