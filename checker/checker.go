// Package checker decides whether a history of database operations satisfies a consistency model,
// and explains why not.
//
// Build a history with package history, or read one of Jepsen's with package jepsen, and pass it to
// [Check]. The same history always gives the same result, word for word.
package checker

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/checker/bank"
	"github.com/txnsim/txnsim/checker/depend"
	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/linear"
	"github.com/txnsim/txnsim/checker/report"
)

type (
	// A Result is a verdict, and the anomalies behind a failure.
	Result = report.Result
	// A Verdict is Pass, Fail or Unknown.
	Verdict = report.Verdict
	// An Anomaly has a Kind, and a Message that explains it.
	Anomaly = report.Anomaly
)

// The verdicts.
const (
	Pass    = report.Pass
	Fail    = report.Fail
	Unknown = report.Unknown
)

// Kinds lists every kind of anomaly that [Check] reports, each with a one-line summary.
func Kinds() []report.KindInfo { return report.Kinds() }

// Options adjust a check. The zero value is the default.
type Options struct {
	// Budget bounds each search for a linearization, in steps. Zero means [linear.DefaultBudget].
	Budget int64
	// AllowNegative lets a bank account be overdrawn.
	AllowNegative bool
}

// Check judges h under a model, or under its workload's default if m is empty.
// An error means that the history is malformed, or that the model does not apply to it.
func Check(h history.History, m Model) (Result, error) { return Options{}.Check(h, m) }

// Check is like the function [Check], with these options.
func (o Options) Check(h history.History, m Model) (Result, error) {
	if err := h.Validate(); err != nil {
		return Result{}, err
	}
	fitting := ModelsFor(h.Workload)
	m = cmp.Or(m, fitting[0])
	// With no success, a file may not show its workload, so any model is taken.
	succeeded := func(op history.Op) bool { return op.Outcome == history.OK && len(op.Steps) > 0 }
	if slices.Contains(Models(), m) && !slices.ContainsFunc(h.Ops, succeeded) {
		return judgeIdle(h, m), nil
	}
	if !slices.Contains(fitting, m) {
		return Result{}, fmt.Errorf("model %s does not apply to a %s history; use one of %v", m, h.Workload, fitting)
	}
	switch m {
	case Linearizable:
		return linear.Check(h, o.Budget), nil
	case ConstantTotal:
		return bank.Check(h, o.AllowNegative), nil
	}
	return depend.Check(h, isolation[m])
}

// judgeIdle answers for a history in which nothing succeeded. It is inconclusive, except that
// a record of failures and faults alone counts as linearizable, as it does for Knossos.
func judgeIdle(h history.History, m Model) Result {
	const reason = "no read or write succeeded, so there was nothing to check"
	found := report.NewBuilder(h)
	if m == Linearizable && len(h.Ops)+h.Skipped > 0 {
		found.Incomplete(reason)
	} else {
		found.Inconclusive(reason)
	}
	return found.Result()
}
