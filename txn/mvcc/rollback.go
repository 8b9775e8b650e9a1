package mvcc

import (
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var (
	probeCollapsed  = sim.NewProbe("rollback.collapsed", "a rollback erases the unprotected one below it")
	probeOverlapped = sim.NewProbe("rollback.overlapped", "a rollback finds another transaction's commit at its timestamp")
)

// A manner is how a rollback is written.
type manner bool

const (
	collapsing manner = true  // erases the rollback below; as a command, it is unprotected where it finds no lock
	protecting manner = false // erases nothing; as a command, it is protected where it finds no lock
)

func (r *run) cleanup(c *txn.Cleanup) *txn.Error {
	s := r.load(c.Key)
	if s.lockedBy(c.Start) && c.Now != 0 && !s.lock.Expired(c.Now) {
		return s.isLocked()
	}
	return r.rollbackKey(s, c.Start, protecting)
}

func (r *run) rollbackKey(s state, start txn.Timestamp, how manner) *txn.Error {
	if s.lockedBy(start) {
		r.rollbackLock(s, how)
		return nil
	}
	switch o := s.outcome(start); o.status {
	case txn.StatusCommitted:
		return s.fail(txn.Committed, "", o.commit)
	case txn.StatusRolledBack:
	default:
		r.writeRollback(s, start, how == protecting, how)
	}
	return nil
}

func (r *run) rollbackLock(s state, how manner) {
	l := s.lock
	r.unlock(s)
	if l.Long {
		r.change(txn.DeleteValue, s.key, txn.Write{Start: l.Start})
	}
	switch o := s.outcome(l.Start); o.status {
	case txn.StatusCommitted:
		panic(fmt.Sprintf("rolling back %s on %q, where it committed at %s", l.Start, s.key, o.commit))
	case txn.StatusRolledBack:
	default:
		exposed := l.ForUpdate == 0 && r.has(defect.OptimisticPrimaryRollbackUnprotected)
		r.writeRollback(s, l.Start, s.key == l.Primary && !exposed, how)
	}
}

// writeRollback bars the late requests of the transaction that started at start.
func (r *run) writeRollback(s state, start txn.Timestamp, protected bool, how manner) {
	below := s.Newest(start)
	if below != nil && below.TS == start {
		r.reach(probeOverlapped)
		if protected {
			r.change(txn.FlagWrite, s.key, txn.Write{TS: start})
		}
		return
	}
	if how == collapsing && below != nil && below.Type == txn.WriteRollback && !below.Protected {
		r.reach(probeCollapsed)
		r.change(txn.DeleteWrite, s.key, txn.Write{TS: below.TS, Type: txn.WriteRollback})
	}
	if l := s.lock; protected && l != nil && l.Start != start && l.Async && l.MinCommit <= start {
		// That lock may yet commit at exactly start, over this record.
		marked := *l
		marked.RollbackTS = append(slices.Clone(l.RollbackTS), start)
		r.putLock(s.key, &marked)
	}
	r.change(txn.PutWrite, s.key, txn.Write{Type: txn.WriteRollback, TS: start, Start: start, Protected: protected})
}
