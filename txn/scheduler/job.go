package scheduler

import (
	"time"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/txn/lockwait"
	"github.com/txnsim/txnsim/txn/mvcc"
	"github.com/txnsim/txnsim/world"
)

var (
	probeLatchWait = sim.NewProbe("latch.waited", "a command waits for a latch")
	probeDeadline  = sim.NewProbe("latch.deadline", "a command is past its deadline when it gets a latch")
	probeStale     = sim.NewProbe("memlock.stale-stamp", "a command finds the table under another term or version than its snapshot's")
	probeNotSynced = sim.NewProbe("prewrite.not-synced", "an async or 1PC prewrite reaches a leader whose max_ts is not yet synced")
	probeTooOld    = sim.NewProbe("gc.too-early", "a request is refused because it is below the safe point")
)

// A job is one request on its way through the store. Its steps are in the order of this file and write.go.
type job struct {
	s        *Scheduler
	from     world.Sender
	request  *txn.Request
	response *txn.Response // nil until the command runs
	replied  bool
	deadline time.Duration

	claim claim
	found []txn.Key // what a command that searches has to work on in this round
	next  txn.Key   // where its next search starts

	region    Region
	stamp     txn.Stamp
	batch     txn.Batch
	guards    []txn.KeyLock
	resumable []*lockwait.Waiter // The fair waiters that get its latches when its write ends.

	waitUntil time.Duration // of an acquire that has waited
}

// These turn a job into the handler of each of its steps, with no allocation.
type (
	atLatch    job
	atSnapshot job
	atExecute  job
	atPropose  job
)

func (j *job) command() txn.Command { return j.request.Command }

func (j *job) isRead() bool {
	_, read := j.command().(*txn.Read)
	return read
}

func (j *job) hit(probe sim.Point) { j.s.host.Hit(probe, j.request) }

// keys returns the keys to latch.
func (j *job) keys() []txn.Key {
	keys, _ := j.command().Subject()
	switch {
	case j.isRead(), !j.s.rules.TakeLatches:
		return nil
	case len(keys) == 0:
		return j.found
	}
	return keys
}

func (j *job) start() {
	j.s.latches.prepare(&j.claim, j.keys(), (*atLatch)(j))
	j.latch()
}

func (j *job) latch() {
	if !j.s.latches.acquire(&j.claim) {
		j.hit(probeLatchWait)
		return
	}
	j.traceLatches(false)
	j.s.host.Stage(j.command().Name().Points().Snapshot, j.request, (*atSnapshot)(j))
}

func (a *atLatch) Fire() {
	j := (*job)(a)
	if j.s.host.Now() <= j.deadline {
		j.latch()
		return
	}
	j.hit(probeDeadline)
	if !j.s.rules.ExpiredCommandReleasesLatch {
		j.s.latches.abandon(&j.claim)
	}
	j.fail(&txn.Error{Code: txn.ServerIsBusy, Reason: "deadline exceeded"})
}

func (a *atSnapshot) Fire() { a.s.raftstore.Snapshot(a.request, (*job)(a)) }

// OnSnapshot implements Reader.
func (j *job) OnSnapshot(region Region, stamp txn.Stamp, err *txn.Error) {
	if err != nil {
		j.fail(err)
		return
	}
	j.region, j.stamp = region, stamp
	j.s.host.Stage(j.command().Name().Points().Execute, j.request, (*atExecute)(j))
}

func (a *atExecute) Fire() {
	j := (*job)(a)
	if err := j.admit(); err != nil {
		j.fail(err)
		return
	}
	snapshot := &j.s.snapshot
	snapshot.Engine, snapshot.Table = j.region.Engine(), j.region.Table()
	snapshot.MaxTS, snapshot.Retry, snapshot.Found = j.s.maxTS, j.isRetry(), j.found
	snapshot.Traced = j.s.host.Traced()
	if mvcc.Searches(j.command()) && j.found == nil {
		j.found = mvcc.FindLocks(snapshot, j.command(), j.next)
		if j.found != nil {
			// The scan held no latches. The job starts again, to take those of the keys that it found.
			j.start()
			return
		}
	}
	if j.response == nil {
		j.response = j.newResponse()
	}
	effects := &j.s.effects
	effects.Modifies = j.batch.Modifies
	mvcc.Execute(snapshot, j.response, effects)
	j.batch.Modifies = effects.Modifies
	for _, reached := range effects.Reached {
		j.s.host.HitFrom(reached.Caller, reached.Probe, j.request)
	}
	for _, hole := range effects.Holes {
		j.s.host.Emit(hole)
	}
	switch {
	case j.mustWait():
		j.wait()
		j.unlatch()
	case len(effects.Modifies) == 0:
		j.finish(nil)
	default:
		j.prepareWrite(effects)
	}
}

