package shrink_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/protocol"
	"github.com/txnsim/txnsim/harness/shrink"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// dice is a system with no guide. Its one violation is a six, so how often a plan fails grows with its length.
var dice = newDice(1)

func newDice(lowest int) harness.System {
	return protocol.New(protocol.Spec[protocol.Node]{
		Servers: map[string]func(protocol.Node) world.Receiver{"table": func(protocol.Node) world.Receiver { return nil }},
		Client:  func(n protocol.Node) protocol.Node { return n },
		Operations: []protocol.Operation[protocol.Node]{
			{Name: "rest", Run: func(protocol.Node, *sim.Task, protocol.Args) (string, error) { return "", nil }},
			{Name: "roll", Run: func(n protocol.Node, t *sim.Task, _ protocol.Args) (string, error) {
				t.Sleep(time.Millisecond)
				return strconv.Itoa(sim.Between(n.Random(), lowest, 6)), nil
			}},
		},
		Checks: []protocol.Check{{Name: "six", Holds: func(operations []protocol.Record) error {
			if slices.ContainsFunc(operations, func(op protocol.Record) bool { return op.Result == "6" }) {
				return errors.New("a six")
			}
			return nil
		}}},
		Timeout: time.Second,
	})
}

func parse(t rapid.TB, system harness.System, text string) *harness.Plan {
	plan, err := harness.Parse(system, "test.sim", strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return plan
}

func failingSeeds(t *testing.T, plan *harness.Plan) (seeds []sim.Seed) {
	plan = plan.Clone()
	for plan.Seed = 1; plan.Seed <= shrink.Seeds; plan.Seed++ {
		run, err := harness.Run(t.Context(), plan, harness.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if _, failed := run.Cause(); failed {
			seeds = append(seeds, plan.Seed)
		}
	}
	return seeds
}

func TestAResultIsNeverLongerNorRarerThanItsInput(t *testing.T) {
	steps := rapid.SliceOfN(rapid.SampledFrom([]string{"c1 roll", "c2 roll &", "at 1ms c1 roll", "c1 rest", "sleep 5ms", "crash c2"}), 1, 8)
	for example := range 6 {
		input := parse(t, dice, "c2 roll\n"+strings.Join(steps.Example(example), "\n"))
		seeds := failingSeeds(t, input)
		input.Seed = seeds[0]
		result, err := shrink.Shrink(t.Context(), input, shrink.Options{})
		if err != nil {
			t.Fatal(err)
		}
		inputLines := strings.Count(input.String(), "\n") - 1 // One is blank.
		if result.Steps > inputLines || result.FailingSeeds < len(seeds) || result.FailingSeeds != len(failingSeeds(t, result.Scenario)) {
			t.Errorf("this fails under %d seeds:\n%s\nand gives\n%s", len(seeds), input, result.Scenario)
		}
	}
}

// Forty rolls give a six under almost every seed, and the one roll that gave it under few.
func TestAWorkloadIsNotWrittenOutIntoARarerFailure(t *testing.T) {
	input := parse(t, dice, "workload operations clients=1 count=40")
	seeds := failingSeeds(t, input)
	input.Seed = seeds[0]
	result, err := shrink.Shrink(t.Context(), input, shrink.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := failingSeeds(t, result.Scenario); len(got) < len(seeds) {
		t.Errorf("the input fails under %d seeds, and this under %d:\n%s", len(seeds), len(got), result.Scenario)
	}
}

func TestASystemWithNoGuideGetsExplicitSteps(t *testing.T) {
	result, err := shrink.Shrink(t.Context(), harness.Generate(newDice(6), 1, harness.Focus{}), shrink.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range result.Scenario.Steps {
		if verb := step.Verb(); verb != "roll" && verb != "sleep" {
			t.Fatalf("it keeps %s:\n%s", step, result.Scenario)
		}
	}
}

// Neither failure needs a defect, so only the serial control keeps the shrinker from removing the load or half of a transfer.
func TestAnExpectationAtTheEndDoesNotFailTrivially(t *testing.T) {
	const lostUpdate = `
		load a=10 b=10 c=10
		other begin
		other add c 1
		other commit
		first begin
		first get a
		second begin
		second add a -3
		second add b 3
		second commit
		first put a 9
		first add b 1
		first commit`
	const timedOut = `
		load a=10 b=10 c=10
		other begin
		other add c 1
		other commit
		first begin
		first add a -1
		second begin
		second add a -3 timeout=100ms
		second add b 3
		second commit
		first add b 1
		first commit`
	for i, c := range []struct {
		steps, expectation string
		keeps              []string
	}{
		{timedOut, "expect total 20 a b", []string{"add a -3", "add b 3"}},
		{timedOut, "expect final a=6", []string{"add a -3", "add a -1"}},
		// Here the put is wrong in any order, so what the expectation finds must stay the same.
		{lostUpdate, "expect total 20 a b", []string{"they add up to 23"}},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			result, err := shrink.Shrink(t.Context(), parse(t, scenarios.Model, c.steps+"\n"+c.expectation), shrink.Options{})
			if err != nil {
				t.Fatal(err)
			}
			text := result.Scenario.String()
			for _, kept := range append(c.keeps, "\n"+c.expectation) {
				if !strings.Contains(text, kept) || strings.Contains(text, "add c") {
					t.Fatalf("it lacks %q, or keeps a bystander:\n%s", kept, text)
				}
			}
		})
	}
}
