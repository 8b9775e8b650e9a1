package script

import (
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// keyless is part of a statement that names no key and reads nothing.
type keyless struct{}

// Reads implements Statement.
func (keyless) Reads() bool { return false }

// Gives implements Statement.
func (keyless) Gives() harness.Success { return harness.OnlyOK() }

// Operands implements Statement.
func (keyless) Operands() ([]txn.Key, *txn.Range) { return nil, nil }

// Validate implements Statement.
func (keyless) Validate(*harness.Scope) {}

// Begin starts a transaction.
type Begin struct {
	keyless
	txn.Options
}

func parseBegin(l *harness.Line, timeout syntax.Option) Statement {
	var b Begin
	given := l.Options(append(b.options(), timeout)...)
	if given.Given("at") && b.At == 0 || given.Given("stale") && b.Stale == 0 {
		l.Failf("at and stale must be above zero")
	}
	return b
}

func (b *Begin) options() []syntax.Option {
	return []syntax.Option{
		syntax.Choice("mode", string(Pessimistic), &b.Optimistic, false),
		syntax.Choice("mode", string(Optimistic), &b.Optimistic, true),
		syntax.Value("commit", &b.Commit, commitMode),
		syntax.Flag("fair", &b.Fair),
		syntax.Value("at", &b.At, timestamp),
		syntax.Value("stale", &b.Stale, syntax.Duration),
	}
}

func (b Begin) String() string { return "begin" + syntax.Print(b.options()...) }

// Validate implements Statement.
func (b Begin) Validate(s *harness.Scope) {
	s.Duration("stale", b.Stale, 0)
	if b.At != 0 && b.Stale != 0 {
		s.Failf("at contradicts stale")
	}
}

// Execute implements Statement.
func (b Begin) Execute(t *sim.Task, s Session) Result { return Result{Err: s.Begin(t, b.Options)} }

// Rename implements Statement.
func (b Begin) Rename(faults.Renamer) Statement { return b }

// Simpler implements Statement.
func (b Begin) Simpler([]string) (simpler []Statement) {
	twoPhase, unfair, pessimistic, present := b, b, b, b
	present.At = 0
	present.Stale = 0
	twoPhase.Commit = txn.TwoPC
	unfair.Fair = false
	pessimistic.Optimistic = false
	for _, other := range []Begin{twoPhase, unfair, pessimistic, present} {
		if other != b {
			simpler = append(simpler, other)
		}
	}
	return simpler
}

// bareParser reads a statement that has no words of its own.
func bareParser(statement Statement) statementParser {
	return func(l *harness.Line, timeout syntax.Option) Statement {
		if next, _ := l.Peek(); next.HasValue() {
			l.Options(timeout)
		}
		return statement
	}
}

// Commit ends a transaction by committing it.
type Commit struct{ keyless }

func (Commit) String() string { return "commit" }

// Execute implements Statement.
func (Commit) Execute(t *sim.Task, s Session) Result { return Result{Err: s.Commit(t)} }

// Rename implements Statement.
func (c Commit) Rename(faults.Renamer) Statement { return c }

// Simpler implements Statement.
func (Commit) Simpler([]string) []Statement { return nil }

// Rollback ends a transaction by giving it up.
type Rollback struct{ keyless }

func (Rollback) String() string { return "rollback" }

// Execute implements Statement.
func (Rollback) Execute(t *sim.Task, s Session) Result { return Result{Err: s.Rollback(t)} }

// Rename implements Statement.
func (r Rollback) Rename(faults.Renamer) Statement { return r }

// Simpler implements Statement.
func (Rollback) Simpler([]string) []Statement { return nil }
