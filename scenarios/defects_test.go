package scenarios_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/sim"
)

// Each defect has a file that simrun hunt found and shrank.
func TestEachDefectFailsItsFileAndOnlyWhileItIsOn(t *testing.T) {
	for _, entry := range defect.Catalogue() {
		t.Run(entry.Name, func(t *testing.T) {
			s, err := scenarios.Load(filepath.Join("testdata", "defects", entry.Name+".sim"))
			if err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(s.Defects, []string{entry.Name}) {
				t.Fatalf("the file switches on %v", s.Defects)
			}
			for _, want := range []checker.Verdict{checker.Fail, checker.Pass} {
				for _, s.Seed = range []sim.Seed{s.Seed, 2, 3} {
					result, err := scenarios.Run(t.Context(), s, scenarios.Options{})
					if err != nil {
						t.Fatal(err)
					}
					if result.Verdict != want {
						t.Errorf("seed %d with %v: %s %s%v", s.Seed, s.Defects, result.Verdict, result.Reason, result.Violations)
					}
				}
				s.Defects = nil
			}
		})
	}
}
