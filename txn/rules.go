package txn

import "github.com/txnsim/txnsim/faults/defect"

// Variants are the rules that a setting of their own can change, to give an article's version of the protocol.
// Package node/config explains each.
type Variants struct {
	AmendLostLocks       bool
	PipelinedFallback    bool
	OnlyVersionsConflict bool
	PrewriteKillsHolder  bool
	HeartbeatPushes      bool
	ReadersPush          bool
	ResolveBeforeWait    bool
	ResolverAsksPrimary  bool
}

// Rules are all the ways in which the protocol can differ between runs. Stores and clients read only these,
// and never ask which defects are on.
//
// Apart from the Variants, each field names what a correct system does, and a defect turns it off.
// Those that a defect of origin open turns off are repairs, which TiKV and client-go do not have.
type Rules struct {
	Variants

	// Reads.
	ReadsStopAtLocks              bool
	LatestReadStopsAtAsyncPrimary bool
	NewReadTSClearsBypassList     bool
	ReverseScanMeetsGuards        bool

	// Reads on other replicas.
	ReadIndexCarriesRead      bool
	OnlyLeaderChecksReadIndex bool
	SafeTSWaitsForItsIndex    bool
	ResolvedTSStopsAtGuards   bool
	ResolvingConfirmsLeader   bool
	MergeResetsSafeTS         bool

	// The placement drivers.
	PDRequestChecksLease   bool
	PDStepDownResetsOracle bool

	// AcquirePessimisticLock.
	OwnFairLockChecksConflict bool

	// Prewrite.
	FairTxnChecksEveryLock        bool
	PrewriteChecksConflicts       bool
	PrewriteChecksLostLock        bool
	PrewriteChecksForUpdateTS     bool
	RetryChecksUnlockedKeys       bool
	UnlockedKeyChecksOwnCommit    bool
	UnlockedPrimaryChecksRollback bool
	UnlockedAsyncChecksRollback   bool
	UnlockedWriteCommitsAboveLast bool
	AsyncTTLOutlastsMaxCommitTS   bool
	WritesCheckSafePoint          bool

	// Commit.
	PrimaryCommitsFirst            bool
	UndeterminedCommitKeepsLocks   bool
	CommitDropsPessimisticLock     bool
	ResolveDropsPushedLock         bool
	HeartbeatStartsWithPrimaryLock bool
	CheckOnlyKeyForbidsAsync       bool
	AgeLimitPrecedesPrewrite       bool
	StaleCommandIsUndetermined     bool
	RegroupRemembersLostReply      bool
	FailureAllowsForDuplicates     bool

	// Resolving locks, and GC.
	StatusCheckVerifiesPrimary       bool
	RollBackMissingPrimary           bool
	ProtectMissingPrimaryRollback    bool
	ProtectOptimisticPrimaryRollback bool
	CacheOnlyFinalStatus             bool
	ResolverRemovesLeftoverPrimary   bool
	AsyncRecoveryRemovesLeftovers    bool
	AsyncLockSendsCurrentTS          bool
	GCResolvesLocks                  bool
	GCRescansChangedRegion           bool

	// The scheduler.
	TakeLatches                 bool
	ExpiredCommandReleasesLatch bool
	PipelinedReplyAfterPropose  bool
	WakeUnregisteredWaiters     bool
	KeepMemoryLockUntilApplied  bool
	RaftLockEvictsMemoryLock    bool

	// The in-memory lock table, through a change of leader or range.
	StepDownClearsMemoryLocks bool
	TransferFreezesTable      bool
	TransferFlushesLocks      bool
	TransferSkipsFlaggedLocks bool
	TransferKeepsFlushedLocks bool
	SplitMovesMemoryLocks     bool
	MergeFlushesLocks         bool
	RefusedMergeReopensTable  bool

	// The raftstore.
	SyncLogBeforeAck          bool
	ProposalChecksTerm        bool
	NewLeaderSyncsMaxTS       bool
	TimeoutNowSuspendsLease   bool
	TransferWaitsForSplit     bool
	LeaseStaysSuspectForTerm  bool
	SuspectLeaseNeedsOwnCheck bool
	DetectorIgnoresEmptyPeers bool
}

