package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/txnsim/txnsim/txn"
)

// A Setting is one field of Config, as users know it.
type Setting struct {
	Name, Summary string
	// Default is the value in Default, spelt as Set reads it.
	Default string
	// TiKV is its name in TiKV or, after a prefix, in client-go, PD or TiDB. It is empty if it has none.
	TiKV string
	// Values says what Set accepts.
	Values string

	field field
}

// The widest ranges. A shorter period would flood a run with events, and the upper bounds keep sums from overflowing.
const (
	shortest = time.Millisecond
	longest  = 24 * time.Hour
	most     = 1 << 30
	largest  = txn.Bytes(1 << 40)
)

func row(name string, f field, tikv, summary string) Setting {
	return Setting{Name: name, Summary: summary, TiKV: tikv, field: f}
}

// settings binds each name to its field of c.
func (c *Config) settings() []Setting {
	return []Setting{
		row("rules", enum(&c.RuleSet, Upstream, Repaired), "",
			"upstream has the known holes of today's TiKV and client-go, which are the defects of origin open; repaired closes them"),
		row("locks", enum(&c.Locks, txn.Persistent, txn.Pipelined, txn.InMemory), "pessimistic-txn.pipelined, pessimistic-txn.in-memory",
			"where a pessimistic lock is when its client hears that it has it"),
		row("amend-lost-locks", boolean(&c.AmendLostLocks), "",
			"a prewrite whose lock was lost goes on if nobody has touched the key"),
		row("pipelined-fallback", boolean(&c.PipelinedFallback), "",
			"a lock that a full table turns away is acknowledged at its proposal, not at its apply"),
		row("async-apply-prewrite", boolean(&c.AsyncApplyPrewrite), "storage.enable-async-apply-prewrite",
			"an async or 1PC prewrite is acknowledged once Raft commits it, before it applies"),
		row("only-versions-conflict", boolean(&c.OnlyVersionsConflict), "",
			"an optimistic two-phase prewrite passes over newer Lock and Rollback records, as the article has it"),
		row("prewrite-kills-holder", boolean(&c.PrewriteKillsHolder), "",
			"a pessimistic prewrite reports a foreign lock with a TTL of 0, so that its client rolls the holder back"),
		row("short-value-limit", size(&c.ShortValueLimit, 0), "SHORT_VALUE_MAX_LEN",
			"the longest value that is kept in its lock and record, not in the default CF"),
		row("latch-slots", count(&c.LatchSlots, 0), "",
			"keys that hash to the same one of this many slots exclude each other; 0 gives each key its own latch, as TiKV does"),
		row("command-deadline", period(&c.CommandDeadline), "client-go: MaxWriteExecutionTime",
			"how long a write may queue in the scheduler before it is refused"),
		row("wait-for-lock-timeout", period(&c.WaitForLockTimeout), "pessimistic-txn.wait-for-lock-timeout",
			"the longest that a store keeps one request waiting for a lock"),
		row("wake-up-delay", period(&c.WakeUpDelay), "pessimistic-txn.wake-up-delay-duration",
			"the head start that a released key's first waiter has on the others"),
		row("advance-ts-interval", period(&c.AdvanceTSInterval), "resolved-ts.advance-ts-interval",
			"how often leaders publish a resolved timestamp, in a scenario that has a stale read; TiKV's default is 20s"),
		row("resolve-lock-batch", count(&c.ResolveLockBatch, 1), "RESOLVE_LOCK_BATCH_SIZE",
			"the locks that a Region-wide ResolveLock settles in one write"),
		row("lock-wait-timeout", period(&c.LockWaitTimeout), "TiDB: innodb_lock_wait_timeout",
			"how long a statement waits for its locks in all"),
		row("lock-ttl", period(&c.LockTTL), "client-go: defaultLockTTL",
			"the least time to live of a prewritten lock"),
		row("managed-lock-ttl", period(&c.ManagedLockTTL), "client-go: ManagedLockTTL",
			"how far ahead a pessimistic lock or a heartbeat sets the expiry"),
		row("heartbeat-interval", period(&c.HeartbeatInterval), "",
			"the time between a transaction's heartbeats; client-go uses half of the managed TTL"),
		row("heartbeat-pushes", boolean(&c.HeartbeatPushes), "",
			"a heartbeat renews min_commit_ts as well as the TTL"),
		row("heartbeat-txn-size", size(&c.HeartbeatTxnSize, 0), "client-go: ttl-refreshed-txn-size",
			"an optimistic transaction sends heartbeats if it is larger than this"),
		row("readers-push", boolean(&c.ReadersPush), "",
			"a reader pushes a live lock's min_commit_ts and reads past it; if false, it waits"),
		row("resolve-before-wait", boolean(&c.ResolveBeforeWait), "",
			"a client tries to resolve a foreign lock before it waits for it"),
		row("resolver-asks-primary", boolean(&c.ResolverAsksPrimary), "",
			"a resolver asks the primary before it deletes an expired pessimistic lock"),
		row("resolve-lite-threshold", count(&c.ResolveLiteThreshold, 1), "client-go: resolve-lock-lite-threshold",
			"a transaction of this many keys or more is resolved Region-wide, not key by key"),
		row("timestamp-cache-lifetime", period(&c.TimestampCacheLifetime), "client-go: SetLowResolutionTimestampUpdateInterval",
			"how long a client tests locks for expiry against the last timestamp that it got"),
		row("async-commit-window", period(&c.AsyncCommitWindow), "client-go: async-commit.safe-window",
			"how far max_commit_ts lies ahead of the present"),
		row("batch-size", size(&c.BatchSize, 1), "TiDB: tidb_txn_commit_batch_size",
			"the size at which a client starts another request for the same Region"),
		row("scan-batch-size", count(&c.ScanBatchSize, 2), "client-go: DefaultScanBatchSize",
			"the most pairs that one request of a scan asks for"),
		row("rpc-timeout", period(&c.RPCTimeout), "client-go: ReadTimeoutShort",
			"how long a client waits for one reply"),
		row("retry-budget", period(&c.RetryBudget), "client-go: PrewriteMaxBackoff, CommitMaxBackoff",
			"how long a prewrite or a commit may sleep between tries, in all; other operations get a share of it"),
		row("gc-scan-limit", count(&c.GCScanLimit, 1), "client-go: GCScanLockLimit",
			"the locks that GC asks for in one scan"),
		row("network-latency", duration(&c.World.NetworkLatency, time.Microsecond, time.Second), "",
			"the longest that a message takes without faults"),
		row("disk-latency", duration(&c.World.DiskLatency, time.Microsecond, time.Second), "",
			"the longest that a sync takes without faults"),
		row("stage-latency", duration(&c.World.StageLatency, 0, time.Second), "",
			"the longest that an asynchronous stage inside a store takes without faults"),
		row("network-reorder", boolean(&c.World.Reorder), "",
			"a message may overtake an earlier one on its link"),
		row("invariants", boolean(&c.Invariants), "",
			"check the cluster's internal events, and not only what clients saw"),
		row("model", name{&c.Model}, "",
			"the isolation that transactions are held to by their values; serializable reports write skew"),
		row("memlock-peer-limit", size(&c.MemlockPeerLimit, 0), "pessimistic-txn.in-memory-peer-size-limit",
			"the most that one Region's lock table holds"),
		row("memlock-store-limit", size(&c.MemlockStoreLimit, 0), "pessimistic-txn.in-memory-instance-size-limit",
			"the most that a store's lock tables hold together"),
		row("memlock-reactivate-after", period(&c.MemlockReactivate), "raftstore.reactive-memory-lock-timeout-tick",
			"how long a table stays frozen for a transfer that does not come about"),
		row("transfer-fence", enum(&c.TransferFence, FenceUnlessEmpty, FenceAlways, FenceNever), "",
			"when a transfer waits for its target to apply the flushed locks"),
		row("transfer-max-lag", count(&c.TransferMaxLag, 1), "raftstore.leader-transfer-max-log-lag",
			"a leader does not hand over to a peer that is this many entries behind"),
		row("merge-lock-limit", size(&c.MergeLockLimit, 0), "raftstore.raft-entry-max-size",
			"a Region with more in-memory locks than this refuses to merge"),
		row("raft-tick", duration(&c.RaftTick, 10*time.Millisecond, LongestRaftTick), "raftstore.raft-base-tick-interval",
			"the unit of Raft's heartbeats, elections and leases, the placement drivers' too"),
		row("raft-log-limit", count(&c.RaftLogLimit, 2), "raftstore.raft-log-gc-count-limit",
			"the entries that a peer keeps before it compacts its log"),
		row("journal-limit", size(&c.JournalLimit, 1), "",
			"a store writes a checkpoint when its journal has grown by this much"),
		row("timestamp-granularity", period(&c.TimestampGranularity), "PD: tso-update-physical-interval",
			"the step by which the milliseconds of timestamps advance"),
		row("gc-batch-keys", count(&c.GCBatchKeys, 1), "gc.batch-keys",
			"the keys whose old versions a store drops in one step"),
		row("gc-life-time", duration(&c.GCLifeTime, 0, longest), "TiDB: tidb_gc_life_time",
			"how far the GC safe point stays behind the present"),
	}
}

