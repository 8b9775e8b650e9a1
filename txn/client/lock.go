package client

import (
	"errors"
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

var (
	probeStatementRetried = sim.NewProbe("client.statement-retried", "a locking statement runs again at a new for-update timestamp")
	probePrimaryDropped   = sim.NewProbe("client.primary-dropped", "a transaction's first locking statement fails, so it will choose another primary")
	probePrimaryLocked    = sim.NewProbe("client.primary-locked", "a transaction's primary is locked, and perhaps no other key yet")
)

// deadlockPause lets the other side of a deadlock take the key that was just given up.
const deadlockPause = 5 * time.Millisecond

// LockOptions say how a statement locks.
type LockOptions struct {
	NoWait bool
	// ReadFirst reads the keys at the for-update timestamp and then locks them, as a statement over a range does.
	ReadFirst bool

	returnValues, mustNotExist bool
}

// Lock is SELECT FOR UPDATE: it returns each key's latest value, or the transaction's own write.
// If it fails, the transaction can go on.
func (x *Txn) Lock(t *sim.Task, options LockOptions, keys ...txn.Key) ([]txn.Value, error) {
	if x.Optimistic {
		return x.lockOptimistically(t, keys)
	}
	options.returnValues = !options.ReadFirst
	toLock := x.client.keyLists.Make(len(keys))
	copy(toLock, keys)
	if err := x.lockKeys(t, sortedSet(toLock), options); err != nil {
		return nil, err
	}
	values := make([]txn.Value, len(keys))
	for i, key := range keys {
		values[i] = x.buffer.Find(key).value
	}
	return values, nil
}

// lockOptimistically reads the snapshot, and leaves it to the prewrite to find a conflict.
func (x *Txn) lockOptimistically(t *sim.Task, keys []txn.Key) ([]txn.Value, error) {
	// A locked key that is deleted again is prewritten as a plain Delete, so its uniqueness check cannot wait.
	inserted := slices.DeleteFunc(slices.Clone(keys), func(key txn.Key) bool { return !x.awaitsCheck(key) })
	if err := x.checkInserts(t, sortedSet(inserted)); err != nil {
		return nil, err
	}
	values, err := x.Get(t, keys...)
	for i, value := range values {
		e := x.entry(keys[i])
		e.lockedAt = x.Start
		e.value = value
	}
	return values, err
}

// lockKeys takes pessimistic locks on those sorted keys that have none yet.
func (x *Txn) lockKeys(t *sim.Task, keys []txn.Key, options LockOptions) error {
	// A lock takes over an insert's uniqueness check. That is a flag of the whole request, so such a key goes alone.
	for _, key := range keys {
		if len(keys) == 1 || !x.awaitsCheck(key) {
			continue
		}
		if err := x.lockKeys(t, []txn.Key{key}, options); err != nil {
			return err
		}
	}
	keys = slices.DeleteFunc(keys, x.hasLocked)
	if len(keys) == 0 {
		return nil
	}
	s := &lockStatement{Txn: x, LockOptions: options, waitUntil: x.client.host.Now() + x.client.config.LockWaitTimeout}
	return s.run(t, keys)
}

// A lockStatement is one locking call, with the retries that TiDB adds to client-go. It is the action of each attempt.
type lockStatement struct {
	*Txn
	LockOptions
	plainAction
	waitUntil time.Duration

	// These are of its current attempt.
	firstLock, force bool
	pairs            []txn.Pair
	conflictTS       txn.Timestamp
}

// run tries again at a new for-update timestamp for as long as that can help.
func (s *lockStatement) run(t *sim.Task, keys []txn.Key) error {
	c := s.client
	for {
		err := s.attempt(t, keys)
		if err == nil {
			return nil
		}
		failure, _ := errors.AsType[*txn.Error](err)
		forUpdate := s.forUpdate
		// If a lock of this very statement closed the cycle, releasing that lock ends the deadlock.
		retryableDeadlock := failure.Code == txn.Deadlock && slices.Contains(keys, failure.Key)
		lockedNothing := len(keys) == 1 && (failure.Code == txn.WriteConflict || failure.Code == txn.AlreadyExist)
		switch {
		case retryableDeadlock:
			_ = c.pessimisticRollback(t, keys, s.Start, forUpdate) // If it fails, the next attempt finds its own locks.
			t.Sleep(deadlockPause)
		case !lockedNothing:
			c.inBackground(func(t *sim.Task, c *Client) error { return c.pessimisticRollback(t, keys, s.Start, forUpdate) })
		}
		if !retryableDeadlock && failure.Code != txn.WriteConflict {
			return err
		}
		if s.waitedTooLong() {
			return txn.Fail(txn.LockWaitTimeout)
		}
		s.hit(probeStatementRetried)
	}
}

func (s *lockStatement) waitedTooLong() bool { return s.client.host.Now() >= s.waitUntil }

func (s *lockStatement) attempt(t *sim.Task, keys []txn.Key) error {
	c := s.client
	forUpdate, err := c.Timestamp(t)
	if err != nil {
		return err
	}
	choosesPrimary := s.lockCount == 0
	s.forUpdate = forUpdate
	s.firstLock = choosesPrimary && len(keys) == 1
	s.force = s.Fair && len(keys) == 1
	s.pairs = nil
	s.conflictTS = 0
	if s.ReadFirst {
		s.snapshot.moveTo(forUpdate)
		s.pairs, err = s.snapshot.get(t, keys)
		if err != nil {
			return err
		}
	}
	if choosesPrimary {
		s.primary = keys[0]
	}
	err = c.doOnKeys(t, c.newBackoffer(lockShare), keys, s)
	if err != nil {
		if choosesPrimary {
			s.resetPrimary()
		}
		return err
	}
	if choosesPrimary {
		s.startHeartbeat()
	}
	s.recordLocks(keys)
	return nil
}

// resetPrimary lets the next statement choose a primary. Any lock that this one leaves behind still names the old one.
func (s *lockStatement) resetPrimary() {
	s.primary = ""
	s.stopHeartbeat()
	s.emit(event.PrimaryDropped)
	s.hit(probePrimaryDropped)
}

func (s *lockStatement) recordLocks(keys []txn.Key) {
	sortPairs(s.pairs)
	s.forUpdate = max(s.forUpdate, s.conflictTS)
	s.lockCount += len(keys)
	knowsValues := s.returnValues || s.ReadFirst || s.mustNotExist
	for _, key := range keys {
		e := s.entry(key)
		e.lockedAt, e.lockedFairly = s.forUpdate, s.force
		if knowsValues && !e.written {
			e.value = txn.Lookup(s.pairs, key)
		}
	}
}

func (s *lockStatement) first() txn.Key { return s.primary }

// do sends one batch until it has its locks. The store waits for a holder first. Only when that wait
// ends does the client check whether the holder is alive.
func (s *lockStatement) do(t *sim.Task, b *backoffer, each batch) error {
	c := s.client
	wait := !s.NoWait && !c.rules.ResolveBeforeWait
	for {
		response, err := c.send(t, b, each.route, s.command(each.keys, wait))
		switch {
		case err != nil:
			return err
		case response.Err == nil:
			s.onAcquired(each, response)
			return nil
		case response.Err.Code != txn.KeyIsLocked:
			return response.Err
		}
		holderAlive := response.Err.Fresh
		if !holderAlive {
			ttl, err := c.resolveLocks(t, b, response.Err.Locks, resolveOptions{wholeRegion: true})
			if err != nil {
				return err
			}
			holderAlive = ttl > 0
		}
		switch {
		case holderAlive && s.NoWait:
			return response.Err
		case holderAlive && s.waitedTooLong():
			return txn.Fail(txn.LockWaitTimeout)
		}
		wait = !s.NoWait
	}
}

func (s *lockStatement) command(keys []txn.Key, wait bool) *txn.AcquirePessimisticLock {
	c := s.client
	newInsert := s.mustNotExist && s.buffer.Find(keys[0]) == nil
	command := &txn.AcquirePessimisticLock{
		Keys:         keys,
		Primary:      s.primary,
		Start:        s.Start,
		ForUpdate:    s.forUpdate,
		MinCommit:    s.forUpdate + 1,
		TTL:          txn.ToMillis(s.age() + c.config.ManagedLockTTL),
		ReturnValues: s.returnValues,
		MustNotExist: newInsert || s.awaitsCheck(keys[0]),
		Force:        s.force,
		FirstLock:    s.firstLock,
	}
	if wait {
		command.Wait = txn.ToMillis(max(s.waitUntil-c.host.Now(), time.Millisecond))
	}
	return command
}

func (s *lockStatement) onAcquired(each batch, response *txn.Response) {
	s.conflictTS = max(s.conflictTS, response.Conflict)
	// A lock that was taken over a conflict has one key, and its value is newer than any that was read before.
	if s.conflictTS != 0 || s.pairs == nil {
		s.pairs = slices.Clip(response.Pairs)
	} else {
		s.pairs = append(s.pairs, response.Pairs...)
	}
	if s.lockCount == 0 && each.has(s.primary) {
		s.emit(event.PrimaryLocked)
		if s.client.rules.HeartbeatStartsWithPrimaryLock {
			s.startHeartbeat()
		}
		s.hit(probePrimaryLocked)
	}
}

// pessimisticRollback releases a transaction's pessimistic locks that were taken at or below forUpdate.
func (c *Client) pessimisticRollback(t *sim.Task, keys []txn.Key, start, forUpdate txn.Timestamp) error {
	return c.sendToAll(t, cleanUpShare, keys, "", func(keys []txn.Key) txn.Command {
		return &txn.PessimisticRollback{Keys: keys, Start: start, ForUpdate: forUpdate}
	})
}
