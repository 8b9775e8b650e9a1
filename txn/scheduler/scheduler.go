// Package scheduler runs commands on one store: latches, snapshot, MVCC, write, release.
// Reads take the same way, without the latches and the write.
//
// It knows nothing of Raft. The store fills the interfaces below.
package scheduler

import (
	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/deadlock"
	"github.com/txnsim/txnsim/txn/engine"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/txn/lockwait"
	"github.com/txnsim/txnsim/txn/mvcc"
	"github.com/txnsim/txnsim/world"
)

// A Raftstore gives out snapshots.
type Raftstore interface {
	// Snapshot calls back, perhaps at once, when this store's replica is recent enough for the request. Unless the
	// request allows another replica, this store must be sure that it leads the Region.
	Snapshot(*txn.Request, Reader)
}

// A Reader waits for a snapshot.
type Reader interface {
	OnSnapshot(Region, txn.Stamp, *txn.Error)
}

// A Region is a leader's replica. It is the live data, not a copy. That is safe because a command's latches
// keep others off its keys, and its term and version are checked before it reads and when it writes.
type Region interface {
	Engine() *engine.Engine
	Table() Table
	Version() txn.Version
	// MaxTSSynced reports whether max_ts covers the reads that earlier leaders served.
	MaxTSSynced() bool
	// Write proposes a batch.
	Write(txn.Stamp, *txn.Batch, Writer)
}

// A Writer follows a proposal. OnApplied is always called, and last.
type Writer interface {
	OnProposed()
	OnCommitted()
	OnApplied(*txn.Error)
}

// A Table is a leader's in-memory locks. Package memlock explains its methods.
type Table interface {
	mvcc.Table
	Check(txn.Stamp) *txn.Error
	Insert(txn.Stamp, []txn.Modify) bool
	Flag(txn.Stamp, []txn.Modify)
	Remove(txn.Stamp, []txn.Modify)
}

// A Scheduler is one store's.
type Scheduler struct {
	host      *world.Host
	store     txn.StoreID
	config    *txn.StoreConfig
	rules     *txn.Rules
	raftstore Raftstore
	latches   latches
	waiters   *lockwait.Manager
	concurrencyManager
	commits txnStatusCache
	// These are of the command that is running.
	snapshot mvcc.Snapshot
	effects  mvcc.Effects
	// Every command reuses this event and its changes, except in a traced run, whose reader may keep them.
	finished event.Finished

	jobs      slab.Spares[job]
	responses slab.Of[txn.Response]
}

// New returns a scheduler with nothing to do.
func New(host *world.Host, store txn.StoreID, config *txn.StoreConfig, rules *txn.Rules, raftstore Raftstore, detector *deadlock.Detector) *Scheduler {
	return &Scheduler{
		host:      host,
		store:     store,
		config:    config,
		rules:     rules,
		raftstore: raftstore,
		latches:   latches{slots: config.LatchSlots},
		waiters:   lockwait.New(host, store, config, rules, detector),
		snapshot:  mvcc.Snapshot{Config: config, Rules: rules},
	}
}

// Receive takes a request, and replies to it in time.
func (s *Scheduler) Receive(from world.Sender, request *txn.Request) {
	j := s.jobs.Take()
	j.s, j.from = s, from
	j.deadline = s.host.Now() + s.config.CommandDeadline
	j.request = request
	if err := s.OrderWithPrewrites(request); err != nil {
		j.fail(err)
		return
	}
	j.start()
}

// OrderWithPrewrites makes later async and 1PC prewrites commit above what a request reads, and returns KeyIsLocked
// if it meets the key guard of an earlier one.
func (s *Scheduler) OrderWithPrewrites(request *txn.Request) *txn.Error {
	if !request.StaleRead { // It is served only below a resolved timestamp, which has raised max_ts already.
		s.RaiseMaxTS(mvcc.ReadTimestamp(request.Command))
	}
	err := s.checkGuards(request.Command, s.rules)
	if err != nil {
		s.host.Hit(probeGuard, request)
	}
	return err
}

// Leftover names something that an idle store should not have, or returns "".
func (s *Scheduler) Leftover() string {
	switch {
	case s.latches.queues.Len() > 0:
		return "a latch"
	case !s.waiters.Idle():
		return "a waiter"
	case len(s.guarded) > 0:
		return "a key guard"
	}
	return ""
}
