package harness

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/internal/spelling"
)

// A Declared is a kind of name that one step introduces, and others refer to.
type Declared uint8

// The kinds.
const (
	// DeclaredMachine is any machine that a fault can name.
	DeclaredMachine Declared = iota
	// DeclaredClient is a client of the script, from its first step on.
	DeclaredClient
	declaredRule
	declaredStepwise   // has no name
	declaredBackground // a client that has had a step in the background
	declaredArmed      // a client that has an armed step
)

type declaration struct {
	kind Declared
	name string
}

// A Scope is what the validation of one step can see. It keeps the first mistake.
type Scope struct {
	syntax.Mistake
	Catalog *Catalog

	layout   Layout
	line     int
	inMoment bool
	// soFar has what the steps before this one declare, and anywhere what all steps do.
	soFar, anywhere map[declaration]bool
	counts          map[string]int
	// background has the last action so far that each client runs in the background.
	background map[string]Action
	arming
}

// arming says what a step is inside of.
type arming struct {
	depth    int
	hasHere  bool // the nearest is an On
	repeated bool // one is an Every
}

// Validate returns the first mistake that shows without running p, as an *Error.
//
// It walks the plan twice, because an armed step runs later than its line and so may rely on any line.
func (p *Plan) Validate() error {
	s := p.newScope(p.declarations())
	s.setUp(p)
	if s.Err() != nil {
		return &Error{p.Name, s.line, s.Err()}
	}
	for i, step := range p.Steps {
		s.step(step)
		if s.Err() != nil && step.Line == 0 {
			return &Error{p.Name, 0, fmt.Errorf("step %d: %w", i+1, s.Err())}
		}
		if s.Err() != nil {
			return &Error{p.Name, step.Line, s.Err()}
		}
	}
	if restricted, ok := p.System.(Restricted); ok {
		return restricted.Refuse(p)
	}
	return nil
}

// declarations walks the plan with a scope that has already failed, which turns every check off.
func (p *Plan) declarations() map[declaration]bool {
	s := p.newScope(nil)
	s.Fail(errors.ErrUnsupported)
	p.Layout.Validate(s)
	for _, step := range p.Steps {
		s.step(step)
	}
	return s.soFar
}

// Machines returns, in ascending order, every machine that the plan's faults can name. The plan need not be valid.
func (p *Plan) Machines() []string { return p.newScope(p.declarations()).Names(DeclaredMachine) }

func (p *Plan) newScope(anywhere map[declaration]bool) *Scope {
	return &Scope{
		Catalog:    p.System.Catalog(),
		layout:     p.Layout,
		soFar:      map[declaration]bool{},
		anywhere:   anywhere,
		counts:     map[string]int{},
		background: map[string]Action{},
	}
}

func (s *Scope) setUp(p *Plan) {
	s.Fail(checkSteps(len(p.Steps)))
	for _, setting := range p.Settings {
		s.Fail(s.Catalog.CheckSetting(setting))
	}
	for _, name := range p.Defects {
		s.OneOf("defect", name, s.Catalog.DefectNames())
	}
	p.Layout.Validate(s)
}

func checkSteps(n int) error { return syntax.InRange("the number of steps", n, 0, MaxSteps) }

func (s *Scope) step(step Step) {
	switch {
	case s.depth > MaxNesting:
		s.Fail(errTooDeep)
		return
	case step.Action == nil:
		s.Failf("nil is not a step")
		return
	}
	step.Action.Validate(s)
	traits := step.Traits()
	_, waits := step.Action.(Wait)
	if traits.Client != "" && !waits && (step.Background || s.Armed()) {
		s.Declare(declaredBackground, traits.Client)
		s.background[traits.Client] = step.Action
		if s.Armed() {
			s.Declare(declaredArmed, traits.Client)
		}
	}
	if traits.AtEnd && s.Armed() {
		s.Failf("%s is tested when the run ends, so it cannot be armed", step.Action)
	}
	if step.Background && !traits.HasResult {
		s.Failf("this step cannot run in the background, so it takes no &")
	}
	if len(step.Want) > 0 && !traits.HasResult {
		s.Failf("this step has no result, so it takes no =>")
	}
	s.result(step)
}

// armedStep validates the step inside an at, on or every.
func (s *Scope) armedStep(step Step, inside arming) {
	outside := s.arming
	inside.depth = outside.depth + 1
	inside.repeated = inside.repeated || outside.repeated
	s.arming = inside
	s.step(step)
	s.arming = outside
}

// Armed reports whether the step is inside an at, on or every.
func (s *Scope) Armed() bool { return s.depth > 0 }

// InMoment reports whether the name that is being checked is one of a moment's filters.
func (s *Scope) InMoment() bool { return s.inMoment }

// Blame makes a line of the set-up the place of a mistake that is found from now on.
func (s *Scope) Blame(line int) {
	if s.Err() == nil {
		s.line = line
	}
}

