package mvcc

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/txn"
)

// Searches reports whether the command names no keys, and has to find them with FindLocks.
func Searches(command txn.Command) bool {
	keys, _ := command.Subject()
	name := command.Name()
	return len(keys) == 0 && (name == txn.CmdResolveLock || name == txn.CmdPessimisticRollback)
}

// FindLocks returns the next keys, from from upwards, that a command which Searches has work on.
func FindLocks(s *Snapshot, command txn.Command, from txn.Key) []txn.Key {
	r := run{Snapshot: s}
	var found []txn.KeyLock
	switch c := command.(type) {
	case *txn.ResolveLock:
		found = r.scanLocks(txn.Range{Start: from}, s.Config.ResolveLockBatch, false, func(l *txn.Lock) bool { return fateOf(c, l) != nil })
	case *txn.PessimisticRollback:
		found = r.scanLocks(txn.Range{Start: from}, s.Config.ResolveLockBatch, true, func(l *txn.Lock) bool { return releases(c, l) })
	}
	var keys []txn.Key
	for _, l := range found {
		keys = append(keys, l.Key)
	}
	return keys
}

// scanLocks returns the first locks in a range that match, one a key, from the lock CF and perhaps the table.
func (r *run) scanLocks(keys txn.Range, limit int, inMemory bool, match func(*txn.Lock) bool) []txn.KeyLock {
	var found []txn.KeyLock
	for key, row := range r.Engine.Rows(keys) {
		if row.Lock != nil && match(row.Lock) && (!inMemory || r.Table.Get(key) == nil) {
			if found = append(found, txn.KeyLock{Key: key, Lock: row.Lock}); len(found) == limit {
				break
			}
		}
	}
	if inMemory {
		for key, l := range r.Table.Locks(keys) {
			if match(l) {
				found = append(found, txn.KeyLock{Key: key, Lock: l})
			}
		}
		slices.SortFunc(found, func(a, b txn.KeyLock) int { return cmp.Compare(a.Key, b.Key) })
	}
	return found[:min(len(found), limit)]
}
