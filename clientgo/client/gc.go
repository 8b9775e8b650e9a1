package client

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/tikv/client-go/v2/config/retry"
	"github.com/tikv/client-go/v2/tikv"
	"github.com/tikv/client-go/v2/txnkv/transaction"
	"github.com/tikv/client-go/v2/txnkv/txnlock"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/client"
	"github.com/txnsim/txnsim/txn/event"
)

// tellPD makes a call to the placement driver that stands for one of TiDB's to its own tables, and retries it as client-go would.
func (c *Client) tellPD(t *sim.Task, request txn.PDRequest) (reply *txn.PDReply, err error) {
	request.By = c.host.Name()
	err = c.run(t, func(ctx context.Context) error {
		backoffer := tikv.NewBackofferWithVars(ctx, transaction.TsoMaxBackoff, nil)
		for {
			var err error
			reply, err = c.askPD(ctx, &request)
			if err == nil {
				return nil
			}
			if err := backoffer.Backoff(retry.BoPDRPC, err); err != nil {
				return err
			}
		}
	})
	return reply, err
}

// ScheduleDrop implements driver.Client.
func (c *Client) ScheduleDrop(t *sim.Task, keys txn.Range) error {
	_, err := c.tellPD(t, txn.PDRequest{Op: txn.ScheduleDrop, Range: keys})
	return err
}

// CollectGarbage implements driver.Client, with the steps of TiDB's GC worker. client-go resolves the locks and deletes the ranges.
func (c *Client) CollectGarbage(t *sim.Task) error {
	plan, err := c.tellPD(t, txn.PDRequest{Op: txn.AdvanceSafePoint})
	if err != nil || plan.TS == 0 {
		return err
	}
	safePoint := plan.TS
	c.probes.collecting = true
	defer func() { c.probes.collecting = false }()
	c.host.Emit(event.GCRound{SafePoint: safePoint})
	err = c.run(t, func(ctx context.Context) error {
		err := c.resolveBelow(ctx, safePoint)
		if err == nil {
			c.fleet.announceSafePoint(safePoint)
		}
		return err
	})
	if err != nil {
		return err
	}
	c.host.Emit(event.GCRound{SafePoint: safePoint, Resolved: true})
	for _, drop := range plan.Drops {
		if err := c.destroy(t, drop, safePoint); err != nil {
			return err
		}
	}
	if _, err := c.tellPD(t, txn.PDRequest{Op: txn.PublishSafePoint, TS: safePoint}); err != nil {
		return err
	}
	t.Parallel(int(c.cluster.LastStore), func(t *sim.Task, i int) {
		// A store that misses this learns the safe point from its next heartbeat.
		_, _ = c.host.Call(t, txn.StoreID(i+1).Addr(), txn.Collect{SafePoint: safePoint}, pdTimeout)
	})
	return nil
}

// resolveBelow settles every transaction that started at or below the safe point, whatever its TTL.
func (c *Client) resolveBelow(ctx context.Context, safePoint txn.Timestamp) error {
	if !c.config.Rules().GCResolvesLocks {
		return nil
	}
	resolver := tikv.NewRegionLockResolver("gc", c.kv.KVStore)
	_, err := tikv.ResolveLocksForRange(ctx, resolver, uint64(safePoint), nil, nil, tikv.NewGcResolveLockMaxBackoffer, uint32(c.config.GCScanLimit))
	return err
}

// announceSafePoint saves the safe point where clients poll for it. TiDB then waits 100 s, after which each client has
// either seen it or refuses to read. Here every client sees it at once, so that a round of GC fits in a short run.
func (f *Fleet) announceSafePoint(safePoint txn.Timestamp) {
	f.safePoint = max(f.safePoint, safePoint)
	_ = f.safePoints.Put(tikv.GcSavedSafePoint, strconv.FormatUint(uint64(f.safePoint), 10)) // it is in memory, and cannot fail
	for _, c := range f.clients {
		if c.kv != nil {
			c.kv.UpdateSPCache(uint64(f.safePoint), time.Now())
		}
	}
}

