// Package config holds a cluster's settings, and the names under which users set them.
package config

import (
	"time"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// Config is every setting of a run. Settings explains each.
type Config struct {
	txn.StoreConfig
	txn.ClientConfig
	txn.Variants
	World world.Config

	RuleSet RuleSet
	// Defects are those that were switched on by name, beside those of the RuleSet.
	Defects defect.Set

	Invariants bool
	// Model names an isolation model. The floor that has the checkers validates it.
	Model string

	MemlockPeerLimit     txn.Bytes
	MemlockStoreLimit    txn.Bytes
	MemlockReactivate    time.Duration
	TransferFence        Fence
	TransferMaxLag       int
	MergeLockLimit       txn.Bytes
	RaftTick             time.Duration
	RaftLogLimit         int
	JournalLimit         txn.Bytes
	TimestampGranularity time.Duration
	GCLifeTime           time.Duration
	GCBatchKeys          int
}

// A RuleSet says whether the known holes of TiKV and client-go are open.
type RuleSet uint8

// The rule sets.
const (
	Upstream RuleSet = iota // Every defect of origin open is on.
	Repaired                // Only the defects that are named are on.
)

func (r RuleSet) String() string { return [...]string{"upstream", "repaired"}[r] }

// ActiveDefects returns every defect that is on, by name or through the RuleSet.
func (c *Config) ActiveDefects() defect.Set {
	if c.RuleSet == Upstream {
		return c.Defects.Union(defect.Holes())
	}
	return c.Defects
}

// Rules returns the rules that the settings and the defects give.
func (c *Config) Rules() *txn.Rules { return txn.NewRules(c.Variants, c.ActiveDefects()) }

// Raft's timing, in ticks. Followers wait out ElectionTicks on their own clocks before they
// vote, so a lease holds while no clock is MaxDriftPercent off.
const (
	HeartbeatTicks  = 2
	ElectionTicks   = 10
	LeaseTicks      = 9
	MaxDriftPercent = 5
)

// ElectionTimeout returns the least silence after which a follower gives up on its leader.
func (c *Config) ElectionTimeout() time.Duration { return ElectionTicks * c.RaftTick }

// PDTick returns the tick of the placement drivers' own Raft: PD's 500 ms at the default raft-tick.
func (c *Config) PDTick() time.Duration { return c.RaftTick / 2 }

// PDLease returns the lease of the placement drivers' leader: PD's 5 s at the default raft-tick.
func (c *Config) PDLease() time.Duration { return 5 * c.RaftTick }

// Fence says when a transfer waits for the target to apply a fence.
type Fence uint8

// The choices.
const (
	FenceUnlessEmpty Fence = iota
	FenceAlways
	FenceNever
)

func (f Fence) String() string { return [...]string{"unless-empty", "always", "never"}[f] }

// Default returns TiKV's defaults.
func Default() Config {
	return Config{
		Variants: txn.Variants{
			AmendLostLocks:      true,
			PrewriteKillsHolder: true,
			ReadersPush:         true,
			ResolverAsksPrimary: true,
		},
		StoreConfig: txn.StoreConfig{
			ShortValueLimit:    255,
			CommandDeadline:    20 * time.Second,
			WaitForLockTimeout: time.Second,
			WakeUpDelay:        20 * time.Millisecond,
			AdvanceTSInterval:  time.Second,
			ResolveLockBatch:   256,
		},
		ClientConfig: txn.ClientConfig{
			LockWaitTimeout:        50 * time.Second,
			LockTTL:                3 * time.Second,
			ManagedLockTTL:         20 * time.Second,
			HeartbeatInterval:      10 * time.Second,
			HeartbeatTxnSize:       32 << 20,
			ResolveLiteThreshold:   512,
			TimestampCacheLifetime: 2 * time.Second,
			AsyncCommitWindow:      2 * time.Second,
			BatchSize:              16 << 10,
			ScanBatchSize:          256,
			RPCTimeout:             30 * time.Second,
			RetryBudget:            80 * time.Second,
			GCScanLimit:            1024,
		},
		World:                world.DefaultConfig(),
		Model:                "strong-snapshot-isolation",
		Invariants:           true,
		MemlockPeerLimit:     512 << 10,
		MemlockStoreLimit:    100 << 20,
		MemlockReactivate:    10 * time.Second,
		TransferMaxLag:       128,
		MergeLockLimit:       8 << 20,
		RaftTick:             time.Second,
		RaftLogLimit:         1024,
		JournalLimit:         1 << 20,
		TimestampGranularity: 50 * time.Millisecond,
		GCBatchKeys:          512,
		GCLifeTime:           10 * time.Minute,
	}
}
