// Package scenarios runs a scenario on a simulated TiKV cluster, and judges it.
//
// There is one runner. The command, the fuzzer, the shrinker, the lessons and go test all call Run.
// A seed replays exactly within one build.
package scenarios

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/invariant"
	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/scenarios/nemesis"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/workload"
)

// The kinds of violation that the runner itself reports. The checkers have the others.
const (
	KindExpectation = "expectation"
	KindNoProgress  = "no-progress"
	KindPanic       = "panic"
	KindOracle      = "oracle-order"
)

// A KindInfo is a kind of violation, the checker that reports it, and its meaning.
type KindInfo struct {
	Name    string `json:"name"`
	Checker string `json:"checker"`
	Summary string `json:"summary"`
}

// The checkers.
const (
	ByTimestamps = "timestamps"
	ByHistory    = "history"
	ByOracle     = "oracle"
	ByInvariant  = "invariant"
	ByProgress   = "progress"
	ByScript     = "script"
)

// Violations lists every kind of violation.
func Violations() []KindInfo {
	var kinds []KindInfo
	for _, k := range snapshot.Kinds() {
		kinds = append(kinds, KindInfo{string(k.Kind), ByTimestamps, k.Summary})
	}
	for _, k := range invariant.Kinds() {
		kinds = append(kinds, KindInfo{string(k.Kind), ByInvariant, k.Summary})
	}
	kinds = append(kinds,
		KindInfo{KindOracle, ByOracle, "a timestamp was issued twice, or below one that had already been returned"},
		KindInfo{KindNoProgress, ByProgress, "with the faults over, a client did not finish, or a lock, latch, waiter or frozen table stayed"},
		KindInfo{KindPanic, ByProgress, "simulated code panicked"},
		KindInfo{KindExpectation, ByScript, "a step's result, or an expect step, did not hold"},
	)
	for _, k := range checker.Kinds() {
		if !slices.ContainsFunc(kinds, func(known KindInfo) bool { return known.Name == string(k.Kind) }) {
			kinds = append(kinds, KindInfo{string(k.Kind), ByHistory, k.Summary})
		}
	}
	return kinds
}

// Names returns the workloads, random faults and violations that a scenario can name. Do not change them.
func Names() script.Names { return names() }

var names = sync.OnceValue(func() (names script.Names) {
	for _, k := range workload.Kinds() {
		names.Workloads = append(names.Workloads, k.Defaults)
	}
	for _, k := range nemesis.Kinds() {
		names.FaultKinds = append(names.FaultKinds, k.Name)
	}
	for _, k := range Violations() {
		names.Violations = append(names.Violations, k.Name)
	}
	return names
})

// Parse reads a scenario. Name is what its errors call it.
func Parse(name string, r io.Reader) (*script.Scenario, error) { return script.Parse(name, r, Names()) }

// Load reads a scenario file.
func Load(path string) (*script.Scenario, error) {
	file, err := os.Open(path)
	if bad, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %w", path, bad.Err)
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return Parse(path, file)
}
