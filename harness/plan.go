package harness

import (
	"iter"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/sim"
)

const defaultSeed = 1

// A Plan is a scenario as plain data: a system's set-up, and the steps to run on it. Its String is its file.
type Plan struct {
	System System
	// Name is the file that it came from, if any.
	Name string
	// Comments are the comment lines at the top, without their marks.
	Comments []string
	Seed     sim.Seed
	Layout   Layout
	Settings []Setting
	Defects  []string
	Steps    []Step
}

// A Setting is a name and a value as the user spelt it. Later ones override earlier ones.
type Setting struct{ Name, Value string }

// NewPlan returns the plan of an empty file.
func NewPlan(system System) *Plan {
	return &Plan{System: system, Seed: defaultSeed, Layout: system.Catalog().NewLayout()}
}

// Add appends a step for each action.
func (p *Plan) Add(actions ...Action) {
	for _, action := range actions {
		p.Steps = append(p.Steps, Step{Action: action})
	}
}

// HasDefect reports whether a defect is on.
func (p *Plan) HasDefect(name string) bool {
	return slices.ContainsFunc(p.Defects, func(on string) bool { return strings.EqualFold(on, name) })
}

// Clone returns a copy that shares nothing with p that can change.
func (p *Plan) Clone() *Plan { return p.Rename(sameName) }

// WithoutComments returns a copy that has no comments.
func (p *Plan) WithoutComments() *Plan {
	bare := p.Clone()
	bare.Comments = nil
	for i := range bare.Steps {
		bare.Steps[i].Comments = nil
	}
	return bare
}

func sameName(_ faults.Role, name string) string { return name }

// Rename returns a copy in which each machine, key, value and rule has the name that r gives it.
func (p *Plan) Rename(r faults.Renamer) *Plan {
	r = p.System.Catalog().ThroughAliases(r)
	renamed := *p
	renamed.Comments = slices.Clone(p.Comments)
	renamed.Settings = slices.Clone(p.Settings)
	renamed.Defects = slices.Clone(p.Defects)
	renamed.Layout = p.Layout.Rename(r)
	renamed.Steps = mapSlice(p.Steps, func(step Step) Step { return step.Rename(r) })
	return &renamed
}

// ThroughAliases returns a renamer that shows r the names inside an alias, such as the key of leader(KEY).
func (g *Grammar) ThroughAliases(r faults.Renamer) faults.Renamer {
	if g.Aliases == nil {
		return r
	}
	return func(role faults.Role, name string) string {
		if role == faults.RoleMachine {
			return g.Aliases.Rename(name, r)
		}
		return r(role, name)
	}
}

// Clients returns the script's own clients, in the order of their first steps, armed or not.
func (p *Plan) Clients() []string {
	var names []string
	seen := map[string]bool{"": true}
	for _, step := range p.Steps {
		name := step.Innermost().Traits().Client
		if !seen[name] {
			seen[name] = true
			names = append(names, name)
		}
	}
	return names
}

// ActionsOf yields each step that does an action of type A, armed or not, with that action.
func ActionsOf[A Action](p *Plan) iter.Seq2[Step, A] {
	return func(yield func(Step, A) bool) {
		for _, step := range p.Steps {
			action, ok := step.Innermost().Action.(A)
			if ok && !yield(step, action) {
				return
			}
		}
	}
}
