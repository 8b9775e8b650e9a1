package invariant

import (
	"slices"

	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/internal/small"
	"github.com/txnsim/txnsim/txn"
)

// keyTable has what the checker knows of the locks on each key. A key with none has no entry.
type keyTable struct {
	keys      small.Map[txn.Key, *keyLocks]
	spareKeys slab.Spares[keyLocks]
}

// keyLocks is the locks on one key. A lock whose start is zero is no lock.
type keyLocks struct {
	key     txn.Key
	durable durableLock // in the lock CF
	held    holding     // acknowledged to a client
	// unlocked is what a PessimisticRollback has just removed.
	unlocked holding
	// inMemory has the transactions that some table has granted the key to, and whose lock no write has removed since.
	inMemory []txn.Timestamp
}

var noLocks keyLocks

// locksOn returns a key's entry, which the caller must not change unless it has a lock.
func (t *keyTable) locksOn(key txn.Key) *keyLocks {
	if k := t.keys.Get(key); k != nil {
		return k
	}
	return &noLocks
}

// edit returns a key's entry, and adds one if it has none. A caller that may leave it with no lock calls tidy.
func (t *keyTable) edit(key txn.Key) *keyLocks {
	k := t.keys.Edit(key)
	if *k == nil {
		*k = t.spareKeys.Take()
		(*k).key = key
	}
	return *k
}

// tidy drops an entry that has no lock left.
func (t *keyTable) tidy(k *keyLocks) {
	if k.durable.start == 0 && k.held.start == 0 && k.unlocked.start == 0 && len(k.inMemory) == 0 {
		t.keys.Delete(k.key)
		t.spareKeys.Return(k)
	}
}

// matching returns the keys in a range whose locks are picked, in order.
func (t *keyTable) matching(keys txn.Range, picked func(*keyLocks) bool) []txn.Key {
	var found []txn.Key
	for key, k := range t.keys.All() {
		if keys.Contains(key) && picked(k) {
			found = append(found, key)
		}
	}
	slices.Sort(found)
	return found
}
