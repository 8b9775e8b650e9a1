package apptest_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tikv/client-go/v2/kv"
	"github.com/tikv/client-go/v2/txnkv"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/clientgo/apptest"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/app"
)

// mark writes two rows that nothing else writes.
func mark(ctx context.Context, client *txnkv.Client, args apptest.Args) (string, error) {
	tx, err := client.Begin()
	if err != nil {
		return "", err
	}
	tx.SetEnableAsyncCommit(args[0] == "async")
	tx.SetEnable1PC(args[0] == "1pc")
	if err := errors.Join(tx.Set([]byte("a"+args[1]), []byte("1")), tx.Set([]byte("z"+args[1]), []byte("1"))); err != nil {
		return "", err
	}
	return "", tx.Commit(ctx)
}

func marks() apptest.App {
	paired := func(s *apptest.Snapshot) error {
		balance := 0
		for range s.Rows("a") {
			balance++
		}
		for range s.Rows("z") {
			balance--
		}
		if balance != 0 {
			return errors.New("a row has no partner")
		}
		return nil
	}
	return apptest.App{
		Operations: []apptest.Operation{{Name: "mark", Params: []apptest.Param{apptest.OneOf("2pc", "async", "1pc"), apptest.Unique()}, Run: mark}},
		Invariants: []apptest.Invariant{{Name: "paired", Holds: paired}},
	}
}

func run(t *testing.T, system harness.System, text string) *harness.Result {
	t.Helper()
	plan, err := harness.Parse(system, "test.sim", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	result, err := harness.Run(t.Context(), plan, harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestSeedsMeetWhatApplicationsGetWrong(t *testing.T) {
	report := apptest.Seeds(t, 1, 30, marks())
	for _, probe := range []string{app.ProbeUnknown.String(), app.ProbeDeadline.String(), app.ProbeCrash.String()} {
		if report.Probes[probe] < report.Runs/10 {
			t.Errorf("only %d of %d runs reached %s", report.Probes[probe], report.Runs, probe)
		}
	}
}

func TestALostCommitIsUnknownUnderDefaultSettings(t *testing.T) {
	system := apptest.System(t, marks())
	for _, mode := range []string{"2pc", "async", "1pc"} {
		for loss, value := range map[string]string{"lose-commit c": "1", "lose-commit c requests": "none"} {
			text := loss + "\nc mark " + mode + " 1 => unknown\nc mark " + mode + " 2 => ok\nexpect final a1=" + value
			if result := run(t, system, text); result.Verdict != checker.Pass {
				t.Errorf("%s\n%s: %s %v", text, result.Verdict, result.Reason, result.Violations)
			}
		}
	}
}

func TestAHungOrPanickingOperationFailsItsRun(t *testing.T) {
	a := marks()
	for name, body := range map[string]func(){
		"block":     func() { select {} },
		"panic":     func() { panic("oops") },
		"goroutine": func() { go panic("oops"); time.Sleep(time.Second) },
	} {
		a.Operations = append(a.Operations, apptest.Operation{Name: name, Run: func(context.Context, *txnkv.Client, apptest.Args) (string, error) {
			body()
			return "", nil
		}})
	}
	system := apptest.System(t, a)
	for name, kind := range map[string]string{"block": harness.KindNoProgress, "panic": harness.KindPanic, "goroutine": harness.KindPanic} {
		result := run(t, system, "c "+name)
		if v, _ := result.Cause(); v.Kind != kind {
			t.Errorf("%s: %s: %s %v", name, result.Verdict, result.Reason, result.Violations)
		}
	}
}

func TestTheStoresAreStillChecked(t *testing.T) {
	const text = "defect gc-skips-resolve-locks\nset gc-life-time=0s\nlose-commit c requests\nc mark 2pc 1\nsleep 1m\ngc"
	if v, _ := run(t, apptest.System(t, marks()), text).Cause(); v.Checker != scenarios.ByInvariant {
		t.Error(v)
	}
}

func TestALockThatArrivesAfterItsDeadlineNeedsNoHeartbeat(t *testing.T) {
	a := marks()
	lock := func(ctx context.Context, client *txnkv.Client, _ apptest.Args) (string, error) {
		tx, err := client.Begin()
		if err != nil {
			return "", err
		}
		tx.SetPessimistic(true)
		err = tx.LockKeys(ctx, kv.NewLockCtx(tx.StartTS(), kv.LockAlwaysWait, time.Now()), []byte("k"))
		return "", errors.Join(err, tx.Rollback())
	}
	a.Operations = append(a.Operations, apptest.Operation{Name: "lock", Run: lock})
	const text = `hold slow AcquirePessimisticLock.request by=c
		c lock timeout=1s => error DeadlineExceeded
		sleep 1s
		release slow
		sleep 1m
		d lock => ok`
	if result := run(t, apptest.System(t, a), text); result.Verdict != checker.Pass {
		t.Error(result.Reason, result.Violations)
	}
}

func TestAKnownHoleFailsTheRunAndIsNamed(t *testing.T) {
	a := marks()
	a.Checks = []apptest.Check{apptest.AtomicOperations()}
	// A split after a lost reply makes client-go forget that its 1PC request may have committed.
	const text = `drop reply Prewrite.reply by=c nth=1
		c mark 1pc 1 timeout=45s &
		split m
		hold half Prewrite.execute by=c key=z1
		c wait`
	v, _ := run(t, apptest.System(t, a), text).Cause()
	if v.Kind != "exactly-once" || v.KnownDefect == nil || v.KnownDefect.Name != "regroup-forgets-lost-reply" {
		t.Error(v)
	}
}

// A comma separates the machines of a fault and the items of an option, and means nothing anywhere else.
func TestAFailureWithCommasInItsTextIsShrunkAndReplays(t *testing.T) {
	put := func(ctx context.Context, client *txnkv.Client, args apptest.Args) (string, error) {
		tx, err := client.Begin()
		if err == nil {
			err = tx.Set([]byte(args[0]), []byte("x, y"))
		}
		if err == nil {
			err = tx.Commit(ctx)
		}
		return "done, at last", err
	}
	system := apptest.System(t, apptest.App{
		Rows:       map[string]string{"a,b": "1,2", "f(x),y": "3, 4", ",": ","},
		Operations: []apptest.Operation{{Name: "put,one", Params: []apptest.Param{apptest.OneOf("a,b", "f(x),y", ",")}, Run: put}},
		Invariants: []apptest.Invariant{{Name: "kept,whole", Holds: func(s *apptest.Snapshot) error {
			for _, value := range s.Rows("f(x),") {
				if value != "3, 4" {
					return errors.New("changed, for good")
				}
			}
			return nil
		}}},
	})
	campaign := fuzz.Campaign{Target: fuzz.Target{System: system}, Seeds: fuzz.Seeds{First: 1, Last: 50}, FailFast: true}
	report, err := campaign.Search(t.Context())
	if err != nil || len(report.Failures) == 0 || report.InconclusiveRuns > 0 {
		t.Fatalf("%+v, %v", report, err)
	}
	if err := campaign.Save(t.Context(), report, t.TempDir(), time.Minute); err != nil {
		t.Fatal(err)
	}
	saved, err := harness.Load(system, report.Failures[0].File)
	if err != nil {
		t.Fatal(err)
	}
	cause, _ := run(t, system, saved.String()).Cause()
	if cause.Kind != "kept,whole" || !strings.Contains(saved.String(), " put,one f(x),y\n") {
		t.Errorf("it replays with %v:\n%s", cause, saved)
	}
}
