package mvcc_test

// These are the rules that a raw step cannot reach or cannot see. The rest are in testdata/rules.

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/memlock"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
	"github.com/txnsim/txnsim/txn/mvcc"
)

// A region runs commands one at a time, with no Raft.
type region struct {
	mvcc.Snapshot
	table    *memlock.Table
	inMemory bool
}

func newRegion(inMemory bool) *region {
	table := memlock.New(&memlock.Budget{Rules: txn.NewRules(txn.Variants{}, defect.Set{}), PeerLimit: 1 << 20, StoreLimit: 1 << 20})
	table.Set(memlock.Normal, txn.Stamp{})
	rules := txn.NewRules(txn.Variants{AmendLostLocks: true, PrewriteKillsHolder: true}, defect.Set{})
	config := &txn.StoreConfig{ShortValueLimit: 2, ResolveLockBatch: 10}
	return &region{mvcc.Snapshot{Engine: new(engine.Engine), Table: table, Config: config, Rules: rules}, table, inMemory}
}

func (r *region) do(command txn.Command) *txn.Response {
	r.MaxTS, r.Found = max(r.MaxTS, mvcc.ReadTimestamp(command)), nil
	if mvcc.Searches(command) {
		r.Found = mvcc.FindLocks(&r.Snapshot, command, "")
	}
	response := &txn.Response{Request: &txn.Request{Command: command}}
	var effects mvcc.Effects
	mvcc.Execute(&r.Snapshot, response, &effects)
	modifies := effects.Modifies
	if _, acquires := command.(*txn.AcquirePessimisticLock); !acquires || !r.inMemory || !r.table.Insert(txn.Stamp{}, modifies) {
		r.Engine.Apply(modifies)
		r.table.Remove(txn.Stamp{}, modifies)
	}
	return response
}

// locked returns the keys that have a lock in either place.
func (r *region) locked() []txn.Key {
	return keysOf(r.do(&txn.ScanLock{MaxStart: txn.MaxTimestamp, Limit: 100}).Locks)
}

func keysOf(locks []txn.KeyLock) (keys []txn.Key) {
	for _, l := range locks {
		keys = append(keys, l.Key)
	}
	return keys
}

func acquire(start, forUpdate txn.Timestamp, keys ...txn.Key) *txn.AcquirePessimisticLock {
	return &txn.AcquirePessimisticLock{Keys: keys, Primary: keys[0], Start: start, ForUpdate: forUpdate, TTL: 500}
}

func put(start txn.Timestamp, value string, keys ...txn.Key) *txn.Prewrite {
	p := &txn.Prewrite{Keys: keys, Primary: keys[0], Start: start, TTL: 500}
	for range keys {
		p.Mutations = append(p.Mutations, txn.Mutation{Value: value})
	}
	return p
}

