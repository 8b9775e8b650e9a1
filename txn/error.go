package txn

import (
	"errors"
	"fmt"
)

// A Code is TiKV's name for an error. The zero Code is no error.
type Code string

// Key errors: the command ran, and its transaction cannot have what it asked for.
const (
	KeyIsLocked               Code = "KeyIsLocked"
	WriteConflict             Code = "WriteConflict"
	AlreadyExist              Code = "AlreadyExist"
	AssertionFailed           Code = "AssertionFailed"
	LockTypeNotMatch          Code = "LockTypeNotMatch"
	PessimisticLockNotFound   Code = "PessimisticLockNotFound"
	PessimisticLockRolledBack Code = "PessimisticLockRolledBack"
	InvalidTxnTso             Code = "InvalidTxnTso"
	CommitTsExpired           Code = "CommitTsExpired"
	TxnLockNotFound           Code = "TxnLockNotFound"
	TxnNotFound               Code = "TxnNotFound"
	Committed                 Code = "Committed"
	PrimaryMismatch           Code = "PrimaryMismatch"
	Deadlock                  Code = "Deadlock"
	GCTooEarly                Code = "GCTooEarly"
	Other                     Code = "Other" // a malformed request
)

// Region errors: the request should go again, perhaps elsewhere. Only after StaleCommand or RegionNotFound may it have taken effect.
const (
	NotLeader             Code = "NotLeader"
	StaleCommand          Code = "StaleCommand"
	EpochNotMatch         Code = "EpochNotMatch"
	RegionNotFound        Code = "RegionNotFound"
	KeyNotInRegion        Code = "KeyNotInRegion"
	MaxTimestampNotSynced Code = "MaxTimestampNotSynced"
	ProposalInMergingMode Code = "ProposalInMergingMode"
	ServerIsBusy          Code = "ServerIsBusy"
	DataIsNotReady        Code = "DataIsNotReady"
)

// IsRegionError reports whether c is one of the Region errors.
func (c Code) IsRegionError() bool {
	switch c {
	case NotLeader, StaleCommand, EpochNotMatch, RegionNotFound, KeyNotInRegion, MaxTimestampNotSynced, ProposalInMergingMode, ServerIsBusy,
		DataIsNotReady:
		return true
	default:
		return false
	}
}

// Errors of the client's own.
const (
	LockWaitTimeout    Code = "LockWaitTimeout"
	ResolveLockTimeout Code = "ResolveLockTimeout"
	RegionUnavailable  Code = "RegionUnavailable"
	TiKVServerTimeout  Code = "TiKVServerTimeout"
	PDServerTimeout    Code = "PDServerTimeout"
	InvalidTxn         Code = "InvalidTxn"
	TxnTooOld          Code = "TxnTooOld"
	// FutureTSRead refuses a snapshot at a timestamp that the oracle has not reached.
	FutureTSRead Code = "FutureTSRead"
	// ReadOnlyTxn refuses a lock or a write in a transaction that reads the past.
	ReadOnlyTxn Code = "ReadOnlyTxn"
	// DeadlineExceeded ends a call at its caller's deadline.
	DeadlineExceeded Code = "DeadlineExceeded"
	// ResultUndetermined ends a commit that may or may not have happened.
	ResultUndetermined Code = "ResultUndetermined"
	// OperatorFailed ends a transfer, split, merge or move that did not come about.
	OperatorFailed Code = "OperatorFailed"
)

// Codes lists every Code.
func Codes() []Code {
	return []Code{
		KeyIsLocked, WriteConflict, AlreadyExist, LockTypeNotMatch, PessimisticLockNotFound, PessimisticLockRolledBack,
		InvalidTxnTso, CommitTsExpired, TxnLockNotFound, TxnNotFound, Committed, PrimaryMismatch, Deadlock, GCTooEarly, Other,
		NotLeader, StaleCommand, EpochNotMatch, RegionNotFound, KeyNotInRegion, MaxTimestampNotSynced,
		ProposalInMergingMode, ServerIsBusy, LockWaitTimeout, ResolveLockTimeout, RegionUnavailable, TiKVServerTimeout,
		PDServerTimeout, InvalidTxn, TxnTooOld, DeadlineExceeded, ResultUndetermined, OperatorFailed,
		DataIsNotReady, FutureTSRead, ReadOnlyTxn, AssertionFailed,
	}
}

// TiKV's reasons for a WriteConflict.
const (
	ReasonOptimistic          = "Optimistic"
	ReasonPessimisticRetry    = "PessimisticRetry"
	ReasonSelfRolledBack      = "SelfRolledBack"
	ReasonLazyUniquenessCheck = "LazyUniquenessCheck"
)

// TiKV's reasons for a PessimisticLockNotFound.
const (
	ReasonLockTsMismatch          = "LockTsMismatch"
	ReasonLockMissingAmendFail    = "LockMissingAmendFail"
	ReasonLockForUpdateTsMismatch = "LockForUpdateTsMismatch"
	ReasonNonLockKeyConflict      = "NonLockKeyConflict"
)

// TiKV's names for the assertion of an AssertionFailed.
const (
	ReasonExist    = "Exist"
	ReasonNotExist = "NotExist"
)

// An Error is a Code with its details.
type Error struct {
	Code   Code
	Reason string // TiKV's finer name, where it has one
	Key    Key    // for Deadlock, the key of the victim's that the cycle waits for
	// TS is the conflicting record's for WriteConflict, the minimum for CommitTsExpired, the commit's for Committed,
	// the replica's safe timestamp for DataIsNotReady, and the newest version's for AssertionFailed.
	TS    Timestamp
	Start Timestamp // AssertionFailed: of the transaction that wrote that version
	Locks []KeyLock // KeyIsLocked, PrimaryMismatch
	// Fresh is set on a KeyIsLocked whose key changed hands just before the wait ended.
	Fresh   bool
	Chain   []WaitFor // Deadlock
	Leader  StoreID   // NotLeader: a hint, or zero
	Regions []*Region // EpochNotMatch: what the store has now
	// LeaderPeer is the replica on Leader, by which TiKV names its hint.
	LeaderPeer PeerID
}

// A WaitFor is an edge of the wait-for graph.
type WaitFor struct {
	Waiter, Holder Timestamp
	Key            Key
	Tag            string // of the waiter's request
}

func (w WaitFor) String() string {
	return fmt.Sprintf("%s waits for %s on %q", w.Waiter, w.Holder, w.Key)
}

// Fail returns an error with no details.
func Fail(code Code) *Error { return &Error{Code: code} }

func (e *Error) Error() string {
	text := string(e.Code)
	if e.Reason != "" {
		text += " (" + e.Reason + ")"
	}
	if e.Key != "" {
		text += fmt.Sprintf(" on %q", e.Key)
	}
	if len(e.Chain) > 0 {
		text += fmt.Sprint(" ", e.Chain)
	}
	return text
}

// CodeOf returns err's Code, or zero if it has none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}
