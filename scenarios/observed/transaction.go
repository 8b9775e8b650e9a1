package observed

import (
	"cmp"
	"maps"
	"slices"

	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/txn"
)

// A transaction is what was sent under one start timestamp.
type transaction struct {
	start, commit txn.Timestamp
	began, ended  snapshot.Moment
	// outcome becomes Unknown with the first prewrite.
	outcome snapshot.Outcome
	reads   []snapshot.Op
	// locks has the last grant of each key. It counts only if the prewrite relies on it, since a client may give a lock up.
	locks map[txn.Key]snapshot.Op
	// writes holds pointers, because even a map of one key has room for eight.
	writes map[txn.Key]*mutation
}

type mutation struct {
	txn.Mutation
	forUpdate txn.Timestamp // zero in an optimistic transaction
	at        snapshot.Moment
}

// read notes a read of keys, or a scan if there are none. The wire does not say where a Region or a limit ended a
// scan, so it is held only to the stretch from its first row to its last.
func (x *transaction) read(command *txn.Read, pairs []txn.Pair, at snapshot.Moment) {
	keys := command.Keys
	ts := snapshot.Timestamp(x.start)
	for _, key := range keys {
		x.reads = append(x.reads, snapshot.Op{Kind: snapshot.Read, Key: string(key), Value: snapshot.Value(txn.Lookup(pairs, key)), TS: ts, At: at})
	}
	if len(keys) > 0 || len(pairs) == 0 {
		return
	}
	rows := make([]snapshot.Pair, len(pairs))
	for i, pair := range pairs {
		rows[i] = snapshot.Pair{Key: string(pair.Key), Value: pair.Value}
	}
	slices.SortFunc(rows, func(a, b snapshot.Pair) int { return cmp.Compare(a.Key, b.Key) })
	end := txn.Key(rows[len(rows)-1].Key).Next()
	seen := &snapshot.Range{End: string(end), Pairs: rows, KeysOnly: command.KeysOnly}
	x.reads = append(x.reads, snapshot.Op{Kind: snapshot.Scan, Key: rows[0].Key, TS: ts, At: at, Range: seen})
}

func (x *transaction) granted(lock snapshot.Op) {
	if x.locks == nil {
		x.locks = map[txn.Key]snapshot.Op{}
	}
	if key := txn.Key(lock.Key); lock.TS >= x.locks[key].TS {
		x.locks[key] = lock
	}
}

func (x *transaction) prewrite(key txn.Key, m txn.Mutation, forUpdate txn.Timestamp, at snapshot.Moment) {
	if x.writes == nil {
		x.writes = map[txn.Key]*mutation{}
		x.outcome = snapshot.Unknown
	}
	x.writes[key] = &mutation{m, forUpdate, at}
}

// record puts the reads first, because a store never shows a transaction its own writes.
func (x *transaction) record(client string) snapshot.Txn {
	record := snapshot.Txn{
		Client: client, Outcome: x.outcome, Calculated: true, Start: snapshot.Timestamp(x.start), Commit: snapshot.Timestamp(x.commit),
		Began: x.began, CommitCalled: x.began, Ended: x.ended, Ops: x.reads,
	}
	if x.writes == nil && len(x.reads) > 0 {
		record.Outcome, record.Ended = snapshot.Committed, x.reads[len(x.reads)-1].At
	}
	for _, key := range slices.Sorted(maps.Keys(x.writes)) {
		record.Ops = append(record.Ops, x.operations(key)...)
	}
	return record
}

// operations returns the lock and the write that a key's mutation stands for.
func (x *transaction) operations(key txn.Key) (ops []snapshot.Op) {
	m := x.writes[key]
	write := snapshot.Op{Kind: snapshot.Write, Key: string(key), At: m.at}
	switch {
	case m.forUpdate == 0 && m.Op == txn.OpLock:
		ops = append(ops, snapshot.Op{Kind: snapshot.Lock, Key: string(key), TS: snapshot.Timestamp(x.start), At: m.at})
	case m.forUpdate == 0, m.Action == txn.DoConstraintCheck:
	case m.Action == txn.DoPessimisticCheck && x.locks[key].At != 0:
		ops = append(ops, x.locks[key])
	default:
		write.Kind = snapshot.UnlockedWrite
	}
	switch m.Op {
	case txn.OpPut, txn.OpInsert:
		write.Value = snapshot.Value(txn.Some(m.Value))
		return append(ops, write)
	case txn.OpDelete:
		return append(ops, write)
	default:
		return ops
	}
}
