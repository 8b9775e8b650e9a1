//go:build unix

package fuzz

import (
	"context"
	"math"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/internal/heap"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/sim"
)

// hardDefects have the ten highest first seeds in docs/defects.md, without the known holes.
var hardDefects = []string{
	"fallback-primary-never-expires", "status-check-trusts-secondary", "gc-skips-merged-range",
	"read-joins-pre-transfer-quorum-check", "bypass-list-survives-new-read-ts", "async-commit-ok-after-rollback",
	"reverse-scan-misses-guards", "write-ignores-snapshot-term", "force-lock-replay-hides-conflict", "resolved-ts-passes-guard",
}

const (
	starts = 5
	// searchLimit is in CPU time. A defect that is not found by then counts as having taken that long.
	searchLimit = 30 * time.Second
)

// BenchmarkHardDefects reports the geometric mean of the CPU time that it takes to find each of hardDefects.
func BenchmarkHardDefects(b *testing.B) {
	heap.Pace()
	for _, mode := range []string{"plain", "guided"} {
		b.Run(mode, func(b *testing.B) {
			var sumOfLogs, missed float64
			for start := range sim.Seed(starts) {
				c := Campaign{Target: Target{System: scenarios.Model}, Seeds: Seeds{(start + 11) * 1_000_000, Endless}, Jobs: 1}
				if mode == "guided" {
					c.Corpus = openCorpus(b, b.TempDir())
				}
				times := timesToFind(b, c)
				b.Log(times)
				for _, took := range times {
					sumOfLogs += math.Log(took.Seconds())
					if took == searchLimit {
						missed++
					}
				}
			}
			b.ReportMetric(math.Exp(sumOfLogs/float64(starts*len(hardDefects))), "cpu-s/defect")
			b.ReportMetric(missed, "missed")
		})
	}
}

// timesToFind searches with all of hardDefects on, and switches each off once it has made a run fail by itself.
// That takes a tenth of the time of ten searches. The runs that find out which defect it was are not timed.
func timesToFind(b *testing.B, c Campaign) []time.Duration {
	b.Helper()
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	times := slices.Repeat([]time.Duration{searchLimit}, len(hardDefects))
	left := slices.Clone(hardDefects)
	began := cpuTime()
	run := func(ctx context.Context, plan *harness.Plan, options harness.Options) (*harness.Result, error) {
		plan.Defects = slices.Clone(left)
		result, err := harness.Run(ctx, plan, options)
		took := min(cpuTime()-began, searchLimit)
		if err == nil && len(result.Violations) > 0 && !c.failsWith(ctx, plan, nil) {
			for _, defect := range plan.Defects {
				if c.failsWith(ctx, plan, []string{defect}) {
					times[slices.Index(hardDefects, defect)] = took.Round(time.Millisecond)
					left = except(left, []string{defect})
				}
			}
			began = cpuTime() - took
		}
		if took == searchLimit || len(left) == 0 {
			cancel()
		}
		return result, err
	}
	if _, err := c.search(ctx, run); err != nil {
		b.Fatal(err)
	}
	return times
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
