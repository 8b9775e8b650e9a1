package script

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// Write is a put, an insert or a delete. Unlocked skips the lock.
type Write struct {
	Op       txn.Op
	Key      txn.Key
	Value    string
	Unlocked bool
}

func hasValue(op txn.Op) bool { return op == txn.OpPut || op == txn.OpInsert }

func writeParser(op txn.Op) statementParser {
	return func(l *harness.Line, timeout syntax.Option) Statement {
		w := Write{Op: op, Key: readKey(l)}
		if hasValue(op) {
			w.Value = l.Text("a value")
		}
		l.Options(w.unlockedOption(), timeout)
		return w
	}
}

func (w *Write) unlockedOption() syntax.Option { return syntax.Flag("unlocked", &w.Unlocked) }

func (w Write) String() string {
	return quoteMutation(w.Op, w.Key, w.Value) + syntax.Print(w.unlockedOption())
}

func quoteMutation(op txn.Op, key txn.Key, value string) string {
	text := op.String() + " " + quoteKey(key)
	if hasValue(op) {
		text += " " + faults.Word(value)
	}
	return text
}

// Reads implements Statement.
func (Write) Reads() bool { return false }

// Gives implements Statement.
func (Write) Gives() harness.Success { return harness.OnlyOK() }

// Operands implements Statement.
func (w Write) Operands() ([]txn.Key, *txn.Range) { return []txn.Key{w.Key}, nil }

// Validate implements Statement.
func (w Write) Validate(s *harness.Scope) {
	validateKeys(s, w.Key)
	s.Text(w.Value)
	if !hasValue(w.Op) && w.Op != txn.OpDelete {
		s.Failf("a client's write is a put, an insert or a delete")
	}
}

// Execute implements Statement.
func (w Write) Execute(t *sim.Task, s Session) Result { return Result{Err: s.Write(t, w)} }

// Rename implements Statement.
func (w Write) Rename(r faults.Renamer) Statement {
	w.Key = renameKey(r, w.Key)
	w.Value = r.Name(faults.RoleValue, w.Value)
	return w
}

// Simpler implements Statement.
func (w Write) Simpler([]string) (simpler []Statement) {
	const shortValue = 8
	locked, put, short := w, w, w
	locked.Unlocked = false
	put.Op = txn.OpPut
	if w.Op == txn.OpDelete {
		put.Value = "-1"
	}
	short.Value = strings.ToValidUTF8(w.Value[:min(len(w.Value), shortValue)], "")
	for _, other := range []Write{locked, put, short} {
		if other != w {
			simpler = append(simpler, other)
		}
	}
	return simpler
}

// Add reads a number, with a lock if the transaction is pessimistic, and writes it back plus N. An absent key holds zero.
type Add struct {
	Key txn.Key
	N   int
}

func parseAdd(l *harness.Line, timeout syntax.Option) Statement {
	add := Add{readKey(l), l.Int("the number to add")}
	l.Options(timeout)
	return add
}

func (a Add) String() string { return fmt.Sprintf("add %s %d", quoteKey(a.Key), a.N) }

// Reads implements Statement. The answer is the new value.
func (Add) Reads() bool { return true }

// Gives implements Statement.
func (Add) Gives() harness.Success { return wholeNumber("the new number") }

// Operands implements Statement.
func (a Add) Operands() ([]txn.Key, *txn.Range) { return []txn.Key{a.Key}, nil }

// Validate implements Statement.
func (a Add) Validate(s *harness.Scope) { validateKeys(s, a.Key) }

// Execute implements Statement.
func (a Add) Execute(t *sim.Task, s Session) Result {
	var read Statement = Lock{Keys: []txn.Key{a.Key}}
	if s.Optimistic() {
		read = Get{Keys: []txn.Key{a.Key}}
	}
	old := read.Execute(t, s)
	if old.Err != nil {
		return old
	}
	number, ok := numberIn(old.Values[0])
	if !ok {
		return Result{Err: &txn.Error{Code: txn.InvalidTxn, Reason: fmt.Sprintf("%.64q holds no whole number", a.Key)}}
	}
	sum := number.Add(number, big.NewInt(int64(a.N))).String()
	if err := s.Write(t, Write{Op: txn.OpPut, Key: a.Key, Value: sum}); err != nil {
		return Result{Err: err}
	}
	return Result{Values: []txn.Value{txn.Some(sum)}}
}

// numberIn reads a whole number of any size, so that no sum can overflow. An absent key holds zero.
func numberIn(value txn.Value) (*big.Int, bool) {
	if !value.Present {
		return new(big.Int), true
	}
	return new(big.Int).SetString(value.Data, 10)
}

// Rename implements Statement.
func (a Add) Rename(r faults.Renamer) Statement { return Add{renameKey(r, a.Key), a.N} }

// Simpler implements Statement.
func (Add) Simpler([]string) []Statement { return nil }

// WrittenKey returns the key that a step's statement writes, armed or not, if it writes one.
func WrittenKey(step harness.Step) (txn.Key, bool) {
	if add, ok := StatementOf[Add](step); ok {
		return add.Key, true
	}
	write, ok := StatementOf[Write](step)
	return write.Key, ok
}
