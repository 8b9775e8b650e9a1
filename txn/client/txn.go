package client

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/internal/small"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// holdInterval is how often a transaction tells the placement driver that it still needs its snapshot.
const holdInterval = 10 * time.Second

// A Txn is one transaction. It takes one call at a time, and none after Commit or Rollback.
type Txn struct {
	txn.Options
	Start txn.Timestamp
	// CommitTS is the timestamp at which it committed, or last tried to.
	CommitTS txn.Timestamp

	client   *Client
	began    time.Duration
	snapshot snapshot
	buffer   small.Map[txn.Key, bufferEntry]
	keys     []txn.Key // Those of buffer, sorted only on demand.

	primary   txn.Key
	forUpdate txn.Timestamp // Zero until it first tries to lock.
	lockCount int

	safePointHold sim.Timer
	heartbeat     heartbeat
}

// A bufferEntry is what a transaction has done to one key.
type bufferEntry struct {
	written bool
	value   txn.Value // What was written, or else read under the lock.
	// presumeNotExists is set when the key's first write was an insert, so that it must have been absent before.
	presumeNotExists bool
	// lockedAt is the timestamp from which its lock keeps other commits away, or zero.
	lockedAt txn.Timestamp
	// lockedFairly is set if a fair request took that lock.
	lockedFairly bool
}

func (e *bufferEntry) locked() bool { return e.lockedAt != 0 }

// Begin starts a transaction.
func (c *Client) Begin(t *sim.Task, options txn.Options) (*Txn, error) {
	start, err := c.timestamp(t, &c.beginTxn)
	if err != nil {
		return nil, err
	}
	if options.At > start {
		c.pd.Send(&txn.PDRequest{By: c.host.Name(), Op: txn.DropHold, TS: start})
		return nil, txn.Fail(txn.FutureTSRead)
	}
	x := &Txn{Options: options, Start: start, client: c, began: c.host.Now()}
	x.snapshot = snapshot{client: c, ts: options.ReadTS(start), stale: options.Stale != 0}
	c.host.Set(&x.safePointHold, holdInterval, (*holdDue)(x))
	x.emit(event.Began)
	return x, nil
}

// holdDue makes a Txn the handler of its safePointHold timer, with no allocation.
type holdDue Txn

func (x *holdDue) Fire() {
	host := x.client.host
	x.client.pd.Send(&txn.PDRequest{By: host.Name(), Op: txn.HoldSafePoint, TS: x.Start})
	host.Set(&x.safePointHold, holdInterval, x)
}

func (x *Txn) end() {
	host := x.client.host
	x.stopHeartbeat()
	x.safePointHold.Stop()
	x.client.pd.Send(&txn.PDRequest{By: host.Name(), Op: txn.DropHold, TS: x.Start})
	x.emit(event.Ended)
}

func (x *Txn) emit(phase event.Phase) {
	if host := x.client.host; host.Traced() {
		host.Emit(event.Txn{Client: host.Name(), Start: x.Start, Phase: phase})
	}
}

// Touches implements sim.Subject, for the transaction's probes.
func (x *Txn) Touches(key string) bool { return x.buffer.Find(txn.Key(key)) != nil }

// CausedBy implements sim.Subject.
func (x *Txn) CausedBy(client string) bool { return x.client.CausedBy(client) }

func (x *Txn) hit(probe sim.Point) { x.client.host.Hit(probe, x) }

// age is the time since the transaction began. Every TTL includes it, because TTLs count from the start timestamp.
func (x *Txn) age() time.Duration { return x.client.host.Now() - x.began }

// entry returns key's entry in the buffer, and adds one if there is none.
func (x *Txn) entry(key txn.Key) *bufferEntry {
	e := x.buffer.Edit(key)
	if x.keys == nil {
		const usualKeys = 2
		x.keys = x.client.keyLists.Make(usualKeys)[:0]
	}
	if len(x.keys) < x.buffer.Len() {
		x.keys = append(x.keys, key)
	}
	return e
}

func (x *Txn) hasWritten(key txn.Key) bool {
	e := x.buffer.Find(key)
	return e != nil && e.written
}

func (x *Txn) hasLocked(key txn.Key) bool {
	e := x.buffer.Find(key)
	return e != nil && e.locked()
}

// awaitsCheck reports whether key has been inserted, and nothing has yet shown that it was absent.
func (x *Txn) awaitsCheck(key txn.Key) bool {
	e := x.buffer.Find(key)
	return e != nil && e.presumeNotExists && !e.locked()
}

// checkInserts fails if any of these sorted keys exists in the transaction's snapshot.
func (x *Txn) checkInserts(t *sim.Task, keys []txn.Key) error {
	if len(keys) == 0 {
		return nil
	}
	x.snapshot.moveTo(x.Start)
	pairs, err := x.snapshot.get(t, keys)
	if err == nil && len(pairs) > 0 {
		return &txn.Error{Code: txn.AlreadyExist, Key: pairs[0].Key}
	}
	return err
}

// Get returns each key's value in the snapshot, or the transaction's own write.
func (x *Txn) Get(t *sim.Task, keys ...txn.Key) ([]txn.Value, error) {
	unwritten := slices.DeleteFunc(slices.Clone(keys), x.hasWritten)
	x.snapshot.moveTo(x.ReadTS(x.Start))
	pairs, err := x.snapshot.get(t, sortedSet(unwritten))
	if err != nil {
		return nil, err
	}
	values := make([]txn.Value, len(keys))
	for i, key := range keys {
		if x.hasWritten(key) {
			values[i] = x.buffer.Find(key).value
		} else {
			values[i] = txn.Lookup(pairs, key)
		}
	}
	return values, nil
}

// Write buffers a put, an insert or a delete. A pessimistic transaction locks the key first, unless told not to.
func (x *Txn) Write(t *sim.Task, op txn.Op, key txn.Key, data string, unlocked bool) error {
	if !x.Optimistic && !unlocked && !x.hasLocked(key) {
		if err := x.lockKeys(t, []txn.Key{key}, LockOptions{mustNotExist: op == txn.OpInsert}); err != nil {
			return err
		}
	}
	e := x.entry(key)
	if op == txn.OpInsert && e.value.Present {
		return &txn.Error{Code: txn.AlreadyExist, Key: key}
	}
	if op == txn.OpInsert && !e.written {
		e.presumeNotExists = true
	}
	e.written = true
	if op == txn.OpDelete {
		e.value = txn.Value{}
	} else {
		e.value = txn.Some(data)
	}
	return nil
}

// Rollback ends a transaction that has not been asked to commit.
func (x *Txn) Rollback(t *sim.Task) {
	defer x.end()
	if x.Optimistic {
		return
	}
	locked := slices.DeleteFunc(sortedSet(x.keys), func(key txn.Key) bool { return !x.hasLocked(key) })
	_ = x.client.background.pessimisticRollback(t, locked, x.Start, x.forUpdate) // If this fails, the locks expire.
}

// sortedSet sorts keys in place, and drops repeats.
func sortedSet(keys []txn.Key) []txn.Key {
	if len(keys) < 2 {
		return keys
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// without returns a copy of keys that lacks one of them.
func without(keys []txn.Key, unwanted txn.Key) []txn.Key {
	return slices.DeleteFunc(slices.Clone(keys), func(key txn.Key) bool { return key == unwanted })
}
