package client

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

var (
	probeBypassed    = sim.NewProbe("resolve.bypassed", "a reader goes past a live lock that can only commit above it")
	probeCommitted   = sim.NewProbe("resolve.committed", "a client commits a lock that another transaction left")
	probeRolledBack  = sim.NewProbe("resolve.rolled-back", "a client rolls back a lock that another transaction left")
	probePessimistic = sim.NewProbe("resolve.pessimistic", "a client removes a pessimistic lock that another transaction left")
	probeRegionWide  = sim.NewProbe("resolve.region-wide", "a client resolves all of a transaction's locks in a Region")
)

// spinPause slows a loop that client-go runs with no pause at all, so that a run which is stuck in it stays cheap.
const spinPause = 100 * time.Millisecond

// resolveOptions say on whose behalf locks are resolved.
type resolveOptions struct {
	// caller is the timestamp above which a live transaction is pushed, or zero.
	caller txn.Timestamp
	// reader is told how to read past the locks, which are then resolved in the background.
	reader *snapshot
	// wholeRegion removes all of a transaction's pessimistic locks in the Region of the one that was met.
	wholeRegion bool
	// finalPass is the runner's own check that every lock can be removed. It has none of client-go's holes.
	finalPass bool
}

// resolveLocks deals with the locks that a request met. It returns how soon the first live one expires,
// or zero if the request can be sent again at once.
func (c *Client) resolveLocks(t *sim.Task, b *backoffer, locks []txn.KeyLock, options resolveOptions) (time.Duration, error) {
	// The resolver's requests share the operation's budget, but say nothing of what became of its own requests.
	history := b.history
	defer func() { b.history = history }()

	// A lock can come back after it was resolved, as a deposed leader's key guard does. That must not be a tight loop.
	if last := b.lastResolved; last.Lock != nil && last.Key == locks[0].Key && last.Start == locks[0].Start {
		if err := b.backoff(t, boTxnLockFast); err != nil {
			return 0, err
		}
	}
	b.lastResolved = locks[0]
	var soonest time.Duration
	var cleaned regionWideResolves
	for _, l := range locks {
		ttl, err := c.resolveLock(t, b, l, options, &cleaned)
		if err != nil {
			return 0, err
		}
		if ttl > 0 && (soonest == 0 || ttl < soonest) {
			soonest = ttl
			b.lastResolved = txn.KeyLock{}
		}
	}
	return soonest, nil
}

// regionWideResolves has the transactions for which a Region-wide ResolveLock has been sent. It serves the
// locks of one Region, such as those of one reply: as in client-go, one request does for all that a transaction has there.
type regionWideResolves []txn.Timestamp

// resolveLock returns how long the lock may yet be in the caller's way, or zero if it no longer is.
func (c *Client) resolveLock(t *sim.Task, b *backoffer, l txn.KeyLock, options resolveOptions, cleaned *regionWideResolves) (time.Duration, error) {
	if !l.Pessimistic() && slices.Contains(*cleaned, l.Start) {
		return 0, nil
	}
	reader := options.reader
	status, err := c.getTxnStatus(t, b, l, options.caller, l.TTL == 0)
	switch {
	case err != nil:
		return 0, err
	case status.alive() && status.pushed && reader != nil:
		c.hit(probeBypassed)
		reader.bypass = append(reader.bypass, l.Start)
		return 0, nil
	case status.alive():
		return status.ttl, nil
	}
	if !l.Pessimistic() && !c.resolvesLite(l) {
		*cleaned = append(*cleaned, l.Start)
	}
	switch {
	case reader != nil:
		reader.noteOutcome(l.Start, status.commit)
		c.inBackground(func(t *sim.Task, c *Client) error { return c.finishLock(t, l, status.commit) })
		return 0, nil
	case !l.Pessimistic():
		return 0, c.finishLock(t, l, status.commit)
	}
	if hole, overlooked := c.overlooks(l, status); overlooked && !options.finalPass {
		c.host.Emit(event.Hole{Defect: hole, Start: l.Start})
		b.lastResolved = txn.KeyLock{}
		t.Sleep(c.untilDeadline(spinPause))
		return 0, nil
	}
	return 0, c.removePessimisticLock(t, l, status, options.wholeRegion)
}

// overlooks reports whether the client wrongly takes a pessimistic lock to be gone, and through which hole.
//
// client-go leaves a lock that names itself as primary to the status check, even when the status came from its cache
// and no check was sent. And once it has finished an async commit, it answers any lock of that transaction by
// resolving the commit's own keys again.
func (c *Client) overlooks(l txn.KeyLock, status txnStatus) (defect.Defect, bool) {
	if primary := c.statuses.recovered[l.Start]; primary != nil {
		outside := l.Key != l.Primary && !slices.Contains(primary.Secondaries, l.Key)
		return defect.RecoveredAsyncCommitLeavesLock, outside && !c.rules.AsyncRecoveryRemovesLeftovers
	}
	return defect.CachedStatusLeavesLock, l.Key == l.Primary && status.source == fromCache && !c.rules.ResolverRemovesLeftoverPrimary
}

// removePessimisticLock removes the lock of a transaction that is not alive. It does so even if the transaction
// committed, because a key that was never prewritten is no part of the commit.
func (c *Client) removePessimisticLock(t *sim.Task, l txn.KeyLock, status txnStatus, wholeRegion bool) error {
	c.hit(probePessimistic)
	if l.Key == l.Primary && status.source == fromPrimary {
		return nil // The status check has removed it.
	}
	command := &txn.PessimisticRollback{Start: l.Start, ForUpdate: l.ForUpdate}
	if !wholeRegion {
		command.Keys = []txn.Key{l.Key}
	}
	b := c.newBackoffer(cleanUpShare)
	return anyError(c.sendToKey(t, &b, l.Key, command))
}

// resolvesLite reports whether a lock's transaction is small enough for its locks to be resolved key by key.
func (c *Client) resolvesLite(l txn.KeyLock) bool {
	return int(l.TxnSize) < c.config.ResolveLiteThreshold
}

// finishLock commits a prewritten lock or, if commit is zero, rolls it back.
func (c *Client) finishLock(t *sim.Task, l txn.KeyLock, commit txn.Timestamp) error {
	if commit != 0 {
		c.hit(probeCommitted)
	} else {
		c.hit(probeRolledBack)
	}
	command := &txn.ResolveLock{Txns: []txn.Resolution{{Start: l.Start, Commit: commit}}}
	if c.resolvesLite(l) {
		command.Keys = []txn.Key{l.Key}
	} else {
		c.hit(probeRegionWide)
	}
	// A key error means that the lock has gone meanwhile, which the caller's next attempt will see.
	b := c.newBackoffer(cleanUpShare)
	_, err := c.sendToKey(t, &b, l.Key, command)
	return err
}
