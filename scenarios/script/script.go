// Package script has the set-up and the steps that a scenario of TiKV adds to those of package harness.
//
// Each step is plain data that parses, prints, validates and starts itself. It reaches a run through [Cluster].
package script

import (
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios/driver"
	"github.com/txnsim/txnsim/scenarios/timeline"
	"github.com/txnsim/txnsim/txn"
)

// A Scenario is a plan whose Layout is this package's.
type Scenario = harness.Plan

// The limits of a scenario, besides those of package harness.
const (
	MaxStores  = 64
	MaxRegions = 10_000     // at the start, plus one for each split step
	MaxTxns    = 10_000_000 // of all workloads together
	MaxKeys    = 1_000_000  // of the load, of one workload or of one step
	MaxKeySize = 8 << 10    // bytes
	maxSkew    = 10         // a workload's Zipf exponent
)

// Grammar returns TiKV's steps. Workloads are those that a scenario can name, each with its defaults.
func Grammar(workloads []Workload) harness.Grammar {
	return harness.Grammar{
		Verbs: map[string]func(*harness.Line) harness.Action{
			"transfer":     parseTransfer,
			"transfer-pd":  parseTransferPD,
			"split":        parseSplit,
			"merge":        parseMerge,
			"move":         parseMove,
			"gc":           parseGC,
			"delete-range": parseDeleteRange,
			"route":        parseRoute,
			"raw":          parseRaw,
			"workload":     workloadParser(workloads),
		},
		Expectations: map[string]func(*harness.Line) harness.Action{
			"lock":   parseExpectLock,
			"record": parseExpectRecord,
			"leader": parseExpectLeader,
			"final":  parseExpectFinal,
			"total":  parseExpectTotal,
		},
		ClientVerbs: map[string]func(*harness.Line, string) harness.Action{
			"begin":    clientVerb(parseBegin),
			"get":      clientVerb(parseGet),
			"scan":     clientVerb(parseScan),
			"lock":     clientVerb(parseLock),
			"put":      clientVerb(writeParser(txn.OpPut)),
			"insert":   clientVerb(writeParser(txn.OpInsert)),
			"delete":   clientVerb(writeParser(txn.OpDelete)),
			"add":      clientVerb(parseAdd),
			"commit":   clientVerb(bareParser(Commit{})),
			"rollback": clientVerb(bareParser(Rollback{})),
		},
		FirstVerb:   "begin",
		LayoutVerbs: layoutVerbs,
		NewLayout:   func() harness.Layout { return NewLayout() },
		Aliases:     aliases{},
	}
}

// A Cluster is TiKV in one run, as its steps see it.
type Cluster interface {
	harness.Instance
	Nodes() *node.Cluster
	Config() *config.Config
	// Session returns a client machine, which must exist.
	Session(name string) Session
	// Client returns the client that runs on a machine now.
	Client(name string) driver.Client
	// Owner returns the client of the transaction that started at a timestamp, or "".
	Owner(start txn.Timestamp) string
	// Planned is told of a transfer, a split, a merge or a move as it begins. What it returns is told how that ended.
	Planned(change harness.Action) (ended func(error))
	// Collected is told of each round of GC that ends with no error.
	Collected()
	// WhenSettled has a step's test called once the cluster has settled. If it never does, the run cannot pass.
	WhenSettled(step harness.Step, test func(Settled) (instead string))
}

// Settled is what is known of a run's data once no lock is left.
type Settled struct {
	// Final is every key, as the last read saw it.
	Final []txn.Pair
	// Timeline is kept only if the scenario has an ExpectTotal.
	Timeline *timeline.Timeline
}

func clusterOf(e *harness.Env) Cluster { return e.Instance.(Cluster) }

// Config returns the default settings with a scenario's settings and defects applied.
func Config(s *Scenario) (config.Config, error) {
	c := config.Default()
	set := c.Setter()
	for _, setting := range s.Settings {
		if err := set(setting.Name, setting.Value); err != nil {
			return c, err
		}
	}
	for _, name := range s.Defects {
		d, ok := defect.Lookup(name)
		if !ok {
			return c, spelling.Unknown("defect", name, s.System.Catalog().DefectNames())
		}
		c.Defects = c.Defects.With(d)
	}
	return c, nil
}
