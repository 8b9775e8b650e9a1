package clientgo_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/clientgo"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/sim"
)

var inProcess = clientgo.InProcess(scenarios.Parts{})

func load(t *testing.T, system harness.System, path string) []*harness.Plan {
	t.Helper()
	plans, err := fuzz.Load(system, "../testdata/"+path)
	if err != nil {
		t.Fatal(err)
	}
	return plans
}

func parse(t *testing.T, system harness.System, text string) *harness.Plan {
	t.Helper()
	plan, err := harness.Parse(system, "test.sim", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func run(t *testing.T, plan *harness.Plan) *harness.Result {
	t.Helper()
	result, err := harness.Run(t.Context(), plan, harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestTheStoriesHoldForClientGo(t *testing.T) {
	for _, folder := range []string{"core", "cleanup", "regions", "reads", "failover", "bugs"} {
		for _, plan := range load(t, inProcess, "stories/"+folder) {
			for plan.Seed = 1; plan.Seed <= 2; plan.Seed++ {
				if result := run(t, plan); result.Verdict != checker.Pass {
					t.Errorf("%s, seed %d: %s %s %v", plan.Name, plan.Seed, result.Verdict, result.Reason, result.Violations)
				}
			}
		}
	}
}

func kinds(result *harness.Result) (names []string) {
	for _, v := range result.Violations {
		names = append(names, v.Kind)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestEachHoleFailsAsItDoesInTheModel(t *testing.T) {
	modelPlans := load(t, scenarios.Model, "holes")
	for i, plan := range load(t, inProcess, "holes") {
		got, want := run(t, plan), run(t, modelPlans[i])
		cause, failed := got.Cause()
		wantCause, _ := want.Cause()
		if !failed || !slices.Equal(kinds(got), kinds(want)) || cause.KnownDefect == nil || *cause.KnownDefect != *wantCause.KnownDefect {
			t.Errorf("%s: client-go gives %v, and the model %v", plan.Name, got.Violations, want.Violations)
		}
	}
}

func TestALateFairLockThatReplacesALostOneIsTracedToItsHole(t *testing.T) {
	cases := []struct {
		system harness.System
		rules  string
		want   checker.Verdict
	}{
		{scenarios.Model, "upstream", checker.Fail},
		{scenarios.Model, "repaired", checker.Pass},
		{inProcess, "upstream", checker.Fail},
		{inProcess, "repaired", checker.Fail},
	}
	for _, c := range cases {
		plan := load(t, c.system, "../clientgo/testdata/a-late-fair-lock-replaces-a-lost-one.sim")[0]
		plan.Settings = append(plan.Settings, harness.Setting{Name: "rules", Value: c.rules})
		result := run(t, plan)
		unnamed := func(v harness.Violation) bool {
			return v.KnownDefect == nil || v.KnownDefect.Name != "late-fair-lock-hides-commit"
		}
		if result.Verdict != c.want || slices.ContainsFunc(result.Violations, unnamed) {
			t.Errorf("%T with rules=%s: %s %v", c.system, c.rules, result.Verdict, result.Violations)
		}
	}
}

func TestAClientThatSpinsOnALockFailsSoon(t *testing.T) {
	text := strings.Replace(load(t, inProcess, "holes/cached-status-leaves-lock.sim")[0].String(), " timeout=3s", "", 1)
	result := run(t, parse(t, inProcess, text))
	cause, _ := result.Cause()
	if cause.Kind != harness.KindNoProgress || cause.KnownDefect == nil || result.Events > 50_000 {
		t.Errorf("after %d events: %v", result.Events, result.Violations)
	}
}

// The hole and the defect each do harm, in different transactions.
func TestAHoleOfClientGoHidesNoOtherBug(t *testing.T) {
	text := `defect prewrite-trusts-lost-lock
A begin
A lock n
crash leader(n)
B begin
B put n 1
B commit => ok
A put n 2
A commit => ok
T begin optimistic commit=1pc
T put a 1
T put b 2
drop reply Prewrite.reply by=T nth=1
T commit timeout=45s &
split b => ok
hold half Prewrite.execute by=T key=b
T wait
`
	causes := map[string]bool{}
	for _, v := range run(t, parse(t, inProcess, text)).Violations {
		causes[fmt.Sprint(v.Kind, " ", v.KnownDefect != nil)] = true
	}
	if !causes["lost-update false"] || !causes["aborted-read true"] || causes["lost-update true"] {
		t.Errorf("got the kinds, each with whether a hole is named, %v", causes)
	}
}

func TestStatementsAgreeWithTheModel(t *testing.T) {
	const statements = `
T insert a 2 => error AlreadyExist
T insert n 1 unlocked => ok
T insert n 2 => error AlreadyExist
T delete b
T insert b 3 => ok
T lock c n z => 1 1 none
T lock c read-first => 1
T get a b n z => 1 3 1 none
T scan b "" => b=3 c=1 n=1
T commit => ok
U begin %s
U insert a 5 unlocked
U delete a unlocked
U put q 1
U commit => error AlreadyExist
U get a latest => 1
expect final a=1 b=3 n=1 q=none
`
	for _, mode := range []string{"pessimistic", "pessimistic fair", "optimistic"} {
		for _, commit := range []string{"2pc", "async", "1pc"} {
			options := mode + " commit=" + commit
			text := "regions c\nload a=1 b=1 c=1\nT begin " + options + "\nT lock a" + fmt.Sprintf(statements, options)
			for _, system := range []harness.System{inProcess, scenarios.Model} {
				if result := run(t, parse(t, system, text)); result.Verdict != checker.Pass {
					t.Errorf("%s, %s: %s %v", system.Catalog().Program, options, result.Reason, result.Violations)
				}
			}
		}
	}
}

// The deadline falls at each point of the statement in turn. Its primary may be locked by then, and is never unlocked.
func TestAFirstLockPastItsDeadlineOwesNoHeartbeat(t *testing.T) {
	for timeout := 200; timeout <= 4000; timeout += 200 {
		text := fmt.Sprintf("set batch-size=1B\nT begin\nT lock c d timeout=%dus\nsleep 25s\nU begin\nU lock c nowait\n", timeout)
		if result := run(t, parse(t, inProcess, text)); result.Verdict != checker.Pass {
			t.Errorf("%dus: %s %v", timeout, result.Reason, result.Violations)
		}
	}
}

// The statement's context ends as it returns, and takes the release of its primary with it.
func TestAFirstLockThatFailsWithinItsDeadlineOwesNoHeartbeat(t *testing.T) {
	text := "set batch-size=1B lock-wait-timeout=500ms\nT begin\nT put b 1\nU begin\nU lock a b timeout=1s => error LockWaitTimeout\n"
	for _, then := range []string{"", "U lock b timeout=1ms => error DeadlineExceeded\n"} {
		if result := run(t, parse(t, inProcess, text+then)); result.Verdict != checker.Pass {
			t.Errorf("then %q: %s %s %v", then, result.Verdict, result.Reason, result.Violations)
		}
	}
}

// GC takes the delete's record away, so a later read finds an absence that names no writer.
func TestADeleteThatWasSaidToFailIsTracedToItsHole(t *testing.T) {
	const setUp = "load a=0\nset gc-life-time=100ms\n"
	const collect = "T commit &\npartition T pd\nsleep 30s\ngc\n"
	for name, text := range map[string]string{
		"a regrouped prewrite": "set amend-lost-locks=false\nT begin commit=1pc\nT delete a\nT put b 1\ndrop lost Prewrite.reply\n" + collect + "split b\n",
		"a second commit":      "T begin commit=async\nT delete a\ndrop lost Prewrite.reply\nT commit &\npartition T pd\nsleep 30s\nU begin\nU get a\ngc\n",
		"a refused Commit":     "T begin\nT delete a\ndrop lost Commit.reply\n" + collect,
	} {
		violations := run(t, parse(t, inProcess, setUp+text)).Violations
		if len(violations) == 0 {
			t.Errorf("%s did no harm", name)
		}
		for _, v := range violations {
			if v.KnownDefect == nil {
				t.Errorf("%s: no hole is named: %s", name, v.Message)
			}
		}
	}
}

// Under some of the seeds, the one heartbeat is sent late. It is lost, and the lock expires while it is under way.
func TestALateTimerIsNoMissedHeartbeat(t *testing.T) {
	plan := parse(t, inProcess, "regions l\nT begin\nT put l 1\nU begin\ndrop lost TxnHeartBeat.request\nU lock l => none\n")
	for plan.Seed = 1; plan.Seed <= 40; plan.Seed++ {
		if result := run(t, plan); result.Verdict != checker.Pass {
			t.Errorf("seed %d: %s %v", plan.Seed, result.Reason, result.Violations)
		}
	}
}

func TestAFollowerReadLeavesAStoreThatKeepsAKeyGuard(t *testing.T) {
	const text = `leader k s1
T begin optimistic commit=1pc
T put k 1
hold slow apply store=s1
T commit &
transfer k s2 => ok
U begin optimistic
U get k replica=s1 => 1
`
	if result := run(t, parse(t, inProcess, text)); result.Verdict != checker.Pass {
		t.Errorf("%s %v", result.Reason, result.Violations)
	}
}

func TestTheFinalPassClearsARegionOfATransactionAtOnce(t *testing.T) {
	const keys = 200
	var text strings.Builder
	text.WriteString("set resolve-lite-threshold=1\nT begin optimistic\n")
	for i := range keys {
		fmt.Fprintf(&text, "T put k%d 1\n", i)
	}
	text.WriteString("on client.prewritten crash T\nT commit\nsleep 5s\n")
	if result := run(t, parse(t, inProcess, text.String())); result.Verdict != checker.Pass || result.Events > 2*keys {
		t.Errorf("%s after %d events: %v", result.Verdict, result.Events, result.Violations)
	}
}

func TestEveryGeneratedScenarioIsValid(t *testing.T) {
	for seed := range sim.Seed(2000) {
		if err := harness.Generate(inProcess, seed, harness.Focus{}).Validate(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestARouteMisleadsClientGo(t *testing.T) {
	text := "leader k s1\nT begin\nroute T k s2\nT get k => none\nexpect probe client.redirected\n"
	if result := run(t, parse(t, inProcess, text)); result.Verdict != checker.Pass {
		t.Error(result.Violations)
	}
}

func TestWhatClientGoCannotDoIsRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"defect secondary-commits-first":           "defect secondary-commits-first is planted in the model client",
		"set readers-push=false":                   "setting readers-push",
		"set heartbeat-interval=1s":                "setting heartbeat-interval",
		`load k=""`:                                `load "k"`,
		"T begin\nT put k \"\"":                    `test.sim:2: T put k ""`,
		"T begin\nat 1s T scan a b timeout=1s":     "can have no timeout",
		"T begin\ndrift T 5%":                      "test.sim:2: drift T",
		"set managed-lock-ttl=2s\ndrift s1 5%":     "",
		"set readers-push=false readers-push=true": "",
	} {
		_, err := harness.Parse(inProcess, "test.sim", strings.NewReader(text))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestGeneratedSeedsFindNothingNewAndReplayInAWorker(t *testing.T) {
	system := clientgo.ForTest(t, scenarios.Parts{})
	report, err := fuzz.Campaign{Target: fuzz.Target{System: system}, Seeds: fuzz.Seeds{First: 1, Last: 30}, Jobs: 2, CountHoles: true}.Search(t.Context())
	if err != nil || report.Verdict != checker.Pass || report.Committed == 0 {
		t.Fatalf("%v: %+v", err, report)
	}
	const seeds = 10
	same := 0
	for seed := range sim.Seed(seeds) {
		if run(t, harness.Generate(system, seed, harness.Focus{})).Digest == run(t, harness.Generate(inProcess, seed, harness.Focus{})).Digest {
			same++
		}
	}
	if same < seeds-2 && !raceDetector {
		t.Errorf("only %d of %d seeds gave one digest in two processes", same, seeds)
	}
}

func TestASystemWithWorkersFollowsACallersScript(t *testing.T) {
	plan := parse(t, clientgo.ForTest(t, scenarios.Parts{}), "load k=1\nT begin\nT get k => 1\nT get k => 2")
	allButLast := func(take func(harness.Step) *harness.Activity) bool {
		take(plan.Steps[0])
		take(plan.Steps[1])
		return true
	}
	result, err := harness.Run(t.Context(), plan, harness.Options{Script: allButLast})
	if err != nil || result.Verdict != checker.Pass {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestAScanPastItsRegionIsRefused(t *testing.T) {
	plan := load(t, inProcess, "../clientgo/testdata/a-scan-past-its-region-is-refused.sim")[0]
	if result := run(t, plan); result.Verdict != checker.Pass {
		t.Errorf("%s %s %v", result.Verdict, result.Reason, result.Violations)
	}
}

func TestAnUnreachableStoreExcusesHeartbeats(t *testing.T) {
	plan := load(t, inProcess, "../clientgo/testdata/an-unreachable-store-excuses-heartbeats.sim")[0]
	if result := run(t, plan); result.Verdict != checker.Pass {
		t.Errorf("%s %s %v", result.Verdict, result.Reason, result.Violations)
	}
}

func TestAFirstLockThatTimesOutNeedsNoHeartbeat(t *testing.T) {
	plan := load(t, inProcess, "regressions/a-first-lock-that-times-out-needs-no-heartbeat.sim")[0]
	if result := run(t, plan); result.Verdict != checker.Pass {
		t.Errorf("%s %s %v", result.Verdict, result.Reason, result.Violations)
	}
}
