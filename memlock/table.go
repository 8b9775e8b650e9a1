// Package memlock is a Region leader's in-memory table of pessimistic locks: a pure state machine.
//
// An entry can be the only copy of a lock. It is flagged when a write that replaces it is handed to
// Raft, stays readable meanwhile, and goes once that write has been applied.
package memlock

import (
	"iter"

	"github.com/tidwall/btree"

	"github.com/txnsim/txnsim/txn"
)

// A Status says whether a table takes locks. Only Normal does; any can be read.
type Status uint8

// The statuses.
const (
	NotLeader Status = iota
	Normal
	TransferringLeader
	MergingRegion
)

func (s Status) String() string {
	return [...]string{"NotLeader", "Normal", "TransferringLeader", "MergingRegion"}[s]
}

// entryOverhead is what an entry costs beyond its key and its primary.
const entryOverhead = 80

// A Budget is what one store's tables share.
type Budget struct {
	Rules                 *txn.Rules
	PeerLimit, StoreLimit txn.Bytes
	used                  txn.Bytes
}

// Used returns what the entries of all the tables cost.
func (b *Budget) Used() txn.Bytes { return b.used }

// A Table is one peer's locks.
type Table struct {
	// Changed, if set, is called after each change, with the keys whose entries it changed.
	Changed func(keys []txn.Key)

	entries btree.Map[txn.Key, Entry]
	status  Status
	stamp   txn.Stamp
	size    txn.Bytes
	budget  *Budget
}

// An Entry is a lock, and whether it is pending removal.
type Entry struct {
	Lock    *txn.Lock
	Flagged bool
	cost    txn.Bytes
}

// New returns the empty table of a peer that does not lead.
func New(budget *Budget) *Table { return &Table{budget: budget} }

// Status returns whether t takes locks, and if not, why.
func (t *Table) Status() Status { return t.status }

// Len returns the number of entries.
func (t *Table) Len() int { return t.entries.Len() }

// Size returns what the entries cost.
func (t *Table) Size() txn.Bytes { return t.size }

// Get returns key's lock, flagged or not, or nil.
func (t *Table) Get(key txn.Key) *txn.Lock {
	entry, _ := t.entries.Get(key)
	return entry.Lock
}

// Entry returns the entry of a key, if it has one.
func (t *Table) Entry(key txn.Key) (Entry, bool) { return t.entries.Get(key) }

// Entries yields the entries in a range, in key order.
func (t *Table) Entries(keys txn.Range) iter.Seq2[txn.Key, Entry] {
	return func(yield func(txn.Key, Entry) bool) {
		t.entries.Ascend(keys.Start, func(key txn.Key, e Entry) bool { return keys.Contains(key) && yield(key, e) })
	}
}

// Locks is Entries without the flags.
func (t *Table) Locks(keys txn.Range) iter.Seq2[txn.Key, *txn.Lock] {
	return func(yield func(txn.Key, *txn.Lock) bool) {
		t.Entries(keys)(func(key txn.Key, e Entry) bool { return yield(key, e.Lock) })
	}
}

// Check must pass before a command reads t. It stops an emptied table from being read as "no lock".
func (t *Table) Check(stamp txn.Stamp) *txn.Error {
	switch {
	case stamp.Term != t.stamp.Term:
		return txn.Fail(txn.StaleCommand)
	case stamp.Version != t.stamp.Version:
		return txn.Fail(txn.EpochNotMatch)
	}
	return nil
}

// Insert takes all of a request's locks or none, and reports which. It never drops an entry to make room.
func (t *Table) Insert(stamp txn.Stamp, locks []txn.Modify) bool {
	var need txn.Bytes
	for i := range locks {
		if t.Get(locks[i].Key) == nil {
			need += cost(&locks[i])
		}
	}
	fits := t.size+need <= t.budget.PeerLimit && t.budget.used+need <= t.budget.StoreLimit
	if !t.takesLocks() || stamp != t.stamp || !fits {
		return false
	}
	for i := range locks {
		entry := Entry{Lock: locks[i].Lock, cost: cost(&locks[i])}
		old, overwrote := t.entries.Set(locks[i].Key, entry)
		if overwrote {
			entry.cost = old.cost // As in TiKV, replacing an entry costs nothing.
			t.entries.Set(locks[i].Key, entry)
		}
	}
	t.grow(need)
	for i := range locks {
		t.changed(locks[i].Key)
	}
	return true
}

func (t *Table) takesLocks() bool {
	if t.status == TransferringLeader {
		return !t.budget.Rules.TransferFreezesTable
	}
	return t.status == Normal
}

func cost(m *txn.Modify) txn.Bytes {
	return txn.Bytes(len(m.Key) + len(m.Lock.Primary) + entryOverhead)
}

// Flag marks the entries that a write replaces. If the write fails, they stay flagged.
func (t *Table) Flag(stamp txn.Stamp, write []txn.Modify) {
	t.replaced(stamp, write, func(key txn.Key, e Entry) {
		e.Flagged = true
		t.entries.Set(key, e)
	})
}

// Remove drops the entries that an applied write has replaced.
func (t *Table) Remove(stamp txn.Stamp, write []txn.Modify) { t.replaced(stamp, write, t.delete) }

// replaced visits the entries whose keys a write locks or unlocks. A write from another term or version replaces none.
func (t *Table) replaced(stamp txn.Stamp, write []txn.Modify, visit func(txn.Key, Entry)) {
	if stamp != t.stamp || t.Len() == 0 {
		return
	}
	for i := range write {
		m := &write[i]
		if !m.ChangesLock() {
			continue
		}
		if e, ok := t.entries.Get(m.Key); ok {
			visit(m.Key, e)
			t.changed(m.Key)
		}
	}
}

func (t *Table) delete(key txn.Key, e Entry) {
	t.entries.Delete(key)
	t.grow(-e.cost)
}

// Set changes the status and the stamp, and keeps the entries.
func (t *Table) Set(status Status, stamp txn.Stamp) {
	if status != t.status || stamp != t.stamp {
		t.status = status
		t.stamp = stamp
		if t.Changed != nil {
			t.Changed(nil)
		}
	}
}

// Clear drops every entry. The transactions that held those locks are not told.
func (t *Table) Clear() {
	var keys []txn.Key
	if t.Changed != nil {
		keys = t.entries.Keys()
	}
	t.entries.Clear()
	t.grow(-t.size)
	if len(keys) > 0 {
		t.Changed(keys)
	}
}

// Puts returns the writes that would put the entries in the lock CF: the live ones, and perhaps the flagged.
func (t *Table) Puts(flaggedToo bool) []txn.Modify {
	var puts []txn.Modify
	for key, e := range t.Entries(txn.Range{}) {
		if !e.Flagged || flaggedToo {
			puts = append(puts, txn.Modify{Kind: txn.PutLock, Key: key, Lock: e.Lock})
		}
	}
	return puts
}

// SplitOff moves the entries from key upwards to the new Region's table, or drops them if that is nil. Flagged
// entries move too, and lose the flag, because the writes that flagged them will fail on the epoch.
func (t *Table) SplitOff(key txn.Key, right *Table) {
	for {
		last, e, ok := t.entries.Max()
		if !ok || last < key {
			return
		}
		t.delete(last, e)
		if right != nil {
			e.Flagged = false
			right.entries.Set(last, e)
			right.grow(e.cost)
			right.changed(last)
		}
		t.changed(last)
	}
}

func (t *Table) grow(by txn.Bytes) {
	t.size += by
	t.budget.used += by
}

func (t *Table) changed(key txn.Key) {
	if t.Changed != nil {
		t.Changed([]txn.Key{key})
	}
}
