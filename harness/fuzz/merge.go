package fuzz

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/textfile"
	"github.com/txnsim/txnsim/harness"
)

// maxReportSize is in bytes, and far above that of any real report.
const maxReportSize = 64 << 20

// ReadReports reads the JSON of one report, or of several in a row. It follows a byte-order mark, which PowerShell's > writes.
func ReadReports(in io.Reader) (reports []*Report, err error) {
	text := textfile.NewReader(io.LimitReader(in, maxReportSize))
	decoder := json.NewDecoder(text)
	for {
		r := new(Report)
		err := decoder.Decode(r)
		switch {
		case errors.Is(err, io.EOF) && reports != nil:
			return reports, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("the report is empty")
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errors.New("the report is cut off")
		case err != nil:
			return nil, fmt.Errorf("not a report of fuzz --json: %w", err)
		case r.Version == "" || len(r.asked()) == 0 || r.Probes == nil:
			return nil, errors.New("not a report of fuzz --json: it needs a version, parts and probes")
		}
		reports = append(reports, r)
	}
}

// Merge returns the report that one process would have given for the seeds of them all.
// It refuses reports that share a seed, or may differ in build, scenario or flags.
// If a seed of any report's range is in no report, the result cannot be a pass.
func Merge(reports ...*Report) (*Report, error) {
	if len(reports) == 0 {
		return nil, errors.New("there is no report to merge")
	}
	first := reports[0]
	all := newReport(first.File, first.Target)
	all.Version, all.Content = first.Version, first.Content
	for _, r := range reports[1:] {
		if err := first.sameCampaign(r); err != nil {
			return nil, err
		}
	}
	var asked []Part
	for _, r := range reports {
		asked = append(asked, r.asked()...)
		for _, part := range r.Parts {
			if i := slices.IndexFunc(all.Parts, part.overlaps); i >= 0 {
				return nil, fmt.Errorf("two reports count the same runs: %s and %s", all.Parts[i], part)
			}
			all.Parts = append(all.Parts, part)
		}
		all.add(r)
	}
	slices.SortFunc(all.Parts, compareParts)
	slices.SortFunc(asked, compareParts)
	if !slices.Equal(asked, all.Parts) {
		all.Asked = asked
	}
	all.decide()
	if reason := all.unaccounted(); reason != "" && all.Verdict != checker.Fail {
		all.Verdict, all.Reason = checker.Unknown, reason
	}
	return all, nil
}

func compareParts(a, b Part) int {
	return cmp.Or(cmp.Compare(a.Seeds.First, b.Seeds.First), cmp.Compare(a.Shard.Of, b.Shard.Of), cmp.Compare(a.Shard.Index, b.Shard.Index))
}

// sameCampaign returns an error unless each seed is sure to mean the same run in both reports.
func (r *Report) sameCampaign(other *Report) error {
	switch {
	case r.Version != other.Version:
		return fmt.Errorf("the reports are of different versions: %s and %s", r.Version, other.Version)
	case !harness.NamesOneBuild(r.Version):
		return fmt.Errorf("the version %s names no build, so the reports may be of different ones: run the shards again", r.Version)
	case r.File != "" && r.Content == "":
		return fmt.Errorf("a report does not say what %s held: run the shards again", r.File)
	case r.Content != other.Content && r.File == other.File:
		return fmt.Errorf("the reports are of different campaigns: %s had different contents", r.File)
	case r.Target.Guided != other.Target.Guided:
		return errors.New("the reports are of different campaigns: a corpus guided only one, so their seeds mean different runs")
	case r.Content != other.Content || !slices.Equal(r.Target.flags(), other.Target.flags()):
		return fmt.Errorf("the reports are of different campaigns: %s and %s", r.subject(), other.subject())
	}
	return nil
}

func (r *Report) subject() string {
	return fmt.Sprintf("%s %q", cmp.Or(r.File, "generated scenarios"), r.Target.flags())
}

func (r *Report) add(other *Report) {
	r.Runs += other.Runs
	r.Replayed += other.Replayed
	r.Differed += other.Differed
	r.Stalled += other.Stalled
	r.InconclusiveRuns += other.InconclusiveRuns
	r.Interrupted = r.Interrupted || other.Interrupted
	r.Add(other.Counts)
	r.addCalls(other.Operations)
	r.list(other.Inconclusive...)
	for _, f := range other.Failures {
		r.addFailure(f)
	}
	for _, hole := range other.Holes {
		r.Holes = withFailure(r.Holes, hole, sameHole)
	}
	for _, known := range other.Known {
		r.addKnown(known)
	}
	r.Uncompared += other.Uncompared
	r.StoppedEarly = r.StoppedEarly || other.StoppedEarly
	for kind, runs := range other.Allowed {
		r.Allowed[kind] += runs
	}
	r.CheckersOffRuns += other.CheckersOffRuns
	for note, runs := range other.Notes {
		r.Notes[note] += runs
	}
	for probe, runs := range other.Probes {
		r.Probes[probe] += runs
	}
}
