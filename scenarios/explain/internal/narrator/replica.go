package narrator

import (
	"maps"
	"slices"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
	"github.com/txnsim/txnsim/txn/event"
)

// A replica is the narrator's copy of one peer's data and lock table.
type replica struct {
	engine engine.Engine
	table  map[txn.Key]event.TableEntry
	status string
}

// replicas has every replica, by store and Region.
type replicas map[string]map[txn.RegionID]*replica

func (all replicas) get(store string, region txn.RegionID) *replica {
	if all[store] == nil {
		all[store] = map[txn.RegionID]*replica{}
	}
	if all[store][region] == nil {
		all[store][region] = &replica{table: map[txn.Key]event.TableEntry{}}
	}
	return all[store][region]
}

// holdElsewhere reports whether another replica on the store has a lock that r had.
func (all replicas) holdElsewhere(store string, r *replica, lock txn.KeyLock) bool {
	for _, other := range all[store] {
		if other != r && other.holds(lock.Key, lock.Start) {
			return true
		}
	}
	return false
}

func (r *replica) stores(key txn.Key, start txn.Timestamp) bool {
	lock := r.engine.Row(key).Lock
	return lock != nil && lock.Start == start
}

// recordsSince returns a key's records at or above a transaction's start. The older ones, which may be many, cannot concern it.
func (r *replica) recordsSince(key txn.Key, start txn.Timestamp) []txn.Write {
	row := r.engine.Row(key)
	return row.Writes[len(row.Upto(max(start, 1)-1)):]
}

func (r *replica) hasPrewrite(key txn.Key, start txn.Timestamp) bool {
	return r.stores(key, start) && !r.engine.Row(key).Lock.Pessimistic()
}

func (r *replica) hasInTable(key txn.Key, start txn.Timestamp) bool {
	entry, ok := r.table[key]
	return ok && entry.Start == start
}

func (r *replica) holds(key txn.Key, start txn.Timestamp) bool {
	return r.hasInTable(key, start) || r.stores(key, start)
}

// isOnlyCopy reports whether an entry of the table has no stored copy, and is not on its way out.
func (r *replica) isOnlyCopy(entry event.TableEntry) bool {
	return !entry.Flagged && !r.stores(entry.Key, entry.Start)
}

// onlyInMemory returns the locks that would go with the table.
func (r *replica) onlyInMemory() []txn.KeyLock { return r.tableLocks(r.isOnlyCopy) }

// tableLocks returns the locks of the entries that are picked, in the order of their keys.
func (r *replica) tableLocks(picked func(event.TableEntry) bool) (locks []txn.KeyLock) {
	for _, key := range slices.Sorted(maps.Keys(r.table)) {
		if entry := r.table[key]; picked(entry) {
			locks = append(locks, entry.KeyLock)
		}
	}
	return locks
}

// updateTable returns the old entries whose lock has gone.
func (r *replica) updateTable(e event.Table) (gone []event.TableEntry) {
	for _, key := range e.Removed {
		if old, ok := r.table[key]; ok {
			gone = append(gone, old)
		}
		delete(r.table, key)
	}
	for _, entry := range e.Changed {
		if old, ok := r.table[entry.Key]; ok && old.Start != entry.Start {
			gone = append(gone, old)
		}
		r.table[entry.Key] = entry
	}
	return gone
}
