// Package explain tells why a run went as it did: as a short story, or as a page to step through.
//
// Both are derived from the run's events. Where a defect is on, the scenario also runs without it,
// and the story shows where the two runs part.
package explain

import (
	"context"

	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/explain/internal/tale"
	"github.com/txnsim/txnsim/scenarios/script"
)

// A Story is one run, ready to be told.
type Story struct {
	Result *scenarios.Result

	scenario *script.Scenario
	run      *tale.Tale
	sound    *tale.Tale // the same scenario without its defects, if it has any
	focus    focus
	parting  parting
}

// Tell runs a scenario. It returns an error only if the settings are wrong, or ctx is done.
func Tell(ctx context.Context, s *script.Scenario) (*Story, error) { return tell(ctx, s, nil, nil) }

// tell shows the events of the run, and of the sound one, to their watchers.
func tell(ctx context.Context, s *script.Scenario, watchRun, watchSound tale.Watcher) (*Story, error) {
	run, err := tale.Of(ctx, s, watchRun)
	if err != nil {
		return nil, err
	}
	story := &Story{Result: run.Result, scenario: s, run: run, focus: focusOf(run)}
	if len(s.Defects) > 0 {
		mended := s.Clone()
		mended.Defects = nil
		if story.sound, err = tale.Of(ctx, mended, watchSound); err != nil {
			return nil, err
		}
		story.parting = part(run, story.sound, &story.focus)
		story.focus.widen(run, story.parting)
	}
	return story, nil
}
