package txn

import (
	"fmt"
	"strings"
)

// A Key is a user's key. Keys sort bytewise.
type Key string

// Next returns the smallest key above k.
func (k Key) Next() Key { return k + "\x00" }

// A Value is what a key holds. The zero Value is an absent key.
type Value struct {
	Data    string
	Present bool
}

// Some returns the value that holds data.
func Some(data string) Value { return Value{data, true} }

// String shows v, cut short if it is long.
func (v Value) String() string {
	const longest = 40
	switch {
	case !v.Present:
		return "none"
	case len(v.Data) > longest:
		return fmt.Sprintf("%q... (%d bytes)", v.Data[:longest/2], len(v.Data))
	}
	return fmt.Sprintf("%q", v.Data)
}

// A Pair is a key and its value.
type Pair struct {
	Key   Key
	Value string
}

// A Range is the keys from Start up to End, which is excluded. An empty End is no end.
type Range struct{ Start, End Key }

// Contains reports whether key is in r.
func (r Range) Contains(key Key) bool { return key >= r.Start && (r.End == "" || key < r.End) }

// Overlaps reports whether r and other, neither of them empty, have a key in common.
func (r Range) Overlaps(other Range) bool { return r.Contains(other.Start) || other.Contains(r.Start) }

// Intersect returns the part of r that is in other, which must overlap it.
func (r Range) Intersect(other Range) Range {
	r.Start = max(r.Start, other.Start)
	if other.End != "" && r.Contains(other.End) {
		r.End = other.End
	}
	return r
}

func (r Range) String() string { return fmt.Sprintf("[%q, %q)", r.Start, r.End) }

// A LockType says what a lock will do to its key.
type LockType uint8

// The lock types. All but LockPessimistic are prewritten, and are in the order of Op and WriteType.
const (
	LockPut LockType = iota
	LockDelete
	LockOnly        // changes no data
	LockPessimistic // has no value, and only keeps other writers away
)

func (t LockType) String() string { return [...]string{"put", "delete", "lock", "pessimistic"}[t] }

// A Lock is a row of the lock CF, or of the in-memory table. Once shared it is never changed.
type Lock struct {
	Type LockType
	// Long is set when the value is in the default CF, not in Value.
	Long bool
	// Async is set on the locks of an async commit, and on the key guards of a 1PC.
	Async bool
	// WithConflict is set when fair locking took the key over a newer record.
	WithConflict bool
	TxnSize      uint32
	Primary      Key
	Value        string
	Start        Timestamp
	ForUpdate    Timestamp // nonzero in a pessimistic transaction
	MinCommit    Timestamp
	TTL          Millis      // counted from Start
	Secondaries  []Key       // on the primary of an async commit
	RollbackTS   []Timestamp // rollbacks that this lock's commit record must not hide
}

// Pessimistic reports whether l is a pessimistic lock, as opposed to a prewritten one.
func (l *Lock) Pessimistic() bool { return l.Type == LockPessimistic }

// Expired reports whether l has outlived its TTL at the caller's timestamp.
func (l *Lock) Expired(now Timestamp) bool {
	return now.Physical() > l.Start.Physical() && now.Physical()-l.Start.Physical() > l.TTL
}

func (l *Lock) String() string {
	text := fmt.Sprintf("%s lock start=%s primary=%q ttl=%d", l.Type, l.Start, l.Primary, l.TTL)
	if l.ForUpdate != 0 {
		text += " for-update=" + l.ForUpdate.String()
	}
	if l.MinCommit != 0 {
		text += " min-commit=" + l.MinCommit.String()
	}
	if l.Async {
		text += " async"
	}
	return text
}

// A KeyLock is a lock and the key that it is on.
type KeyLock struct {
	Key Key
	*Lock
}

func (l KeyLock) String() string { return fmt.Sprintf("%q: %s", l.Key, l.Lock) }

// A WriteType says what a record of the write CF did. The first three match LockType.
type WriteType uint8

// The record types. Reads step over WriteLock and WriteRollback.
const (
	WritePut WriteType = iota
	WriteDelete
	WriteLock
	WriteRollback
)

func (t WriteType) String() string { return [...]string{"put", "delete", "lock", "rollback"}[t] }

// A Write is a record of the write CF. It sits at TS: the commit timestamp, or Start for a rollback.
type Write struct {
	TS, Start Timestamp
	Value     string
	Type      WriteType
	Long      bool // the value is in the default CF
	Protected bool // a rollback that is not collapsed
	// Overlapped is set on a commit record that also stands for the rollback of the transaction that started at TS.
	Overlapped bool
}

// RollsBack reports whether w is the rollback of the transaction that started at start.
func (w *Write) RollsBack(start Timestamp) bool {
	return w.TS == start && (w.Type == WriteRollback || w.Overlapped)
}

func (w Write) String() string {
	words := []string{w.Type.String(), "ts=" + w.TS.String(), "start=" + w.Start.String()}
	if w.Type == WritePut && !w.Long {
		words = append(words, Some(w.Value).String())
	}
	if w.Protected {
		words = append(words, "protected")
	}
	if w.Overlapped {
		words = append(words, "overlapped")
	}
	return strings.Join(words, " ")
}
