package txn

import "time"

// A LockMode is where a pessimistic lock is when its client is told that it has it.
type LockMode uint8

// The lock modes.
const (
	InMemory   LockMode = iota // in the leader's table
	Pipelined                  // proposed
	Persistent                 // applied
)

func (m LockMode) String() string { return [...]string{"in-memory", "pipelined", "persistent"}[m] }

// A CommitMode is the commit protocol that a transaction tries first.
type CommitMode uint8

// The commit modes.
const (
	TwoPC CommitMode = iota
	AsyncCommit
	OnePC
)

func (m CommitMode) String() string { return [...]string{"2pc", "async", "1pc"}[m] }

// Options are the choices that a transaction begins with.
type Options struct {
	Optimistic bool
	Commit     CommitMode
	Fair       bool
	// At, unless zero, is the timestamp that it reads at.
	At Timestamp
	// Stale, unless zero, is how far in the past it reads. Any replica may then answer alone.
	Stale time.Duration
}

// ReadOnly reports whether the transaction reads the past, and so can neither lock nor write.
func (o Options) ReadOnly() bool { return o.At != 0 || o.Stale != 0 }

// ReadTS returns the timestamp of the transaction's snapshot, given the one that the oracle issued as it began.
func (o Options) ReadTS(start Timestamp) Timestamp {
	switch {
	case o.At != 0:
		return o.At
	case o.Stale != 0:
		back := min(ToMillis(o.Stale), start.Physical())
		return min(max((start.Physical()-back).Timestamp(), LoadedAt), start)
	}
	return start
}

// Bytes is a size.
type Bytes int64

// StoreConfig holds the settings of a store's transaction logic. Package node/config explains each.
type StoreConfig struct {
	Locks              LockMode
	AsyncApplyPrewrite bool
	ShortValueLimit    Bytes
	LatchSlots         int
	CommandDeadline    time.Duration
	WaitForLockTimeout time.Duration
	WakeUpDelay        time.Duration
	ResolveLockBatch   int
	AdvanceTSInterval  time.Duration
	// StaleReads makes the stores resolve timestamps. It is no setting: a run has it if it can have a stale read.
	StaleReads bool
}

// ClientConfig holds a client's settings. Package node/config explains each.
type ClientConfig struct {
	LockWaitTimeout        time.Duration
	LockTTL                time.Duration
	ManagedLockTTL         time.Duration
	HeartbeatInterval      time.Duration
	HeartbeatTxnSize       Bytes
	ResolveLiteThreshold   int
	TimestampCacheLifetime time.Duration
	AsyncCommitWindow      time.Duration
	BatchSize              Bytes
	ScanBatchSize          int
	RPCTimeout             time.Duration
	RetryBudget            time.Duration
	GCScanLimit            int
}
