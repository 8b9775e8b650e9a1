package snapshot

import (
	"slices"
	"testing"
)

// In these histories moments equal timestamps unless a case says otherwise, and "" is absent.

func val(s string) Value { return Value{Data: s, Present: s != ""} }

func read(k, v string) Op     { return Op{Kind: Read, Key: k, Value: val(v)} }
func write(k, v string) Op    { return Op{Kind: Write, Key: k, Value: val(v)} }
func unlocked(k, v string) Op { return Op{Kind: UnlockedWrite, Key: k, Value: val(v)} }

func lock(k string, ts Timestamp) Op { return Op{Kind: Lock, Key: k, TS: ts} }

func lockingRead(k, v string, ts Timestamp) Op {
	return Op{Kind: LockingRead, Key: k, Value: val(v), TS: ts}
}

func scan(from, end string, keysAndValues ...string) Op {
	r := &Range{End: end}
	for kv := range slices.Chunk(keysAndValues, 2) {
		r.Pairs = append(r.Pairs, Pair{kv[0], kv[1]})
	}
	return Op{Kind: Scan, Key: from, Range: r}
}

func txn(start, commit Timestamp, ops ...Op) Txn {
	for i := range ops {
		ops[i].TS = max(ops[i].TS, start)
		ops[i].At = Moment(ops[i].TS)
	}
	return Txn{
		Client: "T", Outcome: Committed, Start: start, Commit: commit, Ops: ops,
		Began: Moment(start), CommitCalled: Moment(commit), Ended: Moment(max(start, commit)),
	}
}

func reader(start Timestamp, ops ...Op) Txn { return txn(start, 0, ops...) }

func aborted(t Txn) Txn    { t.Outcome = Aborted; return t }
func unknown(t Txn) Txn    { t.Outcome = Unknown; return t }
func calculated(t Txn) Txn { t.Calculated = true; return t }

func during(began, called, ended Moment, t Txn) Txn {
	t.Began, t.CommitCalled, t.Ended = began, called, ended
	return t
}

func latest(k, v string, call, ret Moment) LatestRead {
	return LatestRead{Client: "L", Key: k, Value: val(v), Call: call, Return: ret}
}

// history starts from a=1 and b=1, committed at 2.
func history(txns ...Txn) History {
	return History{Txns: append([]Txn{txn(1, 2, write("a", "1"), write("b", "1"))}, txns...)}
}

func (h History) reading(reads ...LatestRead) History { h.Latest = reads; return h }
func (h History) erasing(e ...Erasure) History        { h.Erasures = e; return h }

const pass Kind = ""

type testCase struct {
	name string
	want Kind
	h    History
}

// run holds each history to its verdict, whichever way round its transactions are listed.
func run(t *testing.T, cases []testCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			for range 2 {
				got := Check(tc.h)
				if tc.want != pass && len(got) == 0 {
					t.Errorf("passed, want %s", tc.want)
				}
				for _, a := range got {
					t.Log(a.Message)
					if a.Kind != tc.want {
						t.Errorf("got %s, want %q", a.Kind, tc.want)
					}
					if !slices.ContainsFunc(Kinds(), func(k KindInfo) bool { return k.Kind == a.Kind }) {
						t.Errorf("Kinds omits %s", a.Kind)
					}
				}
				slices.Reverse(tc.h.Txns)
				slices.Reverse(tc.h.Latest)
			}
		})
	}
}
