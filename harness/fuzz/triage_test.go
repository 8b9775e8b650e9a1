package fuzz

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/protocol"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// A toyClient counts its operations. Each bug makes one operation give a wrong answer after it has run a few times.
type toyClient struct {
	node  protocol.Node
	calls map[string]int
}

// toy returns a system whose three bugs all give one kind of violation. Those that are built in need no defect line.
func toy(builtIn ...string) harness.System {
	operation := func(name string, wrongAt int) protocol.Operation[toyClient] {
		return protocol.Operation[toyClient]{Name: name, Run: func(c toyClient, t *sim.Task, _ protocol.Args) (string, error) {
			t.Sleep(time.Millisecond)
			c.calls[name]++
			if c.calls[name] == wrongAt && (slices.Contains(builtIn, name) || c.node.Has(name)) {
				return "wrong", nil
			}
			return "right", nil
		}}
	}
	return protocol.New(protocol.Spec[toyClient]{
		Servers:    map[string]func(protocol.Node) world.Receiver{"idle": func(protocol.Node) world.Receiver { return nil }},
		Client:     func(n protocol.Node) toyClient { return toyClient{n, map[string]int{}} },
		Defects:    map[string]string{"alpha": "a bug", "beta": "another", "gamma": "a third"},
		Operations: []protocol.Operation[toyClient]{operation("alpha", 9), operation("beta", 9), operation("gamma", 9)},
		Faults:     []string{"drift"},
		Timeout:    time.Second,
		Checks: []protocol.Check{{Name: "wrong-answer", Holds: func(operations []protocol.Record) error {
			if slices.ContainsFunc(operations, func(op protocol.Record) bool { return op.Result == "wrong" }) {
				return errors.New("an answer is wrong")
			}
			return nil
		}}},
	})
}

func mustSave(t *testing.T, c Campaign) *Report {
	t.Helper()
	r := mustSearch(t, c)
	failed := r.FailedRuns()
	if err := c.Save(t.Context(), r, t.TempDir(), time.Hour); err != nil {
		t.Fatal(err)
	}
	sorted := r.FailedRuns() + r.Uncompared
	for _, known := range r.Known {
		sorted += known.Count
	}
	if sorted != failed {
		t.Errorf("%d runs failed, but the report has %d", failed, sorted)
	}
	return r
}

// causes returns the operation that each failure's shrunk scenario is about.
func causes(r *Report) (operations []string) {
	for _, f := range r.Failures {
		operations = append(operations, f.Behavior.Does...)
	}
	slices.Sort(operations)
	return operations
}

var (
	threeBugs = []string{"alpha", "beta", "gamma"}
	toySeeds  = Seeds{1, 40}
)

func TestThreeDefectsOfOneKindAreThreeReports(t *testing.T) {
	c := Campaign{Target: Target{System: toy(), Defects: threeBugs}, Seeds: toySeeds}
	if got := causes(mustSave(t, c)); !slices.Equal(got, threeBugs) {
		t.Errorf("it reports %v", got)
	}
	var shards []*Report
	for i := range uint32(2) {
		c.Shard = Shard{i, 2}
		shards = append(shards, throughJSON(t, mustSave(t, c)))
	}
	all := newReport("", c.Target)
	for _, shard := range shards {
		all.add(shard)
	}
	if got := causes(all); !slices.Equal(got, threeBugs) || all.FailedRuns() != shards[0].FailedRuns()+shards[1].FailedRuns() {
		t.Errorf("the shards together report %v in %d runs", got, all.FailedRuns())
	}
}

func TestBugsThatNoDefectNamesAreToldApartByWhatTheyDo(t *testing.T) {
	for _, bugs := range [][]string{{"alpha"}, {"alpha", "beta"}} {
		r := mustSave(t, Campaign{Target: Target{System: toy(bugs...)}, Seeds: toySeeds})
		if got := causes(r); !slices.Equal(got, bugs) {
			t.Errorf("with %v it reports %v", bugs, got)
		}
		for _, f := range r.Failures {
			if len(f.Seeds) != f.Count || !slices.Contains(f.Seeds, f.Seed) {
				t.Errorf("seed %d stands for %d runs, but lists %v", f.Seed, f.Count, f.Seeds)
			}
		}
	}
}

func TestAKnownBugIsCountedAndHidesNoOther(t *testing.T) {
	c := Campaign{Target: Target{System: toy(), Defects: []string{"alpha"}}, Seeds: toySeeds}
	known := mustSave(t, c).Failures[0]
	file, err := harness.Load(c.System, known.File)
	if err != nil {
		t.Fatal(err)
	}
	c.Known = []*harness.Plan{file}
	for _, c.FailFast = range []bool{true, false} {
		if r := mustSave(t, c); r.Verdict != checker.Pass || r.Runs != 40 || r.Known[0].Count != known.Count {
			t.Errorf("with only the known bug: %s in %d runs, and %+v", r.Verdict, r.Runs, r.Known)
		}
	}
	c.Defects = []string{"alpha", "beta"}
	if r := mustSave(t, c); r.Verdict != checker.Fail || !slices.Equal(causes(r), []string{"beta"}) {
		t.Errorf("with a new bug too: %s, with %v", r.Verdict, causes(r))
	}
}

func TestAFailureListsBoundedSeeds(t *testing.T) {
	r := newReport("", Target{})
	for seed := sim.Seed(2 * MostSeeds); seed > 0; seed-- {
		r.addFailure(failureOf(seed, harness.Violation{Kind: "lost"}, ""))
	}
	if f := r.Failures[0]; f.Count != 2*MostSeeds || f.Seed != 1 || len(f.Seeds) != MostSeeds || slices.Max(f.Seeds) != MostSeeds {
		t.Errorf("seed %d stands for %d runs, and lists %d", f.Seed, f.Count, len(f.Seeds))
	}
}

// An interrupter is a system that calls a function as each run boots.
type interrupter struct {
	harness.System
	interrupt func()
}

func (s *interrupter) Boot(env *harness.Env) (harness.Instance, error) {
	s.interrupt()
	return s.System.Boot(env)
}

func TestShrinkingThatWasStoppedSaysSo(t *testing.T) {
	system := &interrupter{toy("alpha"), func() {}}
	r := mustSearch(t, Campaign{Target: Target{System: system}, Seeds: toySeeds, FailFast: true})
	if r.Target.Reduce(t.Context(), r.Failures[0], time.Hour).Shrunk.Stopped {
		t.Error("shrinking that came to its end counts as stopped")
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	system.interrupt = cancel
	if !r.Target.Reduce(ctx, r.Failures[0], time.Hour).Shrunk.Stopped {
		t.Error("shrinking that was stopped does not say so")
	}
}
