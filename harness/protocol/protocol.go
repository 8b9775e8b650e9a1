// Package protocol makes a system of your own servers, operations and checks.
//
// Describe them in a [Spec], and hand [New]'s result to harnesstest.Seeds or cli.Main. Seeds then draw operations
// and faults, and a failure comes back shrunk, as a file that replays, with its story.
package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/operation"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// A Spec describes a protocol whose clients are of type C.
type Spec[C any] struct {
	// Program is the command that runs the protocol's scenarios, if you install one. Without it, a failure is replayed through its test.
	Program string
	// Servers has the program of each server's machine, by name. It runs again at each restart, with only its disk.
	Servers map[string]func(Node) world.Receiver
	// Client starts each life of a client. If C is a world.Receiver, it gets the messages that are sent to the client.
	Client     func(Node) C
	Operations []Operation[C]
	// Points are all the messages, stages and probes of the protocol. Faults aim at them.
	Points []sim.Point
	// Defects are bugs that a run can switch on, each with a line that says what it is. The code asks Node.Has.
	Defects map[string]string

	// History, if set, is the workload as which package checker judges the operations, under Model or else its default.
	History history.Workload
	Model   checker.Model
	// Checks judge the operations by rules of your own. A protocol needs a History or a Check.
	Checks []Check
	// Final, if set, names an operation with no arguments. Once the faults are over it must succeed, or the run has made no progress.
	Final string

	// Timeout is the protocol's longest timer: by default, 100ms. Faults last from a fraction of it to several times as long.
	Timeout time.Duration
	// Faults are the kinds of random fault that the protocol should bear: by default, all but drift and jump, which bend clocks.
	Faults []string
}

// An Operation is one thing that a client can do.
type Operation[C any] struct {
	// Name is its verb in a file.
	Name   string
	Params []Param
	// Weight is how often it is drawn, against the other operations. Zero counts as one.
	Weight int
	// Run does it, and returns its result, which may be empty. After an error the operation
	// may still take effect, then or later, unless the error wraps ErrRefused.
	Run func(client C, t *sim.Task, args Args) (result string, err error)
	// Steps says what it is in the terms of Spec.History. The result is empty unless the operation succeeded.
	Steps func(args Args, result string) []history.Step
}

type (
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

// ErrRefused marks the error of an operation that has certainly not taken effect, and never will.
var ErrRefused = errors.New("refused")

// A Node is one life of a server or a client.
type Node struct {
	*world.Host
	env     *harness.Env
	servers []string
}

// Has reports whether a defect is on. It panics at a name that the Spec does not have.
func (n Node) Has(defect string) bool {
	if !slices.Contains(n.env.Plan.System.Catalog().DefectNames(), defect) {
		panic(fmt.Sprintf("the Spec has no defect %q", defect))
	}
	return n.env.Plan.HasDefect(defect)
}

// Server returns the address of a server. It panics at a name that the Spec does not have.
func (n Node) Server(name string) world.Addr {
	if !slices.Contains(n.servers, name) {
		panic(fmt.Sprintf("the Spec has no server %q", name))
	}
	return n.env.World.Machine(name).Addr
}

// Servers returns the addresses of all servers, in the order of their names.
func (n Node) Servers() (addrs []world.Addr) {
	for _, name := range n.servers {
		addrs = append(addrs, n.Server(name))
	}
	return addrs
}

// The errors that can follow =>.
const errorRefused = "Refused"

const usualTimeout = 100 * time.Millisecond

type system[C any] struct {
	spec    Spec[C]
	servers []string
	kinds   []operation.Kind
	catalog harness.Catalog
}

// New returns the system of a protocol. It panics if the Spec has a mistake, so that it can initialise a variable.
func New[C any](spec Spec[C]) harness.System {
	spec.Timeout = cmp.Or(spec.Timeout, usualTimeout)
	s := &system[C]{spec: spec, servers: slices.Sorted(maps.Keys(spec.Servers))}
	for _, op := range spec.Operations {
		s.kinds = append(s.kinds, operation.Kind{Name: op.Name, Params: op.Params, Weight: op.Weight})
	}
	worldPoints := sim.DeclaredIn(reflect.TypeFor[world.Host]().PkgPath()).Points()
	s.catalog = harness.Catalog{
		Program:    spec.Program,
		Summary:    "Tests a protocol in a deterministic simulation",
		Points:     sim.NewCatalog(slices.Concat(spec.Points, worldPoints)...),
		Workloads:  []harness.WorkloadInfo{operation.WorkloadInfo()},
		FaultKinds: faultKinds(spec.Faults),
		Violations: s.violations(),
		Errors:     []string{errorRefused, harness.ErrorInvalid},

		CountsOperations: true,

		Grammar: harness.Grammar{
			Verbs:       map[string]func(*harness.Line) harness.Action{"workload": operation.ParseWorkload},
			ClientVerbs: operation.Verbs(s.kinds),
			NewLayout:   func() harness.Layout { return layout{s.servers} },
		},
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Defects)) {
		s.catalog.Defects = append(s.catalog.Defects, harness.DefectInfo{Name: name, Summary: spec.Defects[name]})
	}
	if err := s.checkSpec(); err != nil {
		panic("protocol.New: " + err.Error())
	}
	return s
}

