package client

import (
	"cmp"
	"context"

	tikverr "github.com/tikv/client-go/v2/error"
	"github.com/tikv/client-go/v2/kv"
	"github.com/tikv/client-go/v2/tikv"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A reader is a snapshot, or a transaction with its own writes laid over its snapshot.
type reader interface {
	Get(context.Context, []byte, ...kv.GetOption) (kv.ValueEntry, error)
	BatchGet(context.Context, [][]byte, ...kv.BatchGetOption) (map[string]kv.ValueEntry, error)
}

// read returns each key's value, by Get for one key and by BatchGet for more.
func read(ctx context.Context, from reader, keys []txn.Key) ([]txn.Value, error) {
	if len(keys) == 1 {
		entry, err := from.Get(ctx, []byte(keys[0]))
		if err != nil && !tikverr.IsErrNotFound(err) {
			return nil, err
		}
		return []txn.Value{{Data: string(entry.Value), Present: err == nil}}, nil
	}
	entries, err := from.BatchGet(ctx, keyBytes(keys))
	if err != nil {
		return nil, err
	}
	values := make([]txn.Value, len(keys))
	for i, key := range keys {
		entry, found := entries[string(key)]
		values[i] = txn.Value{Data: string(entry.Value), Present: found}
	}
	return values, nil
}

func keyBytes(keys []txn.Key) [][]byte {
	list := make([][]byte, len(keys))
	for i, key := range keys {
		list[i] = []byte(key)
	}
	return list
}

// Get implements driver.Txn.
func (x *Txn) Get(t *sim.Task, keys ...txn.Key) (values []txn.Value, err error) {
	err = x.client.run(t, func(ctx context.Context) (err error) {
		defer x.useReplica()()
		values, err = read(ctx, x.kv, keys)
		return err
	})
	return values, err
}

// aboveEveryKey stands for no end in a reverse scan, since keys are UTF-8. Given none, client-go starts such a scan in
// the first Region, and never reads the others.
const aboveEveryKey = "\xff"

// Scan implements driver.Txn. client-go's iterator takes no context, so no deadline bounds it.
func (x *Txn) Scan(t *sim.Task, scan txn.Scan) ([]txn.Pair, error) {
	var pairs []txn.Pair
	err := x.client.run(t, func(context.Context) error {
		defer x.useReplica()()
		iterator, err := x.iterate(scan)
		if err != nil {
			return err
		}
		defer iterator.Close()
		for err == nil && iterator.Valid() {
			pairs = append(pairs, txn.Pair{Key: txn.Key(iterator.Key()), Value: string(iterator.Value())})
			if len(pairs) == scan.Limit {
				break
			}
			err = iterator.Next()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	scan.DropValues(pairs) // client-go gives those of the transaction's own writes.
	return pairs, nil
}

func (x *Txn) iterate(scan txn.Scan) (tikv.Iterator, error) {
	x.kv.GetSnapshot().SetKeyOnly(scan.KeysOnly)
	x.kv.GetSnapshot().SetScanBatchSize(x.client.config.ScanBatchSize)
	if scan.Reverse {
		return x.kv.IterReverse([]byte(cmp.Or(scan.End, aboveEveryKey)), bound(scan.Start))
	}
	return x.kv.Iter([]byte(scan.Start), bound(scan.End))
}

// bound returns nil for no bound, which client-go tells apart from an empty slice.
func bound(key txn.Key) []byte {
	if key == "" {
		return nil
	}
	return []byte(key)
}

// useReplica applies the statement's choice of replica to the snapshot, and returns what undoes that.
func (x *Txn) useReplica() (undo func()) {
	snapshot := x.kv.GetSnapshot()
	x.client.replica.prepare(snapshot)
	return func() { replicaChoice{}.prepare(snapshot) }
}

// checkAbsent fails if any of the keys is in the transaction's snapshot.
func (x *Txn) checkAbsent(ctx context.Context, keys []txn.Key) error {
	if len(keys) == 0 {
		return nil
	}
	values, err := read(ctx, x.kv.GetSnapshot(), keys)
	for i, value := range values {
		if value.Present {
			return &txn.Error{Code: txn.AlreadyExist, Key: keys[i]}
		}
	}
	return err
}
