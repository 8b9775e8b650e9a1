// Package app describes an application of TiKV: its first rows, its operations, and the rules that it must keep.
//
// Hand a [Spec] to scenarios.NewSystem, and seeds run its operations on the model client under random settings and faults.
// Package clientgo/apptest does the same for operations that are written against the real client-go.
//
// An operation is one step of a scenario, such as "c1 transfer a b 5". The shrinker removes whole operations and never
// a statement inside one, so a shrunk failure is still something that the application can do.
package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/operation"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/timeline"
	"github.com/txnsim/txnsim/txn"
)

// A Spec describes an application. Its functions serve many runs, so they must keep nothing from one call to the next.
type Spec struct {
	// Rows are the data at the start of every run. Regions are split at their keys, and faults aim at them.
	Rows       map[string]string
	Operations []Operation
	Invariants []Invariant
	Checks     []Check
}

// An Operation is one thing that a client of the application can do.
type Operation struct {
	// Name is its verb in a scenario: one word.
	Name   string
	Params []Param
	// Weight is how often it is drawn, against the other operations. Zero counts as one.
	Weight int
	// Run does it, and returns its result, which may be empty. An error is no failure of the run.
	// A transaction that it leaves open is rolled back.
	Run func(c *Conn, args Args) (result string, err error)
}

// An Invariant is a rule on the data, which must hold after every commit. Its Name is the kind of its violations.
type Invariant struct {
	Name, Summary string
	// Holds returns an error that says what is wrong with a snapshot, or nil.
	Holds func(*Snapshot) error
}

// A Check is a rule on what the operations returned and did. Its Name is the kind of its violations.
type Check struct {
	Name, Summary string
	// Holds is given a run's operations in the order of their calls, and its last snapshot.
	// It returns an error that says what is wrong, or nil.
	Holds func(operations []Record, final *Snapshot) error

	names []string // of the operations that it is about, if it is not the user's own
}

type (
	// A Snapshot is the data at one commit timestamp.
	Snapshot = timeline.Snapshot
	// A Param says what one argument can be: see OneOf, Between and Unique.
	Param = operation.Param
	// Args are the arguments of one operation.
	Args = operation.Args
)

// OneOf is an argument that is one of those words.
func OneOf(choices ...string) Param { return operation.OneOf(choices...) }

// Between is a whole number from low to high.
func Between(low, high int) Param { return operation.Between(low, high) }

// Unique is a whole number above zero that no other operation has.
func Unique() Param { return operation.Unique() }

// Checker is the name under which a Spec's own rules are reported.
const Checker = "application"

// A System is one that may run an application.
type System interface {
	// App returns nil if it runs none.
	App() *App
}

// An App is a valid Spec, in the form that a system needs.
type App struct {
	spec  Spec
	kinds []operation.Kind
	rows  []txn.Pair // in order
}

// New checks a Spec. Taken are the kinds of violation that the system already has.
func New(spec Spec, taken []string) (*App, error) {
	a := &App{spec: spec}
	for _, op := range spec.Operations {
		if op.Run == nil {
			return nil, fmt.Errorf("the operation %q needs Run", op.Name)
		}
		a.kinds = append(a.kinds, operation.Kind{Name: op.Name, Params: op.Params, Weight: op.Weight, TakesTimeout: true})
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Rows)) {
		if key == "" || len(key) > script.MaxKeySize || spec.Rows[key] == "" {
			return nil, fmt.Errorf("the row %.64q needs a key of 1 to %d bytes, and a value that is not empty", key, script.MaxKeySize)
		}
		a.rows = append(a.rows, txn.Pair{Key: txn.Key(key), Value: spec.Rows[key]})
	}
	return a, errors.Join(operation.Check(a.kinds), a.checkRules(slices.Clone(taken)))
}

func (a *App) checkRules(taken []string) error {
	if slices.ContainsFunc(a.spec.Invariants, func(rule Invariant) bool { return rule.Holds == nil }) ||
		slices.ContainsFunc(a.spec.Checks, func(rule Check) bool { return rule.Holds == nil }) {
		return errors.New("each Invariant and each Check needs Holds")
	}
	for _, rule := range a.spec.Checks {
		for _, name := range rule.names {
			if a.kindNamed(name) < 0 {
				return fmt.Errorf("the check %s names %q, which is no operation", rule.Name, name)
			}
		}
	}
	rules := a.Violations()
	if len(rules) == 0 {
		return errors.New("it needs an Invariant or a Check, or nothing would judge the application")
	}
	for _, rule := range rules {
		if rule.Name == "" || syntax.Quote(rule.Name) != rule.Name {
			return fmt.Errorf("the name of a rule must be one plain word, not %q", rule.Name)
		}
		if slices.Contains(taken, rule.Name) {
			return fmt.Errorf("the name %q is taken by another rule", rule.Name)
		}
		taken = append(taken, rule.Name)
	}
	return nil
}

func (a *App) kindNamed(name string) int {
	return slices.IndexFunc(a.kinds, func(kind operation.Kind) bool { return kind.Name == name })
}

// Violations lists the application's own kinds of violation.
func (a *App) Violations() (kinds []harness.KindInfo) {
	add := func(name, summary, usual string) {
		kinds = append(kinds, harness.KindInfo{Name: name, Checker: Checker, Summary: cmp.Or(summary, usual)})
	}
	for _, rule := range a.spec.Invariants {
		add(rule.Name, rule.Summary, "the committed data broke the application's invariant")
	}
	for _, rule := range a.spec.Checks {
		add(rule.Name, rule.Summary, "the operations failed the application's check")
	}
	return kinds
}

// Keys returns the keys of the first rows, in order, as a scenario file can name them. Of a binary key, that is the text that it starts with.
func (a *App) Keys() (keys []txn.Key) {
	for _, row := range a.rows {
		if text := syntax.LeadingText(string(row.Key)); text != "" {
			keys = append(keys, txn.Key(text))
		}
	}
	return keys
}

// Load returns the rows that a run starts with: the application's, with those of a scenario's load lines laid over them.
func (a *App) Load(own []txn.Pair) []txn.Pair {
	replaced := map[txn.Key]bool{}
	for _, row := range own {
		replaced[row.Key] = true
	}
	kept := slices.DeleteFunc(slices.Clone(a.rows), func(row txn.Pair) bool { return replaced[row.Key] })
	return append(kept, own...)
}
