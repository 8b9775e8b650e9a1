package harness

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/sim"
)

// WorkloadClient names the ith client of a plan's nth workload step. Both count from 1.
func WorkloadClient(workload, i int) string { return fmt.Sprintf("w%d.%d", workload, i) }

var workloadClientName = regexp.MustCompile(`^[wW][0-9]+\.[0-9]+$`)

// IsWorkloadClient reports whether a name has the form of a workload's client, which no client of a script may take.
func IsWorkloadClient(name string) bool { return workloadClientName.MatchString(name) }

// NextWorkloadClients names the clients of the workload that is added next.
func (e *Env) NextWorkloadClients(n int) (names []string) {
	for i := range n {
		names = append(names, WorkloadClient(len(e.workloads)+1, i+1))
	}
	return names
}

// A Workload is a pool of operations that some clients share in one run. A client that restarts goes back to the pool.
type Workload struct {
	// Step is the line of the plan that starts it.
	Step Step
	// Clients are machines of the run.
	Clients []string
	// Think is the longest that a client pauses between two of its steps.
	Think time.Duration
	// Left returns how many operations no client has taken yet.
	Left func() int
	// Serve takes operations for one life of a client, until none is left. It runs each of their steps through Env.Generated.
	Serve func(t *sim.Task, client string, random *rand.Rand)

	started bool
	busy    int // clients that are serving
}

// Started reports whether the workload's step has run.
func (w *Workload) Started() bool { return w.started }

// A worker is one client of a workload.
type worker struct {
	workload *Workload
	random   *rand.Rand
	serving  bool
}

// AddWorkload prepares a workload at the boot, so that a fault can name its clients at any time.
func (e *Env) AddWorkload(w *Workload) {
	e.workloads = append(e.workloads, w)
	for _, name := range w.Clients {
		e.workers[name] = &worker{workload: w}
	}
}

// StartWorkload starts the first prepared workload of that action which has not started yet.
func (e *Env) StartWorkload(action Action) {
	text := action.String()
	for _, w := range e.workloads {
		if w.started || w.Step.Innermost().Action.String() != text {
			continue
		}
		w.started = true
		for _, name := range w.Clients {
			e.serve(name)
		}
		return
	}
}

// Generated marks the start of a step that a workload has drawn. It counts as progress.
//
// A step of a script starts only after all that the step before it set going in the same instant.
// So must this one, or a workload that is written out as steps would not replay.
func (e *Env) Generated(t *sim.Task) {
	e.generated++
	e.operationBegins()
	t.Yield()
}

// serve puts a machine to work, if it is up and its workload has started.
func (e *Env) serve(name string) {
	client := e.workers[name]
	if client == nil || !client.workload.started || e.World.Machine(name).Host() == nil {
		return
	}
	if client.random == nil {
		client.random = e.Sim.Stream("workload " + name)
	}
	client.workload.busy++
	client.serving = true
	e.World.Machine(name).Host().Go(func(t *sim.Task) {
		client.workload.Serve(t, name, client.random)
		e.stopServing(name)
	})
}

func (e *Env) stopServing(name string) {
	client := e.workers[name]
	if client == nil || !client.serving {
		return
	}
	client.serving = false
	client.workload.busy--
	if client.workload.busy == 0 && e.draining {
		e.Task.Wake()
	}
}

// finishWorkloads lets go of all that the script holds, and waits for its workloads. Random faults go on until they are done.
func (e *Env) finishWorkloads() bool {
	e.Injector.ReleaseAll()
	for _, name := range e.clients {
		e.World.Machine(name).Resume()
		delete(e.pausedByScript, name)
	}
	var think time.Duration
	for _, w := range e.workloads {
		think = max(think, w.Think)
	}
	e.draining = true
	e.await(e.patienceUnderFaults()+think, &e.generated, e.workloadsAtRest)
	e.draining = false
	e.over = true
	for _, w := range e.workloads {
		if w.busy > 0 {
			e.GiveUp(fmt.Sprintf("%s: the script gave up waiting for this workload: %s", e.Where(w.Step), e.stuckClients(w)))
			return false
		}
	}
	return true
}

// workloadsAtRest reports whether no client can go on. It restarts one of a workload whose clients have all crashed.
func (e *Env) workloadsAtRest() bool {
	canGoOn := func(name string) bool { return e.workers[name].serving && !e.pausedForEver(name) }
	atRest := true
	for _, w := range e.workloads {
		if w.started && w.busy == 0 && w.Left() > 0 {
			e.World.Machine(w.Clients[0]).Start()
		}
		atRest = atRest && !slices.ContainsFunc(w.Clients, canGoOn)
	}
	return atRest
}

func (e *Env) stuckClients(w *Workload) string {
	const mostNamed = 5
	var states []string
	for _, name := range w.Clients {
		if e.workers[name].serving && len(states) < mostNamed {
			states = append(states, e.stateOf(name))
		}
	}
	if more := w.busy - len(states); more > 0 {
		states = append(states, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(states, ", ")
}

// HalvedWorkloads is Simpler for a workload's step: it offers one with half of the work, and one with half of the clients.
func HalvedWorkloads(work, clients int, resized func(work, clients int) Action) (simpler []Action) {
	if work > 1 {
		simpler = append(simpler, resized(work/2, clients))
	}
	if clients > 1 {
		simpler = append(simpler, resized(work, (clients+1)/2))
	}
	return simpler
}
