package script

import (
	"fmt"
	"slices"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/txn"
)

// Workload runs generated transactions in the background. A parsed one has its defaults filled in.
type Workload struct {
	Name                string
	Clients, Txns, Keys int
	Mode                Mode
	Reads               int // percent
	Size                int
	Think               time.Duration
	Skew                float64
	Commit              []txn.CommitMode // drawn for each transaction; none means 2pc
	Fair                int              // percent of the pessimistic transactions
	ReplicaReads        int              // percent of the gets and scans: those that go to a random store
	VariedScans         int              // percent of the scans: those that draw an order, a limit and keys-only
	// Stale, unless zero, is how far in the past half of the read-only transactions read.
	Stale time.Duration
}

// A Mode says which kinds of transaction a workload runs.
type Mode string

// The modes.
const (
	Pessimistic Mode = "pessimistic"
	Optimistic  Mode = "optimistic"
	Both        Mode = "both"
)

var workloadMode = syntax.Enum("mode", Pessimistic, Optimistic, Both)

func workloadParser(defaults []Workload) func(*harness.Line) harness.Action {
	var names []string
	for _, w := range defaults {
		names = append(names, w.Name)
	}
	return func(l *harness.Line) harness.Action {
		name := syntax.Read(&l.Cursor, "the workload's name", syntax.Enum("workload", names...))
		if l.Err() != nil {
			return nil
		}
		w := defaults[slices.Index(names, name)]
		w.Commit = slices.Clone(w.Commit)
		l.Options(w.options()...)
		return w
	}
}

// A workload's defaults are not known when it prints, so it states every option that has one.
func (w *Workload) options() []syntax.Option {
	return []syntax.Option{
		syntax.Value("clients", &w.Clients, syntax.Int).Always(),
		syntax.Value("txns", &w.Txns, syntax.Int).Always(),
		syntax.Value("keys", &w.Keys, syntax.Int).Always(),
		syntax.Value("mode", &w.Mode, workloadMode).Always(),
		syntax.Value("reads", &w.Reads, syntax.Percent).Always(),
		syntax.Value("size", &w.Size, syntax.Int).Always(),
		syntax.Value("think", &w.Think, syntax.Duration).Always(),
		syntax.Value("skew", &w.Skew, syntax.Float).Always(),
		syntax.List("commit", &w.Commit, commitMode),
		syntax.Value("fair", &w.Fair, syntax.Percent).Always(),
		syntax.Value("replica-reads", &w.ReplicaReads, syntax.Percent),
		syntax.Value("varied-scans", &w.VariedScans, syntax.Percent),
		syntax.Value("stale", &w.Stale, syntax.Duration),
	}
}

// WorkloadOptions returns the names that Workload.Set takes.
func WorkloadOptions() []string { return syntax.NewOptionSet(new(Workload).options()...).Names() }

// Set changes one option, as NAME=VALUE in a file does. Validate checks its range.
func (w *Workload) Set(name, value string) error {
	return syntax.NewOptionSet(w.options()...).Read(syntax.Pair(name, value))
}

func (w Workload) String() string {
	return fmt.Sprint("workload ", syntax.Quote(w.Name), syntax.Print(w.options()...))
}

// Traits implements harness.Action.
func (w Workload) Traits() harness.Traits {
	const beginAndCommit = 2
	// The sum only sets the pace of random faults, so it may stop short of a 32-bit overflow.
	const plenty = 1 << 16
	statements := int64(w.Txns) * int64(beginAndCommit+min(w.Size, w.Keys))
	return harness.Traits{Generates: true, Operations: int(min(statements, plenty))}
}

// Validate implements harness.Action.
func (w Workload) Validate(s *harness.Scope) {
	var names []string
	for _, known := range s.Catalog.Workloads {
		names = append(names, known.Name)
	}
	s.OneOf("workload", w.Name, names)
	s.DeclareWorkload(w.Clients)
	s.Fail(syntax.InRange("txns", w.Txns, 1, MaxTxns))
	s.Fail(syntax.InRange("keys", w.Keys, 1, MaxKeys))
	s.Fail(syntax.InRange("size", w.Size, 1, MaxKeys))
	s.Fail(syntax.InRange("reads", w.Reads, 0, 100))
	s.Fail(syntax.InRange("fair", w.Fair, 0, 100))
	s.Fail(syntax.InRange("skew", w.Skew, 0, maxSkew))
	s.Fail(syntax.InRange("replica-reads", w.ReplicaReads, 0, 100))
	s.Fail(syntax.InRange("varied-scans", w.VariedScans, 0, 100))
	s.Duration("think", w.Think, 0)
	s.Duration("stale", w.Stale, 0)
	_, err := workloadMode.Parse(string(w.Mode))
	s.Fail(err)
	s.Count("the number of transactions", w.Txns, MaxTxns)
}

// Start implements harness.Action.
func (w Workload) Start(e *harness.Env, _ harness.Step) *harness.Activity {
	e.StartWorkload(w)
	return nil
}

// Rename implements harness.Action.
func (w Workload) Rename(faults.Renamer) harness.Action {
	w.Commit = slices.Clone(w.Commit)
	return w
}

// Simpler implements harness.Simplifier.
func (w Workload) Simpler([]string) []harness.Action {
	return harness.HalvedWorkloads(w.Txns, w.Clients, func(txns, clients int) harness.Action {
		w.Txns = txns
		w.Clients = clients
		return w
	})
}
