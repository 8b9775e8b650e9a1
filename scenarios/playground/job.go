package playground

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/learn"
	"github.com/txnsim/txnsim/sim"
)

// fileName is what messages call the editor's text.
const fileName = "scenario"

// A job is a request that has no mistake.
type job struct {
	target fuzz.Target
	seed   sim.Seed
	// challenge is set if the page was opened with one.
	challenge *learn.Challenge
	// edited says that the page was opened with a lesson, and that this is no longer the lesson's run.
	edited bool
}

func newJob(request Request) (*job, error) {
	j := &job{seed: 1}
	target := fuzz.Target{System: scenarios.Model, Settings: strings.Fields(request.Settings), Defects: request.Defects}
	var err error
	if strings.TrimSpace(request.Scenario) != "" {
		target.Scenario, err = scenarios.Parse(fileName, strings.NewReader(request.Scenario))
		if err != nil {
			return nil, err
		}
		j.seed = target.Scenario.Seed
	}
	j.target, err = target.Checked()
	if err != nil {
		return nil, err
	}
	if text := strings.TrimSpace(request.Seed); text != "" {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the seed must be a whole number below 2^64, and not %q", text)
		}
		j.seed = sim.Seed(seed)
	}
	if request.Lesson == "" {
		return j, nil
	}
	lesson, act, err := lessonOf(request)
	if err != nil {
		return nil, err
	}
	j.challenge = lesson.Challenge
	if act != nil && j.plan().WithoutComments().String() != act.Scenario.WithoutComments().String() {
		j.edited = true
		dropNarration(j.target.Scenario, act.Scenario)
	}
	return j, nil
}

func (j *job) plan() *harness.Plan { return j.target.At(j.seed) }

// lessonOf returns no act for a challenge.
func lessonOf(request Request) (*learn.Lesson, *learn.Act, error) {
	lesson, err := learn.Parse("lesson.sim", strings.NewReader(request.Lesson))
	switch {
	case err != nil:
		// The error is not wrapped, because its line is not one of the editor's.
		return nil, nil, fmt.Errorf("the lesson cannot be read: %s", err.Error())
	case lesson.Challenge != nil:
		return lesson, nil, nil
	case request.Act < 0 || request.Act >= len(lesson.Acts):
		return nil, nil, fmt.Errorf("the lesson has no run %d", request.Act+1)
	}
	return lesson, &lesson.Acts[request.Act], nil
}

// dropNarration removes the lesson's comments, which tell of another run, and keeps the student's own.
func dropNarration(edited, lesson *harness.Plan) {
	if edited == nil {
		return
	}
	narration := slices.Clone(lesson.Comments)
	for _, step := range lesson.Steps {
		narration = append(narration, step.Comments...)
	}
	isNarration := func(comment string) bool { return slices.Contains(narration, comment) }
	for i := range edited.Steps {
		edited.Steps[i].Comments = slices.DeleteFunc(edited.Steps[i].Comments, isNarration)
	}
}
