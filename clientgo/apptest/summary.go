package apptest

import (
	"fmt"

	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/scenarios/app"
	"github.com/txnsim/txnsim/sim"
)

// summary says how much a campaign has tested.
func summary(r *fuzz.Report) string {
	runs := func(probe sim.Point) int { return r.Probes[probe.String()] }
	return fmt.Sprintf("%s: %s succeeded, %d failed, and %d had an unknown result.\n"+
		"Seeds with a conflict: %d; a lost commit: %d; a missed deadline: %d; a crash during an operation: %d.",
		spelling.Count(r.Runs, "seed"), spelling.Count(r.Committed, "operation"), r.Aborted, r.Unknown,
		runs(app.ProbeConflict), runs(app.ProbeLostCommit), runs(app.ProbeDeadline), runs(app.ProbeCrash))
}
