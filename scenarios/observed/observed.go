// Package observed builds a history from the requests and replies of clients whose statements nobody sees.
//
// A transaction is all that was sent under one start timestamp. Its reads are those that reached a store, and its
// writes are its prewrites. Where the wire leaves something open, the history claims the less, so that no correct
// client is blamed: a commit may have been asked for at any time since the begin, and its timestamp may be calculated.
package observed

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/txn"
)

// A Log is what one machine's calls have shown so far.
type Log struct {
	client string
	moment func() snapshot.Moment

	issued    []issue // by timestamp
	txns      map[txn.Timestamp]*transaction
	order     []*transaction
	latest    []snapshot.LatestRead
	erasures  []snapshot.Erasure
	safePoint txn.Timestamp
	size      int
	// horizon is zero until Stop. After it, only the transactions that started up to it are followed to their ends.
	horizon txn.Timestamp
}

// An issue is a timestamp that the oracle gave, and the moment before it was asked for.
type issue struct {
	ts    txn.Timestamp
	asked snapshot.Moment
}

// New returns an empty log. Moment must return a later position in real time at each call.
func New(client string, moment func() snapshot.Moment) *Log {
	return &Log{client: client, moment: moment, txns: map[txn.Timestamp]*transaction{}}
}

// entrySize is about what a timestamp, an operation or a transaction costs in memory, besides its keys and values.
const entrySize = 128

// Size returns about how many bytes the log holds.
func (l *Log) Size() int { return l.size }

// Stopped reports whether Stop has been called.
func (l *Log) Stopped() bool { return l.horizon != 0 }

// Stop ends the recording of reads and of new transactions. What is left out can only commit above the returned
// timestamp, so every read at or below it can still be judged.
func (l *Log) Stop() (horizon txn.Timestamp) {
	l.horizon = max(l.newest(), 1)
	return l.horizon
}

func (l *Log) newest() txn.Timestamp {
	if len(l.issued) == 0 {
		return 0
	}
	return l.issued[len(l.issued)-1].ts
}

// Now returns the moment to pass to Issued or Returned, for a call that is about to be sent.
func (l *Log) Now() snapshot.Moment {
	if l.Stopped() {
		return 0
	}
	return l.moment()
}

// Issued notes a timestamp that the oracle has returned.
func (l *Log) Issued(ts txn.Timestamp, asked snapshot.Moment) {
	if l.Stopped() {
		return
	}
	l.issued = slices.Insert(l.issued, l.issuedUpTo(ts), issue{ts, asked})
	l.size += entrySize
}

// issuedUpTo returns how many of the issued timestamps are at or below ts.
func (l *Log) issuedUpTo(ts txn.Timestamp) int {
	i, found := slices.BinarySearchFunc(l.issued, ts, func(e issue, ts txn.Timestamp) int { return cmp.Compare(e.ts, ts) })
	if found {
		i++
	}
	return i
}

// Collecting notes that GC may drop what no read at or above safePoint needs.
func (l *Log) Collecting(safePoint txn.Timestamp) { l.safePoint = max(l.safePoint, safePoint) }

// transaction returns the record of a start timestamp, or nil if that is past the horizon.
func (l *Log) transaction(start txn.Timestamp) *transaction {
	x := l.txns[start]
	if x != nil || l.Stopped() && start > l.horizon {
		return x
	}
	// A client may make a timestamp up. Whatever was acknowledged before a lower one was asked for is still below it.
	x = &transaction{start: start, began: 1}
	if n := l.issuedUpTo(start); n > 0 {
		x.began = l.issued[n-1].asked
	}
	l.txns[start] = x
	l.order = append(l.order, x)
	l.size += 2 * entrySize
	return x
}

// Sent notes a request as it leaves, because a write can take effect though no reply comes.
func (l *Log) Sent(command txn.Command) {
	switch command := command.(type) {
	case *txn.Prewrite:
		x := l.transaction(command.Start)
		if x == nil {
			return
		}
		for i, key := range command.Keys {
			x.prewrite(key, command.Mutations[i], command.ForUpdate, l.moment())
			l.size += 2*entrySize + len(key) + len(command.Mutations[i].Value)
		}
	case *txn.DeleteRange:
		// It drops versions of any age, at no timestamp, so its keys are not judged from now on.
		if !l.Stopped() {
			l.erasures = append(l.erasures, snapshot.Erasure{From: string(command.Range.Start), To: string(command.Range.End), Declared: l.moment()})
			l.size += entrySize
		}
	}
}

