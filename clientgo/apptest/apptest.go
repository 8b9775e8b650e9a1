// Package apptest tests an application that is written against the real client-go, from go test.
//
// Describe it in an [App], and call [Seeds]. Each seed runs the operations from several clients of a simulated cluster,
// under conflicts, deadlines, crashes and lost commits. The invariants are checked after every commit.
// A failure comes back shrunk, with its story and the command that replays it.
//
// Runs take place in worker processes, each of which runs your test again up to its call of this package.
// So put little before that call. A second one in the same test fails it: give each a subtest.
package apptest

import (
	"context"
	"testing"

	"github.com/tikv/client-go/v2/txnkv"

	"github.com/txnsim/txnsim/clientgo"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/harness/harnesstest"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/app"
	"github.com/txnsim/txnsim/sim"
)

// An App describes an application. Its functions serve many runs, so they must keep nothing from one call to the next.
// It needs an Invariant or a Check.
type App struct {
	// Rows are the data at the start of every run. Regions are split at their keys, and faults aim at them.
	Rows       map[string]string
	Operations []Operation
	// Invariants must hold of the data after every commit.
	Invariants []Invariant
	// Checks judge what the operations returned and did, once a run is over.
	Checks []Check
	// Options can fix settings of the cluster, and say where failures are saved.
	Options Options
}

// An Operation is one thing that a client of the application can do.
type Operation struct {
	// Name is its verb in a scenario: one word.
	Name   string
	Params []Param
	// Weight is how often it is drawn, against the other operations. Zero counts as one.
	Weight int
	// Run does it, and returns its result, which may be empty. An error is no failure of the run.
	// Its result counts as unknown if the error wraps client-go's ErrResultUndetermined.
	Run func(ctx context.Context, client *txnkv.Client, args Args) (result string, err error)
}

type (
	// An Invariant is a named rule on a Snapshot.
	Invariant = app.Invariant
	// A Check is a named rule on the Records of a run, and its last Snapshot.
	Check = app.Check
	// A Snapshot is the data at one commit timestamp.
	Snapshot = app.Snapshot
	// A Record is one operation of a run: what it returned, and what the stores say that it committed.
	Record = app.Record
	// A Param says what one argument can be: see OneOf, Between and Unique.
	Param = app.Param
	// Args are the arguments of one operation.
	Args = app.Args
	// Options are the command line's flags of the same names.
	Options = harnesstest.Options
)

// OneOf is an argument that is one of those words.
func OneOf(choices ...string) Param { return app.OneOf(choices...) }

// Between is a whole number from low to high.
func Between(low, high int) Param { return app.Between(low, high) }

// Unique is a whole number above zero that no other operation has.
func Unique() Param { return app.Unique() }

// AtomicOperations is the check that each operation of those names committed once if it succeeded, never if it failed,
// and at most once if its result is unknown. No names means every operation.
func AtomicOperations(names ...string) Check { return app.AtomicOperations(names...) }

// Seeds runs the application under the seeds from first to last, on all cores, and logs what troubles it met.
func Seeds(t testing.TB, first, last sim.Seed, a App) *fuzz.Report {
	t.Helper()
	report := harnesstest.Seeds(t, System(t, a), first, last, a.Options)
	t.Log(summary(report))
	return report
}

// Files runs a saved failure, or each .sim file under a folder, as a subtest.
func Files(t *testing.T, path string, a App) {
	t.Helper()
	harnesstest.Files(t, System(t, a), path, a.Options)
}

// System returns the application as a system, for the other functions of packages harnesstest and fuzz.
// It panics if the App has a mistake.
func System(t testing.TB, a App) harness.System {
	t.Helper()
	spec := app.Spec{Rows: a.Rows, Invariants: a.Invariants, Checks: a.Checks}
	for _, op := range a.Operations {
		spec.Operations = append(spec.Operations, op.onConn())
	}
	return clientgo.ForTest(t, scenarios.Parts{App: &spec})
}
