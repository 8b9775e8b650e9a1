package scenarios

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/checker/oracle"
	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/internal/small"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/scenarios/app"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// A recorder keeps what the clients asked and were told, for the timestamp checker.
type recorder struct {
	env     *harness.Env
	app     *app.Run // nil unless the system has an application
	history snapshot.History
	times   []sim.Time // of each moment
	// committing has the transactions that have asked to commit, and do not know how that ended.
	committing small.Map[txn.Timestamp, int]
	sawCommit  bool // some store has applied a commit record
	ops        slab.Of[snapshot.Op]

	oracle       oracle.Checker
	oracleBroken bool
}

func (r *recorder) start(env *harness.Env, load []txn.Pair) {
	r.env = env
	if len(load) == 0 {
		return
	}
	i := r.openRecord("load", node.LoadStart, r.moment())
	for _, pair := range load {
		r.add(i, snapshot.Op{Kind: snapshot.Write, Key: string(pair.Key), Value: snapshot.Value(txn.Some(pair.Value))})
	}
	r.commitCalled(i, false, nil)
	r.committed(i, node.LoadCommit, false, nil)
	r.closeRecord(i, snapshot.Committed)
}

// moment returns a position in real time that is after all earlier ones, even within one event.
func (r *recorder) moment() snapshot.Moment {
	r.times = slab.Append(r.times, r.env.Sim.Now())
	return snapshot.Moment(len(r.times))
}

func (r *recorder) timeOf(m snapshot.Moment) sim.Time {
	if m == 0 {
		return r.env.Sim.Now()
	}
	return r.times[m-1]
}

func (r *recorder) openRecord(client string, start txn.Timestamp, asked snapshot.Moment) int {
	const usualOps = 4
	ops := r.ops.Make(usualOps)[:0]
	r.history.Txns = slab.Append(r.history.Txns, snapshot.Txn{Client: client, Start: snapshot.Timestamp(start), Began: asked, Ops: ops})
	return len(r.history.Txns) - 1
}

func (r *recorder) add(i int, op snapshot.Op) {
	op.At = r.moment()
	r.history.Txns[i].Ops = append(r.history.Txns[i].Ops, op)
}

// scanOp records a scan as a forward one, of the range that it has covered. One that reaches its limit has covered
// the keys up to that pair, so the checker finds any further pair outside the range.
func scanOp(scan txn.Scan, pairs []txn.Pair, ts txn.Timestamp) snapshot.Op {
	keys := scan.Range
	if n := scan.Limit; n > 0 && len(pairs) >= n && scan.Contains(pairs[n-1].Key) {
		keys = scan.Through(pairs[n-1].Key)
	}
	rows := make([]snapshot.Pair, len(pairs))
	for i, pair := range pairs {
		rows[i] = snapshot.Pair{Key: string(pair.Key), Value: pair.Value}
	}
	if scan.Reverse {
		slices.Reverse(rows)
	}
	seen := &snapshot.Range{End: string(keys.End), Pairs: rows, KeysOnly: scan.KeysOnly}
	return snapshot.Op{Kind: snapshot.Scan, Key: string(keys.Start), TS: snapshot.Timestamp(ts), Range: seen}
}

// commitCalled makes a transaction's outcome unknown. A key that it inserted and deleted again is not
// written at all, so what it did there is forgotten.
func (r *recorder) commitCalled(i int, mayCalculate bool, unwritten []txn.Key) {
	x := &r.history.Txns[i]
	x.Outcome, x.CommitCalled, x.Calculated = snapshot.Unknown, r.moment(), mayCalculate
	*r.committing.Edit(txn.Timestamp(x.Start)) = i
	for _, key := range unwritten {
		x.Ops = slices.DeleteFunc(x.Ops, func(op snapshot.Op) bool {
			return op.Key == string(key) || op.Range != nil && txn.Range{Start: txn.Key(op.Key), End: txn.Key(op.Range.End)}.Contains(key)
		})
	}
}

