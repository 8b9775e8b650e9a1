package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/sim"
)

// An Inexact is a System in which a seed does not always give the same run, and that is no fault of the system's.
type Inexact interface {
	System
	// WhyInexact says in a clause what the seed does not decide.
	WhyInexact() string
}

// ReplayTries is how often a plan of an Inexact system is run to see whether its failure recurs.
const ReplayTries = 10

// recurrenceMark starts the comment in which a saved failure says how often it recurs.
const recurrenceMark = "Recurs in "

// Replay is Run for a person who wants to see a seed's run again. An Inexact system runs it twice. If the two differ,
// or the plan is a saved failure and they pass, it tries again until one fails. A note in the result says so.
func Replay(ctx context.Context, plan *Plan, options Options) (*Result, error) {
	result, err := Run(ctx, plan, options)
	inexact, ok := plan.System.(Inexact)
	if !ok || err != nil || options.Trace != nil || options.Watch != nil { // a watcher can follow only one run
		return result, err
	}
	if cause, _ := result.Cause(); cause.Hang {
		return result, nil
	}
	saved := slices.ContainsFunc(plan.Comments, func(comment string) bool { return strings.HasPrefix(comment, recurrenceMark) })
	digests := map[sim.Digest]bool{result.Digest: true}
	tries := 1
	for tries == 1 || tries < ReplayTries && result.Verdict != checker.Fail && (saved || len(digests) > 1) {
		again, err := Run(ctx, plan, options)
		if err != nil {
			return nil, err
		}
		tries++
		digests[again.Digest] = true
		if again.Verdict == checker.Fail && result.Verdict != checker.Fail {
			result = again
		}
	}
	switch {
	case len(digests) > 1:
		result.Notes = append(result.Notes, fmt.Sprintf("the replay differs: %d tries gave %d different runs, since %s", tries, len(digests), inexact.WhyInexact()))
	case saved && result.Verdict != checker.Fail:
		result.Notes = append(result.Notes, fmt.Sprintf("the saved failure did not recur in %d tries", tries))
	}
	return result, nil
}

// A Recurrence is how often a plan of an Inexact system fails in the same way under its own seed.
type Recurrence struct {
	Failed int `json:"failed"`
	Runs   int `json:"runs"`
}

func (r Recurrence) String() string {
	return fmt.Sprintf("%s%d of %d runs under its own seed.", recurrenceMark, r.Failed, r.Runs)
}

// NoteRecurrence counts the runs of a plan that have a violation of that kind, and says so in the plan's comments.
// It returns nil for a system whose seeds replay exactly, or if ctx allowed no run.
func NoteRecurrence(ctx context.Context, plan *Plan, kind string, allow []string) *Recurrence {
	if _, inexact := plan.System.(Inexact); !inexact {
		return nil
	}
	var r Recurrence
	for r.Runs < ReplayTries {
		result, err := Run(ctx, plan, Options{Allow: allow})
		if err != nil {
			break
		}
		r.Runs++
		if slices.ContainsFunc(result.Violations, func(v Violation) bool { return v.Kind == kind }) {
			r.Failed++
		}
	}
	if r.Runs == 0 {
		return nil
	}
	plan.Comments = slices.DeleteFunc(plan.Comments, func(comment string) bool { return strings.HasPrefix(comment, recurrenceMark) })
	plan.Comments = append(plan.Comments, r.String())
	return &r
}