// Declare introduces a name.
func (s *Scope) Declare(kind Declared, name string) { s.soFar[declaration{kind, name}] = true }

// Before reports whether a step that may have run before this one declares a name.
func (s *Scope) Before(kind Declared, name string) bool {
	return s.soFar[declaration{kind, name}] || s.Armed() && s.Anywhere(kind, name)
}

// Anywhere reports whether any part of the plan declares a name.
func (s *Scope) Anywhere(kind Declared, name string) bool { return s.anywhere[declaration{kind, name}] }

// Names returns all names of a kind that the plan declares, in order.
func (s *Scope) Names(kind Declared) []string {
	var names []string
	for _, d := range slices.SortedFunc(maps.Keys(s.anywhere), func(a, b declaration) int { return cmp.Compare(a.name, b.name) }) {
		if d.kind == kind {
			names = append(names, d.name)
		}
	}
	return names
}

// Require fails unless the plan declares a name. Noun is what the message calls it.
func (s *Scope) Require(kind Declared, noun, name string) {
	if s.Err() == nil && !s.Anywhere(kind, name) {
		s.Fail(spelling.Unknown(noun, name, s.Names(kind)))
	}
}

// Count adds n to a total of the whole plan, and returns that. It fails if the total passes limit.
func (s *Scope) Count(what string, n, limit int) int {
	s.counts[what] += n
	if s.counts[what] > limit {
		s.Failf("%s must be from 1 to %d, not %d", what, limit, s.counts[what])
	}
	return s.counts[what]
}

// DeclareClient introduces a client of the script, unless an earlier step has.
func (s *Scope) DeclareClient(name string) {
	if s.soFar[declaration{DeclaredClient, name}] {
		return
	}
	s.Text(name)
	switch {
	case name == "" || strings.Contains(name, ","):
		s.Failf("a client's name cannot be empty or have a comma")
	case s.Catalog.isKeyword(name), strings.EqualFold(name, faults.Here), s.soFar[declaration{DeclaredMachine, name}]:
		s.Failf("%.64q is reserved, so it cannot name a client", name)
	}
	s.Count(clientCount, 1, MaxClients)
	s.Declare(DeclaredClient, name)
	s.Declare(DeclaredMachine, name)
}

const clientCount = "the number of clients"

// DeclareWorkload introduces the clients of the plan's next workload.
func (s *Scope) DeclareWorkload(clients int) {
	if s.repeated {
		s.Failf("a workload cannot repeat: make it longer instead")
	}
	s.Fail(syntax.InRange("clients", clients, 1, MaxClients))
	workload := s.Count("the number of workloads", 1, MaxClients)
	if s.Count(clientCount, max(clients, 0), MaxClients) > MaxClients {
		return
	}
	for i := range clients {
		s.Declare(DeclaredMachine, WorkloadClient(workload, i+1))
	}
}

// Text checks that a name or a value can be written in a file.
func (s *Scope) Text(text string) {
	if !syntax.IsText(text) {
		s.Failf("%.64q is not one line of UTF-8 text", text)
	}
}

// OneOf checks a name against the valid ones, in any letter case.
func (s *Scope) OneOf(noun, name string, valid []string) {
	if s.Err() == nil {
		_, err := spelling.Spell(noun, name, valid)
		s.Fail(err)
	}
}

// Duration checks a duration against the least that it may be, and the limit of all.
func (s *Scope) Duration(what string, d, least time.Duration) { s.Fail(checkDuration(what, d, least)) }

func checkDuration(what string, d, least time.Duration) error {
	if d < 0 && least >= 0 {
		return fmt.Errorf("%s cannot be negative", what)
	}
	return syntax.InRange(what, d, least, syntax.MaxDuration)
}

// checkName is a faults.Renamer that changes nothing. Through it, a fault shows each of its names.
func (s *Scope) checkName(role faults.Role, name string) string {
	switch {
	case s.Err() != nil:
	case role == faults.RoleRule || role == faults.RoleValue:
		s.Text(name)
	case role == faults.RoleKey || name != faults.Here:
		s.layout.CheckName(s, role, name)
	case !s.hasHere:
		s.Failf("here names a machine only in the step of an on")
	}
	return name
}

func (s *Scope) moment(m faults.Moment) {
	if s.Err() == nil && s.Catalog.Points.Match(m.Point) == nil {
		s.OneOf("point", m.Point, s.Catalog.momentNames())
	}
	for _, name := range []string{m.By, m.Store, m.From} {
		if name == faults.Here || s.Catalog.Aliases != nil && s.Catalog.Aliases.IsAlias(name) {
			s.Failf("a moment names a fixed machine, not %.64s", name)
		}
	}
	s.inMoment = true
	m.Rename(s.checkName)
	s.inMoment = false
	if m.Nth < 0 {
		s.Failf("nth counts from 1")
	}
}

// Machine checks the name of a machine.
func (s *Scope) Machine(name string) { s.checkName(faults.RoleMachine, name) }
