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
	StrayPrimaryBlocksResolve
	LateFairLockHidesCommit

	count // stays last
)
