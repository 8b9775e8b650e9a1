package harnesstest

import (
	"testing"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/sim"
)

// Defects tests the search itself, with a subtest for each defect of the system's catalog. The defect must make one of
// the seeds from 1 to last fail, and that failure must shrink to explicit steps with at most that many faults.
func Defects(t *testing.T, system harness.System, last sim.Seed, mostFaults int) {
	t.Helper()
	for _, defect := range system.Catalog().DefectNames() {
		t.Run(defect, func(t *testing.T) {
			target := fuzz.Target{System: system, Defects: []string{defect}}
			report, err := fuzz.Campaign{Target: target, Seeds: fuzz.Seeds{First: 1, Last: last}, FailFast: true}.Search(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if len(report.Failures) == 0 {
				t.Fatalf("none of the seeds from 1 to %d fails", last)
			}
			plan := target.Reduce(t.Context(), report.Failures[0], time.Hour).Scenario
			begun, generated := 0, false
			for _, step := range plan.Steps {
				generated = generated || step.Traits().Generates
				if fault, ok := harness.FaultOf[faults.Step](step); ok && fault.End() != nil {
					begun++
				}
			}
			if begun > mostFaults || generated {
				t.Errorf("want explicit steps with at most %s, but it shrinks to\n%s", spelling.Count(mostFaults, "fault"), plan)
			}
		})
	}
}
