package mvcc

import (
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var (
	probeWithConflict = sim.NewProbe("lock.with-conflict", "fair locking takes a key over a newer record")
	probeRelock       = sim.NewProbe("lock.renewed", "a transaction locks a key again, with a larger for-update timestamp")
)

func (e *execution) acquirePessimisticLock(c *txn.AcquirePessimisticLock) *txn.Error {
	for _, key := range c.Keys {
		k := e.load(key)
		var err *txn.Error
		switch {
		case k.lock == nil:
			err = e.acquireFreeKey(c, k)
		case k.lock.Start != c.Start:
			err = k.failWithLock(txn.KeyIsLocked)
		case !k.lock.Pessimistic():
			err = k.fail(txn.LockTypeNotMatch)
		default:
			err = e.acquireOwnKey(c, k)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *execution) acquireFreeKey(c *txn.AcquirePessimisticLock, k keyState) *txn.Error {
	newest := k.newestRecord()
	version := k.newestVersion()
	atStart := k.At(c.Start)
	conflict := newest != nil && newest.TS > c.ForUpdate
	alreadyExists := c.MustNotExist && hasValue(version)
	nothingToLock := c.OnlyIfExists && !hasValue(version)
	switch {
	case conflict && !c.Force:
		return k.writeConflict(txn.ReasonPessimisticRetry, newest.TS)
	case atStart != nil && atStart.RollsBack(c.Start):
		return k.fail(txn.PessimisticLockRolledBack)
	case conflict && (alreadyExists || nothingToLock):
		return k.writeConflict(txn.ReasonPessimisticRetry, newest.TS)
	case alreadyExists:
		return k.fail(txn.AlreadyExist)
	case nothingToLock:
		return nil
	}

	lock := newPessimisticLock(c)
	if conflict {
		e.reach(probeWithConflict)
		lock.ForUpdate = newest.TS
		lock.WithConflict = true
		e.response.Conflict = newest.TS
	}
	e.putLock(k.key, lock)
	if c.ReturnValues || conflict {
		e.returnValue(k.key, k.Row, version)
	}
	return nil
}

// acquireOwnKey makes no conflict check in TiKV, because nothing can have committed under the transaction's own lock.
//
// But a fair request that its caller has given up can take the key late, over a commit that is above the next
// statement's for-update timestamp. If that statement is not fair, it reads below the commit and never hears of it.
func (e *execution) acquireOwnKey(c *txn.AcquirePessimisticLock, k keyState) *txn.Error {
	if passed := k.Newest(k.lock.ForUpdate); !c.Force && k.lock.WithConflict && passed != nil && passed.TS > c.ForUpdate {
		if e.Rules.OwnFairLockChecksConflict {
			return k.writeConflict(txn.ReasonPessimisticRetry, passed.TS)
		}
		e.meetHole(defect.LateFairLockHidesCommit, c.Start)
	}
	readTS := c.ForUpdate
	lockedWithConflict := c.Force && k.lock.ForUpdate > c.ForUpdate
	if lockedWithConflict {
		readTS = k.lock.ForUpdate
		e.response.Conflict = readTS
	}
	version := versionAt(k.Row, readTS)
	alreadyExists := c.MustNotExist && hasValue(version)
	switch {
	case alreadyExists && version.TS > c.ForUpdate:
		return k.writeConflict(txn.ReasonPessimisticRetry, version.TS)
	case alreadyExists:
		return k.fail(txn.AlreadyExist)
	case c.ForUpdate > k.lock.ForUpdate:
		e.reach(probeRelock)
		lock := newPessimisticLock(c)
		lock.WithConflict = k.lock.WithConflict
		e.putLock(k.key, lock)
	}
	if c.ReturnValues || lockedWithConflict {
		e.returnValue(k.key, k.Row, version)
	}
	return nil
}

func newPessimisticLock(c *txn.AcquirePessimisticLock) *txn.Lock {
	return &txn.Lock{
		Type:      txn.LockPessimistic,
		Primary:   c.Primary,
		Start:     c.Start,
		ForUpdate: c.ForUpdate,
		MinCommit: c.MinCommit,
		TTL:       c.TTL,
	}
}

// pessimisticRollback leaves no record, so a late acquire can lock the key again.
func (e *execution) pessimisticRollback(c *txn.PessimisticRollback) {
	keys := c.Keys
	if len(keys) == 0 {
		keys = e.Found
	}
	for _, key := range keys {
		if k := e.load(key); k.lock != nil && releases(c, k.lock) {
			e.unlock(k)
		}
	}
}

// releases reports whether c applies to l. A lock that a later statement has taken again is left alone.
func releases(c *txn.PessimisticRollback, l *txn.Lock) bool {
	return l.Pessimistic() && l.Start == c.Start && l.ForUpdate <= c.ForUpdate
}
