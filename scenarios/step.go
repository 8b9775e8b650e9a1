package scenarios

import (
	"fmt"
	"slices"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/scenarios/script"
)

// perform runs one step of the script, and reports whether the script can go on.
func (r *runner) perform(step script.Step) bool {
	a := r.launch(step)
	switch action := step.Action.(type) {
	case script.Sleep:
		r.task.Sleep(action.For)
	case script.Fault:
		if _, ok := action.Fault.(faults.Release); ok {
			r.breathe(func() bool { return false })
		}
	}
	if a == nil {
		return true
	}
	a.watchers = append(a.watchers, r.task)
	if step.Background {
		r.breathe(a.ended)
		return true
	}
	// Other clients' progress is no reason to wait longer.
	for end := r.sim.Now() + time.Hour + r.patience(); !a.done && r.task.ParkFor(end-r.sim.Now()); {
	}
	if !a.done {
		r.result.Reason = fmt.Sprintf("%s: the script waited %s for this step, and gave up%s", r.where(step), r.sim.Now()-a.began, r.hint(a))
	}
	return a.done
}

func (r *runner) hint(a *activity) string {
	if host := r.world.Machine(a.machine).Host(); host != nil && host.Paused() {
		return ": " + a.machine + " is paused"
	}
	return ""
}

// launch starts a step without waiting. It returns the step's activity, if it takes time and has a result.
func (r *runner) launch(step script.Step) *activity {
	if _, isClient := step.Action.(script.Client); !isClient && r.process.Traced() {
		r.process.Emit(StepBegan{step})
	}
	switch action := step.Action.(type) {
	case script.Client:
		return r.sessions[action.Name].launch(step, action.Statement)
	case script.Transfer, script.Split, script.Merge, script.Move:
		return r.operate(step)
	case script.GC, script.DeleteRange:
		return r.collect(step)
	case script.Raw:
		return r.sendRaw(step, action)
	case script.Fault:
		r.injector.Inject(action.Fault)
	case script.Route:
		if s, region := r.sessions[action.Client], r.cluster.Region(action.Key); s != nil && s.machine.Host() != nil && region != nil {
			s.client.Believe(region, action.Store)
		}
	case script.Sleep:
	case script.At:
		r.process.After(r.began+action.Time-r.sim.Now(), r.arm(action.Step))
	case script.On:
		r.injector.When(action.Moment, r.arm(action.Step))
	case script.Every:
		r.repeat(action.Period, r.arm(action.Step))
	case script.Workload:
		r.startLoad(action)
	case script.RandomFaults:
		r.startFaults(action)
	default:
		r.expect(step)
	}
	return nil
}

// arm returns what starts an armed step. It does nothing once the script and its workloads are done.
func (r *runner) arm(step script.Step) func() {
	step.Background = true
	pending := &step
	if tests(step.Innermost()) {
		r.unrun = append(r.unrun, pending)
	}
	return func() {
		if !r.over {
			r.unrun = slices.DeleteFunc(r.unrun, func(other *script.Step) bool { return other == pending })
			r.launch(step)
		}
	}
}

func (r *runner) repeat(period time.Duration, fire func()) {
	r.process.After(period, func() {
		if fire(); !r.over {
			r.repeat(period, fire)
		}
	})
}