// committed notes a commit, which proves that the keys it inserted were absent at its start.
func (r *recorder) committed(i int, commit txn.Timestamp, calculated bool, inserted []txn.Key) {
	x := &r.history.Txns[i]
	x.Commit, x.Calculated = snapshot.Timestamp(commit), calculated
	for _, key := range inserted {
		x.Ops = slices.Insert(x.Ops, 0, snapshot.Op{Kind: snapshot.Read, Key: string(key), TS: x.Start, At: r.moment()})
	}
}

// firstCommit returns the timestamp of the first commit record that was applied for a transaction which is
// still committing, or zero.
func (r *recorder) firstCommit(start txn.Timestamp) txn.Timestamp {
	i := r.committing.Find(start)
	if i == nil {
		return 0
	}
	return txn.Timestamp(r.history.Txns[*i].Commit)
}

func (r *recorder) closeRecord(i int, outcome snapshot.Outcome) {
	x := &r.history.Txns[i]
	x.Outcome = outcome
	if outcome == snapshot.Unknown {
		return
	}
	x.Ended = r.moment()
	if outcome == snapshot.Aborted {
		x.Commit = 0
	}
	r.committing.Delete(txn.Timestamp(x.Start))
}

// onFirstApplied learns the timestamp at which an unknown outcome would have committed: its client's, or its resolver's.
// Whether it did commit is for the checker to tell from the reads.
func (r *recorder) onFirstApplied(modifies []txn.Modify) {
	for i := range modifies {
		m := &modifies[i]
		if m.Kind != txn.PutWrite || m.Write.Type == txn.WriteRollback {
			continue
		}
		r.sawCommit = true
		if x := r.committing.Find(m.Write.Start); x != nil && r.history.Txns[*x].Commit == 0 {
			r.history.Txns[*x].Commit = snapshot.Timestamp(m.Write.TS)
		}
	}
}

func (r *recorder) onRangeDrop(e event.RangeDrop) {
	erasures := &r.history.Erasures
	if !e.Done {
		*erasures = append(*erasures, snapshot.Erasure{From: string(e.Start), To: string(e.End), TS: snapshot.Timestamp(e.TS), Declared: r.moment()})
	}
	for i := range *erasures {
		if erasure := &(*erasures)[i]; e.Done && erasure.TS == snapshot.Timestamp(e.TS) {
			erasure.Dropped = r.moment()
		}
	}
}

// find returns the transaction that started at a timestamp, or a zero one.
func (r *recorder) find(start txn.Timestamp) snapshot.Txn {
	for _, x := range slices.Backward(r.history.Txns) {
		if x.Start == snapshot.Timestamp(start) {
			return x
		}
	}
	return snapshot.Txn{}
}

// owner returns the client of the transaction that started at a timestamp, or "".
func (r *recorder) owner(start txn.Timestamp) string {
	if r.app != nil {
		if op, known := r.app.Owner(start); known {
			return op.Client
		}
	}
	return r.find(start).Client
}

func (r *recorder) name(start txn.Timestamp) string {
	return fmt.Sprintf("%s (start %s)", cmp.Or(r.owner(start), "a transaction"), start)
}

// Asked implements driver.Witness, for the oracle's checker.
func (r *recorder) Asked() txn.Timestamp { return txn.Timestamp(r.oracle.Request()) }

// Answered implements driver.Witness.
func (r *recorder) Answered(asked, answer txn.Timestamp) {
	if answer == 0 {
		r.oracle.Abandon(oracle.Floor(asked))
		return
	}
	err := r.oracle.Return(oracle.Floor(asked), uint64(answer))
	if err != nil && !r.oracleBroken {
		r.oracleBroken = true
		r.env.Violate(Violation{Kind: KindOracle, Checker: ByOracle, Message: err.Error()})
	}
}