func (s *system[C]) Catalog() *harness.Catalog { return &s.catalog }

func faultKinds(names []string) []faults.Kind {
	return slices.DeleteFunc(faults.Kinds(), func(kind faults.Kind) bool {
		if names == nil {
			return kind.Name == "drift" || kind.Name == "jump"
		}
		return !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, kind.Name) })
	})
}

func (s *system[C]) violations() (kinds []harness.KindInfo) {
	for _, check := range s.spec.Checks {
		kinds = append(kinds, harness.KindInfo{Name: check.Name, Checker: byProtocol, Summary: cmp.Or(check.Summary, "a rule of the protocol was broken")})
	}
	if s.spec.History == "" {
		return kinds
	}
	for _, kind := range checker.Kinds() {
		kinds = append(kinds, harness.KindInfo{Name: string(kind.Kind), Checker: harness.ByHistory, Summary: kind.Summary})
	}
	return kinds
}

func (s *system[C]) checkSpec() error {
	spec := &s.spec
	switch {
	case len(spec.Servers) == 0 || spec.Client == nil:
		return errors.New("it needs Servers and a Client")
	case spec.History == "" && len(spec.Checks) == 0:
		return errors.New("it needs a History or a Check, or no run could fail")
	case spec.Model != "" && !slices.Contains(checker.ModelsFor(spec.History), spec.Model):
		return fmt.Errorf("the model %s does not apply to the history %q", spec.Model, spec.History)
	case slices.ContainsFunc(spec.Checks, func(c Check) bool { return c.Name == "" || c.Holds == nil }):
		return errors.New("each Check needs a Name and Holds")
	case spec.Timeout < harness.MinPeriod:
		return fmt.Errorf("the Timeout must be at least %s", harness.MinPeriod)
	}
	for _, name := range spec.Faults {
		if _, err := spelling.Spell("kind of fault", name, (&harness.Catalog{FaultKinds: faults.Kinds()}).FaultKindNames()); err != nil {
			return err
		}
	}
	for _, op := range spec.Operations {
		if op.Run == nil || spec.History != "" && op.Steps == nil {
			return fmt.Errorf("the operation %s needs Run, and with a History also Steps", op.Name)
		}
	}
	if final := s.kindNamed(spec.Final); spec.Final != "" && (final < 0 || len(s.kinds[final].Params) > 0) {
		return fmt.Errorf("the Final %q is no operation without arguments", spec.Final)
	}
	return operation.Check(s.kinds)
}

func (s *system[C]) kindNamed(name string) int {
	return slices.IndexFunc(s.kinds, func(kind operation.Kind) bool { return kind.Name == name })
}
