package app_test

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/app"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var commitModes = map[string]txn.CommitMode{"2pc": txn.TwoPC, "async": txn.AsyncCommit, "1pc": txn.OnePC}

func increment(c *app.Conn, args app.Args) (string, error) {
	if err := c.Begin(txn.Options{Commit: commitModes[args[0]]}); err != nil {
		return "", err
	}
	values, err := c.Lock("n")
	if err != nil {
		return "", err
	}
	n, err := strconv.Atoi(values[0].Data)
	if err != nil {
		return "", err
	}
	if err := c.Put("n", strconv.Itoa(n+1)); err != nil {
		return "", err
	}
	return strconv.Itoa(n + 1), c.Commit()
}

// counter has a correct operation, and one for each way to mishandle an unknown result.
func counter() *app.Spec {
	mode := []app.Param{app.OneOf("2pc", "async", "1pc")}
	onUnknown := func(handle func(*app.Conn, app.Args) (string, error)) func(*app.Conn, app.Args) (string, error) {
		return func(c *app.Conn, args app.Args) (string, error) {
			result, err := increment(c, args)
			if txn.CodeOf(err) == txn.ResultUndetermined {
				return handle(c, args)
			}
			return result, err
		}
	}
	return &app.Spec{
		Rows: map[string]string{"n": "0"},
		Operations: []app.Operation{
			{Name: "add", Params: mode, Run: increment},
			{Name: "retry", Params: mode, Run: onUnknown(increment)},
			{Name: "hope", Params: mode, Run: onUnknown(func(*app.Conn, app.Args) (string, error) { return "", nil })},
			{Name: "deny", Params: mode, Run: onUnknown(func(*app.Conn, app.Args) (string, error) { return "", errors.New("no") })},
		},
		Checks: []app.Check{app.AtomicOperations()},
	}
}

