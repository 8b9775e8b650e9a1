package operation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/sim"
)

// FinalClient is the name of a client that a system runs once the faults are over. No client of a script can have it.
const FinalClient = "the checker"

// A Performer is an instance whose clients run operations.
type Performer interface {
	harness.Instance
	// Perform runs an operation in a task of its client's machine.
	Perform(*sim.Task, Call) harness.Answer
}

// A Call is the step in which a client runs one operation.
type Call struct {
	Client string
	Kind   *Kind
	Args   Args
	// Timeout, unless zero, is the caller's deadline for the whole operation.
	Timeout time.Duration
}

// Verbs returns the client's verbs of a grammar that has those operations.
func Verbs(kinds []Kind) map[string]func(*harness.Line, string) harness.Action {
	verbs := map[string]func(*harness.Line, string) harness.Action{}
	for i := range kinds {
		verbs[strings.ToLower(kinds[i].Name)] = func(l *harness.Line, client string) harness.Action {
			call := Call{Client: client, Kind: &kinds[i]}
			for n := range call.Kind.Params {
				call.Args = append(call.Args, l.Text(fmt.Sprintf("argument %d of %s", n+1, call.Kind.Name)))
			}
			if call.Kind.TakesTimeout {
				l.Options(call.timeoutOption())
			}
			return call
		}
	}
	return verbs
}

func (c *Call) timeoutOption() syntax.Option {
	return syntax.Value("timeout", &c.Timeout, syntax.Duration)
}

func (c Call) String() string {
	return syntax.Quote(c.Client) + " " + c.Text() + syntax.Print(c.timeoutOption())
}

// Text returns the operation and its arguments, without the client.
func (c Call) Text() string {
	words := []string{c.Kind.Name}
	for _, arg := range c.Args {
		words = append(words, faults.Word(arg))
	}
	return strings.Join(words, " ")
}

// Traits implements harness.Action.
func (c Call) Traits() harness.Traits {
	return harness.Traits{HasResult: true, GivesValues: true, Client: c.Client, Begins: true, Operations: 1}
}

// Gives implements harness.Giver. An operation has no absent value: an empty result is ok.
func (Call) Gives() harness.Success {
	return harness.Success{
		Form: "ok or one value, which needs quotes if it is none or has spaces",
		Fits: func(want []harness.ResultWord) bool { return len(want) == 1 && !want[0].IsNone() },
	}
}

// Validate implements harness.Action.
func (c Call) Validate(s *harness.Scope) {
	if harness.IsWorkloadClient(c.Client) || c.Client == FinalClient {
		s.Failf("%.64q is reserved, so it cannot name a client", c.Client)
	}
	s.DeclareClient(c.Client)
	s.Duration("a timeout", c.Timeout, 0)
	if len(c.Args) != len(c.Kind.Params) {
		s.Failf("%s takes %s, not %d", c.Kind.Name, spelling.Count(len(c.Kind.Params), "argument"), len(c.Args))
		return
	}
	for i, param := range c.Kind.Params {
		s.Text(c.Args[i])
		s.Fail(param.check(c.Args[i]))
	}
}

// Start implements harness.Action. A client that has crashed starts again for its next operation.
func (c Call) Start(e *harness.Env, step harness.Step) *harness.Activity {
	e.World.Machine(c.Client).Start()
	return e.Enqueue(step, c.Client, func(t *sim.Task) harness.Answer { return e.Instance.(Performer).Perform(t, c) })
}

// Rename implements harness.Action. Only a unique number can change without changing what the operation means.
func (c Call) Rename(r faults.Renamer) harness.Action {
	c.Client = r.Name(faults.RoleMachine, c.Client)
	c.Args = slices.Clone(c.Args)
	for i, param := range c.Kind.Params {
		if param.unique {
			c.Args[i] = r.Name(faults.RoleValue, c.Args[i])
		}
	}
	return c
}

// Simpler implements harness.Simplifier.
func (c Call) Simpler([]string) (simpler []harness.Action) {
	if c.Timeout > 0 {
		simpler = append(simpler, Call{Client: c.Client, Kind: c.Kind, Args: c.Args})
	}
	for _, timeout := range faults.Rounder(c.Timeout) {
		simpler = append(simpler, Call{c.Client, c.Kind, c.Args, timeout})
	}
	for i, param := range c.Kind.Params {
		for _, arg := range param.plainer(c.Args[i]) {
			args := slices.Clone(c.Args)
			args[i] = arg
			simpler = append(simpler, Call{c.Client, c.Kind, args, c.Timeout})
		}
	}
	return simpler
}
