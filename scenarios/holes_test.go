package scenarios_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
)

func loadHole(t *testing.T, hole defect.Defect) *harness.Plan {
	t.Helper()
	plan, err := scenarios.Load(filepath.Join(testdata, holesFolder, hole.String()+".sim"))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func repaired(plan *harness.Plan, defects ...string) *harness.Plan {
	plan = plan.Clone()
	plan.Settings = append(plan.Settings, harness.Setting{Name: "rules", Value: "repaired"})
	plan.Defects = defects
	return plan
}

func TestEachHoleFailsItsFileByDefaultAndIsNamed(t *testing.T) {
	for _, entry := range defect.Catalogue() {
		if entry.Origin != defect.Open {
			continue
		}
		t.Run(entry.Name, func(t *testing.T) {
			plan := loadHole(t, entry.Defect)
			want := harness.KnownDefect{Name: entry.Name, Upstream: entry.Upstream}
			for plan.Seed = 1; plan.Seed <= 3; plan.Seed++ {
				for _, open := range []*harness.Plan{plan, repaired(plan, entry.Name)} {
					result := runFile(t, open)
					if result.Verdict != checker.Fail {
						t.Errorf("seed %d with %v: %s %s", plan.Seed, open.Defects, result.Verdict, result.Reason)
					}
					for _, v := range result.Violations {
						if v.KnownDefect == nil || *v.KnownDefect != want {
							t.Errorf("seed %d with %v: %s", plan.Seed, open.Defects, v)
						}
					}
				}
				if result := runFile(t, repaired(plan)); result.Verdict != checker.Pass {
					t.Errorf("seed %d, repaired: %s %s %v", plan.Seed, result.Verdict, result.Reason, result.Violations)
				}
			}
		})
	}
}

// The hole and the defect each lose an update, in different transactions.
func TestAHoleHidesNoOtherBugOfItsKind(t *testing.T) {
	text := loadHole(t, defect.WriteBelowSafePoint).String() + `
A begin
A lock n
crash leader(n)
B begin
B put n 1
B commit => ok
A put n 2
A commit => ok
`
	plan, err := scenarios.Parse("two.sim", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	plan.Defects = []string{defect.PrewriteTrustsLostLock.String()}
	found := false
	for _, v := range runFile(t, plan).Violations {
		if v.Kind == "lost-update" && v.Key == "n" {
			found = true
			if v.KnownDefect != nil {
				t.Errorf("the defect's violation is put down to a hole: %s", v)
			}
		}
	}
	if !found {
		t.Error("the defect's violation is not reported")
	}
}

func TestAStepThatAHoleKeepsWaitingNamesIt(t *testing.T) {
	text := strings.Replace(loadHole(t, defect.CachedStatusLeavesLock).String(), " timeout=3s", "", 1)
	plan, err := scenarios.Parse("spin.sim", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	result := runFile(t, plan)
	if result.Verdict == checker.Pass || !strings.Contains(result.Reason, defect.CachedStatusLeavesLock.String()) {
		t.Errorf("%s %s %v", result.Verdict, result.Reason, result.Violations)
	}
}

// T is told that it failed, though it has committed. Neither read says which of b's writers it saw.
func TestAReadThatDoesNotNameItsWriterIsTracedToItsHole(t *testing.T) {
	const text = `set gc-life-time=100ms
T begin
T put b 1
T put a 2
drop lost Commit.reply by=T
T commit &
U begin
U put a 3
U commit
partition T pd
sleep 30s
V begin
V READ
U begin
U put b 1
U commit
gc
`
	for _, read := range []string{`scan "" "" keys-only`, "get b"} {
		plan, err := scenarios.Parse("read.sim", strings.NewReader(strings.Replace(text, "READ", read, 1)))
		if err != nil {
			t.Fatal(err)
		}
		v, failed := runFile(t, plan).Cause()
		if !failed || v.Kind != "aborted-read" || v.KnownDefect == nil || v.KnownDefect.Name != defect.WriteBelowSafePoint.String() {
			t.Errorf("%s gives %v", read, v)
		}
	}
}