// NewRules returns the rules of a system that has exactly these defects.
func NewRules(variants Variants, defects defect.Set) *Rules {
	unless := func(breakers ...defect.Defect) bool { return !defects.HasAny(breakers...) }
	return &Rules{
		Variants: variants,

		ReadsStopAtLocks:              unless(defect.ReadIgnoresLocks),
		LatestReadStopsAtAsyncPrimary: unless(defect.LatestReadSkipsAsyncPrimary),
		NewReadTSClearsBypassList:     unless(defect.BypassListSurvivesNewReadTS),
		ReverseScanMeetsGuards:        unless(defect.ReverseScanMissesGuards),

		ReadIndexCarriesRead:      unless(defect.FollowerReadSkipsLeaderCheck),
		OnlyLeaderChecksReadIndex: unless(defect.ForwardedReadIndexSkipsCheck),
		SafeTSWaitsForItsIndex:    unless(defect.SafeTSHasOldIndex),
		ResolvedTSStopsAtGuards:   unless(defect.ResolvedTSPassesGuard),
		ResolvingConfirmsLeader:   unless(defect.ResolvedTSSkipsLeaderCheck),
		MergeResetsSafeTS:         unless(defect.MergeKeepsSafeTS),

		PDRequestChecksLease:   unless(defect.PDIssuesAfterItsLease),
		PDStepDownResetsOracle: unless(defect.PDKeepsTimestampAfterStepDown),

		OwnFairLockChecksConflict: unless(defect.LateFairLockHidesCommit),

		FairTxnChecksEveryLock:        unless(defect.LateFairLockHidesCommit),
		PrewriteChecksConflicts:       unless(defect.PrewriteSkipsConflictCheck),
		PrewriteChecksLostLock:        unless(defect.PrewriteTrustsLostLock),
		PrewriteChecksForUpdateTS:     unless(defect.ForceLockReplayHidesConflict),
		RetryChecksUnlockedKeys:       unless(defect.RetriedPrewriteCommitsTwice),
		UnlockedKeyChecksOwnCommit:    unless(defect.PrewriteWithoutRetryFlag, defect.RetriedPrewriteCommitsTwice),
		UnlockedPrimaryChecksRollback: unless(defect.UnlockedPrimaryPassesRollback),
		UnlockedAsyncChecksRollback:   unless(defect.AsyncCommitPassesRollback, defect.AsyncCommitOKAfterRollback),
		UnlockedWriteCommitsAboveLast: unless(defect.UnlockedWriteReplacesCommit),
		AsyncTTLOutlastsMaxCommitTS:   unless(defect.AsyncCommitOKAfterRollback),
		WritesCheckSafePoint:          unless(defect.WriteBelowSafePoint),

		PrimaryCommitsFirst:            unless(defect.SecondaryCommitsFirst),
		UndeterminedCommitKeepsLocks:   unless(defect.CleanupAfterUnknownCommit),
		CommitDropsPessimisticLock:     unless(defect.ResolveCommitsPessimisticLock),
		ResolveDropsPushedLock:         unless(defect.StrayPrimaryBlocksResolve),
		HeartbeatStartsWithPrimaryLock: unless(defect.HeartbeatStartsLate),
		CheckOnlyKeyForbidsAsync:       unless(defect.AsyncCommitOutlivesFailedCheck),
		AgeLimitPrecedesPrewrite:       unless(defect.AgeLimitFailsAsyncCommit),
		StaleCommandIsUndetermined:     unless(defect.StaleCommandEndsAsFailure),
		RegroupRemembersLostReply:      unless(defect.RegroupForgetsLostReply),
		FailureAllowsForDuplicates:     unless(defect.DuplicateOutlivesFailure),

		StatusCheckVerifiesPrimary:       unless(defect.StatusCheckTrustsSecondary),
		RollBackMissingPrimary:           unless(defect.MissingPrimaryLeavesNoRollback),
		ProtectMissingPrimaryRollback:    unless(defect.MissingLockRollbackCollapsible),
		ProtectOptimisticPrimaryRollback: unless(defect.OptimisticPrimaryRollbackUnprotected),
		CacheOnlyFinalStatus:             unless(defect.ResolverCachesPessimisticVerdict),
		ResolverRemovesLeftoverPrimary:   unless(defect.CachedStatusLeavesLock),
		AsyncRecoveryRemovesLeftovers:    unless(defect.RecoveredAsyncCommitLeavesLock),
		AsyncLockSendsCurrentTS:          unless(defect.FallbackPrimaryNeverExpires),
		GCResolvesLocks:                  unless(defect.GCSkipsResolveLocks),
		GCRescansChangedRegion:           unless(defect.GCSkipsMergedRange),

		TakeLatches:                 unless(defect.LatchesSkipped),
		ExpiredCommandReleasesLatch: unless(defect.ExpiredCommandLeaksLatch),
		PipelinedReplyAfterPropose:  unless(defect.PipelinedAckBeforePropose),
		WakeUnregisteredWaiters:     unless(defect.WaiterFlagLosesWakeup),
		KeepMemoryLockUntilApplied:  unless(defect.MemlockRemovedBeforeApply),
		RaftLockEvictsMemoryLock:    unless(defect.MemlockShadowsRaftFallback),

		StepDownClearsMemoryLocks: unless(defect.MemlockKeptAfterStepdown),
		TransferFreezesTable:      unless(defect.TransferKeepsTableOpen),
		TransferFlushesLocks:      unless(defect.TransferSkipsLockFlush),
		TransferSkipsFlaggedLocks: unless(defect.TransferProposesFlaggedLocks),
		TransferKeepsFlushedLocks: unless(defect.MemlockDrainedBeforeTransferFlush),
		SplitMovesMemoryLocks:     unless(defect.MemlockLeftBehindBySplit),
		MergeFlushesLocks:         unless(defect.MemlockLostOnMerge),
		RefusedMergeReopensTable:  unless(defect.MemlockFrozenAfterFailedMerge),

		SyncLogBeforeAck:          unless(defect.AckBeforeFsync),
		ProposalChecksTerm:        unless(defect.WriteIgnoresSnapshotTerm),
		NewLeaderSyncsMaxTS:       unless(defect.MaxTSNotSynced),
		TimeoutNowSuspendsLease:   unless(defect.LeaseSurvivesTransfer),
		TransferWaitsForSplit:     unless(defect.TransferBehindSplitLosesLocks),
		LeaseStaysSuspectForTerm:  unless(defect.LeaseReturnsAfterTransfer),
		SuspectLeaseNeedsOwnCheck: unless(defect.ReadJoinsPreTransferQuorumCheck),
		DetectorIgnoresEmptyPeers: unless(defect.DetectorDeposedByEmptyPeer),
	}
}
