package client

import (
	"errors"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var (
	probeAsyncFinished = sim.NewProbe("resolve.async-committed", "a resolver finds every prewrite of an async commit in place, and finishes it")
	probeAsyncFellBack = sim.NewProbe("resolve.async-fallback", "a resolver finds that an async commit had fallen back to two phases")
)

// A txnStatus is what a client has learnt of the transaction behind a lock.
type txnStatus struct {
	ttl    time.Duration // How long it has to live, or zero if it is not alive.
	pushed bool          // It can only commit above the caller.
	commit txn.Timestamp // Zero unless it has committed.
	source statusSource
}

func (s txnStatus) alive() bool { return s.ttl > 0 }

// A statusSource says how a status was learnt.
type statusSource uint8

const (
	fromPrimary statusSource = iota
	fromCache
	fromExpiry // The lock has expired, and the resolver does not ask its primary.
)

// aliveUntilExpiry is the status of a live lock. Its TTL is at least a millisecond.
func aliveUntilExpiry(l *txn.Lock, now txn.Timestamp) txnStatus {
	expiry := l.Start.Physical() + l.TTL + 1
	if expiry <= now.Physical() {
		return txnStatus{ttl: time.Millisecond}
	}
	return txnStatus{ttl: (expiry - now.Physical()).Duration()}
}

// getTxnStatus asks a lock's primary what became of its transaction. That rolls back a transaction which has
// expired or, with force, any that has not committed.
func (c *Client) getTxnStatus(t *sim.Task, b *backoffer, l txn.KeyLock, caller txn.Timestamp, force bool) (txnStatus, error) {
	if commit, cached := c.statuses.commits[l.Start]; cached {
		return txnStatus{commit: commit, source: fromCache}, nil
	}
	check := txn.CheckTxnStatus{Primary: l.Primary, Start: l.Start, Caller: caller, VerifyPrimary: true, ResolvingPessimistic: l.Pessimistic()}
	for {
		now, err := c.lowResolutionTimestamp(t)
		if err != nil {
			return txnStatus{}, err
		}
		expired := force || l.Expired(now)
		switch {
		case expired && l.Pessimistic() && !c.rules.ResolverAsksPrimary:
			return txnStatus{source: fromExpiry}, nil
		case force:
			check.Now = txn.MaxTimestamp
		case !l.Async || c.rules.AsyncLockSendsCurrentTS:
			check.Now = now
		}

		response, err := c.sendToKey(t, b, l.Primary, new(check))
		err = anyError(response, err)
		code := txn.CodeOf(err)
		switch {
		case code == txn.TxnNotFound && expired:
			check.RollbackIfMissing = true
			continue
		case code == txn.TxnNotFound && l.Pessimistic():
			return aliveUntilExpiry(l.Lock, now), nil
		case code == txn.TxnNotFound:
			// Prewrites are sent side by side, so the primary's may still be on its way.
			if err := b.backoff(t, boTxnNotFound); err != nil {
				return txnStatus{}, err
			}
			continue
		case code == txn.PrimaryMismatch && l.Pessimistic():
			return txnStatus{}, nil // A failed statement left this lock, so it can go.
		case err != nil:
			return txnStatus{}, err
		case response.Status != txn.StatusAlive:
			c.cacheStatus(l.Start, response)
			return txnStatus{commit: response.Commit}, nil
		}

		primary := response.Locks[0]
		forGC := force && caller == 0 // GC does not wait even for an async commit.
		overdueAsync := primary.Async && !check.ForceSyncCommit && (primary.Expired(now) || forGC)
		if !overdueAsync {
			status := aliveUntilExpiry(primary.Lock, now)
			status.pushed = response.Pushed
			return status, nil
		}
		status, err := c.resolveAsyncCommit(t, b, primary)
		if !errors.Is(err, errNonAsyncLock) {
			return status, err
		}
		c.hit(probeAsyncFellBack)
		check.ForceSyncCommit = true
	}
}

// errNonAsyncLock says that an async commit has fallen back to two phases, so that its primary decides after all.
var errNonAsyncLock = errors.New("the transaction has an ordinary lock")

// resolveAsyncCommit decides an overdue async commit from its secondaries, and resolves all of its keys.
// If every key is prewritten, it has committed at the largest of their minimums.
func (c *Client) resolveAsyncCommit(t *sim.Task, b *backoffer, primary txn.KeyLock) (txnStatus, error) {
	outcome, err := c.checkSecondaries(t, *b, primary.Secondaries, primary.Start)
	if err != nil {
		return txnStatus{}, err
	}
	if outcome.Status == txn.StatusAlive {
		outcome.Status = txn.StatusCommitted
		outcome.Commit = primary.MinCommit
		for _, l := range outcome.Locks {
			if !l.Async {
				return txnStatus{}, errNonAsyncLock
			}
			outcome.Commit = max(outcome.Commit, l.MinCommit)
		}
		c.hit(probeAsyncFinished)
	}
	if outcome.Commit != 0 { // client-go caches a recovery only if it commits.
		c.cacheStatus(primary.Start, outcome)
		c.statuses.recovered[primary.Start] = primary.Lock
	}
	txns := []txn.Resolution{{Start: primary.Start, Commit: outcome.Commit}}
	c.inBackground(func(t *sim.Task, c *Client) error {
		keys := sortedSet(append([]txn.Key{primary.Key}, primary.Secondaries...))
		return c.sendToAll(t, cleanUpShare, keys, "", func(keys []txn.Key) txn.Command { return &txn.ResolveLock{Keys: keys, Txns: txns} })
	})
	return txnStatus{commit: outcome.Commit}, nil
}

// checkSecondaries joins the answers of every batch: an outcome if any has one, or else all the locks.
func (c *Client) checkSecondaries(t *sim.Task, b backoffer, keys []txn.Key, start txn.Timestamp) (*txn.Response, error) {
	joined := &txn.Response{Status: txn.StatusAlive}
	err := c.doOnKeys(t, b, keys, funcAction{handle: func(t *sim.Task, b *backoffer, each batch) error {
		response, err := c.send(t, b, each.route, &txn.CheckSecondaryLocks{Keys: each.keys, Start: start})
		if err := anyError(response, err); err != nil {
			return err
		}
		joined.Locks = append(joined.Locks, response.Locks...)
		joined.SafePoint = max(joined.SafePoint, response.SafePoint)
		if response.Status != txn.StatusAlive && joined.Status != txn.StatusCommitted {
			joined.Status = response.Status
			joined.Commit = response.Commit
		}
		return nil
	}})
	return joined, err
}
