package apptest_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tikv/client-go/v2/txnkv"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/clientgo/apptest"
)

// These tests each start the test program again, and play a user's test there.
const childVariable = "APPTEST_CHILD"

var greeting = flag.String("greeting", "hello", "what the operation greet returns")

func runAsChild(t *testing.T, args ...string) (output string, passed bool) {
	t.Helper()
	child := exec.CommandContext(t.Context(), os.Args[0], append([]string{"-test.run", "^" + t.Name() + "$"}, args...)...)
	child.Env = append(os.Environ(), childVariable+"=1")
	printed, err := child.CombinedOutput()
	return string(printed), err == nil
}

func TestWorkersGetTheFlagsThatShapeTheApp(t *testing.T) {
	if os.Getenv(childVariable) == "" {
		output, passed := runAsChild(t, "-test.v", "-greeting", "hi", "-test.timeout", "5m", "-test.short")
		if !passed || !strings.Contains(output, "--- PASS") {
			t.Error(output)
		}
		return
	}
	a := marks()
	a.Operations = []apptest.Operation{{Name: "greet", Run: func(context.Context, *txnkv.Client, apptest.Args) (string, error) {
		return fmt.Sprintf("%s-%t", *greeting, testing.Short()), nil
	}}}
	if result := run(t, apptest.System(t, a), "c greet => hi-true"); result.Verdict != checker.Pass {
		t.Error(result.Reason, result.Violations)
	}
}

func TestASecondAppDoesNotPassOnTheRunsOfTheFirst(t *testing.T) {
	if os.Getenv(childVariable) == "" {
		output, passed := runAsChild(t)
		if passed || !strings.Contains(output, "give each call a subtest") {
			t.Error(output)
		}
		return
	}
	broken := marks()
	broken.Invariants[0].Holds = func(*apptest.Snapshot) error { return errors.New("broken") }
	for _, a := range []apptest.App{marks(), broken} {
		apptest.Seeds(t, 1, 1, a)
	}
}
