package fuzz

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/terminal"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/sim"
)

// A Target is what runs under each seed. With no Scenario, it runs the one that the seed generates.
type Target struct {
	// System is needed only where there is no Scenario.
	System harness.System `json:"-"`
	// Scenario, if set, runs in place of a generated one.
	Scenario *harness.Plan `json:"-"`
	// Settings, each NAME=VALUE, override the scenario's.
	Settings []string `json:"settings,omitempty"`
	// Defects are switched on beside the scenario's.
	Defects []string `json:"defects,omitempty"`
	// Focus is a probe at which most random faults are aimed.
	Focus string `json:"focus,omitempty"`
	// Without names the features that generated scenarios must not use.
	Without []string `json:"without,omitempty"`
	// Allow names the kinds of violation that are counted, but fail nothing.
	Allow []string `json:"allow,omitempty"`
	// Guided marks the target of a search that a corpus guided. Its seeds do not say which scenarios ran.
	Guided bool `json:"guided,omitempty"`

	guidance *guidance
}

// Checked returns t with its probe and kinds spelt as they are listed, or else its first mistake.
// The other methods need a target that has passed.
func (t Target) Checked() (Target, error) {
	if t.Scenario != nil {
		t.System = t.Scenario.System
	}
	if t.System == nil {
		return t, errors.New("a target needs a system or a scenario")
	}
	var err error
	if t.Focus != "" {
		if t.Focus, err = spelling.Spell("probe", t.Focus, t.System.Catalog().ProbeNames()); err != nil {
			return t, err
		}
	}
	if t.Without, err = t.checkedFeatures(); err != nil {
		return t, err
	}
	t.Allow = slices.Clone(t.Allow)
	for i, kind := range t.Allow {
		if t.Allow[i], err = spelling.Spell("violation", kind, t.System.Catalog().KindNames()); err != nil {
			return t, err
		}
	}
	for _, pair := range t.Settings {
		if !strings.Contains(pair, "=") {
			return t, fmt.Errorf("setting %q: write NAME=VALUE", pair)
		}
	}
	if err = t.override(harness.NewPlan(t.System)).Validate(); err != nil || t.Scenario == nil {
		return t, errors.Unwrap(err)
	}
	return t, t.At(t.Scenario.Seed).Validate()
}

// checkedFeatures sorts them, so that the order in which a user typed them makes no other campaign.
func (t Target) checkedFeatures() (features []string, err error) {
	if len(t.Without) > 0 && t.Scenario != nil {
		return nil, errors.New("features can be left out only of generated scenarios: a file runs as it is written")
	}
	for _, name := range t.Without {
		feature, err := spelling.Spell("feature", strings.TrimSpace(name), t.System.Catalog().FeatureNames())
		if err != nil {
			return nil, err
		}
		features = append(features, feature)
	}
	slices.Sort(features)
	return slices.Compact(features), nil
}

// At returns the scenario that runs under a seed. The caller may change it.
func (t Target) At(seed sim.Seed) *harness.Plan {
	if run, found := t.guidance.runOf(seed); found {
		return t.withDefects(run.plan.Clone())
	}
	if t.Scenario == nil {
		return t.withDefects(harness.Generate(t.System, seed, t.GeneratorOptions()))
	}
	s := t.Scenario.Clone()
	s.Seed = seed
	if t.Focus != "" {
		aim(s, t.Focus)
	}
	return t.override(s)
}

// GeneratorOptions returns what the generator needs to know of the target.
func (t Target) GeneratorOptions() harness.Focus {
	return harness.Focus{Probe: t.Focus, Settings: t.settings(), Without: t.Without}
}

func (t Target) settings() (settings []harness.Setting) {
	for _, pair := range t.Settings {
		name, value, _ := strings.Cut(pair, "=")
		settings = append(settings, harness.Setting{Name: name, Value: value})
	}
	return settings
}

func (t Target) override(s *harness.Plan) *harness.Plan {
	s.Settings = append(s.Settings, t.settings()...)
	return t.withDefects(s)
}

func (t Target) withDefects(s *harness.Plan) *harness.Plan {
	for _, name := range t.Defects {
		if !slices.Contains(s.Defects, name) {
			s.Defects = append(s.Defects, name)
		}
	}
	return s
}

// aim points a scenario's random faults at a probe, and gives it some if it has none.
func aim(s *harness.Plan, probe string) {
	found := false
	aimed := func(step harness.Step) harness.Step {
		if random, ok := step.Action.(harness.RandomFaults); ok {
			random.Focus = probe
			step.Action = random
			found = true
		}
		return step
	}
	for i, step := range s.Steps {
		s.Steps[i] = step.Rewrite(aimed)
	}
	if !found {
		s.Steps = slices.Insert(s.Steps, 0, harness.Step{Action: harness.RandomFaults{Focus: probe}})
	}
}

// File is the name of the target's scenario. It is empty if seeds generate theirs.
func (t Target) File() string {
	if t.Scenario == nil {
		return ""
	}
	return t.Scenario.Name
}

// contentDigest stands for what the target's scenario does, whatever its name, comments, layout and seed line.
// It is empty if seeds generate their scenarios.
func (t Target) contentDigest() string {
	if t.Scenario == nil {
		return ""
	}
	s := t.Scenario.WithoutComments()
	s.Seed = 0
	sum := sha256.Sum256([]byte(s.String()))
	return fmt.Sprintf("%.8x", sum[:])
}

// Replay returns the shell command that runs the target under a seed. Program is how the shell starts the system's command.
func (t Target) Replay(program string, seed sim.Seed) string {
	if run, found := t.guidance.runOf(seed); found {
		return t.ReplaySaved(program, run.file)
	}
	return command(program, t.File(), append([]string{"--seed", fmt.Sprint(seed)}, t.flags()...))
}

// ReplaySaved returns the shell command that runs a failure of the target from its saved file, which holds all but Allow.
func (t Target) ReplaySaved(program, file string) string {
	return command(program, file, Target{Allow: t.Allow}.flags())
}

func (t Target) flags() (words []string) {
	add := func(flag string, values ...string) {
		for _, value := range values {
			words = append(words, flag, value)
		}
	}
	add("--set", t.Settings...)
	add("--defect", t.Defects...)
	if t.Focus != "" {
		add("--focus", t.Focus)
	}
	if len(t.Without) > 0 {
		add("--without", strings.Join(t.Without, ","))
	}
	add("--allow", t.Allow...)
	return words
}

func command(program, file string, flags []string) string {
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	if file != "" {
		flags = slices.Insert(flags, 0, file)
	}
	return program + " run " + terminal.Command(flags...)
}

// ErrNoFiles is Load's error for a folder that has nothing to load.
var ErrNoFiles = errors.New("the folder has no .sim file")

// Load reads a scenario file, or every .sim file under a folder, in the order of their paths.
func Load(system harness.System, path string) ([]*harness.Plan, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		s, err := harness.Load(system, path)
		if err != nil {
			return nil, err
		}
		return []*harness.Plan{s}, nil
	}
	var found []*harness.Plan
	// The separator makes the walk enter a folder that is named by a symbolic link.
	err := filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.EqualFold(filepath.Ext(file), ".sim") {
			return err
		}
		s, err := harness.Load(system, file)
		found = append(found, s)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s: %w", path, ErrNoFiles)
	}
	return found, nil
}
