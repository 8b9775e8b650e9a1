// Package mvcc is TiKV's transaction commands. Each is a function from a snapshot to a response and a list of
// changes. A switch in this package is a decision table: the first case that matches wins.
package mvcc

import (
	"fmt"
	"iter"
	"slices"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
	"github.com/txnsim/txnsim/txn/event"
)

// A Table is a leader's in-memory pessimistic locks.
type Table interface {
	Get(txn.Key) *txn.Lock
	Locks(txn.Range) iter.Seq2[txn.Key, *txn.Lock]
}

// A Snapshot is all that a command can see.
type Snapshot struct {
	Engine *engine.Engine
	Table  Table
	Config *txn.StoreConfig
	Rules  *txn.Rules
	// MaxTS is the largest timestamp that the store has read at.
	MaxTS txn.Timestamp
	// Retry is set if the request may have run before.
	Retry bool
	// Found are the keys that FindLocks gave, for a command that names none.
	Found []txn.Key
	// Traced asks for the Caller of each probe.
	Traced bool
}

// Reached is a probe that a command passed, and where.
type Reached struct {
	Probe  sim.Point
	Caller sim.Caller
}

// Effects are what the scheduler must do for a command that has run.
type Effects struct {
	Modifies []txn.Modify
	// Guards must be visible to readers until the write ends.
	Guards []txn.KeyLock
	// Reached are the probes that the command passed.
	Reached []Reached
	// Holes are the known holes that it met.
	Holes []event.Hole
}

// An execution is one command in progress.
type execution struct {
	*Snapshot
	*Effects
	response *txn.Response
}

// Execute runs the request of response, and fills in that and effects. A command that fails changes nothing.
// It reuses the arrays of the changes and the probes that effects already has.
func Execute(s *Snapshot, response *txn.Response, effects *Effects) {
	*effects = Effects{Modifies: effects.Modifies[:0], Reached: effects.Reached[:0]}
	e := execution{Snapshot: s, Effects: effects, response: response}
	if s.Rules.WritesCheckSafePoint {
		response.SafePoint = s.Engine.SafePoint
	}
	response.Err = e.execute(response.Request.Command)
	if response.Err != nil {
		e.discardChanges()
	}
}

func (e *execution) execute(command txn.Command) *txn.Error {
	switch c := command.(type) {
	case *txn.Read:
		return e.read(c)
	case *txn.AcquirePessimisticLock:
		return e.acquirePessimisticLock(c)
	case *txn.PessimisticRollback:
		e.pessimisticRollback(c)
	case *txn.Prewrite:
		return e.prewrite(c)
	case *txn.Commit:
		return e.commit(c)
	case *txn.Rollback:
		return e.resolveKeys(c.Keys, txn.Resolution{Start: c.Start})
	case *txn.Cleanup:
		return e.cleanup(c)
	case *txn.CheckTxnStatus:
		return e.checkTxnStatus(c)
	case *txn.TxnHeartBeat:
		return e.txnHeartBeat(c)
	case *txn.CheckSecondaryLocks:
		e.checkSecondaryLocks(c)
	case *txn.ResolveLock:
		return e.resolveLock(c)
	case *txn.ScanLock:
		e.scanLock(c)
	case *txn.GC:
		e.Modifies = appendGarbage(e.Modifies, c.Key, e.Engine.Row(c.Key), c.SafePoint)
	case *txn.DeleteRange:
		e.deleteRange(c)
	default:
		panic(fmt.Sprintf("unknown command %T", command))
	}
	return nil
}

// ReadTimestamp returns what the store's max_ts must be raised to before the command runs, or zero.
// A command raises it if it reads a value, or may write a rollback that a calculated commit must stay above.
func ReadTimestamp(command txn.Command) txn.Timestamp {
	switch c := command.(type) {
	case *txn.Read:
		return finite(c.TS)
	case *txn.ScanLock:
		return finite(c.MaxStart)
	case *txn.AcquirePessimisticLock:
		if c.ReturnValues || c.MustNotExist || c.OnlyIfExists {
			return finite(c.ForUpdate)
		}
	case *txn.Prewrite:
		if slices.ContainsFunc(c.Mutations, func(m txn.Mutation) bool { return shouldNotExist(m.Op) }) {
			return finite(c.Start)
		}
	case *txn.Cleanup:
		return finite(c.Start)
	case *txn.CheckSecondaryLocks:
		return finite(c.Start)
	case *txn.CheckTxnStatus:
		return max(finite(c.Start), finite(c.Caller), finite(c.Now))
	}
	return 0
}

// finite returns zero for the timestamp that stands for "latest", which never goes into max_ts.
func finite(ts txn.Timestamp) txn.Timestamp {
	if ts == txn.MaxTimestamp {
		return 0
	}
	return ts
}

func (e *execution) reach(probe sim.Point) {
	reached := Reached{Probe: probe}
	if e.Traced {
		reached.Caller = sim.CallerOfCaller()
	}
	e.Reached = append(e.Reached, reached)
}

func (e *execution) meetHole(d defect.Defect, start txn.Timestamp) {
	e.Holes = append(e.Holes, event.Hole{Defect: d, Start: start})
}

func (e *execution) discardChanges() {
	e.Modifies = e.Modifies[:0]
	e.Guards = nil
}

// add appends a change, for the caller to fill in.
func (e *execution) add(kind txn.ModifyKind, key txn.Key) *txn.Modify {
	e.Modifies = append(e.Modifies, txn.Modify{})
	m := &e.Modifies[len(e.Modifies)-1]
	m.Kind, m.Key = kind, key
	return m
}

func (e *execution) modify(kind txn.ModifyKind, key txn.Key, w txn.Write) { e.add(kind, key).Write = w }

func (e *execution) putLock(key txn.Key, l *txn.Lock) { e.add(txn.PutLock, key).Lock = l }

func (e *execution) unlock(k keyState) { e.add(txn.DeleteLock, k.key).Write.Start = k.lock.Start }

// returnValue adds a version to the response, if it has a value.
func (e *execution) returnValue(key txn.Key, row *engine.Row, w *txn.Write) {
	if !hasValue(w) {
		return
	}
	value := w.Value
	if w.Long {
		value = row.LongValue(w.Start)
	}
	e.response.Pairs = append(e.response.Pairs, txn.Pair{Key: key, Value: value})
}
