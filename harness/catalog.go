package harness

import (
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/sim"
)

// A Catalog is all that one system's plans can name.
type Catalog struct {
	// MostEvents, unless zero, is far above the events of any generated scenario. A campaign takes a run that passes it for a loop.
	MostEvents uint64
	// Program is the command that runs the system's plans, as printed in a replay command.
	Program string
	// Summary says in a line what the system is.
	Summary string
	// CountsOperations is set if a Result's counts are of single operations, and not of transactions.
	CountsOperations bool

	Points     *sim.Catalog
	Settings   []SettingInfo
	Defects    []DefectInfo
	Workloads  []WorkloadInfo
	FaultKinds []faults.Kind
	// Features are what generated plans can do without, besides the kinds of random fault.
	Features []Feature
	// Violations are the kinds that the system's checkers report. Kinds adds the harness's own.
	Violations []KindInfo
	// Errors are the names that can follow "=> error".
	Errors []string

	Grammar
}

// A Grammar has the steps that a system adds to the shared ones. Its keys are in lower case.
type Grammar struct {
	// Verbs read what follows the first word of a step, and Expectations what follows "expect WORD".
	Verbs, Expectations map[string]func(*Line) Action
	// ClientVerbs read what follows "CLIENT VERB".
	ClientVerbs map[string]func(l *Line, client string) Action
	// FirstVerb, if set, is the verb that each client's steps must start with.
	FirstVerb string
	// LayoutVerbs are the set-up lines that a Layout reads.
	LayoutVerbs []string
	// NewLayout returns the layout of an empty file.
	NewLayout func() Layout
	// Aliases may be nil.
	Aliases Aliases
}

// A Layout is the part of a plan's set-up that only its system understands, such as its machines and its first data.
type Layout interface {
	// Parse reads the rest of a line that starts with one of the grammar's LayoutVerbs.
	Parse(verb string, l *Line)
	// Lines returns the set-up lines that give this layout.
	Lines() []string
	// Rename returns a copy that shares nothing with the layout, with each name replaced.
	Rename(faults.Renamer) Layout
	// Validate checks the layout, and declares its machines.
	Validate(*Scope)
	// CheckName checks a machine or a key that a step names.
	CheckName(s *Scope, role faults.Role, name string)
}

// Aliases is implemented for a system whose machines have more than one name, such as S1 or leader(KEY).
type Aliases interface {
	// Spell returns a name in the letter case that the system uses.
	Spell(who string) string
	// Split cuts a list such as s1,s2 into its names. Where it could be cut in two ways, the names of the clients decide.
	Split(list syntax.Word, isClient func(name string) bool) []string
	// Rename shows r the name, or the names inside it.
	Rename(who string, r faults.Renamer) string
	// IsAlias reports whether who can stand for different machines during one run.
	IsAlias(who string) bool
}

// A SettingInfo describes one name of a set line.
type SettingInfo struct {
	Name, Summary string
	// Default is spelt as a file has it, and Values says what else the setting takes.
	Default, Values string
	// Upstream is its name in the real system, if it has one.
	Upstream string
	// Check returns an error for a value that the setting does not take.
	Check func(value string) error
}

// A DefectInfo describes a bug that a defect line switches on.
type DefectInfo struct {
	Name, Summary string
	// Upstream is its report in the real system, and Origin says how far it got there. Both may be empty.
	Upstream, Origin string
}

// A WorkloadInfo describes a workload. Default is its step with every option at its default.
type WorkloadInfo struct{ Name, Summary, Default string }

// A KindInfo is a kind of violation, the checker that reports it, and its meaning.
type KindInfo struct {
	Name    string `json:"name"`
	Checker string `json:"checker"`
	Summary string `json:"summary"`
}

// The kinds of violation that the harness itself reports.
const (
	KindExpectation = "expectation"
	KindNoProgress  = "no-progress"
	KindPanic       = "panic"
)

// The checkers that every system can have. ByHistory is package checker, which judges values alone.
const (
	ByHistory  = "history"
	ByProgress = "progress"
	ByScript   = "script"
)

// Kinds lists every kind of violation: the system's, and then the harness's.
func (c *Catalog) Kinds() []KindInfo {
	return append(slices.Clone(c.Violations),
		KindInfo{KindNoProgress, ByProgress, "with the faults over, a client did not finish, or the system did not come to rest"},
		KindInfo{KindPanic, ByProgress, "simulated code panicked"},
		KindInfo{KindExpectation, ByScript, "a step's result, or an expect step, did not hold"},
	)
}

// KindNames returns the names of Kinds.
func (c *Catalog) KindNames() []string {
	return mapSlice(c.Kinds(), func(k KindInfo) string { return k.Name })
}

// DefectNames returns the names of the defects.
func (c *Catalog) DefectNames() []string {
	return mapSlice(c.Defects, func(d DefectInfo) string { return d.Name })
}

// settingNames returns the names of the settings.
func (c *Catalog) settingNames() []string {
	return mapSlice(c.Settings, func(s SettingInfo) string { return s.Name })
}

// FaultKindNames returns the names of the kinds of random fault.
func (c *Catalog) FaultKindNames() []string {
	return mapSlice(c.FaultKinds, func(k faults.Kind) string { return k.Name })
}

// ProbeNames returns the names of the probes.
func (c *Catalog) ProbeNames() []string { return c.Points.Names(sim.Probe) }

// momentNames returns the name of each point, and of each family of messages.
func (c *Catalog) momentNames() []string {
	names := c.Points.Names()
	for _, p := range c.Points.Points(sim.Message) {
		if !slices.Contains(names, p.Family()) {
			names = append(names, p.Family())
		}
	}
	return names
}

// CheckSetting returns an error if the system has no such setting, or it does not take that value.
func (c *Catalog) CheckSetting(setting Setting) error {
	names := c.settingNames()
	name, err := spelling.Spell("setting", setting.Name, names)
	if err != nil {
		return err
	}
	return c.Settings[slices.Index(names, name)].Check(setting.Value)
}

// mapSlice returns f of each item, or nil if there are none.
func mapSlice[T, U any](items []T, f func(T) U) []U {
	mapped := slices.Grow([]U(nil), len(items))
	for _, item := range items {
		mapped = append(mapped, f(item))
	}
	return mapped
}

// Unit returns the word for what a client does from its begin to its outcome.
func (c *Catalog) Unit() string {
	if c.CountsOperations {
		return "operation"
	}
	return "transaction"
}
