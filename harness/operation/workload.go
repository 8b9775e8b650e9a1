package operation

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/sim"
)

// workloadName is the name of the workload that draws a system's operations.
const workloadName = "operations"

// maxOperations is the limit on all workloads of one plan together.
const maxOperations = 10_000_000

// Workload is the step in which some clients run operations that the seed draws.
type Workload struct {
	Clients, Operations int
	// Think is the longest that a client pauses before an operation.
	Think time.Duration
	// Hurried is the percentage of the operations that get a deadline, which is at most Timeout away.
	Hurried int
	Timeout time.Duration
}

var defaultWorkload = Workload{Clients: 3, Operations: 100}

// WorkloadInfo describes Workload for a catalog.
func WorkloadInfo() harness.WorkloadInfo {
	return harness.WorkloadInfo{Name: workloadName, Summary: "the system's own operations, with arguments drawn at random", Default: defaultWorkload.String()}
}

// ParseWorkload reads what follows the verb workload.
func ParseWorkload(l *harness.Line) harness.Action {
	l.OneOf("workload", []string{workloadName})
	w := defaultWorkload
	l.Options(w.options()...)
	return w
}

func (w *Workload) options() []syntax.Option {
	return []syntax.Option{
		syntax.Value("clients", &w.Clients, syntax.Int).Always(),
		syntax.Value("count", &w.Operations, syntax.Int).Always(),
		syntax.Value("think", &w.Think, syntax.Duration),
		syntax.Value("hurried", &w.Hurried, syntax.Percent),
		syntax.Value("timeout", &w.Timeout, syntax.Duration),
	}
}

func (w Workload) String() string { return "workload " + workloadName + syntax.Print(w.options()...) }

// Traits implements harness.Action.
func (w Workload) Traits() harness.Traits {
	return harness.Traits{Generates: true, Operations: w.Operations}
}

// Validate implements harness.Action.
func (w Workload) Validate(s *harness.Scope) {
	s.DeclareWorkload(w.Clients)
	s.Fail(syntax.InRange("count", w.Operations, 1, maxOperations))
	s.Count("the number of operations", w.Operations, maxOperations)
	s.Duration("think", w.Think, 0)
	s.Duration("timeout", w.Timeout, 0)
	s.Fail(syntax.InRange("hurried", w.Hurried, 0, 100))
	if (w.Hurried > 0) != (w.Timeout > 0) {
		s.Failf("hurried and timeout go together: give both, or neither")
	}
}

// Start implements harness.Action.
func (w Workload) Start(e *harness.Env, _ harness.Step) *harness.Activity {
	e.StartWorkload(w)
	return nil
}

// Rename implements harness.Action.
func (w Workload) Rename(faults.Renamer) harness.Action { return w }

// Simpler implements harness.Simplifier.
func (w Workload) Simpler([]string) []harness.Action {
	return harness.HalvedWorkloads(w.Operations, w.Clients, func(operations, clients int) harness.Action {
		w.Operations, w.Clients = operations, clients
		return w
	})
}

// AddWorkloads prepares a plan's Workload steps while its system boots. It returns the clients, whose machines the system must add.
func AddWorkloads(e *harness.Env, kinds []Kind) (clients []string) {
	return NewSource(e.Plan, kinds).AddWorkloads(e)
}

// AddWorkloads is the function of that name, for a system that also draws operations by itself.
func (s *Source) AddWorkloads(e *harness.Env) (clients []string) {
	for step, w := range harness.ActionsOf[Workload](e.Plan) {
		if w.Hurried > 0 && !slices.ContainsFunc(s.kinds, func(kind Kind) bool { return kind.TakesTimeout }) {
			e.Note("%s: hurried changes nothing, since no operation of this system takes a deadline", e.Where(step))
		}
		left := w.Operations
		pool := &harness.Workload{Step: step, Think: w.Think, Clients: e.NextWorkloadClients(w.Clients), Left: func() int { return left }}
		pool.Serve = func(t *sim.Task, client string, random *rand.Rand) {
			for left > 0 {
				left--
				if w.Think > 0 {
					t.Sleep(time.Duration(random.Int64N(int64(w.Think))))
				}
				call := s.Draw(random, client)
				if call.Kind.TakesTimeout && w.Hurried > 0 && sim.Chance(random, w.Hurried) {
					call.Timeout = time.Duration(random.Int64N(int64(w.Timeout))).Truncate(time.Microsecond) + time.Microsecond
				}
				e.Generated(t)
				perform(e, t, call)
			}
		}
		e.AddWorkload(pool)
		clients = append(clients, pool.Clients...)
	}
	return clients
}

func perform(e *harness.Env, t *sim.Task, call Call) {
	step := harness.Step{Action: call}
	if e.Traced() {
		e.Sim.Emit(harness.StepBegan{Step: step})
	}
	answer := e.Instance.(Performer).Perform(t, call)
	if e.Traced() {
		e.Sim.Emit(harness.StepEnded{Step: step, Result: answer.String(), Err: answer.Err})
	}
}

// A Source draws the operations of one run.
type Source struct {
	kinds       []Kind
	totalWeight int
	serial      int // the last unique number
}

// NewSource starts the unique numbers above those that the script's own steps have.
func NewSource(plan *harness.Plan, kinds []Kind) *Source {
	s := &Source{kinds: kinds}
	for _, kind := range kinds {
		s.totalWeight += max(kind.Weight, 1)
	}
	for _, call := range harness.ActionsOf[Call](plan) {
		for i, param := range call.Kind.Params {
			if param.unique {
				s.serial = max(s.serial, call.Args.Int(i))
			}
		}
	}
	return s
}

// Draw returns an operation for a client.
func (s *Source) Draw(c sim.Choices, client string) Call {
	i := 0
	for ticket := c.IntN(s.totalWeight); ticket >= max(s.kinds[i].Weight, 1); i++ {
		ticket -= max(s.kinds[i].Weight, 1)
	}
	call := Call{Client: client, Kind: &s.kinds[i]}
	for _, param := range call.Kind.Params {
		call.Args = append(call.Args, param.draw(c, &s.serial))
	}
	return call
}
