package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/txnsim/txnsim/checker/invariant"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/txn"
)

// afterScript runs some steps, and returns the cluster before it winds down.
func afterScript(t *testing.T, text string) *cluster {
	t.Helper()
	plan, err := Parse(t.Name(), strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	const afterAnyScript = 30 * time.Second
	env := harness.Start(plan, harness.Options{KeepOpen: true})
	t.Cleanup(env.Sim.Close)
	for env.Sim.Now() < afterAnyScript {
		if _, err := env.Sim.Step(); err != nil {
			t.Fatal(err)
		}
	}
	return env.Instance.(*cluster)
}

func TestAPlannedChangeBeforeAnyFaultMustBeMade(t *testing.T) {
	refused := txn.Fail(txn.OperatorFailed)
	for _, each := range []struct {
		before string
		change harness.Action
		err    error
		wrong  bool
	}{
		{"", script.Split{Key: "x"}, nil, true},
		{"", script.Split{Key: "m"}, nil, false},
		{"", script.Merge{Key: "m"}, nil, true},
		{"", script.Merge{Key: "m"}, refused, true},
		{"", script.Merge{Key: "a"}, refused, false},
		{"transfer a s2", script.Transfer{Key: "a", To: 3}, nil, true},
		{"transfer a s2", script.Transfer{Key: "a", To: 2}, nil, false},
		{"crash s3", script.Merge{Key: "m"}, refused, false},
	} {
		c := afterScript(t, "regions m\n"+each.before)
		c.Planned(each.change)(each.err)
		causes := c.invariants.Causes()
		if wrong := len(causes) == 1 && causes[0].Kind == invariant.NeedlessTrouble; wrong != each.wrong {
			t.Errorf("%+v gave %+v", each, causes)
		}
	}
}

func TestGCMustLeaveNoOldVersion(t *testing.T) {
	c := afterScript(t, "load k=0\nset gc-life-time=0s\nT begin\nT put k 1\nT commit\nsleep 1s\ngc => ok")
	if what := c.leftover(); what != "" {
		t.Fatalf("after GC: %s", what)
	}
	leader, _ := c.nodes.Leader("k")
	leader.Engine.Apply([]txn.Modify{{Kind: txn.PutWrite, Key: "k", Write: txn.Write{Start: 1, TS: 2}}})
	if what := c.leftover(); !strings.Contains(what, "still has records") {
		t.Errorf("with an old version: %q", what)
	}
}

func TestSafeTimestampsMustKeepUp(t *testing.T) {
	c := afterScript(t, "load k=0\nset advance-ts-interval=1s\nsleep 5s\nT begin stale=2s\nT get k\nT commit")
	now := txn.ToMillis(c.env.Sim.Now())
	for ts, keptUp := range map[txn.Millis]bool{now / 2: true, now * 2: false} {
		c.finalTS = ts.Timestamp()
		if what := c.leftover(); (what == "") != keptUp {
			t.Errorf("for a final read at %s: %q", c.finalTS, what)
		}
	}
}
