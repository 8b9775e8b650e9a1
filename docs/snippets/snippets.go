// Package snippets has the Go that the pages show and that no whole example has, so that it is compiled. Nothing calls it.
//
//nolint:revive // The pages show these tests without comments.
package snippets

import (
	"context"
	"fmt"
	"testing"

	"github.com/tikv/client-go/v2/txnkv"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/clientgo/apptest"
	"github.com/txnsim/txnsim/scenarios/simtest"
)

// A Run is the type of an application's operation.
type Run = func(context.Context, *txnkv.Client, apptest.Args) (string, error)

// Application is in the README.
func Application(t *testing.T, params []apptest.Param, transfer Run, balancesAddUp func(*apptest.Snapshot) error) {
	apptest.Seeds(t, 1, 200, apptest.App{
		Rows:       map[string]string{"ann/checking": "50", "ann/savings": "50", "bob/checking": "50", "bob/savings": "50"},
		Operations: []apptest.Operation{{Name: "transfer", Params: params, Run: transfer}}, // gets a real *txnkv.Client
		Invariants: []apptest.Invariant{{Name: "balances", Holds: balancesAddUp}},          // checked after every commit
		Checks:     []apptest.Check{apptest.AtomicOperations()},
	})
}

// History is in checking-histories.md.
func History() error {
	x, one := history.String("x"), history.Int(1)
	rec := history.NewRecorder(history.ListAppend) // safe for concurrent use

	call := rec.Invoke(0, history.Append(x, one), history.ReadList(x))
	// Run the transaction. Then call OK or Fail, or neither if the outcome is unknown.
	call.OK(history.Append(x, one), history.ReadList(x, one))

	result, err := checker.Check(rec.History(), checker.StrictSerializable)
	if err != nil {
		return err
	}
	fmt.Println(result.Verdict) // pass, fail or unknown
	for _, a := range result.Anomalies {
		fmt.Println(a.Kind, a.Message)
	}
	return nil
}

// These are in fuzzing-in-ci.md.

func TestRegressions(t *testing.T) { simtest.Files(t, "testdata", simtest.Options{}) }

func TestSeeds(t *testing.T) {
	simtest.Seeds(t, 1, 200, simtest.Options{Set: []string{"locks=pipelined"}})
}

func TestProperty(t *testing.T) { simtest.Rapid(t, simtest.Options{Focus: "transfer.frozen"}) }

func FuzzCluster(f *testing.F) { simtest.Fuzz(f, simtest.Options{}) }
