package harness

import (
	"slices"
	"strings"

	"github.com/txnsim/txnsim/faults"
)

// A Feature is something that a campaign can keep out of its generated plans, so that a bug in it does not hide others.
// A step whose first word is the feature's name is left out, and so is the kind of random fault that has that name.
type Feature struct {
	Name, Summary string
	// FaultKinds are the other kinds of random fault that would use the feature.
	FaultKinds []string
	// Avoid, if set, returns an action that does without the feature: the given one, if it already does.
	Avoid func(Action) Action
}

// AllFeatures lists the system's own features, and then each kind of random fault that is not among them.
func (c *Catalog) AllFeatures() []Feature {
	features := slices.Clone(c.Features)
	for _, kind := range c.FaultKinds {
		feature := Feature{Name: kind.Name, Summary: kind.Summary}
		if kind.Name == "crash" {
			feature.Summary = "any machine crashes"
			feature.FaultKinds = []string{"reboot", "crash-client"}
		}
		if !slices.ContainsFunc(c.Features, func(own Feature) bool { return own.Name == kind.Name }) {
			features = append(features, feature)
		}
	}
	return features
}

// FeatureNames returns the names of AllFeatures.
func (c *Catalog) FeatureNames() []string {
	return mapSlice(c.AllFeatures(), func(f Feature) string { return f.Name })
}

func (c *Catalog) featuresNamed(names []string) []Feature {
	if len(names) == 0 {
		return nil
	}
	return slices.DeleteFunc(c.AllFeatures(), func(f Feature) bool { return !slices.Contains(names, f.Name) })
}

// KindsWithout returns those of some kinds of random fault that use none of the named features.
func (c *Catalog) KindsWithout(kinds, features []string) []string {
	for _, feature := range c.featuresNamed(features) {
		uses := func(kind string) bool { return kind == feature.Name || slices.Contains(feature.FaultKinds, kind) }
		kinds = slices.DeleteFunc(slices.Clone(kinds), uses)
	}
	return kinds
}

// leaveOut rewrites a generated plan so that it uses none of the named features.
func (p *Plan) leaveOut(names []string) {
	catalog := p.System.Catalog()
	features := catalog.featuresNamed(names)
	avoid := func(step Step) Step {
		for _, feature := range features {
			if feature.Avoid != nil {
				step.Action = feature.Avoid(step.Action)
			}
		}
		if random, ok := step.Action.(RandomFaults); ok {
			if len(random.Only) == 0 {
				random.Only = catalog.FaultKindNames()
			}
			random.Only = catalog.KindsWithout(random.Only, names)
			step.Action = random
		}
		return step
	}
	p.Steps = mapSlice(p.Steps, func(step Step) Step { return step.Rewrite(avoid) })
	p.DeleteSteps(func(step Step) bool {
		random, isRandom := step.Innermost().Action.(RandomFaults)
		return slices.Contains(names, step.Verb()) || isRandom && len(random.Only) == 0
	})
}

// DeleteSteps removes the unwanted steps, and the release of each rule that goes with them.
func (p *Plan) DeleteSteps(unwanted func(Step) bool) {
	var steps []Step
	rules := map[string]bool{}
	for _, step := range p.Steps {
		release, isRelease := FaultOf[faults.Release](step)
		if unwanted(step) || isRelease && !rules[release.Name] {
			continue
		}
		if rule, ok := FaultOf[faults.Rule](step); ok {
			rules[rule.Name] = true
		}
		steps = append(steps, step)
	}
	p.Steps = steps
}

// Verb returns the word that says what the innermost step does: its first, or the one after its client.
func (s Step) Verb() string {
	inner := s.Innermost()
	if client := inner.Traits().Client; client != "" {
		// A client's name may be quoted, and have spaces in it.
		inner = inner.Rename(func(faults.Role, string) string { return "name" })
		return strings.Fields(inner.Action.String())[1]
	}
	verb, _, _ := strings.Cut(inner.Action.String(), " ")
	return verb
}
