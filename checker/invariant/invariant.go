// Package invariant watches a cluster, and reports the first moment at which a rule is broken. It sees what no client
// can, and so catches harm that a history would show late or never.
//
// It learns what was asked from the messages on the network, and what happened from the replies, the stores' events
// and their state. It reads no event of the client, so it can judge any client. Each file holds one group of rules,
// and opens with the argument for them.
//
// Some rules watch a cause that may never do harm in this run, such as a false answer that no client acts on. Their
// breaches are kept apart, in [Checker.Causes], so that they hide no harm that does come.
package invariant

import (
	"fmt"
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// A Kind names an invariant by its breach.
type Kind string

// The kinds. Kinds says what each means.
const (
	TwoLeaders          Kind = "two-leaders"
	TwoVotes            Kind = "two-votes"
	RaftStateLost       Kind = "raft-state-lost"
	LeaseUnprotected    Kind = "lease-unprotected"
	TimestampNotDurable Kind = "timestamp-not-durable"
	TimestampFallback   Kind = "timestamp-fallback"
	WriteOutsideRegion  Kind = "write-outside-region"
	ReplicasDiffer      Kind = "replicas-differ"
	RegionsOverlap      Kind = "regions-do-not-tile"
	TwoOutcomes         Kind = "two-outcomes"
	DecisionErased      Kind = "decision-erased"
	UnpreparedCommit    Kind = "commit-without-prewrite"
	LockOverwritten     Kind = "lock-overwritten"
	LockNotTaken        Kind = "lock-not-taken"
	LockLost            Kind = "lock-lost"
	LockResurrected     Kind = "lock-resurrected"
	StaleMemlock        Kind = "stale-memlock"
	WakeUpLost          Kind = "wake-up-lost"
	DetectorMissing     Kind = "detector-missing"
	HeartbeatMissed     Kind = "heartbeat-missed"
	LockSurvivedGC      Kind = "lock-survived-gc"
	CommitBelowResolved Kind = "commit-below-resolved-ts"
)

// The kinds of the causes.
const (
	FalseAnswer      Kind = "false-answer"
	FalseError       Kind = "false-error"
	PrimaryNotFirst  Kind = "primary-not-first"
	CommitTSStale    Kind = "commit-ts-stale"
	LiveTxnEnded     Kind = "live-transaction-ended"
	LockAbandoned    Kind = "lock-abandoned"
	ReplicaBehind    Kind = "replica-behind"
	MaxTSBehind      Kind = "max-ts-behind"
	FenceMissing     Kind = "fence-missing"
	SafePointTooHigh Kind = "safe-point-too-high"
	WaitNotForgotten Kind = "wait-not-forgotten"
	ValueOrphaned    Kind = "value-orphaned"
	NotAsAsked       Kind = "not-as-asked"
	NeedlessTrouble  Kind = "needless-trouble"
	GCWorkUndone     Kind = "gc-work-undone"
)

// A KindInfo is a kind and its meaning in one line.
type KindInfo struct {
	Kind    Kind
	Summary string
}

// Kinds lists every kind.
func Kinds() []KindInfo {
	return []KindInfo{
		{TwoLeaders, "two peers of a Region won the same term"},
		{TwoVotes, "a peer voted for two candidates in one term"},
		{RaftStateLost, "a peer forgot its vote or an entry that it had acknowledged, or was elected without an applied entry"},
		{LeaseUnprotected, "a leader could read under its lease while another could be elected"},
		{TimestampNotDurable, "the placement driver issued a timestamp that a crash could make it issue again"},
		{TimestampFallback, "a placement driver issued a timestamp that is not above one that any had issued before"},
		{WriteOutsideRegion, "a Region applied a write to a key outside its range"},
		{ReplicasDiffer, "two replicas at one applied index differ in more than what GC may drop"},
		{RegionsOverlap, "a split or a merge left a key in no Region, or in two"},
		{TwoOutcomes, "a transaction both committed and rolled back, or committed at two timestamps"},
		{DecisionErased, "a transaction that a status check had rolled back became undecided again"},
		{UnpreparedCommit, "a commit record was written for a key that its transaction had not prewritten"},
		{LockOverwritten, "a write replaced or deleted another transaction's lock in the lock CF"},
		{LockNotTaken, "a statement or a store reported a pessimistic lock that was never taken"},
		{LockLost, "an acknowledged pessimistic lock vanished with no crash or unplanned election"},
		{LockResurrected, "a lock that had been removed came back with no new acquire or prewrite"},
		{StaleMemlock, "an in-memory lock hides a newer copy of itself in the lock CF"},
		{WakeUpLost, "a lock was released, and its store's first waiter slept on"},
		{DetectorMissing, "the first Region's leader ran no deadlock detector, or a deadlock within its reach went unreported"},
		{HeartbeatMissed, "a running client's primary lock expired while its heartbeat was overdue, or a store ignored a heartbeat"},
		{LockSurvivedGC, "GC's pass left a prewritten lock that was there before it, below the safe point"},
		{CommitBelowResolved, "a value was committed at or below a resolved timestamp that had been published for its key"},
		{FalseAnswer, "a store's answer was not true of its keys, or a request was answered twice"},
		{FalseError, "a statement failed, and none of its calls gave a reason for that error"},
		{PrimaryNotFirst, "a secondary lock was committed or resolved before its primary had an outcome"},
		{CommitTSStale, "a client asked to commit at a timestamp that was issued too early"},
		{LiveTxnEnded, "a client asked to roll back another's transaction that had not expired"},
		{LockAbandoned, "a transaction ended with no failed call, and its client never released one of its locks"},
		{ReplicaBehind, "a replica served a read, or had a safe timestamp, without all the writes that it must see"},
		{MaxTSBehind, "a leader would calculate a commit timestamp from a max_ts below a read of its Region"},
		{FenceMissing, "a change kept its Region's epoch, a merging Region took a write, or a follower's lock table was open"},
		{SafePointTooHigh, "the GC safe point passed a transaction that held it back"},
		{WaitNotForgotten, "the deadlock detector kept the edge of a wait that had ended within its reach"},
		{ValueOrphaned, "the default CF kept a value that no lock or record refers to"},
		{NotAsAsked, "a client sent a request that its statement or its settings did not ask for"},
		{NeedlessTrouble, "before any fault, a call went unanswered, a placement driver stepped down, or a planned change went wrong"},
		{GCWorkUndone, "the safe point was held back for no reason, or a round of GC left out a part of its work"},
	}
}

// A Violation is a broken invariant, with the key and the transactions that it is about, where it has them.
type Violation struct {
	Kind    Kind
	Message string
	At      sim.Time
	Key     txn.Key
	Txns    []txn.Timestamp
}

// A View looks inside the cluster.
type View interface {
	// Locks returns key's locks in the table and the lock CF of a store's peer, if that peer serves the key.
	Locks(txn.StoreID, txn.RegionID, txn.Key) (inMemory, durable *txn.Lock, serves bool)
	// Row returns a key as a command on a store's peer would see it, if that peer serves the key.
	Row(txn.StoreID, txn.RegionID, txn.Key) (row event.Row, serves bool)
	// Table returns a peer's in-memory locks.
	Table(txn.StoreID, txn.RegionID) []txn.KeyLock
	// ReadPeer fills in the state of a store's peer of a Region. It is zero if the store is down or has none.
	ReadPeer(txn.StoreID, txn.RegionID, *event.PeerState)
	// SyncedCeiling returns the highest ceiling that a majority of the placement drivers have on disk, whatever a crash loses.
	SyncedCeiling() txn.Timestamp
	// MachineName returns the name of the machine at an address.
	MachineName(world.Addr) string
	// Cancelled returns a machine's open requests for which it has stopped waiting.
	Cancelled(world.Addr) []world.Message
	// LastStore returns the ID of the last store. Every address above that store's is a client's or a placement driver's.
	LastStore() txn.StoreID
	// RunsDetector reports whether a store is up, and acts as the deadlock detector.
	RunsDetector(txn.StoreID) bool
	// DetectorHas reports whether a store's wait-for graph has an edge.
	DetectorHas(txn.StoreID, txn.WaitFor) bool
	// StalledSince reports whether a fault has kept a store from working at any moment since then.
	StalledSince(txn.StoreID, sim.Time) bool
}

// Options are what a Checker needs besides events.
type Options struct {
	View View
	Now  func() sim.Time
	// Name returns what messages call the transaction that started at a timestamp.
	Name func(txn.Timestamp) string
	// Store, Client and World are the settings that say how long things may take.
	Store  *txn.StoreConfig
	Client *txn.ClientConfig
	World  world.Config
	// ElectionTimeout and MaxDriftPercent are what leases rest on.
	ElectionTimeout time.Duration
	MaxDriftPercent int
	// JudgeClients holds the clients to the rules of clients.go, which a real client bends with its caches and its contexts.
	JudgeClients bool
	Variants     txn.Variants
	// Sound is set if no defect is on, not even a known hole. Some rules are what the repairs add.
	Sound bool
	// Drivers is the number of placement drivers.
	Drivers    int
	GCLifeTime time.Duration
	// Punctual is set unless a script or a chooser decides the order of events, and so can make a timer late.
	Punctual bool
	// StillFor, if set, returns how long the script has run, or zero once it has had a fault or a planned change.
	StillFor func() time.Duration
}

// A Checker follows one run. It stops at the first violation, since later ones mostly follow from it.
type Checker struct {
	Options
	// Allow names the kinds that do not stop the checker. It keeps the first violation of each.
	Allow     []string
	allowed   []Violation
	violation *Violation
	causes    []Violation // the first of each kind
	regions
	members
	leases
	oracle
	outcomes
	keyTable
	locking
	collection
	rounds
	resolution
	wire
	waits
	detection
	heartbeats
	conduct
	edges
}

// New returns a checker that has seen nothing.
func New(options Options) *Checker {
	return &Checker{
		Options:  options,
		leases:   leases{timeoutNows: map[timeoutNow]bool{}},
		outcomes: outcomes{commitTS: map[txn.Timestamp]txn.Timestamp{}, rolledBackPrimary: map[txn.Timestamp]txn.Key{}},
		locking:  locking{firstLocks: map[txn.Timestamp]txn.Timestamp{}},
		waits:    waits{byKey: map[txn.Key][]*wait{}, byWaiter: map[txn.Timestamp][]*wait{}},
		rounds:   rounds{lateKeys: map[replicaKey]bool{}},
		edges:    edges{undelivered: map[txn.WaitFor]bool{}},
	}
}

// Violation returns the first violation that is not allowed, or nil.
func (c *Checker) Violation() *Violation { return c.violation }

// Violations returns the allowed violations, and then the one that stopped the checker.
func (c *Checker) Violations() []Violation {
	if c.violation == nil {
		return c.allowed
	}
	return append(slices.Clone(c.allowed), *c.violation)
}

// Causes returns the first breach of each rule that watches a cause. They are for a run that shows no other violation.
func (c *Checker) Causes() []Violation { return c.causes }

// Observe takes the run's next event.
func (c *Checker) Observe(e sim.Event) {
	if c.violation != nil {
		return
	}
	switch e := e.(type) {
	case *event.Applied:
		first := c.onApplied(e)
		if c.safePoint != 0 && e.Batch != nil {
			c.noteLateRecords(e)
		}
		if first && e.Batch != nil && !e.Refused {
			c.checkInRange(e)
			c.onBatch(e.Batch)
			c.checkAboveResolved(e)
		}
	case *event.Finished:
		c.onFinished(e)
	case event.LockGranted:
		c.onGranted(e)
	case event.Elected:
		c.onElected(e)
	case event.Serving:
		c.onServing(e)
	case event.SteppedDown:
		c.onSteppedDown(e)
	case event.LeaderTransfer:
		c.onLeaderTransfer(e)
	case event.RegionChanged:
		c.onRegionChanged(e)
	case event.Resolved:
		c.onResolved(e)
	case event.Waiting:
		c.onWaiting(e)
	case event.PDElected:
		c.onDriverElected(e)
	case event.PDSteppedDown:
		c.onDriverSteppedDown(e)
	case world.Changed:
		c.onChanged(e)
	}
}

func (c *Checker) onFinished(e *event.Finished) {
	if e.Failure != nil {
		c.onWriteFailed(e)
		return
	}
	c.onReleases(e)
	c.checkAnswer(e)
	switch command := e.Response.Request.Command.(type) {
	case *txn.AcquirePessimisticLock:
		c.checkShadowing(e)
	case *txn.Prewrite:
		if len(e.Modifies) > 0 && (e.Response.MinCommit != 0 || e.Response.Commit != 0) {
			c.checkCalculated(e)
		}
	case *txn.ScanLock:
		c.checkLockScan(command, e)
	case *txn.PessimisticRollback:
		c.checkUnlock(command, e)
	case *txn.CheckTxnStatus:
		c.onStatus(command, e.Response.Status)
		c.checkHeartbeat(command, e.Response.Status)
		c.checkRaisedMaxTS(e, command.Start, command.Caller)
	case *txn.CheckSecondaryLocks:
		c.checkRaisedMaxTS(e, command.Start)
	}
}

// about is the key and the transactions of a violation.
type about struct {
	key  txn.Key
	txns []txn.Timestamp
}

func on(key txn.Key, txns ...txn.Timestamp) about { return about{key, txns} }

func (c *Checker) violate(kind Kind, subject about, format string, args ...any) {
	if c.violation != nil || slices.ContainsFunc(c.allowed, func(v Violation) bool { return v.Kind == kind }) {
		return
	}
	v := Violation{kind, fmt.Sprintf(format, args...), c.Now(), subject.key, subject.txns}
	if slices.Contains(c.Allow, string(kind)) {
		c.allowed = append(c.allowed, v)
	} else {
		c.violation = &v
	}
}

func (c *Checker) noteCause(kind Kind, subject about, format string, args ...any) {
	if !slices.ContainsFunc(c.causes, func(v Violation) bool { return v.Kind == kind }) {
		c.causes = append(c.causes, Violation{kind, fmt.Sprintf(format, args...), c.Now(), subject.key, subject.txns})
	}
}
