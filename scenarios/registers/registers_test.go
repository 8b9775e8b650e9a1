package registers_test

import (
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/scenarios/registers"
)

// committed returns a transaction that ran between two moments. It has no timestamps.
func committed(began, ended snapshot.Moment, ops ...snapshot.Op) snapshot.Txn {
	for i := range ops {
		ops[i].At = ended - 2
	}
	return snapshot.Txn{Outcome: snapshot.Committed, Began: began, CommitCalled: ended - 1, Ended: ended, Ops: ops}
}

// op stands for an absent key with an empty value.
func op(kind snapshot.OpKind, key, value string) snapshot.Op {
	return snapshot.Op{Kind: kind, Key: key, Value: snapshot.Value{Data: value, Present: value != ""}}
}

func put(key, value string) snapshot.Op { return op(snapshot.Write, key, value) }
func get(key, value string) snapshot.Op { return op(snapshot.Read, key, value) }

func pessimistic(x snapshot.Txn) snapshot.Txn {
	x.Pessimistic = true
	return x
}

func TestVerdicts(t *testing.T) {
	emptyScan := snapshot.Op{Kind: snapshot.Scan, Key: "a", Range: &snapshot.Range{End: "y"}}
	calculated := committed(11, 18, op(snapshot.UnlockedWrite, "x", "2"))
	calculated.Calculated = true
	rolledBack := committed(11, 20, get("x", ""), put("y", "1"))
	rolledBack.Outcome = snapshot.Aborted
	first := committed(1, 10, put("x", "1"))
	for name, c := range map[string]struct {
		later    []snapshot.Txn
		erasures []snapshot.Erasure
		want     checker.Verdict
	}{
		"a scan misses a key":                 {[]snapshot.Txn{committed(11, 20, emptyScan)}, nil, checker.Fail},
		"a scan misses a key that was erased": {[]snapshot.Txn{committed(12, 20, emptyScan)}, []snapshot.Erasure{{Declared: 11}}, checker.Pass},
		"a stale read before a rollback":      {[]snapshot.Txn{rolledBack}, nil, checker.Fail},
		"a read of a delete":                  {[]snapshot.Txn{committed(11, 20, put("x", "")), committed(21, 30, get("x", ""))}, nil, checker.Pass},
		"half of a transaction that deletes": {[]snapshot.Txn{
			committed(11, 30, put("x", ""), put("y", "1")),
			committed(12, 40, get("x", ""), get("y", "")),
		}, nil, checker.Fail},
		"a value that either of two writes left": {[]snapshot.Txn{
			committed(11, 30, put("x", "1"), put("y", "1")),
			committed(12, 40, get("x", "1"), get("y", "")),
		}, nil, checker.Pass},
		"two updates of one snapshot": {[]snapshot.Txn{
			committed(11, 20, get("x", "1"), put("x", "2")),
			committed(12, 30, get("x", "1"), put("x", "3")),
		}, nil, checker.Fail},
		"a pessimistic write past its snapshot": {[]snapshot.Txn{
			committed(11, 20, get("x", "1"), put("x", "2")),
			pessimistic(committed(12, 30, get("x", "1"), put("x", "3"))),
		}, nil, checker.Pass},
		"a locking read that misses an update": {[]snapshot.Txn{
			committed(11, 20, get("x", "1"), put("x", "2")),
			pessimistic(committed(12, 30, op(snapshot.LockingRead, "x", "1"), put("x", "3"))),
		}, nil, checker.Fail},
		"an unlocked write lands under an update": {[]snapshot.Txn{
			calculated,
			committed(12, 30, get("x", "1"), put("x", "3"), put("y", "1")),
			committed(19, 25, get("x", "2")),
			committed(31, 40, get("x", "3")),
		}, nil, checker.Pass},
	} {
		h := snapshot.History{Txns: append([]snapshot.Txn{first}, c.later...), Erasures: c.erasures}
		for _, translated := range []registers.History{registers.From(h, false), registers.Numbered(h, false)} {
			got, err := checker.Check(translated.History, checker.StrongSnapshotIsolation)
			if err != nil || got.Verdict != c.want {
				t.Errorf("%s: got %+v, %v", name, got, err)
			}
		}
	}
}