// Settings describes every setting.
func Settings() []Setting {
	defaults := Default()
	all := defaults.settings()
	for i := range all {
		s := &all[i]
		s.Default, s.Values = s.field.get(), s.field.values()
	}
	return all
}

// ErrUnknown is the error of a name that is no setting's.
var ErrUnknown = errors.New("unknown setting")

// Set changes one setting. Names and words ignore letter case. After an error, c is as it was.
func (c *Config) Set(name, value string) error { return c.Setter()(name, value) }

// Setter returns Set as a function that is quicker over many settings.
func (c *Config) Setter() func(name, value string) error {
	settings := c.settings()
	return func(name, value string) error { return set(settings, name, value) }
}

func set(settings []Setting, name, value string) error {
	for _, s := range settings {
		if strings.EqualFold(s.Name, name) {
			if !s.field.set(value) {
				return fmt.Errorf("%s takes %s, not %.64q", s.Name, s.field.values(), value)
			}
			return nil
		}
	}
	return fmt.Errorf("%w %.64q", ErrUnknown, name)
}

// A field reads and writes one variable as text.
type field interface {
	get() string
	// set reports whether it took the value.
	set(value string) bool
	values() string
}

// A choice is a field with a few named values.
type choice[T any] struct {
	to    *T
	among []T
}

