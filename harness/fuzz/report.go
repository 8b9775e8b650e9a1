package fuzz

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/sim"
)

// A Report is what came of a campaign. Its size is bounded, however many runs it had.
type Report struct {
	Verdict checker.Verdict `json:"verdict"`
	// Reason says why a verdict is unknown.
	Reason  string `json:"reason,omitempty"`
	Version string `json:"version"`
	// File is the scenario's, unless the seeds generated theirs.
	File string `json:"scenario,omitempty"`
	// Content is a digest of the scenario, which tells two files of one name apart.
	Content string `json:"scenario_digest,omitempty"`
	Target  Target `json:"target,omitzero"`
	// Parts are the seeds that ran to their end. Asked are those that were given, if a search ended before they did.
	Parts []Part `json:"parts"`
	Asked []Part `json:"asked,omitempty"`
	// Stalled counts the seeds that held a search up until it ended. They are not among Runs, but Inconclusive lists them.
	Stalled     int  `json:"stalled,omitempty"`
	Interrupted bool `json:"interrupted,omitempty"`

	Runs int `json:"runs"`
	// Replayed counts the runs that were made twice, to see whether they diverge.
	Replayed int `json:"replayed"`
	// Differed counts those of them that gave two runs, in a system where that is no failure.
	Differed int `json:"differed,omitempty"`
	harness.Counts
	// Failures are in the order of their seeds. Search gives one for each kind, and Save makes that one for each bug.
	Failures []Failure `json:"failures"`
	// Known has one for each file of Campaign.Known, once Save has compared some failure with them.
	Known []Known `json:"known,omitempty"`
	// Uncompared counts the failed runs that were too many to list or to shrink, if all the others of their kind are known.
	Uncompared int `json:"uncompared,omitempty"`
	// StoppedEarly says that FailFast ended the search before its last seed.
	StoppedEarly bool `json:"stopped_early,omitempty"`
	// Holes has one for each known hole that fully explains some failed runs, if the campaign counts those apart.
	Holes []Failure `json:"known_holes,omitempty"`
	// InconclusiveRuns counts the runs whose verdict is unknown. Inconclusive has the lowest few of their seeds.
	InconclusiveRuns int            `json:"inconclusive_runs"`
	Inconclusive     []Inconclusive `json:"inconclusive"`
	// Allowed counts the runs that had each allowed kind of violation, and Probes those that reached each probe.
	Allowed map[string]int `json:"allowed"`
	Probes  map[string]int `json:"probes"`
	// Notes counts the runs that had each note, such as that of a rule that never matched. Generated scenarios give none.
	Notes map[string]int `json:"notes"`
	// Operations counts the calls of each of a user's operations.
	Operations map[string]harness.Calls `json:"operations,omitempty"`
	// CheckersOffRuns counts the runs in which a raw step turned the checkers off.
	CheckersOffRuns int `json:"checkers_off_runs,omitempty"`

	// Abandoned is set if the search ended at a run that loops, and may still be going.
	Abandoned bool `json:"-"`
}

// A Part is the seeds of one shard within a range.
type Part struct {
	Seeds Seeds `json:"seeds"`
	Shard Shard `json:"shard"`
}

func (p Part) String() string {
	if p.Shard.Of > 1 {
		return fmt.Sprintf("seeds %s, shard %s", p.Seeds, p.Shard)
	}
	return fmt.Sprintf("seeds %s", p.Seeds)
}

// Inconclusive is a run that neither passed nor failed.
type Inconclusive struct {
	Seed   sim.Seed `json:"seed"`
	Reason string   `json:"reason"`
	Replay string   `json:"replay"`
}

const (
	mostListed = 10
	// A focus needs one run in focusShare to reach its probe, or else focusEnough of them.
	focusShare, focusEnough = 20, 100
)

func newReport(file string, target Target) *Report {
	r := &Report{
		Version: harness.Version(), File: file, Target: target,
		Parts: []Part{}, Failures: []Failure{}, Inconclusive: []Inconclusive{}, Allowed: map[string]int{}, Probes: map[string]int{},
		Notes: map[string]int{},
	}
	for _, kind := range target.Allow {
		r.Allowed[kind] = 0
	}
	return r
}

