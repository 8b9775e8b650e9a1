package snapshot

import (
	"flag"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes rapid's seed, unless the command line gives another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func drawHistory(t *rapid.T) History {
	return simulate(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 4).Draw(t, "keys"), rapid.IntRange(1, 4).Draw(t, "clients"), 50)
}

func TestCorrectStorePasses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := drawHistory(t)
		h.Txns = rapid.Permutation(h.Txns).Draw(t, "order")
		if got := Check(h); len(got) > 0 {
			t.Fatalf("%+v", got)
		}
	})
}

func TestChangedReadIsCaught(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := drawHistory(t)
		var reads []*Op
		var doubtful []Op
		for _, txn := range h.Txns {
			for j, op := range txn.Ops {
				if op.Kind == Read || op.Kind == LockingRead {
					reads = append(reads, &txn.Ops[j])
				}
			}
		}
		op := reads[rapid.IntRange(0, len(reads)-1).Draw(t, "read")]
		for _, txn := range h.Txns {
			if txn.Outcome == Unknown && txn.Commit <= op.TS {
				doubtful = append(doubtful, txn.Ops...)
			}
		}
		// An Unknown writer of the key might make any value that was ever written legal.
		wrong := val("never written")
		if !slices.ContainsFunc(doubtful, func(w Op) bool { return w.Kind == Write && w.Key == op.Key }) {
			others := slices.DeleteFunc([]Value{val(""), val("1"), val("2"), val("3")}, func(v Value) bool { return v == op.Value })
			wrong = rapid.SampledFrom(others).Draw(t, "value")
		}
		op.Value = wrong
		got := Check(h)
		if len(got) != 1 || got[0].At != op.At || got[0].Key != op.Key {
			t.Fatalf("changed %+v, got %+v", *op, got)
		}
		if again := Check(h); !reflect.DeepEqual(got, again) {
			t.Fatalf("got %+v, then %+v", got, again)
		}
	})
}

// Arbitrary reads of a few Unknown transactions are judged by trying every outcome.
func TestInferenceAgreesWithExhaustiveSearch(t *testing.T) {
	key, value := rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]string{"", "1", "2"})
	const unknowns = 5
	rapid.Check(t, func(t *rapid.T) {
		h := history()
		for i := range Timestamp(unknowns) {
			h.Txns = append(h.Txns, unknown(txn(10*i+10, 10*i+11,
				write(key.Draw(t, "key"), value.Draw(t, "value")), write(key.Draw(t, "key"), value.Draw(t, "value")))))
		}
		for i := range Timestamp(rapid.IntRange(1, 5).Draw(t, "reads")) {
			ts := 10*Timestamp(rapid.IntRange(2, unknowns).Draw(t, "after")) + 2 + i
			h.Txns = append(h.Txns, reader(ts, read(key.Draw(t, "key"), value.Draw(t, "value"))))
		}
		possible := false
		for outcomes := range 1 << unknowns {
			known := History{Txns: slices.Clone(h.Txns)}
			for i := range unknowns {
				known.Txns[1+i].Outcome = []Outcome{Aborted, Committed}[outcomes>>i&1]
			}
			possible = possible || len(Check(known)) == 0
		}
		if got := Check(h); possible != (len(got) == 0) {
			t.Fatalf("some outcomes explain the reads: %v; got %+v", possible, got)
		}
	})
}