func enum[T any](to *T, among ...T) field { return choice[T]{to, among} }

// A name is a field that takes any word.
type name struct{ to *string }

func (n name) get() string { return *n.to }

func (n name) set(value string) bool {
	*n.to = value
	return true
}

func (name) values() string { return "a name" }

func boolean(to *bool) field { return enum(to, true, false) }

func (c choice[T]) get() string { return fmt.Sprint(*c.to) }

func (c choice[T]) set(value string) bool {
	i := slices.IndexFunc(c.among, func(v T) bool { return strings.EqualFold(fmt.Sprint(v), value) })
	if i >= 0 {
		*c.to = c.among[i]
	}
	return i >= 0
}

func (c choice[T]) values() string {
	var words []string
	for _, v := range c.among {
		words = append(words, fmt.Sprint(v))
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// A quantity is a field with a range.
type quantity[T ~int | ~int64] struct {
	to        *T
	low, high T
	noun      string
	parse     func(string) (T, error)
	format    func(T) string
}

func count(to *int, low int) field {
	return quantity[int]{to, low, most, "a number", strconv.Atoi, strconv.Itoa}
}

func duration(to *time.Duration, low, high time.Duration) field {
	return quantity[time.Duration]{to, low, high, "a duration", parseDuration, time.Duration.String}
}

func parseDuration(text string) (time.Duration, error) {
	return time.ParseDuration(strings.ToLower(text))
}

func period(to *time.Duration) field { return duration(to, shortest, longest) }

func size(to *txn.Bytes, low txn.Bytes) field {
	return quantity[txn.Bytes]{to, low, largest, "a size", parseSize, formatSize}
}

func parseSize(text string) (txn.Bytes, error) {
	n, err := humanize.ParseBytes(text)
	return txn.Bytes(min(n, uint64(largest)+1)), err
}

func formatSize(n txn.Bytes) string {
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(n)))
}

func (q quantity[T]) get() string { return q.format(*q.to) }

func (q quantity[T]) set(value string) bool {
	v, err := q.parse(value)
	if err != nil || v < q.low || v > q.high {
		return false
	}
	*q.to = v
	return true
}

func (q quantity[T]) values() string {
	return q.noun + " from " + q.format(q.low) + " to " + q.format(q.high)
}