func (r *Report) count(t *trial) {
	r.Runs++
	r.Add(t.Counts)
	r.addCalls(t.Operations)
	if t.replayed {
		r.Replayed++
	}
	if t.differed {
		r.Differed++
	}
	if t.CheckersOff {
		r.CheckersOffRuns++
	}
	if r.Target.Scenario != nil {
		for _, note := range t.Notes {
			r.Notes[note]++
		}
	}
	for probe := range t.Probes {
		r.Probes[probe.String()]++
	}
	for kind := range r.Allowed {
		if slices.ContainsFunc(t.Allowed, func(v harness.Violation) bool { return v.Kind == kind }) {
			r.Allowed[kind]++
		}
	}
	for _, hole := range t.holes {
		r.Holes = withFailure(r.Holes, hole, sameHole)
	}
	if t.failure != nil {
		r.addFailure(*t.failure)
	} else if t.Verdict == checker.Unknown {
		r.InconclusiveRuns++
		r.list(Inconclusive{t.Seed, t.Reason, t.replay})
	}
}

func (r *Report) addCalls(operations map[string]harness.Calls) {
	for name, calls := range operations {
		if r.Operations == nil {
			r.Operations = map[string]harness.Calls{}
		}
		sum := r.Operations[name]
		sum.Made += calls.Made
		sum.Succeeded += calls.Succeeded
		r.Operations[name] = sum
	}
}

func (r *Report) addStalled(t *trial) {
	r.Stalled++
	r.list(Inconclusive{t.Seed, fmt.Sprintf("it had not finished after %s, when the search ended", t.took.Round(time.Second)), t.replay})
}

func (r *Report) addFailure(f Failure) { r.Failures = withFailure(r.Failures, f, sameBug) }

func (r *Report) list(runs ...Inconclusive) {
	r.Inconclusive = append(r.Inconclusive, runs...)
	slices.SortFunc(r.Inconclusive, func(a, b Inconclusive) int { return cmp.Compare(a.Seed, b.Seed) })
	r.Inconclusive = r.Inconclusive[:min(len(r.Inconclusive), mostListed)]
}

func (r *Report) decide() {
	r.Verdict, r.Reason = checker.Unknown, ""
	switch focus := r.Target.Focus; {
	case len(r.Failures) > 0:
		r.Verdict = checker.Fail
	case r.Runs == 0:
		r.Reason = "no seed ran to its end"
	case r.Interrupted:
		r.Reason = "the campaign was interrupted"
	case r.Uncompared > 0:
		r.Reason = fmt.Sprintf("there were too many failures to compare %s with the known ones: run fewer seeds, or without the features that fail",
			spelling.Count(r.Uncompared, "failed run"))
	case r.StoppedEarly:
		r.Reason = "the search stopped at a failure that then proved to be a known one"
	case r.Stalled > 0:
		r.Reason = "a seed ran for most of the search, and did not finish"
	case r.InconclusiveRuns > 0:
		r.Reason = fmt.Sprintf("%s %s inconclusive", r.Share(r.InconclusiveRuns), english.PluralWord(r.InconclusiveRuns, "was", "were"))
	case focus != "" && r.Probes[focus]*focusShare < r.Runs && r.Probes[focus] < focusEnough:
		r.Reason = fmt.Sprintf("only %s reached %s", r.Share(r.Probes[focus]), focus)
	default:
		r.Verdict = checker.Pass
	}
}

// Share words some of the report's runs, as in "3 of 200 runs".
func (r *Report) Share(runs int) string {
	return fmt.Sprintf("%d of %d %s", runs, r.Runs, english.PluralWord(r.Runs, "run", ""))
}

// NoteLines returns each note with the number of runs that had it, and one for each operation that never succeeded.
func (r *Report) NoteLines() (lines []string) {
	for _, note := range slices.Sorted(maps.Keys(r.Notes)) {
		lines = append(lines, fmt.Sprintf("note, in %s: %s", r.Share(r.Notes[note]), note))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Operations)) {
		if calls := r.Operations[name]; calls.Succeeded == 0 {
			lines = append(lines, fmt.Sprintf("note: the operation %s never succeeded in %s, so little of it was tested", name, spelling.Count(calls.Made, "call")))
		}
	}
	return lines
}

// Missed returns the probes that no run reached, by name.
func (r *Report) Missed() (probes []string) {
	for probe, runs := range r.Probes {
		if runs == 0 {
			probes = append(probes, probe)
		}
	}
	slices.Sort(probes)
	return probes
}

// FailedRuns counts the runs that failed, of whatever kind.
func (r *Report) FailedRuns() (n int) {
	for _, f := range r.Failures {
		n += f.Count
	}
	return n
}
