// Package registers puts the transactions of any run in Jepsen's terms, as a history of read-write
// registers. It looks at values and real time, and at no timestamp.
//
// It leaves out whatever that form cannot hold or TiKV does not promise. Leaving out a read, or all uses
// of a key, never makes a legal history illegal, so an anomaly in the result is one in the run.
package registers

import (
	"slices"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/snapshot"
)

// A History has, for each of its operations, the index of the transaction that it comes from.
type History struct {
	history.History
	Txns []int
}

// From translates the transactions of h. Its reads of the latest value are left out: they may pass
// a lock, so two of them need not agree with any one order of commits.
//
// A pessimistic transaction locks and writes past commits that its snapshot does not show. TiKV's snapshot
// isolation therefore covers it as two operations: its reads of the snapshot, and the rest. The reads
// of a transaction that did not commit are an operation too. If whole is set, as serializability asks,
// each transaction is one operation.
func From(h snapshot.History, whole bool) History { return translate(h, whole, writeNames{}) }

// Numbered is From with a number for each key and each write. It is just as legal, and much cheaper to make, but no reader can follow it.
func Numbered(h snapshot.History, whole bool) History { return translate(h, whole, numbers{}) }

func translate(h snapshot.History, whole bool, names namer) History {
	t := translator{keys: indexKeys(h, names), whole: whole, processes: map[string]int{}}
	t.Workload = history.RWRegister
	t.Ops = make([]history.Op, 0, len(h.Txns))
	t.Txns = make([]int, 0, len(h.Txns))
	keys := t.keys.ofOps
	for i := range h.Txns {
		x := &h.Txns[i]
		// Only its timestamp says how far back a read of the past may go.
		if !x.ReadsPast {
			t.translate(i, x, keys)
		}
		keys = keys[len(x.Ops):]
	}
	return t.History
}

type translator struct {
	History
	keys  keyIndex
	whole bool
	// processes numbers the clients. nextProcess is the first number that is free.
	processes   map[string]int
	nextProcess int

	// index and txn are the transaction at hand. It becomes the operations reads and rest.
	index       int
	txn         *snapshot.Txn
	reads, rest history.Op
	// apart is set if its reads of the snapshot go to reads.
	apart bool
}

// translate takes the keys of the transaction's operations from the start of keys.
func (t *translator) translate(index int, x *snapshot.Txn, keys []*key) {
	t.index, t.txn = index, x
	t.reads = history.Op{Outcome: history.OK, Call: int64(x.Began)}
	t.rest = history.Op{Outcome: outcomeOf(x), Call: int64(x.Began), Return: int64(x.Ended), Steps: make([]history.Step, 0, len(x.Ops))}
	locksOrWrites := func(op snapshot.Op) bool { return op.Kind != snapshot.Read && op.Kind != snapshot.Scan }
	t.apart = !t.whole && (t.rest.Outcome != history.OK || x.Pessimistic && slices.ContainsFunc(x.Ops, locksOrWrites))
	for i := range x.Ops {
		switch op := &x.Ops[i]; op.Kind {
		case snapshot.Read, snapshot.LockingRead:
			t.read(op, keys[i], op.Value)
		case snapshot.Scan:
			t.scan(op)
		case snapshot.Write, snapshot.UnlockedWrite:
			t.write(keys[i])
		case snapshot.Lock:
		}
	}
	// A process runs one operation at a time, and none after one that got no answer.
	t.add(t.reads, len(t.rest.Steps) == 0)
	t.add(t.rest, t.rest.Outcome != history.Info)
}

func outcomeOf(x *snapshot.Txn) history.Outcome {
	switch {
	case x.Outcome == snapshot.Committed:
		return history.OK
	case x.Outcome == snapshot.Aborted && x.Ended != 0:
		return history.Fail
	}
	return history.Info
}

// add appends an operation, in its client's process or in one of its own.
func (t *translator) add(op history.Op, inSession bool) {
	if len(op.Steps) == 0 {
		return
	}
	process, known := t.processes[t.txn.Client]
	if !known || !inSession {
		process = t.nextProcess
		t.nextProcess++
	}
	if inSession {
		t.processes[t.txn.Client] = process
	}
	op.Process = process
	t.Ops, t.Txns = append(t.Ops, op), append(t.Txns, t.index)
}

func (t *translator) write(k *key) {
	k.own, k.owner = &k.writes[k.translated], t.txn
	k.translated++
	if k.judges(t.txn) {
		t.rest.Steps = append(t.rest.Steps, history.Write(k.name, k.own.name))
	}
}

// scan reads each row, and finds absent every other key of the range that was ever written. A row without its value
// does not say which write it comes from, so it is left to the timestamp checker.
func (t *translator) scan(op *snapshot.Op) {
	rows := op.Range.Pairs
	for _, row := range rows {
		if !op.Range.KeysOnly {
			t.read(op, t.keys.get(row.Key), snapshot.Value{Data: row.Value, Present: true})
		}
	}
	for _, key := range t.keys.writtenIn(op.Key, op.Range.End) {
		for len(rows) > 0 && rows[0].Key < key {
			rows = rows[1:]
		}
		if len(rows) == 0 || rows[0].Key != key {
			t.read(op, t.keys.get(key), snapshot.Value{})
		}
	}
}

func (t *translator) read(op *snapshot.Op, k *key, saw snapshot.Value) {
	if !k.judges(t.txn) {
		return
	}
	wrote := k.owner == t.txn
	if wrote && k.own.value == saw {
		t.rest.Steps = append(t.rest.Steps, history.Read(k.name, k.own.name))
		return
	}
	name, known := k.source(saw, t.txn.Began, op.At)
	ofSnapshot := op.Kind != snapshot.LockingRead || !t.txn.Pessimistic
	switch {
	case !known:
	case t.apart && ofSnapshot && !wrote:
		t.reads.Steps = append(t.reads.Steps, history.Read(k.name, name))
		t.reads.Return = max(t.reads.Return, int64(op.At))
	default:
		t.rest.Steps = append(t.rest.Steps, history.Read(k.name, name))
	}
}
