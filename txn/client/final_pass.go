package client

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// ResolveExpired resolves locks whose transactions are not alive. It returns the locks that it tried, and how long
// the last live one has left. A run ends by calling it until no lock is left.
//
// Each call takes only the locks of the first resolveStage that has any. Resolving a primary would otherwise
// hide that one of its transaction's other locks cannot be resolved.
func (c *Client) ResolveExpired(t *sim.Task) (met []txn.KeyLock, alive time.Duration, err error) {
	now, err := c.Timestamp(t)
	if err != nil {
		return nil, 0, err
	}
	err = c.scanLocks(t, now, func(_ *backoffer, _ *txn.Route, locks []txn.KeyLock) (txn.Key, error) {
		met = append(met, locks...)
		return "", nil
	})
	if err != nil || met == nil {
		return nil, 0, err
	}
	met = FirstToResolve(met)
	var route *txn.Route
	var cleaned regionWideResolves
	for _, l := range met {
		if route == nil || !route.Contains(l.Key) {
			route, cleaned = c.cachedRoute(l.Key), nil
		}
		b := c.newBackoffer(commitShare)
		ttl, err := c.resolveLock(t, &b, l, resolveOptions{finalPass: true}, &cleaned)
		if err != nil {
			return nil, 0, err
		}
		alive = max(alive, ttl)
	}
	return met, alive, nil
}

// FirstToResolve keeps the locks that ResolveExpired takes first.
func FirstToResolve(locks []txn.KeyLock) []txn.KeyLock {
	first := primaryLocks
	for _, l := range locks {
		first = min(first, stageOf(l))
	}
	return slices.DeleteFunc(locks, func(l txn.KeyLock) bool { return stageOf(l) != first })
}

// A resolveStage is a lock's turn in ResolveExpired.
type resolveStage uint8

const (
	pessimisticSecondaries resolveStage = iota
	prewrittenSecondaries
	primaryLocks
)

func stageOf(l txn.KeyLock) resolveStage {
	switch {
	case l.Key == l.Primary:
		return primaryLocks
	case l.Pessimistic():
		return pessimisticSecondaries
	}
	return prewrittenSecondaries
}
