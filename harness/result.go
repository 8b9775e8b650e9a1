package harness

import (
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/sim"
)

// A Result is what came of a run.
type Result struct {
	Verdict checker.Verdict `json:"verdict"`
	// Reason says why a verdict is unknown.
	Reason string     `json:"reason,omitempty"`
	Seed   sim.Seed   `json:"seed"`
	Digest sim.Digest `json:"digest"`
	Counts
	// CheckersOff says that a raw step ran, so that only the expectations decided the verdict.
	CheckersOff bool `json:"checkers_off,omitempty"`
	// Violations are in the order of their moments, with unmet expectations last. A run that expects one passes with it.
	Violations []Violation `json:"violations"`
	Allowed    []Violation `json:"allowed,omitempty"`
	// Notes are things worth knowing that fail nothing, such as a rule that never matched. Their texts are the same under every seed.
	Notes []string `json:"notes,omitempty"`
	// KnownDefect is set if the system has traced an unknown verdict to one. A failure has them in its violations.
	KnownDefect *KnownDefect `json:"known_defect,omitempty"`

	// Operations counts the calls of each of a user's operations, by its name.
	Operations map[string]Calls `json:"-"`
	// Suspects are the known defects that the run met.
	Suspects []Suspect `json:"-"`
	// Probes are those that the run reached, with how often.
	Probes   map[sim.Point]int `json:"-"`
	Measures Measures          `json:"-"`
	// History is what the clients saw, in Jepsen's terms, if Options asked for it.
	History history.History `json:"-"`
	// CauseIndex is the position in Violations of the one that Cause returns.
	CauseIndex int `json:"-"`
}

// CheckersOffText is how a verdict says that Result.CheckersOff is set.
const CheckersOffText = "a raw step turned the checkers off"

// Cause returns the violation that stands for a run that failed: the first that its plan does not expect.
func (r *Result) Cause() (v Violation, failed bool) {
	if r.Verdict != checker.Fail {
		return Violation{}, false
	}
	return r.Violations[r.CauseIndex], true
}

// Counts add up over runs. A transaction or an operation whose outcome is unknown counts as neither committed nor aborted.
type Counts struct {
	Committed int `json:"committed"`
	Aborted   int `json:"aborted"`
	Unknown   int `json:"unknown"`
	// Faults counts the faults that struck, the rules that caught something and the planned changes, but nothing that ends one.
	Faults int    `json:"faults"`
	Events uint64 `json:"events"`
	// RaftEntries counts the entries that were applied, in a system that has a replicated log.
	RaftEntries uint64 `json:"raft_entries"`
}

// Add adds another run's counts.
func (c *Counts) Add(other Counts) {
	c.Committed += other.Committed
	c.Aborted += other.Aborted
	c.Unknown += other.Unknown
	c.Faults += other.Faults
	c.Events += other.Events
	c.RaftEntries += other.RaftEntries
}

// CountOutcome counts one transaction or operation.
func (c *Counts) CountOutcome(outcome history.Outcome) {
	switch outcome {
	case history.OK:
		c.Committed++
	case history.Fail:
		c.Aborted++
	default:
		c.Unknown++
	}
}

// Calls counts the calls of one operation, and those of them that succeeded.
type Calls struct {
	Made      int `json:"calls"`
	Succeeded int `json:"succeeded"`
}

// CountCall counts one call of a user's operation.
func (r *Result) CountCall(name string, succeeded bool) {
	if r.Operations == nil {
		r.Operations = map[string]Calls{}
	}
	calls := r.Operations[name]
	calls.Made++
	if succeeded {
		calls.Succeeded++
	}
	r.Operations[name] = calls
}

// Measures are how the system performed, in simulated time, from the first step until the workloads were done.
type Measures struct {
	Elapsed time.Duration
	// TxnLatencies run from begin to a successful commit, and LockLatencies over each step that took a lock.
	TxnLatencies, LockLatencies []time.Duration
	// Aborts counts by the name of the transaction's last error. One that was rolled back without any is under "".
	Aborts map[string]int
	// DiskBytes is what the servers wrote.
	DiskBytes int64
}

// A TxnID names one transaction or operation of a run, in whatever way its system does.
type TxnID uint64

// A Violation is a broken rule.
type Violation struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Checker string `json:"checker"`
	// At is when it happened or, for a checker of histories, when a client was shown it.
	At sim.Time `json:"-"`
	// Key and Txns are what it is about, where the checker knows.
	Key  string  `json:"-"`
	Txns []TxnID `json:"-"`
	// KnownDefect is set if the system has traced the violation to one. Message then says so too.
	KnownDefect *KnownDefect `json:"known_defect,omitempty"`
	// Hang says that the run stopped simulated time. Each such run takes seconds of real time, so it is not shrunk, repeated or explained.
	Hang bool `json:"-"`
}

func (v Violation) String() string { return v.Kind + ": " + v.Message }

// FirstViolation returns the first of that kind, or of any if kind is empty. One that no known defect explains comes before the others.
func FirstViolation(violations []Violation, kind string) (first Violation, found bool) {
	for _, v := range violations {
		switch {
		case kind != "" && v.Kind != kind:
		case v.KnownDefect == nil:
			return v, true
		case !found:
			first, found = v, true
		}
	}
	return first, found
}
