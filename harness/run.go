package harness

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/internal/heap"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// Options adjust a run. Only Chooser, Script and KeepOpen change what happens in it.
type Options struct {
	// Trace, if set, is given every event with its time. It may keep them.
	Trace func(sim.Time, sim.Event)
	// Allow names the kinds of violation that are counted, but do not fail the run.
	Allow []string
	// History asks for Result.History.
	History bool
	// Watch, if set, is shown each probe, stage and message. It must call pass once, within which rules and triggers act.
	Watch func(at sim.Time, site sim.Site, pass func())
	// Chooser, if set, makes the run's decisions in the seed's place.
	Chooser sim.Chooser
	// Tap is shown the network's traffic.
	Tap world.Tap
	// MaxEvents, unless zero, ends a run that has more events with sim.ErrLimit.
	MaxEvents uint64
	// Pulse, if set, shows another goroutine whether simulated time still passes.
	Pulse *sim.Pulse
	// Script, if set, takes steps in place of the plan's own, on the script's task. If it returns false, the run stops there.
	Script func(take func(Step) *Activity) bool
	// KeepOpen makes the script wait after its last step, until Env.EndScript.
	KeepOpen bool
}

// An Env is one run of a plan: all that its steps, and its system, can reach.
type Env struct {
	Plan    *Plan
	Options Options
	Sim     *sim.Sim
	// World and Injector are set by NewWorld, and Instance by the boot.
	World    *world.World
	Injector *faults.Injector
	Instance Instance
	// Task runs the script, in a process that no fault can reach.
	Task *sim.Task
	// Result is filled in as the run goes on. The system adds its counts, measures and history.
	Result Result

	catalog   *Catalog
	timing    Timing
	hop       time.Duration // one message, one stage and one sync
	process   *sim.Process
	bootError error
	began     sim.Time

	clients          []string    // machines, in the order of AddClient
	activities       []*Activity // that have not ended
	last, background map[string]*Activity
	workloads        []*Workload
	workers          map[string]*worker
	armed            []*armedStep
	randomFaults     []faultSource
	pausedByScript   map[string]bool

	stepwise   bool // messages and stages wait their turn
	generated  int  // counts the workloads' steps
	stepsEnded int
	draining   bool // the script is done, and waits for its workloads
	over       bool // the script and its workloads are done
	gaveUp     bool // the script, a workload or the winding down could not finish

	findings
}

// Run runs a plan that Validate accepts. It returns an error only if the system cannot boot, ctx is done, or the run passes MaxEvents.
func Run(ctx context.Context, plan *Plan, options Options) (*Result, error) {
	if driver, ok := plan.System.(Driver); ok {
		return driver.Drive(ctx, plan, options)
	}
	return Complete(ctx, plan, options)
}

// Complete is Run without the system's Driver.
func Complete(ctx context.Context, plan *Plan, options Options) (*Result, error) {
	e := Start(plan, options)
	return e.Close(e.Sim.Run(ctx))
}

// Start returns a run in which nothing has happened yet, for a caller that drives it from outside.
// The caller moves it on with Sim.Step and Sim.AdvanceTo, may Launch steps of its own, and ends with Close.
func Start(plan *Plan, options Options) *Env {
	e := &Env{
		Plan: plan, Options: options, Sim: sim.New(plan.Seed), catalog: plan.System.Catalog(),
		last: map[string]*Activity{}, background: map[string]*Activity{}, workers: map[string]*worker{}, pausedByScript: map[string]bool{},
	}
	e.Sim.SetChooser(options.Chooser)
	e.Sim.Limit(options.MaxEvents)
	e.Sim.SetPulse(options.Pulse)
	e.Sim.SetChore(heap.CollectWithinRun)
	if options.Trace != nil {
		e.Sim.Trace(func(event sim.Event) { options.Trace(e.Sim.Now(), event) })
	}
	e.process = e.Sim.Spawn("script")
	e.process.Go(e.runScript)
	return e
}

// Close ends a run and judges it. Cause is the error with which the simulation stopped, if it had one.
func (e *Env) Close(cause error) (*Result, error) {
	e.Sim.Close()
	if panicked, ok := errors.AsType[*sim.Panic](cause); ok {
		e.Violate(Violation{Kind: KindPanic, Checker: ByProgress, Message: panicked.Error() + "\n" + panicked.Stack})
	} else if cause != nil {
		return nil, cause
	}
	if e.bootError != nil {
		return nil, e.bootError
	}
	return e.judge(), nil
}

// NewWorld gives the run its world and its injector. Servers are the machines that faults treat as the cluster.
func (e *Env) NewWorld(config world.Config, servers ...string) *world.World {
	e.World = world.New(e.Sim, config)
	e.World.AddTap(e.Options.Tap)
	e.hop = config.NetworkLatency + config.DiskLatency + config.StageLatency
	e.Injector = faults.NewInjector(e.World, servers...)
	e.Injector.Catalog = e.catalog.Points
	e.Injector.Resolve = func(alias string) string { return e.Instance.Resolve(alias) }
	e.Injector.Perform = func(action fmt.Stringer) { e.Launch(Step{Action: action.(Action)}) }
	if e.Options.Watch != nil {
		e.Sim.SetGate(watchedGate{e})
	}
	return e.World
}

