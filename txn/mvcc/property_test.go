package mvcc_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/sim/seeded"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/mvcc"
)

func TestMain(m *testing.M) { seeded.Main(m, 1000) }

// A model is snapshot isolation with locks, on one key for each transaction. It has no column families and never forgets.
type model struct {
	*region
	now, safePoint txn.Timestamp
	open           map[txn.Timestamp]*attempt
	holders        map[txn.Key]*attempt
	versions       map[txn.Key][]committed
	touched        map[txn.Key]txn.Timestamp // the newest commit or rollback
}

type attempt struct {
	key              txn.Key
	start, forUpdate txn.Timestamp
	prewritten       bool
	op               txn.Op
	value            string
}

type committed struct {
	at    txn.Timestamp
	value txn.Value
}

var anyKey = rapid.SampledFrom([]txn.Key{"a", "b"})

func (m *model) tick() txn.Timestamp {
	m.now++
	return m.now
}

func (m *model) valueAt(key txn.Key, ts txn.Timestamp) (value txn.Value) {
	for _, v := range m.versions[key] {
		if v.at <= ts {
			value = v.value
		}
	}
	return value
}

func (m *model) pick(t *rapid.T) *attempt {
	if len(m.open) == 0 {
		t.Skip("no transaction is open")
	}
	return m.open[rapid.SampledFrom(slices.Sorted(maps.Keys(m.open))).Draw(t, "txn")]
}

// expect runs a command, holds it to an error or to none, and reports whether it succeeded.
func (m *model) expect(t *rapid.T, command txn.Command, want txn.Code) (*txn.Response, bool) {
	response, got := m.do(command), txn.Code("")
	if response.Err != nil {
		got = response.Err.Code
	}
	if got != want {
		t.Fatalf("%+v gave %q, want %q", command, got, want)
	}
	return response, got == ""
}

func (m *model) begin(t *rapid.T) {
	x := &attempt{key: anyKey.Draw(t, "key"), start: m.tick()}
	m.open[x.start] = x
}

func (m *model) lock(t *rapid.T) {
	x, want := m.pick(t), txn.Code("")
	command := acquire(x.start, m.tick(), x.key)
	command.ReturnValues = true
	if holder := m.holders[x.key]; holder != nil && holder != x {
		want = txn.KeyIsLocked
	} else if x.prewritten {
		want = txn.LockTypeNotMatch
	}
	if response, ok := m.expect(t, command, want); ok {
		m.holders[x.key], x.forUpdate = x, command.ForUpdate
		if got, want := txn.Lookup(response.Pairs, x.key), m.valueAt(x.key, m.now); got != want {
			t.Fatalf("the lock returned %s, want %s", got, want)
		}
	}
}

func (m *model) prewrite(t *rapid.T) {
	x, want := m.pick(t), txn.Code("")
	mutation := txn.Mutation{
		Op:     rapid.SampledFrom([]txn.Op{txn.OpPut, txn.OpInsert, txn.OpDelete, txn.OpLock}).Draw(t, "op"),
		Value:  rapid.StringMatching("[a-z]{1,4}").Draw(t, "value"),
		Action: txn.DoPessimisticCheck,
	}
	switch holder := m.holders[x.key]; {
	case holder == x:
	case holder != nil:
		want = txn.KeyIsLocked
	case m.touched[x.key] > x.start:
		want = txn.WriteConflict
	case mutation.Op == txn.OpInsert && m.valueAt(x.key, m.now).Present:
		want = txn.AlreadyExist
	}
	command := put(x.start, "", x.key)
	command.ForUpdate, command.Mutations[0] = x.forUpdate, mutation
	if _, ok := m.expect(t, command, want); ok && !x.prewritten {
		m.holders[x.key], x.prewritten, x.op, x.value = x, true, mutation.Op, mutation.Value
	}
}

func (m *model) end(x *attempt, record txn.Timestamp) {
	if m.holders[x.key] == x {
		delete(m.holders, x.key)
	}
	delete(m.open, x.start)
	m.touched[x.key] = max(m.touched[x.key], record)
}

func (m *model) commit(t *rapid.T) {
	x := m.pick(t)
	if !x.prewritten {
		m.prewrite(t)
		return
	}
	keys, at := []txn.Key{x.key}, m.tick()
	m.expect(t, &txn.Commit{Keys: keys, Start: x.start, Commit: at}, "")
	m.expect(t, &txn.Rollback{Keys: keys, Start: x.start}, txn.Committed)
	if m.end(x, at); x.op == txn.OpDelete {
		m.versions[x.key] = append(m.versions[x.key], committed{at, txn.Value{}})
	} else if x.op != txn.OpLock {
		m.versions[x.key] = append(m.versions[x.key], committed{at, txn.Some(x.value)})
	}
}

func (m *model) rollback(t *rapid.T) {
	x := m.pick(t)
	keys := []txn.Key{x.key}
	m.expect(t, &txn.Rollback{Keys: keys, Start: x.start}, "")
	m.expect(t, &txn.Commit{Keys: keys, Start: x.start, Commit: m.tick()}, txn.TxnLockNotFound)
	m.end(x, x.start)
}

func (m *model) collect(t *rapid.T) {
	oldest := slices.Min(append(slices.Collect(maps.Keys(m.open)), m.now+1))
	m.safePoint = txn.Timestamp(rapid.Uint64Range(uint64(m.safePoint), uint64(oldest-1)).Draw(t, "safe point"))
	mvcc.Collect(m.Engine, m.safePoint, "", math.MaxInt)
	for key, row := range m.Engine.Rows(txn.Range{}) {
		if old := row.Upto(m.safePoint); len(old) > 1 || len(old) == 1 && old[0].Type != txn.WritePut {
			t.Fatalf("GC left %v on %q", old, key)
		}
	}
}

// readAll reads both keys at every timestamp that GC has spared.
func (m *model) readAll(t *rapid.T) {
	for _, key := range []txn.Key{"a", "b"} {
		for ts := m.safePoint; ts <= m.now; ts++ {
			var want txn.Code
			if x := m.holders[key]; x != nil && x.prewritten && x.op != txn.OpLock && x.start <= ts {
				want = txn.KeyIsLocked
			}
			response, ok := m.expect(t, &txn.Read{Keys: []txn.Key{key}, TS: ts}, want)
			if got, want := txn.Lookup(response.Pairs, key), m.valueAt(key, ts); ok && got != want {
				t.Fatalf("%q at %s is %s, want %s", key, ts, got, want)
			}
		}
	}
}

func TestCommandsFollowThePlainModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{
			region: newRegion(rapid.Bool().Draw(t, "in memory")), open: map[txn.Timestamp]*attempt{},
			holders: map[txn.Key]*attempt{}, versions: map[txn.Key][]committed{}, touched: map[txn.Key]txn.Timestamp{},
		}
		t.Repeat(map[string]func(*rapid.T){
			"begin": m.begin, "lock": m.lock, "prewrite": m.prewrite, "commit": m.commit, "rollback": m.rollback, "gc": m.collect,
			"": m.readAll,
		})
	})
}
