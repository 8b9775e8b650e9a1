package harness

import (
	"errors"
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/sim"
)

// An Activity is a step that takes simulated time on some machine. It ends early if that machine crashes.
type Activity struct {
	Step    Step
	Machine string

	began     sim.Time
	done      bool
	answer    Answer
	watchers  []*sim.Task
	followers []*Activity // that end as it does
}

// Done reports whether the step has its answer.
func (a *Activity) Done() bool { return a.done }

// Answer returns the answer of a step that is done.
func (a *Activity) Answer() Answer { return a.answer }

// Go runs a step's body on a machine, beside whatever else runs there.
func (e *Env) Go(step Step, machine string, body func(*sim.Task) Answer) *Activity {
	return e.startAfter(nil, step, machine, body)
}

// Enqueue runs a step's body on a machine, once the steps that were enqueued there before it have ended.
func (e *Env) Enqueue(step Step, machine string, body func(*sim.Task) Answer) *Activity {
	ofClient := step.Traits().Client != ""
	a := e.startAfter(e.last[machine], step, machine, func(t *sim.Task) Answer {
		if ofClient && e.Traced() {
			e.Sim.Emit(StepBegan{step})
		}
		return body(t)
	})
	e.last[machine] = a
	if step.Background {
		e.background[machine] = a
	}
	return a
}

// Unfinished returns the last step that was enqueued on a machine, unless it has ended.
func (e *Env) Unfinished(machine string) *Activity {
	if last := e.last[machine]; last != nil && !last.done {
		return last
	}
	return nil
}

// Follow returns an activity that ends as another does.
func (e *Env) Follow(step Step, other *Activity) *Activity {
	a := e.open(step, other.Machine)
	if other.done {
		e.end(a, other.answer)
	} else {
		other.followers = append(other.followers, a)
	}
	return a
}

func (e *Env) open(step Step, machine string) *Activity {
	a := &Activity{Step: step, Machine: machine, began: e.Sim.Now()}
	e.activities = append(e.activities, a)
	return a
}

func (e *Env) startAfter(before *Activity, step Step, machine string, body func(*sim.Task) Answer) *Activity {
	a := e.open(step, machine)
	host := e.World.Machine(machine).Host()
	if host == nil {
		e.end(a, e.Instance.Interrupted(machine))
		return a
	}
	host.Go(func(t *sim.Task) {
		if before != nil && !before.done {
			before.watchers = append(before.watchers, t)
		}
		for before != nil && !before.done {
			t.Park()
		}
		e.end(a, body(t))
	})
	return a
}

func (e *Env) end(a *Activity, answer Answer) {
	if a.done {
		return
	}
	a.done = true
	a.answer = answer
	e.stepsEnded++
	e.activities = slices.DeleteFunc(e.activities, func(other *Activity) bool { return other == a })
	if e.Traced() {
		e.Sim.Emit(StepEnded{a.Step, answer.String(), answer.Err})
	}
	e.compare(a.Step, answer)
	for _, t := range a.watchers {
		t.Wake()
	}
	for _, follower := range a.followers {
		e.end(follower, answer)
	}
}

// compare holds an answer to the step's =>.
func (e *Env) compare(step Step, got Answer) {
	switch {
	case step.Want == nil && got.Skipped:
		e.Note("%s: the step did nothing: %s", e.Where(step), got.Detail)
	case step.Want == nil:
	case got.matches(step.Want):
		e.Tested(step, "")
	default:
		e.Tested(step, got.mismatch(step.Want))
	}
}

// interrupt ends the steps of a machine that has crashed.
func (e *Env) interrupt(machine string) {
	for _, a := range slices.Clone(e.activities) {
		if a.Machine == machine {
			e.end(a, e.Instance.Interrupted(machine))
		}
	}
}

const waitVerb = "wait"

// Wait gives the result of a client's step in the background.
type Wait struct{ Client string }

func (a Wait) String() string { return syntax.Quote(a.Client) + " " + waitVerb }

// Traits implements Action.
func (a Wait) Traits() Traits { return Traits{HasResult: true, GivesValues: true, Client: a.Client} }

// Validate implements Action.
func (a Wait) Validate(s *Scope) {
	if !s.Before(declaredBackground, a.Client) {
		s.Failf("%.64s has no earlier step in the background to wait for", a.Client)
	}
}

var errNothingToWaitFor = errors.New("no step has started in the background")

// Start implements Action.
func (a Wait) Start(e *Env, step Step) *Activity {
	if other := e.background[a.Client]; other != nil {
		return e.Follow(step, other)
	}
	answer := Failed(ErrorInvalid, errNothingToWaitFor)
	answer.Detail = errNothingToWaitFor.Error()
	answer.Skipped = true
	waiting := e.open(step, a.Client)
	e.end(waiting, answer)
	return waiting
}

// ErrorInvalid names the error of a step that comes at the wrong time, such as a wait with nothing to wait for.
const ErrorInvalid = "InvalidTxn"

// Rename implements Action.
func (a Wait) Rename(r faults.Renamer) Action { return Wait{r.Name(faults.RoleMachine, a.Client)} }
