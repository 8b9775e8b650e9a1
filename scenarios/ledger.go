package scenarios

import (
	"github.com/txnsim/txnsim/internal/small"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// A ledger is what a session knows of its open transaction without asking the client: what the
// statements asked for, and what the stores answered. A faulty client cannot exempt itself from a rule.
type ledger struct {
	options txn.Options
	start   txn.Timestamp
	keys    small.Map[txn.Key, keyUse]
	// inserts are the keys whose absence only the commit checks, in the order of their statements.
	inserts []txn.Key
	// commitAcknowledged is set once a store has accepted a Commit request, so the timestamp came from the oracle.
	commitAcknowledged bool
}

// A keyUse is what a transaction has done to one key.
type keyUse struct {
	// granted is the for-update timestamp of the last pessimistic lock that a store acknowledged.
	granted txn.Timestamp
	// lockedAt is when the first successful statement that had to lock the key did so.
	lockedAt txn.Timestamp
	touched  bool // by a successful write or lock statement
	// checked is set once a store has granted a lock that was to fail if the key had a value.
	checked bool
	deleted bool // by the last write
}

func (l *ledger) reset(options txn.Options, start txn.Timestamp) {
	l.keys.Clear()
	*l = ledger{options: options, start: start, keys: l.keys, inserts: l.inserts[:0]}
}

// readTS returns the timestamp of the snapshot that the transaction has asked for.
func (l *ledger) readTS() txn.Timestamp { return l.options.ReadTS(l.start) }

// onReturned notes the replies that the client has received.
func (l *ledger) onReturned(e world.Exchange) {
	response, ok := e.Reply.(*txn.Response)
	if !ok || response.Err != nil {
		return
	}
	switch command := response.Request.Command.(type) {
	case *txn.AcquirePessimisticLock:
		if command.Start != l.start {
			return
		}
		for _, key := range command.Keys {
			use := l.keys.Edit(key)
			use.granted = max(command.ForUpdate, response.Conflict)
			use.checked = use.checked || command.MustNotExist
		}
	case *txn.Commit:
		l.commitAcknowledged = l.commitAcknowledged || command.Start == l.start
	}
}

// lock notes a successful statement that had to lock key. It returns the timestamp from which the lock
// keeps other commits off the key, or zero if no store has acknowledged one.
func (l *ledger) lock(key txn.Key) txn.Timestamp {
	use := l.keys.Edit(key)
	switch {
	case l.options.Optimistic:
		use.lockedAt = l.start
	case use.lockedAt == 0:
		use.lockedAt = use.granted
	}
	use.touched = true
	return use.lockedAt
}

// write notes a successful put, insert or delete.
func (l *ledger) write(key txn.Key, op txn.Op) {
	use := l.keys.Edit(key)
	use.touched, use.deleted = true, op == txn.OpDelete
}

// deferredChecks returns the inserted keys that a commit proves were absent at the start, and those of them
// that it does not write, because they were deleted again. A pessimistic lock that makes a key's check takes it over.
func (l *ledger) deferredChecks() (checked, unwritten []txn.Key) {
	for _, key := range l.inserts {
		use := l.keys.Get(key)
		if use.checked {
			continue
		}
		checked = append(checked, key)
		if l.options.Optimistic && use.deleted && use.lockedAt == 0 {
			unwritten = append(unwritten, key)
		}
	}
	return checked, unwritten
}

// mayCalculate reports whether the commit timestamp can be one that the stores calculated.
func (l *ledger) mayCalculate() bool { return l.options.Commit != txn.TwoPC && !l.commitAcknowledged }
