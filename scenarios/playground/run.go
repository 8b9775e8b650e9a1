package playground

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story"
)

func (j *job) run(ctx context.Context) (Reply, error) {
	result, err := harness.Run(ctx, j.plan(), harness.Options{})
	if err != nil {
		return Reply{}, err
	}
	return j.describe(result), nil
}

func (j *job) explain(ctx context.Context) (Reply, error) {
	told, err := story.Tell(ctx, j.plan())
	if err != nil {
		return Reply{}, err
	}
	prose, err := told.Prose()
	if err != nil {
		return Reply{}, err
	}
	reply := j.describe(told.Result)
	reply.Details = nil // The story ends with them.
	reply.Story = &prose
	return reply, nil
}

// stepThrough is apart from explain, because the page takes longer to make than the story, and is wanted less often.
func (j *job) stepThrough(ctx context.Context) (Reply, error) {
	var page strings.Builder
	if _, err := story.WritePage(ctx, &page, j.plan()); err != nil {
		return Reply{}, err
	}
	return Reply{Page: page.String()}, nil
}

func (j *job) judge(ctx context.Context) (Reply, error) {
	if j.challenge == nil {
		return Reply{}, errors.New("no challenge is open")
	}
	if j.target.Scenario == nil {
		return Reply{}, errors.New("the answer is empty")
	}
	judgement, err := j.challenge.Judge(ctx, j.plan())
	if err != nil {
		return Reply{}, err
	}
	if judgement.Solved {
		return Reply{Verdict: checker.Pass, Headline: "Solved.", Details: []string{judgement.Reason}}, nil
	}
	return Reply{Verdict: checker.Fail, Headline: "Not yet.", Details: []string{judgement.Reason}}, nil
}

// describe words a result. In an edited lesson, an unmet expectation is what the student has changed, and no failure.
func (j *job) describe(r *harness.Result) Reply {
	reply := Reply{Verdict: r.Verdict, Digest: r.Digest.String()}
	brokenRule := ""
	for _, v := range r.Violations {
		if v.Kind == harness.KindExpectation && j.edited {
			reply.Changes = append(reply.Changes, v.Message)
			continue
		}
		reply.Details = append(reply.Details, v.String())
		if v.Kind != harness.KindExpectation && brokenRule == "" {
			brokenRule = v.Kind
		}
	}
	switch {
	case r.Verdict == checker.Unknown:
		reply.Headline = "Inconclusive: " + r.Reason + "."
	case brokenRule != "" && r.Verdict == checker.Pass:
		reply.Headline = "A rule is broken, as the scenario expects: " + brokenRule + "."
	case brokenRule != "":
		reply.Headline = "A rule is broken: " + brokenRule + "."
	case reply.Changes != nil:
		reply.Verdict = "" // It is neither a pass nor a failure.
		reply.Headline = "Your edit has changed the outcome."
	case r.Verdict == checker.Fail:
		reply.Headline = "The run is not as the scenario expects."
	case r.CheckersOff:
		reply.Headline = "The expectations hold, but " + harness.CheckersOffText + "."
	default:
		reply.Headline = "No rule was broken."
	}
	reply.Details = append(reply.Details, r.Notes...)
	reply.Details = append(reply.Details, fmt.Sprintf("Seed %d: %d committed, %d aborted, %d unknown.", r.Seed, r.Committed, r.Aborted, r.Unknown))
	return reply
}
