package playground

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness/explore"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/harness/shrink"
	"github.com/txnsim/txnsim/internal/spelling"
)

// fuzzSeeds is how many seeds Fuzz tries, from the job's own.
const fuzzSeeds = 1000

func (j *job) explore(ctx context.Context, faults int, progress func(string)) (Reply, error) {
	if j.target.Scenario == nil {
		return Reply{}, errors.New("write a small scenario to explore")
	}
	count := func(r *explore.Report) string {
		return fmt.Sprintf("Orders tried: %d. Outcomes: %d, of which %d fail.", r.Schedules, len(r.Outcomes), len(r.Failures))
	}
	report, err := explore.Explore(ctx, j.plan(), explore.Options{Faults: faults, Progress: func(r *explore.Report) { progress(count(r)) }})
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{Verdict: report.Verdict, Headline: count(report), Details: []string{"The search stopped before it had tried every order."}}
	if report.Complete {
		reply.Details = []string{"The search is complete: " + report.Covers + "."}
	}
	if report.Reason != "" {
		reply.Details = append(reply.Details, "Inconclusive: "+report.Reason+".")
	}
	for i, outcome := range report.Outcomes {
		finding := Finding{
			Title:    fmt.Sprintf("Outcome %d: %s", i+1, outcome.Verdict),
			Details:  append(slices.Clone(outcome.Results), "final: "+outcome.Final),
			Scenario: outcome.Scenario.String(),
		}
		if outcome.Violation != nil {
			finding.Details = append(finding.Details, outcome.Violation.String())
		}
		reply.Findings = append(reply.Findings, finding)
	}
	return reply, nil
}

// fuzz searches one seed at a time. A browser gives Go one thread, so a campaign that ran ahead would never hear of a stop.
func (j *job) fuzz(ctx context.Context, progress func(string)) (Reply, error) {
	campaign := fuzz.Campaign{Target: j.target, Jobs: 1, CountHoles: j.target.Scenario == nil}
	var runs, inconclusive, holes int
	reply := Reply{Verdict: checker.Pass}
	for seed := j.seed; runs < fuzzSeeds && ctx.Err() == nil; seed++ {
		progress(fmt.Sprintf("Seeds tried: %d of %d.", runs, fuzzSeeds))
		campaign.Seeds = fuzz.Seeds{First: seed, Last: seed}
		report, err := campaign.Search(ctx)
		if err != nil {
			return Reply{}, err
		}
		if len(report.Failures) > 0 {
			return j.shrink(ctx, report.Failures[0], progress)
		}
		runs += report.Runs
		inconclusive += report.InconclusiveRuns
		holes += min(len(report.Holes), 1)
		if reply.Details == nil && len(report.Inconclusive) > 0 {
			reply.Details = []string{fmt.Sprintf("Seed %d is inconclusive: %s.", seed, report.Inconclusive[0].Reason)}
		}
	}
	reply.Headline = fmt.Sprintf("Seeds tried, from %d: %d, of which none failed and %d were inconclusive.", j.seed, runs, inconclusive)
	if runs < fuzzSeeds {
		reply.Headline = "Stopped. " + reply.Headline
	}
	if runs < fuzzSeeds || inconclusive > 0 {
		reply.Verdict = checker.Unknown
	}
	if holes > 0 {
		reply.Details = append(reply.Details, fmt.Sprintf("Runs that met a known hole of TiKV or client-go, and are counted apart: %d.", holes))
	}
	return reply, nil
}

func (j *job) shrink(ctx context.Context, failure fuzz.Failure, progress func(string)) (Reply, error) {
	headline := fmt.Sprintf("Seed %d fails: %s.", failure.Seed, failure.Kind)
	progress(headline + " Shrinking it.")
	plan := j.target.At(failure.Seed)
	finding := Finding{Title: "The whole scenario", Details: []string{failure.Message}, Scenario: plan.String()}
	shrunk, err := shrink.Shrink(ctx, plan, shrink.Options{Kind: failure.Kind})
	switch {
	case err == nil:
		finding = Finding{"Shrunk to " + spelling.Count(shrunk.Steps, "step"), []string{shrunk.Violation.String()}, shrunk.Scenario.String()}
	case ctx.Err() == nil:
		return Reply{}, err
	}
	return Reply{Verdict: checker.Fail, Headline: headline, Findings: []Finding{finding}}, nil
}
