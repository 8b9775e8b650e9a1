package client

import (
	"context"
	"slices"
	"time"

	"github.com/tikv/client-go/v2/kv"
	"github.com/tikv/client-go/v2/oracle"
	"github.com/tikv/client-go/v2/tikv"
	"github.com/tikv/client-go/v2/txnkv/transaction"

	"github.com/txnsim/txnsim/scenarios/driver"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// holdInterval is how often a transaction tells the placement driver that it still needs its snapshot, as TiDB does for it.
const holdInterval = 10 * time.Second

// A Txn runs statements on a transaction of client-go. It implements driver.Txn.
type Txn struct {
	client *Client
	kv     *transaction.KVTxn
	// start is the timestamp that it was given as it began. If it reads the past, client-go has that earlier one instead.
	start   txn.Timestamp
	options txn.Options
	rows    map[txn.Key]row
	hold    sim.Timer
}

// A row is what the statements have learnt of one key, or done to it.
type row struct {
	written, locked bool
	// value is what was written, or else what was read under the lock.
	value txn.Value
	// unchecked is set on an inserted key until something has shown that the key was absent.
	unchecked bool
}

func (r row) touched() bool { return r.written || r.locked }

// onlyChecks reports whether the key was inserted and deleted again, so that only its uniqueness check is left.
func (r row) onlyChecks() bool { return r.unchecked && !r.value.Present }

func (c *Client) timestamp(ctx context.Context) (uint64, error) {
	return c.kv.GetTimestampWithRetry(tikv.NewBackofferWithVars(ctx, transaction.TsoMaxBackoff, nil), oracle.GlobalTxnScope)
}

// Begin implements driver.Client.
func (c *Client) Begin(t *sim.Task, options txn.Options) (driver.Txn, error) {
	x := &Txn{client: c, options: options, rows: map[txn.Key]row{}}
	err := c.run(t, func(ctx context.Context) error {
		start, err := c.timestamp(context.WithValue(ctx, beginKey{}, true))
		if err == nil {
			x.start = txn.Timestamp(start)
			x.kv, err = c.kv.Begin(tikv.WithStartTS(uint64(options.ReadTS(x.start))))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if options.At > x.start {
		// TiDB makes this check as it sets a snapshot.
		x.tellPD(txn.DropHold)
		return nil, txn.Fail(txn.FutureTSRead)
	}
	x.kv.GetSnapshot().SetIsStalenessReadOnly(options.Stale != 0)
	x.kv.SetPessimistic(!options.Optimistic)
	x.kv.SetEnableAsyncCommit(options.Commit == txn.AsyncCommit)
	x.kv.SetEnable1PC(options.Commit == txn.OnePC)
	c.latest = x
	c.host.Set(&x.hold, holdInterval, (*holdDue)(x))
	x.emit(event.Began)
	return x, nil
}

type holdDue Txn

func (d *holdDue) Fire() {
	x := (*Txn)(d)
	x.tellPD(txn.HoldSafePoint)
	x.client.host.Set(&x.hold, holdInterval, d)
}

func (x *Txn) tellPD(op txn.PDOp) {
	x.client.pd.Send(&txn.PDRequest{By: x.client.host.Name(), Op: op, TS: x.StartTS()})
}

func (x *Txn) emit(phase event.Phase) {
	host := x.client.host
	host.Emit(event.Txn{Client: host.Name(), Start: x.StartTS(), Phase: phase})
}

func (x *Txn) end() {
	x.hold.Stop()
	x.tellPD(txn.DropHold)
	x.emit(event.Ended)
}

// StartTS implements driver.Txn.
func (x *Txn) StartTS() txn.Timestamp { return x.start }

// CommitTS implements driver.Txn.
func (x *Txn) CommitTS() txn.Timestamp {
	return txn.Timestamp(transaction.TxnProbe{KVTxn: x.kv}.GetCommitTS())
}

// Write implements driver.Txn.
func (x *Txn) Write(t *sim.Task, op txn.Op, key txn.Key, data string, unlocked bool) error {
	newRow := op == txn.OpInsert && !x.rows[key].touched()
	locks := !x.options.Optimistic && !unlocked
	if locks {
		if err := x.lock(t, lockStatement{keys: []txn.Key{key}, inserts: newRow}); err != nil {
			return err
		}
	}
	r := x.rows[key]
	if op == txn.OpInsert && r.value.Present {
		return &txn.Error{Code: txn.AlreadyExist, Key: key}
	}
	r.written = true
	r.unchecked = r.unchecked || newRow && !locks
	r.value = txn.Value{Data: data, Present: op != txn.OpDelete}
	if err := x.buffer(key, r); err != nil {
		return Classify(context.Background(), err)
	}
	x.rows[key] = r
	return nil
}

// buffer puts a write in client-go's buffer, which never waits.
func (x *Txn) buffer(key txn.Key, r row) error {
	var flags []kv.FlagsOp
	if r.unchecked {
		flags = append(flags, kv.SetPresumeKeyNotExists)
	}
	if r.unchecked && !x.options.Optimistic {
		flags = append(flags, kv.SetNeedConstraintCheckInPrewrite)
	}
	if r.value.Present {
		return x.kv.GetMemBuffer().SetWithFlags([]byte(key), []byte(r.value.Data), flags...)
	}
	return x.kv.GetMemBuffer().DeleteWithFlags([]byte(key), flags...)
}

// keys returns the keys of the rows that match, in order.
func (x *Txn) keys(match func(row) bool) []txn.Key {
	var keys []txn.Key
	for key, r := range x.rows {
		if match(r) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Commit implements driver.Txn.
func (x *Txn) Commit(t *sim.Task) error {
	defer x.end()
	x.client.probes.onCommit(x.StartTS(), len(x.rows))
	err := x.client.run(t, func(ctx context.Context) error {
		err := x.avoidHoles()
		if err == nil && !x.options.Optimistic {
			// client-go prewrites such a key as a plain delete, which does not check that the key was absent.
			err = x.checkAbsent(ctx, x.keys(row.onlyChecks))
		}
		if err != nil {
			_ = x.kv.Rollback() // it fails only for a transaction that has ended
			return err
		}
		return x.kv.Commit(ctx)
	})
	err = x.client.afterCommit(x.StartTS(), err)
	if txn.CodeOf(err) == txn.ResultUndetermined {
		x.client.probes.hit(probeUndetermined)
	}
	return err
}

// Rollback implements driver.Txn. If it fails, the locks expire.
func (x *Txn) Rollback(t *sim.Task) {
	defer x.end()
	_ = x.client.run(t, func(context.Context) error { return x.kv.Rollback() })
}
