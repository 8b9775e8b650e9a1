package mvcc

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
)

// A state is one key as a latched command sees it.
type state struct {
	*engine.Row
	key  txn.Key
	lock *txn.Lock // the table's entry wins over the lock CF
}

func (r *run) load(key txn.Key) state {
	row := r.Engine.Row(key)
	return state{Row: row, key: key, lock: cmp.Or(r.Table.Get(key), row.Lock)}
}

func (s state) lockedBy(start txn.Timestamp) bool { return s.lock != nil && s.lock.Start == start }

func (s state) isLocked() *txn.Error {
	return &txn.Error{Code: txn.KeyIsLocked, Key: s.key, Locks: []txn.KeyLock{{Key: s.key, Lock: s.lock}}}
}

func (s state) fail(code txn.Code, reason string, ts txn.Timestamp) *txn.Error {
	return &txn.Error{Code: code, Reason: reason, Key: s.key, TS: ts}
}

// An outcome is what a key's records say of a transaction. The zero outcome is nothing.
type outcome struct {
	status txn.Status
	commit txn.Timestamp
}

// outcome walks from the newest record down to start, since records are not ordered by their start.
func (s state) outcome(start txn.Timestamp) outcome {
	for i := len(s.Writes) - 1; i >= 0 && s.Writes[i].TS >= start; i-- {
		switch w := &s.Writes[i]; {
		case w.RollsBack(start):
			return outcome{status: txn.StatusRolledBack}
		case w.Start == start:
			return outcome{txn.StatusCommitted, w.TS}
		}
	}
	return outcome{}
}

func (r *run) answer(o outcome) { r.response.Status, r.response.Commit = o.status, o.commit }

// version returns the newest Put or Delete at or below ts, or nil.
func version(row *engine.Row, ts txn.Timestamp) *txn.Write {
	older := row.Upto(ts)
	for i := range slices.Backward(older) {
		if w := &older[i]; w.Type == txn.WritePut || w.Type == txn.WriteDelete {
			return w
		}
	}
	return nil
}

func exists(w *txn.Write) bool { return w != nil && w.Type == txn.WritePut }

// give adds a version to the response, if it has a value.
func (r *run) give(key txn.Key, row *engine.Row, w *txn.Write) {
	if !exists(w) {
		return
	}
	value := w.Value
	if w.Long {
		value = row.LongValue(w.Start)
	}
	r.response.Pairs = append(r.response.Pairs, txn.Pair{Key: key, Value: value})
}

// record returns the record that committing l at ts leaves.
func record(l *txn.Lock, ts txn.Timestamp) txn.Write {
	return txn.Write{
		TS: ts, Start: l.Start, Type: txn.WriteType(l.Type), Value: l.Value, Long: l.Long,
		Overlapped: slices.Contains(l.RollbackTS, ts),
	}
}

func (r *run) change(kind txn.ModifyKind, key txn.Key, w txn.Write) {
	if r.Modifies == nil {
		r.Modifies = make([]txn.Modify, 0, 2)
	}
	r.Modifies = append(r.Modifies, txn.Modify{Kind: kind, Key: key, Write: w})
}

func (r *run) putLock(key txn.Key, l *txn.Lock) {
	r.Modifies = append(r.Modifies, txn.Modify{Kind: txn.PutLock, Key: key, Lock: l})
}

func (r *run) unlock(s state) { r.change(txn.DeleteLock, s.key, txn.Write{Start: s.lock.Start}) }
