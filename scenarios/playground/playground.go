// Package playground does the work of the page on which a user edits and runs scenarios. Command simwasm carries it
// into a browser, the folder site has the page, and the script build puts them together.
package playground

import (
	"context"
	"errors"
	"fmt"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story"
)

// An Action is what a request asks for.
type Action string

// The actions.
const (
	Open        Action = "open"  // gives what the page needs to start
	Check       Action = "check" // only looks for a mistake
	Run         Action = "run"
	Explain     Action = "explain"
	StepThrough Action = "step-through" // gives only the page of the run
	Explore     Action = "explore"
	Fuzz        Action = "fuzz"
	Judge       Action = "judge" // takes the scenario as the answer to a challenge
)

// A Request is an action, and the page's fields as the user typed them.
type Request struct {
	Action Action `json:"action"`
	// Scenario is the editor's text. If it is empty, the seed generates one.
	Scenario string `json:"scenario"`
	// Seed overrides the scenario's, unless it is empty.
	Seed string `json:"seed"`
	// Settings are NAME=VALUE pairs, with spaces between them.
	Settings string   `json:"settings"`
	Defects  []string `json:"defects"`
	// Faults bounds the faults that Explore adds to an order.
	Faults int `json:"faults"`
	// Lesson is the file of the lesson or challenge that the page was opened with, if any. Act counts its runs from zero.
	Lesson string `json:"lesson"`
	Act    int    `json:"act"`
}

// A Reply is what the page shows. All its strings but Page are plain text.
type Reply struct {
	Mistake *Mistake `json:"mistake,omitempty"`
	Opening *Opening `json:"opening,omitempty"`

	Verdict  checker.Verdict `json:"verdict,omitempty"`
	Headline string          `json:"headline,omitempty"`
	Details  []string        `json:"details,omitempty"`
	// Changes are the results that differ from the lesson's, after an edit.
	Changes []string     `json:"changes,omitempty"`
	Digest  string       `json:"digest,omitempty"`
	Story   *story.Prose `json:"story,omitempty"`
	// Page is the HTML page that steps through the run.
	Page     string    `json:"page,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
}

// A Mistake is why a request could not be served. Line is zero unless it is in the scenario.
type Mistake struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// A Finding is a scenario that a search has found.
type Finding struct {
	Title    string   `json:"title"`
	Details  []string `json:"details"`
	Scenario string   `json:"scenario"`
}

// Serve answers a request. A search tells progress how far it has come, and reports what it has found if ctx ends first.
func Serve(ctx context.Context, request Request, progress func(string)) Reply {
	reply, err := serve(ctx, request, progress)
	if err == nil {
		return reply
	}
	if errors.Is(err, context.Canceled) {
		return Reply{Verdict: checker.Unknown, Headline: "Stopped."}
	}
	if located, ok := errors.AsType[*harness.Error](err); ok {
		return Reply{Mistake: &Mistake{Line: located.Line, Message: located.Err.Error()}}
	}
	return Reply{Mistake: &Mistake{Message: err.Error()}}
}

func serve(ctx context.Context, request Request, progress func(string)) (Reply, error) {
	if request.Action == Open {
		return open(request)
	}
	j, err := newJob(request)
	if err != nil {
		return Reply{}, err
	}
	switch request.Action {
	case Check:
		return Reply{}, nil
	case Run:
		return j.run(ctx)
	case Explain:
		return j.explain(ctx)
	case StepThrough:
		return j.stepThrough(ctx)
	case Judge:
		return j.judge(ctx)
	case Explore:
		return j.explore(ctx, request.Faults, progress)
	case Fuzz:
		return j.fuzz(ctx, progress)
	}
	return Reply{}, fmt.Errorf("there is no action %q", request.Action)
}
