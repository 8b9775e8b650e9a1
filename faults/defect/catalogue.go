package defect

import (
	"slices"
	"strings"
)

// An Origin says how far a bug got upstream. It is empty for one that was made up for this project.
type Origin string

// The origins.
const (
	Main       Origin = "main"        // reached the main line, and was fixed later
	PreDefault Origin = "pre-default" // was fixed before its feature was on by default
	Review     Origin = "review"      // was caught before its pull request merged
	Open       Origin = "open"        // is in the TiKV and client-go of August 2026
)

// An Entry describes one defect.
type Entry struct {
	Defect  Defect
	Name    string
	Summary string
	// Upstream is the report or the fix, in tikv/tikv, tikv/client-go, tikv/pd, tikv/raft-rs or pingcap/tidb. Where no
	// report is known, it is the line of source at the versions that docs/tikv-map.md names. It is empty if Origin is.
	Upstream string
	Origin   Origin
}

// catalogue is indexed by Defect.
var catalogue = [count]Entry{
	{MemlockShadowsRaftFallback, "memlock-shadows-raft-fallback",
		"an old entry of the table hides the newer lock that went through Raft", "tikv#19864", Open},
	{MemlockDrainedBeforeTransferFlush, "memlock-drained-before-transfer-flush",
		"during a transfer, locks leave the table before their replicated copies apply", "tikv#11577", Review},
	{MemlockLeftBehindBySplit, "memlock-left-behind-by-split",
		"the new Region of a split gets none of the in-memory locks on its keys", "tikv#11655", PreDefault},
	{MemlockLostOnMerge, "memlock-lost-on-merge",
		"a merged Region's in-memory locks vanish with it", "tikv#11758", PreDefault},
	{MemlockFrozenAfterFailedMerge, "memlock-frozen-after-failed-merge",
		"nothing thaws the table after a refused PrepareMerge", "tikv#11985", PreDefault},
	{PipelinedAckBeforePropose, "pipelined-ack-before-propose",
		"a client hears that it has a pipelined lock which Raft may still refuse", "tikv#7980", PreDefault},
	{ForceLockReplayHidesConflict, "force-lock-replay-hides-conflict",
		"a prewrite takes a replayed fair lock for the one that was lost", "tikv#14311", Main},
	{ResolveCommitsPessimisticLock, "resolve-commits-pessimistic-lock",
		"ResolveLock writes a commit record for a key that was only reserved", "tikv#14551", Main},
	{StatusCheckTrustsSecondary, "status-check-trusts-secondary",
		"CheckTxnStatus judges a transaction by a lock that is not its primary", "tidb#42937", Main},
	{ResolverCachesPessimisticVerdict, "resolver-caches-pessimistic-verdict",
		"a resolver caches an expired reservation as a rollback, though its owner can still commit", "tidb#21689", Main},
	{MissingPrimaryLeavesNoRollback, "missing-primary-leaves-no-rollback",
		"a missing primary is called rolled back, with no record to stop its late prewrite", "tikv#5673", Main},
	{MissingLockRollbackCollapsible, "missing-lock-rollback-collapsible",
		"a later rollback can collapse the record that settled a missing primary", "tikv#7364", Main},
	{OptimisticPrimaryRollbackUnprotected, "optimistic-primary-rollback-unprotected",
		"an optimistic primary's rollback leaves no trace where a commit has the same timestamp", "tikv#16620", Main},
	{CleanupAfterUnknownCommit, "cleanup-after-unknown-commit",
		"a client rolls back its keys although its primary may have committed", "tidb#3420", Main},
	{BypassListSurvivesNewReadTS, "bypass-list-survives-new-read-ts",
		"a read at a newer timestamp still skips the locks that it pushed at the older one", "tikv#10570", Main},
	{WriteIgnoresSnapshotTerm, "write-ignores-snapshot-term",
		"a command that read in one term may write in a later one", "tikv#1317", Main},
	{ExpiredCommandLeaksLatch, "expired-command-leaks-latch",
		"a command that misses its deadline blocks its latch's queue for ever", "tikv#10290", Main},
	{WaiterFlagLosesWakeup, "waiter-flag-loses-wakeup",
		"a release wakes nobody if the only waiter is still on its way to the queue", "tikv#5518", Main},
	{DetectorDeposedByEmptyPeer, "detector-deposed-by-empty-peer",
		"a new peer with no range yet makes its store stop detecting deadlocks", "tikv#6125", Main},
	{HeartbeatStartsLate, "heartbeat-starts-late",
		"the primary gets no heartbeat while the first statement waits for its other keys", "tidb#26801", Main},
	{GCSkipsMergedRange, "gc-skips-merged-range",
		"GC steps over the locks of a Region that merged into the one it had scanned", "tidb#22245", Main},
	{LeaseSurvivesTransfer, "lease-survives-transfer",
		"a leader serves lease reads after it has sent TimeoutNow", "tikv#1593", Main},
	{ReadJoinsPreTransferQuorumCheck, "read-joins-pre-transfer-quorum-check",
		"a read after a hand-off relies on a quorum check from before it", "tikv#4688", Main},
	{MaxTSNotSynced, "max-ts-not-synced",
		"a new leader calculates commit timestamps below reads that the old one served", "tikv#8468", PreDefault},
	{LatestReadSkipsAsyncPrimary, "latest-read-skips-async-primary",
		"a read at max passes the primary lock of an async commit that has succeeded", "tikv#8589", Main},
	{RetriedPrewriteCommitsTwice, "retried-prewrite-commits-twice",
		"a resent prewrite locks an unlocked key again after its own commit", "tikv#10600", Main},
	{AsyncCommitOKAfterRollback, "async-commit-ok-after-rollback",
		"a late prewrite completes an async commit that a resolver has rolled back", "tidb#33641", Main},
	{FallbackPrimaryNeverExpires, "fallback-primary-never-expires",
		"a resolver that starts from an async lock never finds its 2PC primary expired", "tidb#24384", Main},
	{FollowerReadSkipsLeaderCheck, "follower-read-skips-leader-check",
		"a follower's read index neither raises the leader's max_ts nor meets its key guards", "tikv#8926", PreDefault},
	{ForwardedReadIndexSkipsCheck, "forwarded-read-index-skips-check",
		"a deposed leader checks a read index and forwards it, so the new leader does not", "tikv#12109", Main},
	{SafeTSHasOldIndex, "safe-ts-has-old-index",
		"a resolved timestamp goes out with an older applied index than the one that it needs", "tikv#10095", PreDefault},
	{MergeKeepsSafeTS, "merge-keeps-safe-ts",
		"a Region's safe timestamp outlives a merge, and covers keys that were never resolved that far", "tikv#10215", PreDefault},
	{ResolvedTSSkipsLeaderCheck, "resolved-ts-skips-leader-check",
		"a leader publishes a resolved timestamp without confirming that it still leads", "tikv#7390", PreDefault},
	{ReverseScanMissesGuards, "reverse-scan-misses-guards",
		"a reverse scan looks for key guards with its bounds the wrong way round", "tikv#11440", Main},
	{PDIssuesAfterItsLease, "pd-issues-after-its-lease",
		"a placement driver issues timestamps until it notices that it was deposed, whatever its lease says", "pd#1676", Main},
	{PDKeepsTimestampAfterStepDown, "pd-keeps-timestamp-after-step-down",
		"a placement driver that leads again issues from its old window until it has saved a new one", "pd#4884", Main},
	{ResolvedTSPassesGuard, "resolved-ts-passes-guard",
		"a resolved timestamp passes an async or 1PC prewrite that is still being written", "", ""},
	{PrewriteTrustsLostLock, "prewrite-trusts-lost-lock", "a pessimistic prewrite does not notice that its lock was lost", "", ""},
	{PrewriteSkipsConflictCheck, "prewrite-skips-conflict-check", "an optimistic prewrite overlooks commits since its start", "", ""},
	{TransferSkipsLockFlush, "transfer-skips-lock-flush", "a transfer replicates none of the in-memory locks", "", ""},
	{ReadIgnoresLocks, "read-ignores-locks", "a snapshot read does not stop at prewritten locks", "", ""},
	{TransferKeepsTableOpen, "transfer-keeps-table-open", "a transfer does not freeze the table, so later locks miss the flush", "", ""},
	{TransferProposesFlaggedLocks, "transfer-proposes-flagged-locks", "a transfer's flush brings back locks that were on their way out", "", ""},
	{MemlockRemovedBeforeApply, "memlock-removed-before-apply", "a key looks free until the write that replaces its entry applies", "", ""},
	{MemlockKeptAfterStepdown, "memlock-kept-after-stepdown", "the table outlives its leader's term", "", ""},
	{LeaseReturnsAfterTransfer, "lease-returns-after-transfer",
		"a committed entry renews a leader's lease while its TimeoutNow may still arrive", "raft-rs#234", Open},
	{LatchesSkipped, "latches-skipped", "the scheduler runs commands without their latches", "", ""},
	{SecondaryCommitsFirst, "secondary-commits-first", "a client commits its secondaries before it knows the primary's fate", "", ""},
	{GCSkipsResolveLocks, "gc-skips-resolve-locks", "GC drops commit records that unresolved locks still depend on", "", ""},
	{AckBeforeFsync, "ack-before-fsync", "a peer vouches for Raft entries that a crash can still take", "", ""},
	{UnlockedPrimaryPassesRollback, "unlocked-primary-passes-rollback",
		"the late prewrite of an unlocked primary overlooks its own rollback, and half the transaction commits", "tikv actions/prewrite.rs:905", Open},
	{CachedStatusLeavesLock, "cached-status-leaves-lock",
		"a locker that has cached a status never removes a leftover lock that names itself as primary", "client-go lock_resolver.go:1651", Open},
	{AsyncCommitOutlivesFailedCheck, "async-commit-outlives-failed-check",
		"a resolver completes an async commit whose uniqueness check failed on a key that takes no lock", "tidb#69832", Open},
	{StaleCommandEndsAsFailure, "stale-command-ends-as-failure",
		"a commit is reported as failed after StaleCommand, although that write may have applied", "tidb#21355", Open},
	{RegroupForgetsLostReply, "regroup-forgets-lost-reply",
		"a 1PC or async commit whose reply was lost is reported as failed once a split has regrouped its keys", "client-go#2063", Open},
	{WriteBelowSafePoint, "write-below-safe-point",
		"a lock, a prewrite or a commit relies on records that GC has dropped", "tidb#69833", Open},
	{PrewriteWithoutRetryFlag, "prewrite-without-retry-flag",
		"a repeated prewrite that lacks the retry flag writes an unlocked key again after its own commit", "client-go prewrite.go:398", Open},
	{AsyncCommitPassesRollback, "async-commit-passes-rollback",
		"on a store whose max_ts lags, a late async prewrite of an unlocked key overlooks its own rollback", "tidb#33641", Open},
	{AgeLimitFailsAsyncCommit, "age-limit-fails-async-commit",
		"a transaction is refused as too old after its async commit has already succeeded", "tidb#69831", Open},
	{DuplicateOutlivesFailure, "duplicate-outlives-failure",
		"a commit is reported as failed while a duplicate of its request, made by the network, can still succeed", "client-go prewrite.go:359", Open},
	{UnlockedWriteReplacesCommit, "unlocked-write-replaces-commit",
		"an unlocked write gets the timestamp of a calculated commit, and replaces that transaction's record", "tikv actions/prewrite.rs:905", Open},
	{TransferBehindSplitLosesLocks, "transfer-behind-split-loses-locks",
		"a transfer that starts while a split is pending drops the copy of the in-memory locks", "tikv fsm/peer.rs:4138", Open},
	{RecoveredAsyncCommitLeavesLock, "recovered-async-commit-leaves-lock",
		"a client that has finished another's async commit never removes a leftover lock of that transaction", "client-go lock_resolver.go:611", Open},
	{StrayPrimaryBlocksResolve, "stray-primary-blocks-resolve",
		"a committed transaction's locks cannot be resolved while a leftover pessimistic lock demands a later commit", "tikv actions/commit.rs:138", Open},
	{LateFairLockHidesCommit, "late-fair-lock-hides-commit",
		"a lock request that is not fair misses the commit over which its transaction's earlier fair request took the key",
		"tikv actions/acquire_pessimistic_lock.rs:389", Open},
}

// Catalogue returns every defect's entry, in the order of the constants.
func Catalogue() []Entry { return slices.Clone(catalogue[:]) }

// Holes returns the defects that today's TiKV and client-go have: those of origin Open.
func Holes() Set {
	var holes Set
	for i := range catalogue {
		if catalogue[i].Origin == Open {
			holes = holes.With(catalogue[i].Defect)
		}
	}
	return holes
}

// Entry returns the defect's row of the catalogue.
func (d Defect) Entry() Entry { return catalogue[d] }

// Lookup finds a defect by its name, in any letter case.
func Lookup(name string) (Defect, bool) {
	for _, entry := range catalogue {
		if strings.EqualFold(entry.Name, name) {
			return entry.Defect, true
		}
	}
	return 0, false
}

func (d Defect) String() string { return catalogue[d].Name }
