package client

import (
	"math"
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// An async commit's primary lists every other key, so their number and size are bounded.
const (
	asyncKeysLimit     = 256
	asyncKeyBytesLimit = 4 << 10
)

// A transaction of one MiB gets this TTL, and the TTL grows with the square root of the size.
const (
	ttlFactor = 6000 // milliseconds
	mebibyte  = 1 << 20
)

// mutate makes a zero m what the commit does to a key.
func (x *Txn) mutate(key txn.Key, m *txn.Mutation) {
	e := x.buffer.Find(key)
	switch {
	case !e.written:
		m.Op = txn.OpLock
	case e.value.Present && e.presumeNotExists:
		m.Op, m.Value = txn.OpInsert, e.value.Data
	case e.value.Present:
		m.Op, m.Value = txn.OpPut, e.value.Data
	case e.presumeNotExists && x.Optimistic && !e.locked():
		m.Op = txn.OpCheckNotExists
	default:
		m.Op = txn.OpDelete
	}
	switch {
	case x.Optimistic:
	case e.locked():
		m.Action = txn.DoPessimisticCheck
		if e.lockedFairly || x.Fair && x.client.rules.FairTxnChecksEveryLock {
			m.ExpectForUpdate = e.lockedAt
		}
	case e.presumeNotExists:
		m.Action = txn.DoConstraintCheck
	}
}

// onlyChecks reports whether key was inserted and deleted again, so that its prewrite takes no lock.
func (x *Txn) onlyChecks(key txn.Key) bool {
	var m txn.Mutation
	x.mutate(key, &m)
	return m.Op == txn.OpCheckNotExists
}

// prepare makes the checks that come before any prewrite, and fills in the template.
func (m *committer) prepare(t *sim.Task) error {
	if m.tooOld() && m.client.rules.AgeLimitPrecedesPrewrite {
		return txn.Fail(txn.TxnTooOld)
	}
	m.plan()
	if err := m.checkDeletedInserts(t); err != nil {
		return err
	}
	if m.async || m.onePC {
		return m.boundCommitTS(t)
	}
	return nil
}

// plan chooses the primary, the protocol and the TTL.
func (m *committer) plan() {
	keyBytes := 0
	hasCheckOnlyKey := false
	for _, key := range m.keys {
		var mutation txn.Mutation
		m.mutate(key, &mutation)
		keyBytes += len(key)
		m.size += len(key) + len(mutation.Value)
		if mutation.Op == txn.OpCheckNotExists {
			hasCheckOnlyKey = true
		} else if m.primary == "" {
			m.primary = key
		}
		// A transaction that never tried to lock has no for-update timestamp, so the stores take its prewrite for
		// an optimistic one. A deferred uniqueness check needs the pessimistic kind.
		if mutation.Action == txn.DoConstraintCheck && m.forUpdate == 0 {
			m.forUpdate = m.Start
		}
	}

	m.onePC = m.Options.Commit == txn.OnePC
	m.async = m.Options.Commit == txn.AsyncCommit && m.primary != "" && len(m.keys) <= asyncKeysLimit && keyBytes <= asyncKeyBytesLimit
	if hasCheckOnlyKey && m.client.rules.CheckOnlyKeyForbidsAsync {
		m.async = false // A resolver finds no trace of a check that takes no lock, so it cannot tell if that failed.
	}
	m.template = txn.Prewrite{
		Primary:   m.primary,
		Start:     m.Start,
		ForUpdate: m.forUpdate,
		MinCommit: max(m.Start, m.forUpdate) + 1,
		TTL:       m.lockTTL(),
		TxnSize:   uint32(len(m.keys)),
		Async:     m.async,
		OnePC:     m.onePC,
	}
	if m.async {
		m.template.Secondaries = without(m.keysWithLocks(), m.primary)
	}
}

func (m *committer) lockTTL() txn.Millis {
	config := m.client.config
	bySize := time.Duration(ttlFactor*math.Sqrt(float64(m.size)/mebibyte)) * time.Millisecond
	return txn.ToMillis(m.age() + max(config.LockTTL, min(bySize, config.ManagedLockTTL)))
}

// checkDeletedInserts makes the deferred uniqueness check of each key that was inserted and then deleted.
// A pessimistic prewrite checks a Delete only for conflicts since the start, so a read at the start does the rest.
func (m *committer) checkDeletedInserts(t *sim.Task) error {
	if m.Optimistic {
		return nil
	}
	var deleted []txn.Key
	for _, key := range m.keys {
		if m.awaitsCheck(key) && !m.buffer.Find(key).value.Present {
			deleted = append(deleted, key)
		}
	}
	return m.checkInserts(t, deleted)
}

// boundCommitTS sets the limits within which the stores calculate the commit timestamp.
func (m *committer) boundCommitTS(t *sim.Task) error {
	c := m.client
	now, err := c.Timestamp(t)
	if err != nil {
		return err
	}
	p := &m.template
	// A fresh minimum keeps the commit above every one that was acknowledged before it.
	p.MinCommit = now + 1
	p.MaxCommit = m.Start + txn.ToMillis(m.age()+c.config.AsyncCommitWindow).Timestamp()
	if m.async && !m.Optimistic && c.rules.AsyncTTLOutlastsMaxCommitTS {
		// A resolver then gives up on the transaction only after max_commit_ts. If that has raised max_ts on the
		// store of a late prewrite, the prewrite falls back, and cannot complete an async commit.
		p.TTL = max(p.TTL, p.MaxCommit.Physical()-m.Start.Physical()+1)
	}
	return nil
}

// prewrite sends all batches at once.
func (m *committer) prewrite(t *sim.Task) error {
	return m.client.doOnKeys(t, m.client.newBackoffer(commitShare), m.keys, prewriteAction{m})
}

type prewriteAction struct{ *committer }

func (m prewriteAction) valueSize(key txn.Key) int { return len(m.buffer.Find(key).value.Data) }

func (m prewriteAction) do(t *sim.Task, b *backoffer, each batch) error {
	if len(each.keys) < len(m.keys) {
		m.onePC = false
	}
	command := m.template
	command.Async = m.async
	command.OnePC = m.onePC
	command.Keys = each.keys
	command.Mutations = make([]txn.Mutation, len(each.keys))
	for i, key := range each.keys {
		m.mutate(key, &command.Mutations[i])
	}
	for {
		response, err := m.client.send(t, b, each.route, &command)
		if command.OnePC {
			m.onePCHistory = b.history
		}
		switch {
		case err != nil:
			return err
		case response.Err == nil:
			m.onPrewritten(&command, response)
			return nil
		case response.Err.Code != txn.KeyIsLocked:
			return response.Err
		case m.failedKeys != nil:
			return response.Err // Another batch has failed, so there is no point in waiting.
		}
		if err := m.waitForLocks(t, b, response.Err.Locks); err != nil {
			return err
		}
	}
}

// waitForLocks resolves the locks that a prewrite met, and sleeps if one of them is alive.
func (m *committer) waitForLocks(t *sim.Task, b *backoffer, locks []txn.KeyLock) error {
	for _, l := range locks {
		if m.Optimistic && l.Start > m.Start {
			// If the younger transaction commits, this one conflicts with it. Waiting could also deadlock.
			return &txn.Error{Code: txn.WriteConflict, Reason: txn.ReasonOptimistic, Key: l.Key, TS: l.Start}
		}
	}
	ttl, err := m.client.resolveLocks(t, b, locks, resolveOptions{caller: m.Start, wholeRegion: true})
	if err != nil || ttl == 0 {
		return err
	}
	return b.backoffAtMost(t, boTxnLock, ttl)
}

func (m *committer) onPrewritten(command *txn.Prewrite, response *txn.Response) {
	if command.OnePC {
		m.onePC = response.Commit != 0
		m.onePCCommit = response.Commit
		m.onePCHistory = sendHistory{} // The reply says whether an earlier attempt had committed.
	}
	if response.MinCommit == 0 {
		m.async = false
	}
	m.minCommit = max(m.minCommit, response.MinCommit)
	m.floor = max(m.floor, response.Floor)
	if txn.Bytes(m.size) > m.client.config.HeartbeatTxnSize && slices.Contains(command.Keys, m.primary) {
		m.startHeartbeat()
	}
}