// admit makes the checks that come between the snapshot and the command.
func (j *job) admit() *txn.Error {
	if j.isRead() {
		// A read needs no table, and newer data does it no harm unless its keys have moved.
		if j.region.Version() != j.stamp.Version {
			return txn.Fail(txn.EpochNotMatch)
		}
	} else if err := j.region.Table().Check(j.stamp); err != nil {
		j.hit(probeStale)
		return err
	}
	if c, prewrites := j.command().(*txn.Prewrite); prewrites && (c.Async || c.OnePC) && !j.region.MaxTSSynced() {
		j.hit(probeNotSynced)
		return txn.Fail(txn.MaxTimestampNotSynced)
	}
	if j.refusedBelowSafePoint() {
		j.hit(probeTooOld)
		return txn.Fail(txn.GCTooEarly)
	}
	return nil
}

// refusedBelowSafePoint reports whether the command is refused because GC may have dropped records that it relies on.
// TiKV refuses nothing for that reason, and client-go checks only its reads.
func (j *job) refusedBelowSafePoint() bool {
	_, ts := j.command().Subject()
	if ts >= j.region.Engine().SafePoint {
		return false
	}
	refusable := true
	switch c := j.command().(type) {
	case *txn.Read:
		return c.CheckVisibility
	case *txn.AcquirePessimisticLock, *txn.Prewrite:
	case *txn.Commit:
		refusable = false // It may still find its lock. If not, Response.SafePoint says that this proves nothing.
	default:
		return false
	}
	if !j.s.rules.WritesCheckSafePoint {
		j.s.host.Emit(event.Hole{Defect: defect.WriteBelowSafePoint, Start: ts})
		return false
	}
	return refusable
}

func (j *job) isRetry() bool {
	if j.request.Retry {
		return true
	}
	c, prewrites := j.command().(*txn.Prewrite)
	return prewrites && c.ForUpdate != 0 && j.s.commits.has(c.Start)
}

// mustWait reports whether the job is an acquire that has met a foreign lock, and is willing to wait.
func (j *job) mustWait() bool {
	c, acquires := j.command().(*txn.AcquirePessimisticLock)
	err := j.response.Err
	return acquires && c.Wait != 0 && err != nil && err.Code == txn.KeyIsLocked
}

// wait queues the job for the lock that it met. A fair waiter that has to queue again keeps its first deadline.
func (j *job) wait() {
	if j.waitUntil == 0 {
		asked := j.command().(*txn.AcquirePessimisticLock).Wait.Duration()
		j.waitUntil = j.s.host.Now() + min(asked, j.s.config.WaitForLockTimeout)
	}
	j.s.waiters.Wait(&lockwait.Waiter{Owner: j, Request: j.request, Holder: j.response.Err.Locks[0], Deadline: j.waitUntil})
}

// Resume implements lockwait.Owner.
func (j *job) Resume() {
	j.response = nil
	j.latch()
}

// Abort implements lockwait.Owner.
func (j *job) Abort(err *txn.Error) {
	if !j.replied {
		j.replied = true
		refusal := j.newResponse()
		refusal.Err = err
		j.s.host.Reply(j.from, refusal)
	}
}

func (j *job) newResponse() *txn.Response {
	response := j.s.responses.New()
	response.Request = j.request
	return response
}

func (j *job) reply() {
	if !j.replied {
		j.replied = true
		j.s.host.Reply(j.from, j.response)
	}
}

// fail ends a job that has not run.
func (j *job) fail(err *txn.Error) {
	j.Abort(err)
	j.unlatch()
	j.end()
}

// end leaves the job for a later request. It must have replied, and be in no queue.
func (j *job) end() {
	modifies := j.batch.Modifies[:0]
	s := j.s
	*j = job{}
	j.batch.Modifies = modifies
	s.jobs.Return(j)
}

func (j *job) unlatch() {
	j.traceLatches(true)
	j.s.latches.release(&j.claim, j.s.host.Soon)
}

func (j *job) traceLatches(released bool) {
	if j.s.host.Traced() && j.claim.owned > 0 && j.claim.owned == len(j.claim.ids) {
		j.s.host.Emit(event.Latches{Store: j.s.store, Request: j.request, Keys: j.keys(), Released: released})
	}
}