// Returned notes a reply that has reached the client.
func (l *Log) Returned(response *txn.Response, called snapshot.Moment) {
	if response.Err != nil {
		return
	}
	switch command := response.Request.Command.(type) {
	case *txn.Read:
		l.onRead(command, response.Pairs, called)
	case *txn.AcquirePessimisticLock:
		l.onLocked(command, response)
	case *txn.Prewrite:
		if command.OnePC && response.Commit != 0 {
			l.onEnded(command.Start, snapshot.Committed, response.Commit)
		}
	case *txn.Commit:
		l.onEnded(command.Start, snapshot.Committed, command.Commit)
	case *txn.Rollback:
		l.onEnded(command.Start, snapshot.Aborted, 0)
	}
}

// Applied notes a commit record. It gives a transaction of unknown outcome the timestamp at which it would have committed.
func (l *Log) Applied(start, commit txn.Timestamp) {
	if x := l.txns[start]; x != nil && x.outcome == snapshot.Unknown {
		x.commit = cmp.Or(x.commit, commit)
	}
}

func (l *Log) onEnded(start txn.Timestamp, outcome snapshot.Outcome, commit txn.Timestamp) {
	if x := l.txns[start]; x != nil && x.outcome == snapshot.Unknown {
		x.outcome, x.commit, x.ended = outcome, commit, l.moment()
	}
}

func (l *Log) onLocked(command *txn.AcquirePessimisticLock, response *txn.Response) {
	x := l.transaction(command.Start)
	if x == nil {
		return
	}
	for _, key := range command.Keys {
		lock := snapshot.Op{Kind: snapshot.Lock, Key: string(key), TS: snapshot.Timestamp(max(command.ForUpdate, response.Conflict)), At: l.moment()}
		if command.ReturnValues {
			lock.Kind, lock.Value = snapshot.LockingRead, snapshot.Value(txn.Lookup(response.Pairs, key))
		}
		x.granted(lock)
		l.size += 2*entrySize + len(key) + len(lock.Value.Data)
	}
}

// onRead keeps the reads that promise a snapshot. One below the safe point does not, nor one at a time still to come.
func (l *Log) onRead(command *txn.Read, pairs []txn.Pair, called snapshot.Moment) {
	latest := command.TS == txn.MaxTimestamp && len(command.Keys) == 1
	promised := latest || command.TS >= l.safePoint && command.TS <= l.newest()
	if l.Stopped() || command.ReadCommitted || !promised {
		return
	}
	l.size += entrySize * len(command.Keys)
	for _, pair := range pairs {
		l.size += entrySize + len(pair.Key) + len(pair.Value)
	}
	if latest {
		key := command.Keys[0]
		value := snapshot.Value(txn.Lookup(pairs, key))
		l.latest = append(l.latest, snapshot.LatestRead{Client: l.client, Key: string(key), Value: value, Call: called, Return: l.moment()})
		return
	}
	l.transaction(command.TS).read(command, pairs, l.moment())
}

// AddTo adds the log to a history.
func (l *Log) AddTo(h *snapshot.History) {
	for _, x := range l.order {
		if record := x.record(l.client); len(record.Ops) > 0 {
			h.Txns = append(h.Txns, record)
		}
	}
	h.Latest = append(h.Latest, l.latest...)
	h.Erasures = append(h.Erasures, l.erasures...)
}

// Truncate removes from a history each read that could see a commit above horizon, or that ended after a moment.
func Truncate(h *snapshot.History, horizon txn.Timestamp, stopped snapshot.Moment) {
	limit := snapshot.Timestamp(horizon)
	h.Txns = slices.DeleteFunc(h.Txns, func(x snapshot.Txn) bool { return x.Start > limit })
	h.Latest = slices.DeleteFunc(h.Latest, func(read snapshot.LatestRead) bool { return read.Return > stopped })
	for i := range h.Txns {
		x := &h.Txns[i]
		late := func(op snapshot.Op) bool { return op.TS > limit || op.At > stopped }
		for j, op := range x.Ops {
			if op.Kind == snapshot.LockingRead && late(op) {
				x.Ops[j].Kind = snapshot.Lock
			}
		}
		x.Ops = slices.DeleteFunc(x.Ops, func(op snapshot.Op) bool { return (op.Kind == snapshot.Read || op.Kind == snapshot.Scan) && late(op) })
	}
}
