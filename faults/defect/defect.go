// Package defect names the bugs that can be switched on. Each turns off a field of txn.Rules.
package defect

// A Defect is one known bug. Its row in the catalogue says what it breaks.
type Defect uint8

// The defects, in the order of the catalogue.
const (
	MemlockShadowsRaftFallback Defect = iota
	MemlockDrainedBeforeTransferFlush
	MemlockLeftBehindBySplit
	MemlockLostOnMerge
	MemlockFrozenAfterFailedMerge
	PipelinedAckBeforePropose
	ForceLockReplayHidesConflict
	ResolveCommitsPessimisticLock
	StatusCheckTrustsSecondary
	ResolverCachesPessimisticVerdict
	MissingPrimaryLeavesNoRollback
	MissingLockRollbackCollapsible
	OptimisticPrimaryRollbackUnprotected
	CleanupAfterUnknownCommit
	BypassListSurvivesNewReadTS
	WriteIgnoresSnapshotTerm
	ExpiredCommandLeaksLatch
	WaiterFlagLosesWakeup
	DetectorDeposedByEmptyPeer
	HeartbeatStartsLate
	GCSkipsMergedRange
	LeaseSurvivesTransfer
	ReadJoinsPreTransferQuorumCheck
	MaxTSNotSynced
	LatestReadSkipsAsyncPrimary
	RetriedPrewriteCommitsTwice
	AsyncCommitOKAfterRollback
	FallbackPrimaryNeverExpires
	FollowerReadSkipsLeaderCheck
	ForwardedReadIndexSkipsCheck
	SafeTSHasOldIndex
	MergeKeepsSafeTS
	ResolvedTSSkipsLeaderCheck
	ReverseScanMissesGuards
	PDIssuesAfterItsLease
	PDKeepsTimestampAfterStepDown
	ResolvedTSPassesGuard
	PrewriteTrustsLostLock
	PrewriteSkipsConflictCheck
	TransferSkipsLockFlush
	ReadIgnoresLocks
	TransferKeepsTableOpen
	TransferProposesFlaggedLocks
	MemlockRemovedBeforeApply
	MemlockKeptAfterStepdown
	LeaseReturnsAfterTransfer
	LatchesSkipped
	SecondaryCommitsFirst
	GCSkipsResolveLocks
	AckBeforeFsync
	UnlockedPrimaryPassesRollback
	CachedStatusLeavesLock
	AsyncCommitOutlivesFailedCheck
	StaleCommandEndsAsFailure
	RegroupForgetsLostReply
	WriteBelowSafePoint
	PrewriteWithoutRetryFlag
	AsyncCommitPassesRollback
	AgeLimitFailsAsyncCommit
	DuplicateOutlivesFailure
	UnlockedWriteReplacesCommit
	TransferBehindSplitLosesLocks
	RecoveredAsyncCommitLeavesLock
)

// A Set is the defects that are on.
type Set uint64

// SetOf returns the set of these defects.
func SetOf(defects ...Defect) Set {
	var s Set
	for _, d := range defects {
		s = s.With(d)
	}
	return s
}

// Has reports whether d is on.
func (s Set) Has(d Defect) bool { return s&(1<<d) != 0 }

// With returns s with d on.
func (s Set) With(d Defect) Set { return s | 1<<d }
