package checker_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/history"
)

// TestLinearizableAgreesWithBruteForce holds the pruned, cut search to a plain one.
func TestLinearizableAgreesWithBruteForce(t *testing.T) {
	for _, w := range []history.Workload{history.Register, history.KeyValue} {
		t.Run(string(w), func(t *testing.T) {
			verdicts := map[checker.Verdict]int{}
			rapid.Check(t, func(t *rapid.T) {
				rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
				load := registerLoad{workload: w, ops: 2 + rng.IntN(7), clients: 4, keys: 1, values: 2 + rng.IntN(6), unknown: 0.3}
				if rng.IntN(2) == 0 { // every write has its own value
					load.values = 0
				}
				if rng.IntN(4) == 0 { // long enough to be cut
					load.ops, load.clients, load.unknown = 80, 2, 0.02
				}
				h := load.run(rng)
				if s := &h.Ops[rng.IntN(len(h.Ops))].Steps[0]; rng.IntN(3) > 0 {
					s.Value = h.Ops[rng.IntN(len(h.Ops))].Steps[0].Value
				}
				if s := &h.Ops[rng.IntN(len(h.Ops))].Steps[0]; s.Verb == history.Swaps {
					s.Other = h.Ops[rng.IntN(len(h.Ops))].Steps[0].Value
				}
				got := mustCheck(t, h, checker.Linearizable).Verdict
				if !slices.ContainsFunc(h.Ops, func(op history.Op) bool { return op.Outcome == history.OK }) {
					if got != checker.Unknown {
						t.Fatalf("verdict %s, but nothing succeeded", got)
					}
					return
				}
				want := linearizes(h, history.Value{}, h.Ops, map[string]bool{}, make([]byte, len(h.Ops)))
				if want != (got == checker.Pass) || got == checker.Unknown {
					t.Fatalf("verdict %s, but linearizable is %v:\n%s", got, want, edn(t, h))
				}
				verdicts[got]++
				// A small budget brings in the loosened search, which may give up but must not lie.
				hurried, err := checker.Options{Budget: 1 + rng.Int64N(int64(40*len(h.Ops)))}.Check(h, "")
				if err != nil || hurried.Verdict != got && hurried.Verdict != checker.Unknown {
					t.Fatalf("verdict %s became %+v, %v:\n%s", got, hurried, err, edn(t, h))
				}
			})
			if t.Log(verdicts); verdicts[checker.Fail] < verdicts[checker.Pass]/10 {
				t.Error("too few histories fail")
			}
		})
	}
}

func linearizes(h history.History, held history.Value, ops []history.Op, tried map[string]bool, placed []byte) bool {
	var due *history.Op
	for i := range ops {
		if placed[i] == 0 && ops[i].Outcome == history.OK && (due == nil || ops[i].Return < due.Return) {
			due = &ops[i]
		}
	}
	state := string(placed) + held.String()
	if due == nil || tried[state] {
		return due == nil
	}
	tried[state] = true
	for i, op := range ops {
		if placed[i] != 0 || op.Outcome == history.Fail || op.Call > due.Return {
			continue
		}
		next, fits := perform(op.Steps[0], held)
		placed[i] = 1
		if fits && linearizes(h, next, ops, tried, placed) {
			return true
		}
		placed[i] = 0
	}
	return false
}

func perform(s history.Step, held history.Value) (history.Value, bool) {
	switch s.Verb {
	case history.Reads:
		return held, s.Value.Text() == held.Text()
	case history.Swaps:
		return s.Value, s.Other == held
	case history.Appends:
		return history.String(held.Text() + s.Value.Text()), true
	}
	return s.Value, true
}

// A registerLoad makes linearizable histories. With no limit on values, each write has its own.
type registerLoad struct {
	workload                   history.Workload
	ops, clients, keys, values int
	unknown                    float64
}

