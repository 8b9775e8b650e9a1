// Package engine holds one replica's lock, write and default column families.
package engine

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/tidwall/btree"

	"github.com/txnsim/txnsim/txn"
)

// An Engine is a replica's data. The zero Engine is empty.
type Engine struct {
	// The rows are kept twice: in order for scans, and hashed for the many more lookups of one key.
	rows  btree.Map[txn.Key, *Row]
	byKey map[txn.Key]*Row
	locks int // how many rows have one
	// A key is looked up several times in a row: by its command, by the checkers, and to apply the result.
	lastKey txn.Key
	lastRow *Row // nil if there is none
	// SafePoint is how far old versions may have been dropped.
	SafePoint txn.Timestamp
}

// A Row is all that the three column families hold for one key.
type Row struct {
	Lock   *txn.Lock
	Writes []txn.Write // oldest first
	values []longValue // by start
}

type longValue struct {
	start txn.Timestamp
	data  string
}

var emptyRow Row

// Row returns key's row, which is empty if there is none. The caller must not change it.
func (e *Engine) Row(key txn.Key) *Row {
	if e.lastRow == nil || e.lastKey != key {
		e.lastKey = key
		e.lastRow = e.byKey[key]
	}
	if e.lastRow == nil {
		return &emptyRow
	}
	return e.lastRow
}

func (e *Engine) add(key txn.Key, row *Row) {
	if e.byKey == nil {
		e.byKey = map[txn.Key]*Row{}
	}
	e.byKey[key] = row
	e.lastRow = nil
	e.locks += row.lockCount()
	e.rows.Set(key, row)
}

func (e *Engine) remove(key txn.Key) {
	e.locks -= e.byKey[key].lockCount()
	delete(e.byKey, key)
	e.lastRow = nil
	e.rows.Delete(key)
}

// Rows yields the rows in r, in key order.
func (e *Engine) Rows(r txn.Range) iter.Seq2[txn.Key, *Row] {
	return func(yield func(txn.Key, *Row) bool) {
		e.rows.Ascend(r.Start, func(key txn.Key, row *Row) bool { return r.Contains(key) && yield(key, row) })
	}
}

// Locks yields the lock CF's locks in r, in key order.
func (e *Engine) Locks(r txn.Range) iter.Seq2[txn.Key, *txn.Lock] {
	return func(yield func(txn.Key, *txn.Lock) bool) {
		unseen := e.locks
		for key, row := range e.Rows(r) {
			if unseen == 0 || row.Lock != nil && !yield(key, row.Lock) {
				return
			}
			unseen -= row.lockCount()
		}
	}
}

func (r *Row) lockCount() int {
	if r.Lock == nil {
		return 0
	}
	return 1
}

// RowsReversed yields the rows in r, from the last down to the first.
func (e *Engine) RowsReversed(r txn.Range) iter.Seq2[txn.Key, *Row] {
	return func(yield func(txn.Key, *Row) bool) {
		visit := func(key txn.Key, row *Row) bool { return key == r.End || r.Contains(key) && yield(key, row) }
		if r.End == "" {
			e.rows.Reverse(visit)
		} else {
			e.rows.Descend(r.End, visit)
		}
	}
}

// Upto returns the records at or below ts, oldest first.
func (r *Row) Upto(ts txn.Timestamp) []txn.Write {
	if n := len(r.Writes); n == 0 || r.Writes[n-1].TS <= ts {
		return r.Writes
	}
	return r.Writes[:sort.Search(len(r.Writes), func(i int) bool { return r.Writes[i].TS > ts })]
}

// Newest returns the newest record at or below ts, or nil.
func (r *Row) Newest(ts txn.Timestamp) *txn.Write {
	if older := r.Upto(ts); len(older) > 0 {
		return &older[len(older)-1]
	}
	return nil
}

// At returns the record at exactly ts, or nil.
func (r *Row) At(ts txn.Timestamp) *txn.Write {
	if w := r.Newest(ts); w != nil && w.TS == ts {
		return w
	}
	return nil
}

// LongValue returns what the transaction that started at start put in the default CF.
func (r *Row) LongValue(start txn.Timestamp) string {
	i, found := r.findValue(start)
	if !found {
		panic("the default CF has no value for start " + start.String())
	}
	return r.values[i].data
}

