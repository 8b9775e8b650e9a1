package txn

import (
	"time"

	"github.com/txnsim/txnsim/faults/defect"
)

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
}

// Bytes is a size.
type Bytes int64

// Config holds the settings of stores' transaction logic and of clients. Package node/config explains each.
type Config struct {
	Defects defect.Set

	Locks                  LockMode
	AmendLostLocks         bool
	PipelinedFallback      bool
	AsyncApplyPrewrite     bool
	OnlyVersionsConflict   bool
	PrewriteKillsHolder    bool
	ShortValueLimit        Bytes
	LatchSlots             int
	CommandDeadline        time.Duration
	WaitForLockTimeout     time.Duration
	WakeUpDelay            time.Duration
	ResolveLockBatch       int
	LockWaitTimeout        time.Duration
	LockTTL                time.Duration
	ManagedLockTTL         time.Duration
	HeartbeatInterval      time.Duration
	HeartbeatPushes        bool
	HeartbeatTxnSize       Bytes
	ReadersPush            bool
	ResolveBeforeWait      bool
	ResolverAsksPrimary    bool
	ResolveLiteThreshold   int
	TimestampCacheLifetime time.Duration
	AsyncCommitWindow      time.Duration
	BatchSize              Bytes
	RPCTimeout             time.Duration
	RetryBudget            time.Duration
	GCScanLimit            int
}
