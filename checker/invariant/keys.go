package invariant

import (
	"slices"

	"github.com/txnsim/txnsim/txn"
)

// keyTable has what the checker knows of the locks on each key. A key with none has no entry.
type keyTable struct {
	keys      map[txn.Key]*keyLocks
	spareKeys []*keyLocks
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
	if k := t.keys[key]; k != nil {
		return k
	}
	return &noLocks
}

// edit returns a key's entry, and adds one if it has none. A caller that may leave it with no lock calls tidy.
func (t *keyTable) edit(key txn.Key) *keyLocks {
	k := t.keys[key]
	if k != nil {
		return k
	}
	if last := len(t.spareKeys) - 1; last >= 0 {
		k = t.spareKeys[last]
		t.spareKeys = t.spareKeys[:last]
	} else {
		k = new(keyLocks)
	}
	k.key = key
	t.keys[key] = k
	return k
}

// tidy drops an entry that has no lock left.
func (t *keyTable) tidy(k *keyLocks) {
	if k.durable.start == 0 && k.held.start == 0 && k.unlocked.start == 0 && len(k.inMemory) == 0 {
		delete(t.keys, k.key)
		t.spareKeys = append(t.spareKeys, k)
	}
}

// matching returns the keys in a range whose values are picked, in order.
func matching[V any](values map[txn.Key]V, keys txn.Range, picked func(V) bool) []txn.Key {
	var found []txn.Key
	for key, value := range values { //simvet:ignore the keys are sorted below
		if keys.Contains(key) && picked(value) {
			found = append(found, key)
		}
	}
	slices.Sort(found)
	return found
}