func (r *Row) findValue(start txn.Timestamp) (int, bool) {
	return slices.BinarySearchFunc(r.values, start, func(v longValue, ts txn.Timestamp) int { return cmp.Compare(v.start, ts) })
}

// Apply makes the changes, in order.
func (e *Engine) Apply(modifies []txn.Modify) {
	for len(modifies) > 0 {
		key := modifies[0].Key
		row := e.Row(key)
		if row == &emptyRow {
			row = new(Row)
			e.add(key, row)
		}
		e.locks -= row.lockCount()
		for len(modifies) > 0 && modifies[0].Key == key {
			row.apply(&modifies[0])
			modifies = modifies[1:]
		}
		e.locks += row.lockCount()
		if row.Lock == nil && len(row.Writes) == 0 && len(row.values) == 0 {
			e.remove(key)
		}
	}
}

func (r *Row) apply(m *txn.Modify) {
	w := &m.Write
	switch m.Kind {
	case txn.PutLock:
		r.Lock = m.Lock
	case txn.DeleteLock:
		r.Lock = nil
	case txn.PutWrite:
		r.put(w)
	case txn.DeleteWrite:
		if old := r.At(w.TS); old != nil && old.Type == w.Type {
			end := len(r.Upto(w.TS))
			r.Writes = slices.Delete(r.Writes, end-1, end)
		}
	case txn.FlagWrite:
		if old := r.At(w.TS); old != nil {
			old.Overlapped = true
		}
	case txn.PutValue:
		if i, found := r.findValue(w.Start); found {
			r.values[i].data = w.Value
		} else {
			r.values = slices.Insert(r.values, i, longValue{w.Start, w.Value})
		}
	case txn.DeleteValue:
		if i, found := r.findValue(w.Start); found {
			r.values = slices.Delete(r.values, i, i+1)
		}
	case txn.DropVersions:
		r.drop(w.TS)
	}
}

// put never lets a rollback replace a commit. The leader writes one there only if GC has dropped that commit
// from its own copy, and this replica may still need it to hide older versions.
func (r *Row) put(w *txn.Write) {
	i := len(r.Upto(w.TS))
	if i == 0 || r.Writes[i-1].TS != w.TS {
		r.Writes = append(r.Writes, txn.Write{})
		copy(r.Writes[i+1:], r.Writes[i:])
		r.Writes[i] = *w
		return
	}
	switch old := &r.Writes[i-1]; {
	case w.Type == txn.WriteRollback && old.Type != txn.WriteRollback:
		old.Overlapped = old.Overlapped || w.Protected
	default:
		*old = *w
	}
}

// drop deletes the records at or below upto, with their values in the default CF.
func (r *Row) drop(upto txn.Timestamp) {
	dropped := r.Upto(upto)
	if len(r.values) > 0 {
		gone := map[txn.Timestamp]bool{}
		for _, w := range dropped {
			gone[w.Start] = w.Long
		}
		r.values = slices.DeleteFunc(r.values, func(v longValue) bool { return gone[v.start] })
	}
	r.Writes = slices.Delete(r.Writes, 0, len(dropped))
}

// Contents yields the changes that would build e from nothing.
func (e *Engine) Contents() iter.Seq[txn.Modify] {
	return func(yield func(txn.Modify) bool) {
		for key, row := range e.Rows(txn.Range{}) {
			if row.Lock != nil && !yield(txn.Modify{Kind: txn.PutLock, Key: key, Lock: row.Lock}) {
				return
			}
			for _, w := range row.Writes {
				if !yield(txn.Modify{Kind: txn.PutWrite, Key: key, Write: w}) {
					return
				}
			}
			for _, v := range row.values {
				if !yield(txn.Modify{Kind: txn.PutValue, Key: key, Write: txn.Write{Start: v.start, Value: v.data}}) {
					return
				}
			}
		}
	}
}

// SplitOff moves the keys from key upwards to a new engine.
func (e *Engine) SplitOff(key txn.Key) *Engine {
	right := &Engine{SafePoint: e.SafePoint}
	for k, row := range e.Rows(txn.Range{Start: key}) {
		right.add(k, row)
	}
	for k := range right.Rows(txn.Range{}) {
		e.remove(k)
	}
	return right
}

// Absorb takes over the rows of the engine to its right.
func (e *Engine) Absorb(right *Engine) {
	e.SafePoint = max(e.SafePoint, right.SafePoint)
	for key, row := range right.Rows(txn.Range{}) {
		e.add(key, row)
	}
}
