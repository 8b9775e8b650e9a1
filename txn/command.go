package txn

// A Command is what a request asks of one Region. Its keys are sorted and distinct.
type Command interface {
	Name() CommandName
	// Subject returns the keys that it names, and the start timestamp of its transaction or the timestamp of its read.
	Subject() ([]Key, Timestamp)
}

// Read reads keys at TS: Get for one, BatchGet for more. With no keys it is a Scan of Range.
type Read struct {
	Keys  []Key
	Range Range
	// Reverse and Limit are those of a Scan. A locked key counts towards the limit, as a pair does.
	Reverse bool
	Limit   int
	// KeysOnly leaves the values out. Locks stop such a scan as they do any other.
	KeysOnly bool
	TS       Timestamp
	// Bypass and Committed are transactions whose locks the client has already resolved.
	Bypass, Committed []Timestamp
	// ReadCommitted skips the lock checks.
	ReadCommitted bool
	// NeedCommitTS asks for the commit timestamp of each value. A lock has none, so Committed is then ignored.
	NeedCommitTS bool
	// CheckVisibility asks the store to refuse a read below its GC safe point. TiKV has no such field: it stands
	// for the check that client-go makes by itself after each read.
	CheckVisibility bool
}

// AcquirePessimisticLock takes pessimistic locks on keys.
type AcquirePessimisticLock struct {
	Keys                        []Key
	Primary                     Key
	Start, ForUpdate, MinCommit Timestamp
	TTL                         Millis
	// Wait is the longest wait for a foreign lock, which the store caps. Zero is no wait.
	Wait                                     Millis
	ReturnValues, MustNotExist, OnlyIfExists bool
	// Force is fair locking: one key, taken even over a newer record.
	Force bool
	// FirstLock says that the transaction holds nothing and asks for one key, so it can close no cycle.
	FirstLock bool
	// Tag is the resource group tag, which comes back in the chain of a deadlock.
	Tag string
}

// PessimisticRollback releases pessimistic locks. With no keys, it finds the transaction's in the Region.
type PessimisticRollback struct {
	Keys             []Key
	Start, ForUpdate Timestamp
}

// An Op is what a mutation does.
type Op uint8

// The operations. The first three match LockType.
const (
	OpPut Op = iota
	OpDelete
	OpLock
	OpInsert
	OpCheckNotExists
)

func (op Op) String() string {
	return [...]string{"put", "delete", "lock", "insert", "check-not-exists"}[op]
}

// An Action is how a pessimistic prewrite checks one key.
type Action uint8

// The actions.
const (
	SkipPessimisticCheck Action = iota // not locked
	DoPessimisticCheck                 // the client locked it
	DoConstraintCheck                  // not locked, and its uniqueness check was put off
)

func (a Action) String() string { return [...]string{"skip", "check", "constraint"}[a] }

// An Assertion is what a client believes of a key that it writes. A prewrite fails if that is wrong.
type Assertion uint8

// The assertions.
const (
	AssertNothing Assertion = iota
	AssertExist
	AssertNotExist
)

func (a Assertion) String() string { return [...]string{"none", "exist", "not-exist"}[a] }

// A Mutation is what a prewrite does to one key.
type Mutation struct {
	Op              Op
	Action          Action
	Assertion       Assertion
	Value           string
	ExpectForUpdate Timestamp // for a key locked in fair mode
}

// Prewrite is the first phase of a commit. Mutations[i] is for Keys[i].
type Prewrite struct {
	Keys      []Key
	Mutations []Mutation
	Primary   Key
	Start     Timestamp
	ForUpdate Timestamp // nonzero makes it pessimistic
	// MinCommit and MaxCommit bound a calculated commit timestamp.
	MinCommit, MaxCommit Timestamp
	TTL                  Millis
	TxnSize              uint32
	Async, OnePC         bool
	// StrictAssertions checks an assertion even on a key whose records the prewrite would not otherwise read.
	StrictAssertions bool
	Secondaries      []Key
}

// Commit is the second phase.
type Commit struct {
	Keys          []Key
	Start, Commit Timestamp
}

// Rollback removes a transaction's locks, and leaves records that refuse its late requests.
type Rollback struct {
	Keys  []Key
	Start Timestamp
}

// Cleanup is the older form of Rollback, for one key. A nonzero Now spares a lock that has not expired.
type Cleanup struct {
	Key        Key
	Start, Now Timestamp
}

// CheckTxnStatus asks a primary key for its transaction's status, and rolls it back if its lock has expired.
type CheckTxnStatus struct {
	Primary                               Key
	Start, Caller, Now                    Timestamp
	RollbackIfMissing, VerifyPrimary      bool
	ResolvingPessimistic, ForceSyncCommit bool
}

// TxnHeartBeat raises a lock's TTL.
type TxnHeartBeat struct {
	Primary   Key
	Start     Timestamp
	TTL       Millis
	MinCommit Timestamp // raised too, if set
}

// CheckSecondaryLocks learns whether every prewrite of an async commit has landed, and rolls back a key where one has not.
type CheckSecondaryLocks struct {
	Keys  []Key
	Start Timestamp
}

// A Resolution is a transaction's outcome. A zero Commit is a rollback.
type Resolution struct{ Start, Commit Timestamp }

// ResolveLock commits or rolls back the locks of finished transactions.
// With keys it is the lite form, for one transaction; without, it finds the locks in the Region.
type ResolveLock struct {
	Keys []Key
	Txns []Resolution
}

// ScanLock lists up to Limit locks in Range that started at or below MaxStart.
type ScanLock struct {
	Range    Range
	MaxStart Timestamp
	Limit    int
}

// GC drops the versions of one key that no read at or above SafePoint needs.
type GC struct {
	Key       Key
	SafePoint Timestamp
}

// DeleteRange drops every version in Range at or below SafePoint.
type DeleteRange struct {
	Range     Range
	SafePoint Timestamp
}
