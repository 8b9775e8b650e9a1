// Package snapshot checks snapshot isolation by timestamps: it is told when each
// transaction read and committed, and holds every value to those timestamps.
package snapshot

// A Timestamp orders snapshots and commits. Zero means unset.
type Timestamp uint64

// A Moment is a position in real time, such as an event number. Zero means never.
type Moment uint64

// A History is everything that the clients of one run did.
type History struct {
	Txns     []Txn
	Latest   []LatestRead
	Erasures []Erasure
}

// An Outcome is what a transaction's client was told.
type Outcome uint8

// The outcomes. A transaction that never asked to commit is Aborted.
const (
	Aborted Outcome = iota
	Committed
	Unknown
)

// A Txn is one transaction, with its successful operations in program order.
type Txn struct {
	Client  string
	Outcome Outcome
	// Pessimistic is set if its locking reads see the newest commits. This package goes by their timestamps instead.
	Pessimistic bool
	// ReadsPast is set if it only reads, at a timestamp below Start. It may then see a range that has since been erased.
	ReadsPast bool
	// Calculated is set when Commit did not come from the oracle, and so may equal another timestamp.
	Calculated bool
	Start      Timestamp
	// Commit is zero if there was nothing to commit. An Unknown transaction took effect
	// at Commit or not at all.
	Commit Timestamp
	// Began precedes the request for Start, CommitCalled the first step of the commit,
	// and Ended follows the answer.
	Began, CommitCalled, Ended Moment
	Ops                        []Op
}

// An OpKind says what an operation did, and so which rule holds it.
type OpKind uint8

// The kinds of operation.
const (
	// Read saw Value at TS, or the transaction's own write.
	Read OpKind = iota
	// Scan saw Pairs, in key order, from Key up to End (excluded; empty for no end) at TS, own writes included.
	Scan
	// LockingRead is a Read that also keeps foreign commits off Key from TS until the commit.
	LockingRead
	// Lock keeps foreign commits off Key from TS until the commit, and reads nothing.
	Lock
	// Write sets Key to Value. Unless the key was locked, it keeps foreign commits off it from the start.
	Write
	// UnlockedWrite is a Write that keeps nothing off Key. If its transaction is Calculated and did not
	// lock Key, it may also land under the locks of others. In any case it may tie with a Calculated commit.
	UnlockedWrite
)

// A Value is what a key holds. The zero Value is an absent key; writing it deletes.
type Value struct {
	Data    string
	Present bool
}

// A Pair is one row of a scan.
type Pair struct{ Key, Value string }

// An Op is one operation of a transaction. At is the moment of its answer.
type Op struct {
	Kind  OpKind
	Key   string
	Value Value
	TS    Timestamp
	At    Moment
	Range *Range // of a Scan
}

// A Range is the rest of a Scan.
type Range struct {
	End   string
	Pairs []Pair
	// KeysOnly says that the Pairs show only which keys have a value.
	KeysOnly bool
}

// A LatestRead is a read of one key's newest value, outside any transaction.
type LatestRead struct {
	Client       string
	Key          string
	Value        Value
	Call, Return Moment
}

// An Erasure is a range, From up to To (empty for no end), that was given up at timestamp TS and moment Declared,
// and whose destruction was complete at Dropped. In between, its keys are not judged.
type Erasure struct {
	From, To          string
	TS                Timestamp
	Declared, Dropped Moment
}

// A Kind names a broken rule.
type Kind string

// An Anomaly is a broken rule. Txns are the indexes of the transactions involved, the victim first;
// a LatestRead has none, so only its writers are listed.
type Anomaly struct {
	Kind    Kind
	Message string
	Key     string
	Txns    []int
	At      Moment
}
