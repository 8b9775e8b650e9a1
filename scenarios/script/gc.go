package script

import (
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/driver"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// collect gives a step to the GC worker, which starts again if it has crashed.
func collect(e *harness.Env, step harness.Step, work func(*sim.Task, driver.Client) error) *harness.Activity {
	e.Result.Faults++
	e.World.Machine(GCWorker).Start()
	return e.Enqueue(step, GCWorker, func(t *sim.Task) harness.Answer { return Outcome(work(t, clusterOf(e).Client(GCWorker))) })
}

// GC is one round of garbage collection.
type GC struct{}

func parseGC(*harness.Line) harness.Action { return GC{} }

func (GC) String() string { return "gc" }

// Traits implements harness.Action.
func (GC) Traits() harness.Traits { return plannedChange }

// Validate implements harness.Action.
func (GC) Validate(*harness.Scope) {}

// Start implements harness.Action. It joins a round that is under way, or rounds would pile up behind a slow one.
func (a GC) Start(e *harness.Env, step harness.Step) *harness.Activity {
	if last := e.Unfinished(GCWorker); last != nil && last.Step.Action == a {
		return e.Follow(step, last)
	}
	return collect(e, step, func(t *sim.Task, worker driver.Client) error {
		err := worker.CollectGarbage(t)
		if err == nil {
			clusterOf(e).Collected()
		}
		return err
	})
}

// Rename implements harness.Action.
func (a GC) Rename(faults.Renamer) harness.Action { return a }

// DeleteRange gives a range up to GC.
type DeleteRange struct{ txn.Range }

func parseDeleteRange(l *harness.Line) harness.Action { return DeleteRange{readRange(l)} }

func (a DeleteRange) String() string { return "delete-range " + quoteRange(a.Range) }

// Traits implements harness.Action.
func (DeleteRange) Traits() harness.Traits { return plannedChange }

// Validate implements harness.Action.
func (a DeleteRange) Validate(s *harness.Scope) { validateRange(s, a.Range) }

// Start implements harness.Action.
func (a DeleteRange) Start(e *harness.Env, step harness.Step) *harness.Activity {
	return collect(e, step, func(t *sim.Task, worker driver.Client) error { return worker.ScheduleDrop(t, a.Range) })
}

// Rename implements harness.Action.
func (a DeleteRange) Rename(r faults.Renamer) harness.Action {
	return DeleteRange{renameRange(r, a.Range)}
}