func (r *region) commit(start, commit txn.Timestamp, value string, keys ...txn.Key) {
	r.do(put(start, value, keys...))
	r.do(&txn.Commit{Keys: keys, Start: start, Commit: commit})
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEveryBlockingLockIsReported(t *testing.T) {
	r := newRegion(false)
	r.do(put(10, "x", "a", "c"))
	all, blocked := []txn.Key{"a", "b", "c"}, []txn.Key{"a", "c"}
	same(t, "BatchGet", keysOf(r.do(&txn.Read{Keys: all, TS: 20}).Err.Locks), blocked)
	same(t, "Scan", keysOf(r.do(&txn.Read{TS: 20}).Err.Locks), blocked)

	p := put(20, "y", all...)
	optimistic := r.do(p).Err.Locks
	same(t, "Prewrite", keysOf(optimistic), blocked)
	p.ForUpdate = 20
	same(t, "TTLs reported", []txn.Millis{optimistic[0].TTL, r.do(p).Err.Locks[0].TTL}, []txn.Millis{500, 0})
	same(t, "TTL kept", r.Engine.Row("a").Lock.TTL, 500)
	same(t, "locks", r.locked(), blocked)
}

func TestAnotherErrorEndsAPrewriteAtOnce(t *testing.T) {
	r := newRegion(false)
	r.do(put(10, "x", "a"))
	r.commit(30, 40, "x", "b")
	same(t, "error", r.do(put(20, "y", "a", "b")).Err, &txn.Error{Code: txn.WriteConflict, Reason: "Optimistic", Key: "b", TS: 40})
}

func TestOneCommittedKeyAnswersForAWholePrewrite(t *testing.T) {
	r := newRegion(false)
	r.commit(10, 15, "x", "b")
	p := put(10, "x", "a", "b", "c")
	twoPhase := r.do(p)
	same(t, "two phases", []any{twoPhase.Err == nil, twoPhase.Commit, twoPhase.MinCommit}, []any{true, txn.Timestamp(0), txn.Timestamp(0)})
	p.Async = true
	same(t, "async", r.do(p).MinCommit, 15)
	p.Async, p.OnePC = false, true
	same(t, "1PC", r.do(p).Commit, 15)
	same(t, "locks", r.locked(), nil)
}

func TestFallbackInTheMiddleOfARequest(t *testing.T) {
	for _, onePC := range []bool{false, true} {
		r := newRegion(false)
		r.do(put(10, "x", "b"))
		p := put(10, "x", "a", "b", "c")
		p.Async, p.OnePC = !onePC, onePC
		response := r.do(p)
		same(t, "timestamps", []txn.Timestamp{response.MinCommit, response.Commit}, []txn.Timestamp{0, 0})
		same(t, "async locks", []bool{r.Engine.Row("a").Lock.Async, r.Engine.Row("c").Lock.Async}, []bool{!onePC, false})
	}
}

func TestAsyncPrewriteReportsItsLargestMinimum(t *testing.T) {
	r := newRegion(true)
	lock := acquire(10, 10, "b")
	lock.MinCommit = 50
	r.do(lock)
	p := put(10, "x", "a", "b", "c")
	p.ForUpdate, p.Async, p.Secondaries = 10, true, []txn.Key{"b", "c"}
	same(t, "first reply", r.do(p).MinCommit, 50)
	r.do(&txn.Read{Keys: []txn.Key{"z"}, TS: 90})
	same(t, "reply to a duplicate", r.do(p).MinCommit, 50)
	same(t, "secondaries", [][]txn.Key{r.Engine.Row("a").Lock.Secondaries, r.Engine.Row("b").Lock.Secondaries}, [][]txn.Key{{"b", "c"}, nil})
}

func TestUnlockedKeyThatDecidesMeetsItsRollback(t *testing.T) {
	for _, c := range []struct {
		primary      txn.Key
		async, onePC bool
		refused      bool
	}{{"p", false, false, false}, {"a", false, false, true}, {"p", true, false, true}, {"p", false, true, true}} {
		r := newRegion(false)
		r.do(&txn.Rollback{Keys: []txn.Key{"a"}, Start: 10})
		p := put(10, "x", "a")
		p.ForUpdate, p.Primary, p.Async, p.OnePC = 10, c.primary, c.async, c.onePC
		if err := r.do(p).Err; (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestFairLockReturnsTheConflictAndItsValue(t *testing.T) {
	r := newRegion(true)
	r.commit(20, 30, "long", "a")
	lock := acquire(10, 10, "a")
	lock.Force = true
	for _, attempt := range []string{"first", "repeated"} {
		response := r.do(lock)
		same(t, attempt, response.Conflict, 30)
		same(t, attempt, response.Pairs, []txn.Pair{{Key: "a", Value: "long"}})
	}
}

func TestStatusSaysWhetherTheCallerMayPass(t *testing.T) {
	for _, c := range []struct {
		minCommit, caller txn.Timestamp
		pushed            bool
	}{{11, 20, true}, {30, 20, true}, {0, 20, false}, {11, 0, false}, {0, txn.MaxTimestamp, true}} {
		r := newRegion(false)
		p := put(10, "x", "a")
		p.MinCommit = c.minCommit
		r.do(p)
		if got := r.do(&txn.CheckTxnStatus{Primary: "a", Start: 10, Caller: c.caller}).Pushed; got != c.pushed {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestCheckSecondaryLocksStopsAtTheFirstFinalAnswer(t *testing.T) {
	r := newRegion(false)
	r.do(put(10, "x", "a", "b"))
	same(t, "locks", keysOf(r.do(&txn.CheckSecondaryLocks{Keys: []txn.Key{"a", "b"}, Start: 10}).Locks), []txn.Key{"a", "b"})
	response := r.do(&txn.CheckSecondaryLocks{Keys: []txn.Key{"a", "c", "d"}, Start: 10})
	same(t, "status", response.Status, txn.StatusRolledBack)
	same(t, "locks", response.Locks, nil)
	same(t, "records", []int{len(r.Engine.Row("c").Writes), len(r.Engine.Row("d").Writes)}, []int{1, 0})
}

// mixedLocks has transaction 10 on a (table), b (lock CF), c (both) and d (prewritten), and transaction 20 on e.
func mixedLocks() *region {
	r := newRegion(false)
	r.do(acquire(10, 10, "b", "c"))
	r.inMemory = true
	r.do(acquire(10, 10, "a"))
	r.do(acquire(10, 15, "c"))
	r.do(put(10, "x", "d"))
	r.do(put(20, "x", "e"))
	return r
}

func TestScanLockSeesTableAndLockCF(t *testing.T) {
	r := mixedLocks()
	locks := r.do(&txn.ScanLock{MaxStart: 19, Limit: 10}).Locks
	same(t, "keys", keysOf(locks), []txn.Key{"a", "b", "c", "d"})
	same(t, "the table's copy", locks[2].ForUpdate, 15)
	same(t, "max_ts", r.MaxTS, 19)
	same(t, "a page", keysOf(r.do(&txn.ScanLock{Range: txn.Range{Start: "b"}, MaxStart: 20, Limit: 2}).Locks), []txn.Key{"b", "c"})
}

func TestPessimisticRollbackWithNoKeysSearchesBoth(t *testing.T) {
	r := mixedLocks()
	r.do(&txn.PessimisticRollback{Start: 10, ForUpdate: 10})
	same(t, "locks", r.locked(), []txn.Key{"c", "d", "e"})
}

func TestResolveLockSearchesOnlyTheLockCF(t *testing.T) {
	r := mixedLocks()
	same(t, "error", r.do(&txn.ResolveLock{Txns: []txn.Resolution{{Start: 10, Commit: 10}}}).Err, txn.Fail(txn.InvalidTxnTso))
	r.do(&txn.ResolveLock{Txns: []txn.Resolution{{Start: 10, Commit: 30}, {Start: 20}}})
	same(t, "locks", r.locked(), []txn.Key{"a"})
	same(t, "data", r.do(&txn.Read{TS: 30}).Pairs, []txn.Pair{{Key: "d", Value: "x"}})
}
