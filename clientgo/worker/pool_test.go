package worker_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/clientgo/worker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/sim"
)

// TestMain makes the test binary a worker for the model, which misbehaves as a plan's name tells it to.
func TestMain(m *testing.M) {
	if worker.Name() == "" {
		os.Exit(m.Run())
	}
	fmt.Print("a program may print before it serves")
	worker.Serve(scenarios.Model, func(ctx context.Context, plan *harness.Plan, options harness.Options) (*harness.Result, bool, error) {
		fmt.Println("and during a run")
		switch plan.Name {
		case "panic":
			go panic("boom")
			time.Sleep(time.Hour)
		case "hang":
			time.Sleep(time.Hour)
		case "exit":
			os.Exit(3)
		}
		result, err := harness.Run(ctx, plan, options)
		return result, false, err
	})
}

func plan(t *testing.T, name string) *harness.Plan {
	t.Helper()
	p, err := scenarios.Parse(name, strings.NewReader("\n\nworkload append txns=5\nT begin\n\nat 1ms T get k => 7\nsleep 1s\n"))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAWorkerGivesTheResultOfThisProcess(t *testing.T) {
	pool := worker.NewPool("test")
	defer pool.Close()
	options := harness.Options{History: true}
	want, _ := harness.Run(t.Context(), plan(t, "a.sim"), options)
	got, err := pool.Run(t.Context(), plan(t, "a.sim"), options)
	if err != nil || len(want.Violations) == 0 || len(want.History.Ops) == 0 {
		t.Fatal(err, want)
	}
	sameValue := cmp.Comparer(func(a, b history.Value) bool { return a == b })
	if diff := cmp.Diff(want, got, sameValue, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
	if _, err := pool.Run(t.Context(), plan(t, "a.sim"), harness.Options{MaxEvents: 1}); !errors.Is(err, sim.ErrLimit) {
		t.Errorf("past its limit, a run gave %v", err)
	}
}

func TestASlipKeepsARunInAWorkerFromPassing(t *testing.T) {
	pool := worker.NewPool("test")
	defer pool.Close()
	slip, err := scenarios.Parse("a.sim", strings.NewReader("load a=1\nT begin\nT get a=>2"))
	if err != nil {
		t.Fatal(err)
	}
	result, err := pool.Run(t.Context(), slip, harness.Options{})
	if err != nil || !strings.Contains(result.Reason, "a.sim:3") {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestAPoolOutlivesItsWorkers(t *testing.T) {
	pool := worker.NewPool("test")
	defer pool.Close()
	_, err := pool.Run(t.Context(), plan(t, "panic"), harness.Options{})
	if crash, ok := errors.AsType[*worker.Crash](err); !ok || !strings.HasPrefix(crash.Report, "panic: boom\n") || strings.Contains(crash.Report, "0x") {
		t.Errorf("a panic gave %v", err)
	}
	_, err = pool.Run(t.Context(), plan(t, "exit"), harness.Options{})
	if _, crashed := errors.AsType[*worker.Crash](err); crashed || err == nil || !strings.Contains(err.Error(), "exit status 3") {
		t.Errorf("an exit gave %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := pool.Run(ctx, plan(t, "hang"), harness.Options{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a run past its deadline gave %v", err)
	}
	if _, err := pool.Run(t.Context(), plan(t, "a.sim"), harness.Options{}); err != nil {
		t.Errorf("the next run gave %v", err)
	}
}
