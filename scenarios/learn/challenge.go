package learn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
)

// A Challenge asks for steps that turn a defect into a violation. Its file is one solution.
type Challenge struct {
	Task    string   `json:"task"`
	Hint    string   `json:"hint,omitempty"`
	Defects []string `json:"defects"`
	// Goal is the kind of violation to bring about.
	Goal string `json:"goal"`
	// Start is the file that a student begins with: the solution's set-up, and none of its steps.
	Start    string           `json:"start"`
	Solution *script.Scenario `json:"-"`
}

// A Judgement is what came of an answer to a challenge.
type Judgement struct {
	Solved bool   `json:"solved"`
	Reason string `json:"reason"`
}

func (l *Lesson) stageChallenge(body []string) (err error) {
	c := l.Challenge
	c.Solution, err = scenarios.Parse(l.File(), strings.NewReader(strings.Join(body, "\n")))
	if err != nil {
		return err
	}
	c.Defects = c.Solution.Defects
	var goals []string
	for _, expected := range harness.ActionsOf[harness.ExpectViolation](c.Solution) {
		goals = append(goals, expected.Kind)
	}
	if len(c.Defects) == 0 || len(goals) != 1 || goals[0] == "" {
		return errors.New(`a challenge needs a "defect" line, and one "expect violation KIND" as its goal`)
	}
	c.Goal = goals[0]
	start := c.Solution.Clone()
	start.Comments = []string{l.Title}
	start.Steps = nil
	c.Start = strings.TrimSpace(start.String()) + "\n\n# Your steps go here.\n"
	return nil
}

// attemptOf returns an answer as it is judged: with the challenge's defects and no others, whatever it names itself.
func (c *Challenge) attemptOf(answer *script.Scenario) *script.Scenario {
	attempt := answer.Clone()
	attempt.Defects = slices.Clone(c.Defects)
	return attempt
}

// Judge runs an answer with the challenge's defects and without. It is solved if the first run has the goal's violation,
// and the second breaks no rule. The answer's own expectations count for nothing.
func (c *Challenge) Judge(ctx context.Context, answer *script.Scenario) (Judgement, error) {
	if slices.ContainsFunc(answer.Steps, func(s harness.Step) bool { return s.Innermost().Traits().Generates }) {
		return Judgement{Reason: "Write the steps yourself: an answer may have no workload and no random faults."}, nil
	}
	options := scenarios.Options{Allow: []string{harness.KindExpectation}}
	attempt := c.attemptOf(answer)
	with, err := scenarios.Run(ctx, attempt, options)
	if err != nil {
		return Judgement{}, err
	}
	goal := slices.IndexFunc(with.Violations, func(v scenarios.Violation) bool { return v.Kind == c.Goal })
	switch {
	case with.CheckersOff:
		return Judgement{Reason: "The answer cannot be judged: " + harness.CheckersOffText + "."}, nil
	case len(with.Violations) == 0:
		return Judgement{Reason: fmt.Sprintf("With the defect, these steps break no rule. The goal is %s.", c.Goal)}, nil
	case goal < 0:
		return Judgement{Reason: fmt.Sprintf("With the defect, these steps give %s. The goal is %s.", with.Violations[0].Kind, c.Goal)}, nil
	}
	attempt.Defects = nil
	without, err := scenarios.Run(ctx, attempt, options)
	if err != nil {
		return Judgement{}, err
	}
	switch {
	case len(without.Violations) > 0:
		return Judgement{Reason: fmt.Sprintf("These steps break a rule even without the defect: %s.", without.Violations[0])}, nil
	case without.Verdict != checker.Pass:
		return Judgement{Reason: fmt.Sprintf("Without the defect, the run is inconclusive: %s.", without.Reason)}, nil
	}
	return Judgement{Solved: true, Reason: fmt.Sprintf("With the defect, %s. Without it, no rule is broken.", with.Violations[goal])}, nil
}
