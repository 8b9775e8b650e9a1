// Package history describes what the clients of a database asked for and were told.
//
// A history is a list of operations. An operation is one or more steps that should take effect
// together: a transaction, or a single read, write or compare-and-set. Fill a [History] directly if
// you number events yourself, or let a [Recorder] do it.
package history

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// A Workload says what the keys of a history hold, and so which steps it may use.
type Workload string

// The workloads.
const (
	// ListAppend has transactions of [Append] and [ReadList]. No element is appended to a key twice.
	ListAppend Workload = "list-append"
	// RWRegister has transactions of [Write] and [Read]. No value is written to a key twice.
	RWRegister Workload = "rw-register"
	// Register has single steps of [Read], [Write] and [CAS] on independent keys, which start at nil.
	Register Workload = "cas-register"
	// KeyValue has single steps of [Read], [Write] and [Append] on independent strings, which start at "".
	KeyValue Workload = "kv"
	// Bank has operations of one [Transfer], or of one [Read] for each account.
	Bank Workload = "bank"
	// Counter has single steps of [Add] and [Read] on independent integers, which start at 0.
	Counter Workload = "counter"
	// Set has single steps of [Add] and [ReadList] on independent sets, which start empty.
	Set Workload = "set"
	// Monotonic has operations of one [Increment], or of one [Read] for each of several keys.
	Monotonic Workload = "monotonic"
)

// A History is everything that the clients of one test did. Ops may be in any order.
type History struct {
	Workload Workload
	Ops      []Op
	// Times holds the time of each event, by its number, if the history has a clock. No checker uses it.
	Times []time.Duration
	// Names, if set, holds what messages call each of Ops, in place of its number and its process.
	Names []string
}

// An Outcome is what an operation's client was told.
type Outcome uint8

// The outcomes.
const (
	// Info is no answer: the operation may take effect at any time after its call, or never.
	Info Outcome = iota
	// OK took effect between its call and its return.
	OK
	// Fail did not take effect.
	Fail
)

// String returns Jepsen's name for the outcome.
func (o Outcome) String() string { return [...]string{"info", "ok", "fail"}[o] }

// NoProcess is the Process of an operation that belongs to no session.
const NoProcess = -1

// An Op is one operation. What its reads saw counts only if its Outcome is OK.
type Op struct {
	// Process is the client, which runs one operation at a time.
	Process int
	Outcome Outcome
	// Final marks a read that was made after the test had ended and the database had had time to settle.
	Final bool
	// Call and Return are event numbers. An operation precedes another in real time
	// if it is OK and its Return is below the other's Call.
	Call, Return int64
	Steps        []Step
	// Line and Index locate the operation in the file it was read from. Line is 0 if there was none.
	Line, Index int
}

// Deadline returns the last event at which the operation can take effect.
func (op *Op) Deadline() int64 {
	if op.Outcome == Info {
		return math.MaxInt64
	}
	return op.Return
}

// String returns the operation's steps for a message, without the end of a very long transaction.
func (op *Op) String() string {
	const mostSteps = 12
	var parts []string
	for _, s := range op.Steps[:min(mostSteps, len(op.Steps))] {
		parts = append(parts, s.describe(op.Outcome == OK))
	}
	if more := len(op.Steps) - mostSteps; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, ", ")
}

// Name returns what messages call h.Ops[i]: its entry in Names, or T and its index in its file, or else T and i.
func (h History) Name(i int) string {
	if i < len(h.Names) {
		return h.Names[i]
	}
	if h.Ops[i].Line > 0 {
		i = h.Ops[i].Index
	}
	return fmt.Sprintf("T%d", i)
}

// PositionsByKey groups the positions in h.Ops by the key of each operation's first step.
// The groups are in the order of their first operations.
func (h History) PositionsByKey() [][]int {
	var groups [][]int
	groupOf := map[Value]int{}
	for i := range h.Ops {
		key := h.Ops[i].Steps[0].Key
		group, known := groupOf[key]
		if !known {
			group = len(groups)
			groupOf[key] = group
			groups = append(groups, nil)
		}
		groups[group] = append(groups[group], i)
	}
	return groups
}

// WithFinalReads returns h with its final reads marked, if it marks none itself. Those are taken to be
// the reads that end their process, and began after every change had been tried and answered.
func (h History) WithFinalReads() History {
	lastChange := int64(math.MinInt64)
	lastOf := map[int]int{}
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.Final {
			return h
		}
		if slices.ContainsFunc(op.Steps, func(s Step) bool { return !s.IsRead() }) {
			lastChange = max(lastChange, op.Call, op.Return)
		}
		if last, known := lastOf[op.Process]; !known || h.ByCall(last, i) < 0 {
			lastOf[op.Process] = i
		}
	}
	h.Ops = slices.Clone(h.Ops)
	for i := range h.Ops {
		op := &h.Ops[i]
		op.Final = lastOf[op.Process] == i && op.Call > lastChange
	}
	return h
}

// ByCall orders two positions in h.Ops by their calls, for sorting. Only equal positions tie.
func (h History) ByCall(i, j int) int {
	return cmp.Or(cmp.Compare(h.Ops[i].Call, h.Ops[j].Call), cmp.Compare(i, j))
}

// ByReturn orders two positions in h.Ops by their deadlines, for sorting. Only equal positions tie.
func (h History) ByReturn(i, j int) int {
	return cmp.Or(cmp.Compare(h.Ops[i].Deadline(), h.Ops[j].Deadline()), cmp.Compare(i, j))
}
