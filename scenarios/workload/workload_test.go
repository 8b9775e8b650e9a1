package workload_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/workload"
	"github.com/txnsim/txnsim/txn"
)

func run(t *testing.T, text string) *scenarios.Result {
	t.Helper()
	s, err := scenarios.Parse("test.sim", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	result, err := scenarios.Run(t.Context(), s, scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestEachRunsItsTransactionsAndPasses(t *testing.T) {
	for _, kind := range workload.Kinds() {
		result := run(t, "regions m\nworkload "+kind.Defaults.Name+" txns=200 commit=2pc,async,1pc fair=50")
		if result.Verdict != checker.Pass || result.Committed+result.Aborted != 200 || result.Committed < 100 {
			t.Errorf("%s: %+v", kind.Defaults.Name, result)
		}
	}
}

func TestValuesAloneShowALostUpdate(t *testing.T) {
	for _, name := range []string{"bank", "append", "register"} {
		result := run(t, "defect prewrite-skips-conflict-check\nworkload "+name+" mode=optimistic keys=3 clients=8 txns=400")
		if !slices.ContainsFunc(result.Violations, func(v scenarios.Violation) bool { return v.Checker == harness.ByHistory }) {
			t.Errorf("%s: %v", name, result.Violations)
		}
	}
}

func TestKeysAreSpreadEvenlyOverTheRegions(t *testing.T) {
	for _, splits := range [][]txn.Key{{"g", "n"}, {"a", "a!"}, {"!", "account:bob"}} {
		counts := make([]int, 3)
		for _, key := range workload.New(workload.Kind{}, script.Workload{Name: "mixed", Keys: 30}, 1, &script.Layout{Regions: splits}, nil).KeysInUse() {
			region, _ := slices.BinarySearch(splits, key)
			counts[region]++
		}
		if !slices.Equal(counts, []int{10, 10, 10}) {
			t.Errorf("split at %q, the Regions get %v keys", splits, counts)
		}
	}
}
