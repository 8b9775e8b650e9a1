package snapshot_test

import (
	"fmt"

	"github.com/txnsim/txnsim/checker/snapshot"
)

// T1's lock is lost, T2 slips in, and T1 commits all the same.
func ExampleCheck() {
	const ms = 1 << 18
	set := func(data string) snapshot.Op {
		return snapshot.Op{Kind: snapshot.Write, Key: "k", Value: snapshot.Value{Data: data, Present: true}}
	}
	h := snapshot.History{Txns: []snapshot.Txn{{
		Client: "T1", Outcome: snapshot.Committed, Start: 7*ms + 1, Commit: 45012 * ms,
		Began: 1, CommitCalled: 6, Ended: 7,
		Ops: []snapshot.Op{{Kind: snapshot.Lock, Key: "k", TS: 8 * ms, At: 2}, set("90")},
	}, {
		Client: "T2", Outcome: snapshot.Committed, Start: 45000 * ms, Commit: 45003*ms + 1,
		Began: 3, CommitCalled: 4, Ended: 5,
		Ops: []snapshot.Op{set("80")},
	}}}
	for _, a := range snapshot.Check(h) {
		fmt.Println(a.Kind)
		fmt.Println(a.Message)
	}
	// Output:
	// lost-update
	// T1 (start 7:1) locked "k" at 8:0 and committed it at 45012:0, but T2 committed "k"="80" at 45003:1 in between: T2's update is lost
}
