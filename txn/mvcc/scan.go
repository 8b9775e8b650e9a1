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

// FindLocks is the read phase of a command that Searches. It returns the next keys to work on, from from upwards.
func FindLocks(s *Snapshot, command txn.Command, from txn.Key) []txn.Key {
	scan := lockScan{keys: txn.Range{Start: from}, limit: s.Config.ResolveLockBatch}
	switch c := command.(type) {
	case *txn.ResolveLock:
		scan.match = func(l *txn.Lock) bool {
			_, found := resolutionOf(c, l)
			return found
		}
	case *txn.PessimisticRollback:
		scan.withTable = true
		scan.match = func(l *txn.Lock) bool { return releases(c, l) }
	default:
		return nil
	}
	var keys []txn.Key
	for _, l := range scan.run(s) {
		keys = append(keys, l.Key)
	}
	return keys
}

func (e *execution) scanLock(c *txn.ScanLock) {
	scan := lockScan{keys: c.Range, limit: c.Limit, withTable: true}
	scan.match = func(l *txn.Lock) bool { return l.Start <= c.MaxStart }
	e.response.Locks = scan.run(e.Snapshot)
}

// A lockScan finds the first locks in a range that match, one for each key.
type lockScan struct {
	keys      txn.Range
	limit     int
	withTable bool // It reads the in-memory table as well as the lock CF.
	match     func(*txn.Lock) bool
}

func (scan lockScan) run(s *Snapshot) []txn.KeyLock {
	var found []txn.KeyLock
	for key, l := range s.Engine.Locks(scan.keys) {
		if !scan.match(l) {
			continue
		}
		if scan.withTable && s.Table.Get(key) != nil {
			continue // The table's entry hides this lock.
		}
		found = append(found, txn.KeyLock{Key: key, Lock: l})
		if len(found) == scan.limit {
			break
		}
	}
	if scan.withTable {
		for key, l := range s.Table.Locks(scan.keys) {
			if scan.match(l) {
				found = append(found, txn.KeyLock{Key: key, Lock: l})
			}
		}
		slices.SortFunc(found, func(a, b txn.KeyLock) int { return cmp.Compare(a.Key, b.Key) })
	}
	return found[:min(len(found), scan.limit)]
}