func (l registerLoad) run(rng *rand.Rand) history.History {
	h := history.History{Workload: l.workload}
	held := map[history.Value]history.Value{}
	for i := range l.ops {
		now, spread := int64(4*i), int64(3*l.clients)
		op := history.Op{Process: i, Outcome: history.OK, Call: now - rng.Int64N(spread), Return: now + rng.Int64N(spread)}
		key, value := history.Int(rng.Int64N(int64(l.keys))), history.Int(int64(i))
		if l.values > 0 {
			value = history.Int(rng.Int64N(int64(l.values)))
		}
		third := history.CAS(key, held[key], value)
		if l.workload == history.KeyValue {
			value = history.String(value.Text())
			third = history.Append(key, value)
		}
		op.Steps = []history.Step{[]history.Step{history.Read(key, held[key]), history.Write(key, value), third}[rng.IntN(3)]}
		if rng.Float64() < l.unknown {
			op.Outcome = []history.Outcome{history.Info, history.Info, history.Fail}[rng.IntN(3)]
		}
		if op.Outcome == history.OK || op.Outcome == history.Info && rng.IntN(2) == 0 {
			held[key], _ = perform(op.Steps[0], held[key])
		}
		h.Ops = append(h.Ops, op)
	}
	return h
}

func TestBinaryValuesAreToldApart(t *testing.T) {
	key := history.String("k")
	rec := history.NewRecorder(history.Register)
	rec.Invoke(0, history.Write(key, history.String("\xfe"))).OK()
	rec.Invoke(0, history.Write(key, history.String("\xff"))).OK()
	rec.Invoke(0, history.Read(key, history.String("\xfe"))).OK()
	if result := mustCheck(t, rec.History(), checker.Linearizable); result.Verdict != checker.Fail {
		t.Errorf("a stale read gives %s", result.Verdict)
	}
}

func TestBudgetIsNeverAPass(t *testing.T) {
	h := registerLoad{workload: history.Register, ops: 200, clients: 5, keys: 1, values: 3}.run(rand.New(rand.NewPCG(1, 0)))
	result, err := checker.Options{Budget: 100}.Check(h, "")
	if err != nil || result.Verdict != checker.Unknown || !strings.Contains(result.Reason, "100 steps") {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestLongRegisters(t *testing.T) {
	// Without cuts, one search of this history would need a gigabyte.
	t.Run("repeated values", func(t *testing.T) {
		checkLongRegister(t, registerLoad{workload: history.Register, ops: 100_000, clients: 3, keys: 1, values: 80_000})
	})
	// No search would end with so many operations in flight.
	t.Run("distinct values", func(t *testing.T) {
		checkLongRegister(t, registerLoad{workload: history.Register, ops: 100_000, clients: 100, keys: 1, unknown: 0.02})
	})
}

func checkLongRegister(t *testing.T, load registerLoad) {
	h := load.run(rand.New(rand.NewPCG(1, 0)))
	small := checker.Options{Budget: 1_000_000}
	if result, err := small.Check(h, ""); err != nil || result.Verdict != checker.Pass {
		t.Fatalf("got %+v, %v", result, err)
	}
	isRead := func(op history.Op) bool { return op.Outcome == history.OK && op.Steps[0].IsRead() }
	early, late := slices.IndexFunc(h.Ops, isRead), 90_000+slices.IndexFunc(h.Ops[90_000:], isRead)
	h.Ops[late].Steps = h.Ops[early].Steps
	result, err := small.Check(h, "")
	if err != nil || len(result.Anomalies) != 1 || result.Anomalies[0].Ops[0].Position != late {
		t.Errorf("want the stale read %d blamed, got %+v, %v", late, result, err)
	}
}

func TestAnomalyAmongManyUnknownOutcomes(t *testing.T) {
	h := registerLoad{workload: history.Register, ops: 600, clients: 4, keys: 1, values: 5, unknown: 0.2}.run(rand.New(rand.NewPCG(1, 0)))
	last := &h.Ops[len(h.Ops)-1]
	last.Outcome, last.Steps = history.OK, []history.Step{history.Read(history.Int(0), history.Int(99))}
	if result, err := (checker.Options{Budget: 1_000_000}).Check(h, ""); err != nil || result.Verdict != checker.Fail {
		t.Errorf("got %+v, %v", result, err)
	}
}
