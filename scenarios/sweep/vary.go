package sweep

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios/script"
)

// An Axis is something to vary: a setting, an option of every workload step, or "defect", whose values can include "none".
type Axis struct {
	Name   string
	Values []string
}

const (
	scenarioAxis = "scenario"
	defectAxis   = "defect"
	noDefect     = "none"
)

// ParseAxis reads NAME=A,B,C.
func ParseAxis(text string) (Axis, error) {
	name, list, _ := strings.Cut(text, "=")
	values := strings.Split(list, ",")
	for i := range values {
		values[i] = strings.TrimSpace(values[i])
		if values[i] == "" {
			return Axis{}, fmt.Errorf("cannot vary %.64q: write NAME=A,B,C", text)
		}
	}
	return Axis{strings.TrimSpace(name), values}, nil
}

// axes returns the plan's axes with their names spelt out, the compared one first.
func (p *Plan) axes() ([]Axis, error) {
	var axes []Axis
	if len(p.Scenarios) > 1 || len(p.Vary) == 0 {
		axes = append(axes, Axis{scenarioAxis, scenarioNames(p.Scenarios)})
	}
	valid := append(script.WorkloadOptions(), defectAxis)
	for _, setting := range config.Settings() {
		valid = append(valid, setting.Name)
	}
	for _, axis := range p.Vary {
		name, err := spelling.Spell("setting or workload option", axis.Name, valid)
		switch {
		case err != nil:
			return nil, err
		case len(axis.Values) == 0:
			return nil, fmt.Errorf("%s has no values", name)
		case slices.Contains(axisNames(axes), name):
			return nil, fmt.Errorf("%s is varied twice", name)
		}
		axes = append(axes, Axis{name, axis.Values})
	}
	compared, err := spelling.Spell("thing to compare", cmp.Or(p.Compare, axes[0].Name), axisNames(axes))
	if err != nil {
		return nil, err
	}
	i := slices.Index(axisNames(axes), compared)
	return slices.Concat(axes[i:i+1], axes[:i], axes[i+1:]), nil
}

func axisNames(axes []Axis) (names []string) {
	for _, axis := range axes {
		names = append(names, axis.Name)
	}
	return names
}

// scenarioNames drops folders and extensions, if that leaves the names apart.
func scenarioNames(all []*script.Scenario) []string {
	var short, long []string
	for _, s := range all {
		short = append(short, strings.TrimSuffix(filepath.Base(s.Name), ".sim"))
		long = append(long, s.Name)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(short)))) < len(short) {
		return long
	}
	return short
}

// variants returns every combination of values. The first axis turns fastest, so a variant follows its baseline.
func (p *Plan) variants(axes []Axis) ([]*Variant, error) {
	count := 1
	for _, axis := range axes {
		count *= len(axis.Values)
		if count > mostVariants {
			return nil, fmt.Errorf("a sweep has at most %d variants", mostVariants)
		}
	}
	variants := make([]*Variant, count)
	for i := range variants {
		v := &Variant{Baseline: i - i%len(axes[0].Values), Notes: map[string]int{}}
		rest, source := i, p.Scenarios[0]
		for _, axis := range axes {
			pick := rest % len(axis.Values)
			rest /= len(axis.Values)
			v.Values = append(v.Values, axis.Values[pick])
			if axis.Name == scenarioAxis {
				source = p.Scenarios[pick]
			}
		}
		v.scenario = source.Clone()
		for j, axis := range axes {
			if err := set(v.scenario, axis.Name, v.Values[j]); err != nil {
				return nil, err
			}
		}
		if err := v.scenario.Validate(); err != nil {
			return nil, err
		}
		variants[i] = v
	}
	return variants, nil
}

func set(s *script.Scenario, name, value string) error {
	switch {
	case name == scenarioAxis:
	case slices.Contains(script.WorkloadOptions(), name):
		return setWorkloads(s, name, value)
	case name != defectAxis:
		s.Settings = append(s.Settings, harness.Setting{Name: name, Value: value})
	case !strings.EqualFold(value, noDefect):
		s.Defects = append(s.Defects, value)
	}
	_, err := script.Config(s)
	return err
}

func setWorkloads(s *script.Scenario, name, value string) error {
	found := false
	for i, step := range s.Steps {
		if w, ok := step.Innermost().Action.(script.Workload); ok {
			if err := w.Set(name, value); err != nil {
				return err
			}
			s.Steps[i] = withInnermost(step, w)
			found = true
		}
	}
	if !found {
		return fmt.Errorf("%s: %s is an option of a workload, and there is no workload step", s.Name, name)
	}
	return nil
}

func withInnermost(step harness.Step, action harness.Action) harness.Step {
	switch armed := step.Action.(type) {
	case harness.At:
		armed.Step = withInnermost(armed.Step, action)
		step.Action = armed
	case harness.On:
		armed.Step = withInnermost(armed.Step, action)
		step.Action = armed
	default:
		step.Action = action
	}
	return step
}