// safePointKey marks the context of GC's DeleteRange. TiDB never writes to a range that it has dropped, but a scenario
// may, so GC's request spares the versions above the safe point.
type safePointKey struct{}

func (c *Client) destroy(t *sim.Task, drop txn.Drop, safePoint txn.Timestamp) error {
	err := c.run(t, func(ctx context.Context) error {
		const concurrency = 1
		_, err := c.kv.DeleteRange(context.WithValue(ctx, safePointKey{}, safePoint), []byte(drop.Start), []byte(drop.End), concurrency)
		return err
	})
	if err != nil {
		return err
	}
	c.probes.hit(probeGCDropped)
	_, err = c.tellPD(t, txn.PDRequest{Op: txn.FinishDrop, TS: drop.TS})
	return err
}

// ResolveExpired implements driver.Client. It takes the locks in the order that the model client does.
func (c *Client) ResolveExpired(t *sim.Task) (met []txn.KeyLock, alive time.Duration, err error) {
	err = c.run(t, func(ctx context.Context) error {
		locks, err := c.scanLocks(ctx)
		if err != nil || locks == nil {
			return err
		}
		byKey := map[txn.Key]*txnlock.Lock{}
		for _, lock := range locks {
			byKey[txn.Key(lock.Key)] = lock
			met = append(met, keyLock(lock))
		}
		met = client.FirstToResolve(met)
		for _, group := range resolvedTogether(met, byKey) {
			left, err := txnlock.NewLockResolver(c.kv.KVStore).ResolveLocks(tikv.NewGcResolveLockMaxBackoffer(ctx), 0, group)
			if err != nil {
				return err
			}
			alive = max(alive, time.Duration(left)*time.Millisecond)
		}
		return nil
	})
	if err != nil {
		return nil, 0, err
	}
	return met, alive, nil
}

// resolvedTogether divides locks among resolvers.
//
// A transaction's prewritten locks share one, which then clears each Region once, and not once for each lock. A pessimistic
// lock gets a new one, which has cached nothing: the pass is a check of the cluster, so it must not meet the holes of that cache.
func resolvedTogether(locks []txn.KeyLock, byKey map[txn.Key]*txnlock.Lock) [][]*txnlock.Lock {
	var groups [][]*txnlock.Lock
	groupOf := map[txn.Timestamp]int{}
	for _, lock := range locks {
		i, found := groupOf[lock.Start]
		if !found || lock.Pessimistic() {
			i = len(groups)
			groups = append(groups, nil)
		}
		if !lock.Pessimistic() {
			groupOf[lock.Start] = i
		}
		groups[i] = append(groups[i], byKey[lock.Key])
	}
	return groups
}

// scanLocks returns every lock of the transactions that have started so far.
func (c *Client) scanLocks(ctx context.Context) ([]*txnlock.Lock, error) {
	now, err := c.timestamp(ctx)
	if err != nil {
		return nil, err
	}
	scanner := tikv.NewRegionLockResolver("scan", c.kv.KVStore)
	var all []*txnlock.Lock
	var from []byte
	for {
		locks, region, err := scanner.ScanLocksInOneRegion(tikv.NewGcResolveLockMaxBackoffer(ctx), from, now, math.MaxUint32)
		all = append(all, locks...)
		if err != nil || len(region.EndKey) == 0 {
			return all, err
		}
		from = region.EndKey
	}
}

func keyLock(lock *txnlock.Lock) txn.KeyLock {
	result := &txn.Lock{Primary: txn.Key(lock.Primary), Start: txn.Timestamp(lock.TxnID), TTL: txn.Millis(lock.TTL)}
	if lock.IsPessimistic() {
		result.Type = txn.LockPessimistic
	}
	return txn.KeyLock{Key: txn.Key(lock.Key), Lock: result}
}