func run(t *testing.T, spec *app.Spec, text string) *harness.Result {
	t.Helper()
	plan, err := harness.Parse(scenarios.NewSystem(scenarios.Parts{App: spec}), "test.sim", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	result, err := harness.Run(t.Context(), plan, harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestALostCommitIsUnknownAndOnlyOneIsLost(t *testing.T) {
	for _, mode := range []string{"2pc", "async", "1pc"} {
		for loss, next := range map[string]string{"lose-commit c": "2", "lose-commit c requests": "1"} {
			text := loss + "\nc add " + mode + " => unknown\nc add " + mode + " => " + next + "\nexpect final n=" + next
			if result := run(t, counter(), text); result.Verdict != checker.Pass || result.Unknown != 1 {
				t.Errorf("%s\n%s: %s %v", text, result.Verdict, result.Reason, result.Violations)
			}
		}
	}
}

func TestAnOperationsDeadlineIsNoViolation(t *testing.T) {
	var text strings.Builder
	for tenths := range 40 {
		for _, mode := range []string{"2pc", "async", "1pc"} {
			text.WriteString("c add " + mode + " timeout=" + strconv.Itoa(100*(tenths+10)) + "us\n")
		}
	}
	text.WriteString("sleep 1m\nc add 2pc")
	if result := run(t, counter(), text.String()); result.Verdict != checker.Pass || result.Aborted == 0 {
		t.Errorf("%s with %d aborted: %s %v", result.Verdict, result.Aborted, result.Reason, result.Violations)
	}
}

func TestMishandledUnknownResultsAreFound(t *testing.T) {
	for text, want := range map[string]string{
		"lose-commit c\nc retry 2pc":         "`c retry 2pc` took effect 2 times",
		"lose-commit c requests\nc hope 2pc": "`c hope 2pc` succeeded, but took no effect",
		"lose-commit c\nc deny async":        "`c deny async` took effect, although it failed: no",
	} {
		if v, _ := run(t, counter(), text).Cause(); v.Message != want {
			t.Errorf("%s\ngave %q", text, v)
		}
	}
}

func TestAnInvariantSeesACommitThatALaterOneUndoes(t *testing.T) {
	spec := counter()
	spec.Invariants = []app.Invariant{{Name: "not-one", Holds: func(s *app.Snapshot) error {
		if s.Get("n").Data == "1" {
			return errors.New("it is one")
		}
		return nil
	}}}
	v, _ := run(t, spec, "c add 2pc\nd add 1pc => 2").Cause()
	if v.Kind != "not-one" || !strings.Contains(v.Message, "`c add 2pc`") {
		t.Error(v)
	}
	if result := run(t, spec, "load n=5\nc add 2pc => 6"); result.Verdict != checker.Pass {
		t.Errorf("a load line did not replace the row: %v", result.Violations)
	}
}

func TestTheBuiltInCheckersJudgeTheStatements(t *testing.T) {
	spec := counter()
	spec.Operations = []app.Operation{{Name: "blind", Params: []app.Param{app.Unique()}, Run: func(c *app.Conn, args app.Args) (string, error) {
		return "", errors.Join(c.Begin(txn.Options{Optimistic: true}), c.Put("n", args[0]), c.Commit())
	}}}
	result := run(t, spec, "defect prewrite-skips-conflict-check\nworkload operations clients=8 think=20ms")
	for _, v := range result.Violations {
		if v.Checker == scenarios.ByTimestamps {
			return
		}
	}
	t.Error(result.Violations)
}

func TestAPanicInARuleFailsTheRun(t *testing.T) {
	spec := counter()
	spec.Checks = []app.Check{{Name: "rule", Holds: func([]app.Record, *app.Snapshot) error { panic("oops") }}}
	if v, _ := run(t, spec, "c add 2pc").Cause(); v.Kind != harness.KindPanic || !strings.Contains(v.Message, "oops") {
		t.Error(v)
	}
}

func TestAnApplicationThatNeverSucceedsDoesNotPass(t *testing.T) {
	spec := counter()
	spec.Rows["n"] = "no number"
	if result := run(t, spec, "workload operations count=5"); result.Verdict != checker.Unknown {
		t.Error(result.Verdict, result.Violations)
	}
}

func TestRowsWithBinaryKeysGiveScenariosThatAFileCanHold(t *testing.T) {
	spec := counter()
	spec.Rows = map[string]string{"n": "0", "t\x80\x00": "\xff", "u\n": "1", "\x00": "1"}
	system := scenarios.NewSystem(scenarios.Parts{App: spec})
	splitsAtText := false
	for seed := range sim.Seed(50) {
		plan, err := harness.Parse(system, "test.sim", strings.NewReader(harness.Generate(system, seed, harness.Focus{}).String()))
		if err != nil {
			t.Fatal(err)
		}
		splitsAtText = splitsAtText || slices.Contains(script.LayoutOf(plan).Regions, "u")
	}
	if !splitsAtText {
		t.Error("no seed parts the binary keys")
	}
}

func TestMistakesInASpec(t *testing.T) {
	for want, spoil := range map[string]func(*app.Spec){
		"needs an Invariant": func(s *app.Spec) { s.Checks = nil },
		"needs Holds":        func(s *app.Spec) { s.Checks[0].Holds = nil },
		"needs Run":          func(s *app.Spec) { s.Operations[0].Run = nil },
		"no operation":       func(s *app.Spec) { s.Checks[0] = app.AtomicOperations("ad") },
		"is taken":           func(s *app.Spec) { s.Checks[0].Name = harness.KindPanic },
		"no words":           func(s *app.Spec) { s.Operations[0].Params = []app.Param{app.OneOf()} },
		"an empty range":     func(s *app.Spec) { s.Operations[0].Params = []app.Param{app.Between(2, 1)} },
		"more numbers":       func(s *app.Spec) { s.Operations[0].Params = []app.Param{app.Between(0, math.MaxInt)} },
		"not empty":          func(s *app.Spec) { s.Rows["n"] = "" },
	} {
		spec := counter()
		spoil(spec)
		if _, err := app.New(*spec, []string{harness.KindPanic}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
