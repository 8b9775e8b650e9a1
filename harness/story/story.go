// Package story tells why a run of any system went as it did: as a short story, or as a page to step through.
//
// Both come from the run's events, through package transcript. A story compares its run with another, and shows where
// the two part: with the same plan less its defects or, if a run fails without any, with the nearest plan that passes.
package story

import (
	"context"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/sim"
)

// A Story is one run, ready to be told.
type Story struct {
	Result *harness.Result
	// Origin, if set, is a link at the top of the page, to where its reader came from.
	Origin Link

	run *transcript.Transcript
	// notes are the run's, and perhaps one more of the comparison's.
	notes []*transcript.Note
	focus focus

	// other is the run that this one is compared with, or nil.
	other      *otherRun
	divergence divergence
	parting    parting
}

// A Link leads to another page.
type Link struct{ Address, Text string }

// Options can name the run to compare with: the same plan, defects and all, with some changes. The zero Options let the story choose.
type Options struct {
	// Against overrides settings.
	Against []harness.Setting
	// AgainstSeed, if set, replaces the seed.
	AgainstSeed *sim.Seed
	// Purpose can give up the story's Page, which saves much of the memory of a long run.
	Purpose transcript.Purpose
}

// Tell runs a valid plan. It returns an error only if its system cannot boot, or ctx is done.
func Tell(ctx context.Context, plan *harness.Plan) (*Story, error) { return Options{}.Tell(ctx, plan) }

// Tell is the function Tell, with these options. It also fails if they make the plan invalid.
func (o Options) Tell(ctx context.Context, plan *harness.Plan) (*Story, error) {
	run, err := transcript.Of(ctx, plan, o.firstPurpose(plan))
	if err != nil {
		return nil, err
	}
	other, err := o.chooseOther(ctx, run)
	if err != nil {
		return nil, err
	}
	if other == nil {
		return newStory(run, run.Result), nil
	}
	if run.Purpose != other.run.Purpose {
		if run, err = transcript.Of(ctx, plan, other.run.Purpose); err != nil {
			return nil, err
		}
	}
	s := newStory(run, run.Result)
	s.other = other
	s.part()
	s.focus.widen(s.notes, s.parting)
	return s, nil
}

// firstPurpose leaves out what only a comparison needs, unless there is sure to be one. That is much of a long run's memory.
// A run that then turns out to need one is recorded again.
func (o Options) firstPurpose(plan *harness.Plan) transcript.Purpose {
	switch {
	case o.Purpose == transcript.ForPage:
		return transcript.ForPage
	case o.namesOther() || len(plan.Defects) > 0:
		return transcript.ForText
	}
	return transcript.ForNotes
}

// TellOnce is Tell with no second run to compare with, for a system whose runs cannot be repeated.
func TellOnce(ctx context.Context, plan *harness.Plan) (*Story, error) {
	run, err := transcript.Of(ctx, plan, transcript.ForPage)
	if err != nil {
		return nil, err
	}
	return newStory(run, run.Result), nil
}

func newStory(run *transcript.Transcript, result *harness.Result) *Story {
	return &Story{Result: result, run: run, notes: run.Notes, focus: focusOf(run, result.Violations)}
}
