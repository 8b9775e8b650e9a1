package script

import (
	"errors"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/scenarios/driver"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// Client is a step of one client.
type Client struct {
	Name      string
	Statement Statement
	// Timeout, unless zero, is the caller's deadline for the statement, as a Go context gives one.
	Timeout time.Duration
}

// A Statement is what a client does in one step.
type Statement interface {
	String() string
	// Reads reports whether its answer is the data that it read, and not just ok.
	Reads() bool
	// Gives returns the form of that answer.
	Gives() harness.Success
	// Operands returns the keys that it names, or else its range, if it has one.
	Operands() ([]txn.Key, *txn.Range)
	Validate(*harness.Scope)
	Execute(*sim.Task, Session) Result
	// Rename returns a copy that shares nothing with the statement, with each name replaced.
	Rename(faults.Renamer) Statement
	// Simpler returns plainer statements to try in its place, given the keys that the scenario names.
	Simpler(keys []string) []Statement
}

// A Session is one client's connection, which records what it is asked and what it answers.
// Outside a transaction, only Begin and GetLatest succeed.
type Session interface {
	Begin(*sim.Task, txn.Options) error
	Get(*sim.Task, []txn.Key) ([]txn.Value, error)
	GetLatest(*sim.Task, txn.Key) (txn.Value, error)
	Scan(*sim.Task, txn.Scan) ([]txn.Pair, error)
	// SetReplica makes the gets and scans that follow try that store first. Zero ends that.
	SetReplica(txn.StoreID)
	Lock(*sim.Task, driver.LockOptions, []txn.Key) ([]txn.Value, error)
	Write(*sim.Task, Write) error
	Commit(*sim.Task) error
	Rollback(*sim.Task) error
	// Optimistic reports whether the open transaction is.
	Optimistic() bool
	// Execute runs a step's statement under its deadline.
	Execute(*sim.Task, Client) Result
}

// A Result is what a statement gave.
type Result struct {
	Values []txn.Value // one for each key that it read
	Pairs  []txn.Pair  // of a range
	// KeysOnly says that the Pairs have no values.
	KeysOnly bool
	Err      error
}

// Answer words the result of the step's statement.
func (c Client) Answer(result Result) (answer harness.Answer) {
	if result.Err != nil || !c.Statement.Reads() {
		return Outcome(result.Err)
	}
	if len(result.Values)+len(result.Pairs) == 0 {
		answer.AddNone()
	}
	for _, value := range result.Values {
		addValue(&answer, value)
	}
	for _, pair := range result.Pairs {
		if result.KeysOnly {
			answer.AddValue(string(pair.Key))
		} else {
			answer.AddValue(string(pair.Key) + "=" + pair.Value)
		}
	}
	return answer
}

func addValue(answer *harness.Answer, value txn.Value) {
	if value.Present {
		answer.AddValue(value.Data)
	} else {
		answer.AddNone()
	}
}

// Outcome is the answer of a step that gives nothing but success or failure.
func Outcome(err error) harness.Answer {
	if err == nil {
		return harness.OK()
	}
	code := txn.CodeOf(err)
	answer := harness.Failed(string(code), err)
	if code == txn.ResultUndetermined {
		answer = harness.Unknown(err)
	}
	if refusal, ok := errors.AsType[*txn.Error](err); ok {
		answer.Detail = refusal.Reason
	}
	answer.Skipped = code == txn.InvalidTxn
	return answer
}

// A statementParser reads what follows a client's verb. Timeout is an option that every statement takes.
type statementParser func(l *harness.Line, timeout syntax.Option) Statement

func clientVerb(parse statementParser) func(*harness.Line, string) harness.Action {
	return func(l *harness.Line, name string) harness.Action {
		c := Client{Name: name}
		statement := parse(l, c.timeoutOption())
		c.Statement = statement
		return c
	}
}

func (c *Client) timeoutOption() syntax.Option {
	parse := func(text string) (time.Duration, error) {
		d, err := syntax.Duration.Parse(text)
		if err == nil && d <= 0 {
			err = errors.New("it must be above zero")
		}
		return d, err
	}
	return syntax.Value("timeout", &c.Timeout, syntax.Codec[time.Duration]{Parse: parse, Format: time.Duration.String})
}

func (c Client) String() string {
	return syntax.Quote(c.Name) + " " + c.Statement.String() + syntax.Print(c.timeoutOption())
}

// Traits implements harness.Action.
func (c Client) Traits() harness.Traits {
	_, begins := c.Statement.(Begin)
	return harness.Traits{HasResult: true, GivesValues: c.Statement.Reads(), Client: c.Name, Begins: begins, Operations: 1}
}

// Gives implements harness.Giver.
func (c Client) Gives() harness.Success { return c.Statement.Gives() }

// Validate implements harness.Action.
func (c Client) Validate(s *harness.Scope) {
	switch {
	case c.Traits().Begins:
		if reserved(c.Name) {
			s.Failf("%.64q is reserved, so it cannot name a client", c.Name)
		}
		s.DeclareClient(c.Name)
	case !s.Before(harness.DeclaredClient, c.Name):
		s.Fail(harness.NotBegun(c.Name, nil))
	}
	s.Duration("a timeout", c.Timeout, 0)
	c.Statement.Validate(s)
}

// Start implements harness.Action. A client that has crashed starts again to begin a transaction.
func (c Client) Start(e *harness.Env, step harness.Step) *harness.Activity {
	if c.Traits().Begins {
		e.World.Machine(c.Name).Start()
	}
	session := clusterOf(e).Session(c.Name)
	return e.Enqueue(step, c.Name, func(t *sim.Task) harness.Answer { return c.Answer(session.Execute(t, c)) })
}

// Rename implements harness.Action.
func (c Client) Rename(r faults.Renamer) harness.Action {
	return Client{r.Name(faults.RoleMachine, c.Name), c.Statement.Rename(r), c.Timeout}
}

// Simpler implements harness.Simplifier.
func (c Client) Simpler(keys []string) (simpler []harness.Action) {
	if c.Timeout > 0 {
		simpler = append(simpler, Client{Name: c.Name, Statement: c.Statement})
	}
	for _, statement := range c.Statement.Simpler(keys) {
		simpler = append(simpler, Client{c.Name, statement, c.Timeout})
	}
	for _, timeout := range faults.Rounder(c.Timeout) {
		simpler = append(simpler, Client{c.Name, c.Statement, timeout})
	}
	return simpler
}

// StatementOf returns the statement of type S that a step runs, armed or not.
func StatementOf[S Statement](step harness.Step) (S, bool) {
	client, _ := step.Innermost().Action.(Client)
	statement, ok := client.Statement.(S)
	return statement, ok
}