// AddClient adds a client's machine, and starts it. A client that the script has paused goes on when the script ends.
func (e *Env) AddClient(name string, program world.Program) *world.Machine {
	machine := e.World.Add(name, program)
	e.clients = append(e.clients, name)
	machine.Start()
	return machine
}

// Elapsed returns the time since the script's first step.
func (e *Env) Elapsed() time.Duration { return e.Sim.Now() - e.began }

// Traced reports whether anyone reads the trace.
func (e *Env) Traced() bool { return e.process.Traced() }

// Over reports whether the script and its workloads are done.
func (e *Env) Over() bool { return e.over }

// EndScript lets a script that was kept open come to its end.
func (e *Env) EndScript() {
	e.Options.KeepOpen = false
	if e.Task != nil {
		e.Task.Wake()
	}
}

func (e *Env) runScript(t *sim.Task) {
	defer e.Sim.Stop()
	e.Task = t
	if !e.boot() || !e.takeSteps() {
		return
	}
	e.endStepwise()
	for e.Options.KeepOpen {
		t.Park()
	}
	finished := e.finishWorkloads()
	e.Result.Measures.Elapsed = e.Elapsed()
	e.Result.Measures.DiskBytes += e.diskBytes()
	switch {
	case !finished:
	case e.Result.CheckersOff:
		e.awaitExpected()
	default:
		e.Sim.Emit(ScriptEnded{})
		e.Injector.Calm()
		e.Instance.WindDown()
	}
}

// takeSteps reports whether the script came to its end.
func (e *Env) takeSteps() bool {
	if e.Options.Script != nil {
		return e.Options.Script(func(step Step) *Activity {
			a, _ := e.perform(step)
			return a
		})
	}
	for _, step := range e.Plan.Steps {
		if _, stuck := e.perform(step); stuck {
			return false
		}
	}
	return true
}

// boot reports whether the system came up.
func (e *Env) boot() bool {
	// No timeout of a client bears on the start, so it has a patience of its own.
	const idleTicks, mostTicks, mostOperations = 10, 1000, 50
	instance, err := e.Plan.System.Boot(e)
	if err != nil {
		e.bootError = err
		return false
	}
	e.Instance = instance
	e.timing = instance.Timing()
	e.World.AddTap(world.Tap{Changed: e.onChanged})
	e.Task.ParkUntilIdle(idleTicks * e.timing.Tick)
	if !e.Await(mostTicks*e.timing.Tick+mostOperations*e.timing.Operation, instance.Ready) {
		const never = "the cluster never became ready to serve"
		if e.timing.Impossible == "" {
			e.Violate(Violation{Kind: KindNoProgress, Checker: ByProgress, Message: "with no fault, " + never})
		}
		e.GiveUp(never)
		return false
	}
	e.began = e.Sim.Now()
	e.Result.Measures.DiskBytes = -e.diskBytes()
	e.Sim.Emit(ScriptBegan{Servers: e.Injector.Servers(), Clients: e.clients, Hop: e.hop})
	return true
}

func (e *Env) diskBytes() (total int64) {
	for _, name := range e.Injector.Servers() {
		total += e.World.Machine(name).Disk.Written()
	}
	return total
}

func (e *Env) onChanged(changed world.Changed) {
	switch changed.Change {
	case world.Started:
		e.serve(changed.Machine)
	case world.Crashed:
		e.stopServing(changed.Machine)
		e.interrupt(changed.Machine)
		e.Injector.ForgetStages(changed.Machine)
	case world.Paused, world.Resumed:
	}
}

// A blocker is an action with no result that still keeps the script waiting.
type blocker interface{ block(*Env) }

// perform runs one step of the script. It returns the step's activity, if it has a result, and whether the script gave up waiting for it.
func (e *Env) perform(step Step) (a *Activity, stuck bool) {
	a = e.Launch(step)
	if b, ok := step.Action.(blocker); ok {
		b.block(e)
	}
	if a != nil {
		a.watchers = append(a.watchers, e.Task)
		if step.Background {
			e.runUntilIdle(a.Done)
		} else {
			stuck = !e.awaitStep(a)
		}
	}
	if e.stepwise {
		e.runUntilIdle(e.Sim.Idle)
	}
	return a, stuck
}

// Launch starts a valid step without waiting. It returns the step's activity, if it has a result.
func (e *Env) Launch(step Step) *Activity {
	e.announce(step)
	if traits := step.Traits(); traits.Client != "" && traits.Operations > 0 {
		e.operationBegins()
	}
	return step.Action.Start(e, step)
}

// announce traces the start of a step. A client's step starts only when its turn comes, so Enqueue traces that.
func (e *Env) announce(step Step) {
	if e.Traced() && step.Traits().Client == "" {
		e.Sim.Emit(StepBegan{step})
	}
}

// A watchedGate is the injector, seen through Options.Watch.
type watchedGate struct{ env *Env }

func (g watchedGate) Reached(site sim.Site) {
	g.env.Options.Watch(g.env.Sim.Now(), site, func() { g.env.Injector.Reached(site) })
}

func (g watchedGate) Intercept(p sim.Point, work sim.Passage) (taken bool) {
	g.env.Options.Watch(g.env.Sim.Now(), work.Site(), func() { taken = g.env.Injector.Intercept(p, work) })
	return taken
}
