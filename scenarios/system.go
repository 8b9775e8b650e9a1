package scenarios

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/invariant"
	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios/app"
	"github.com/txnsim/txnsim/scenarios/driver"
	"github.com/txnsim/txnsim/scenarios/explain"
	"github.com/txnsim/txnsim/scenarios/generate"
	"github.com/txnsim/txnsim/scenarios/nemesis"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/workload"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// Parts are what a System can have of its own.
type Parts struct {
	// Program is the command that runs the system's scenarios, if you install one. Without it, a failure is replayed through its test.
	Program string
	// Summary says in a line what the system is.
	Summary string
	// Driver starts each client: by default, the model's.
	Driver driver.Driver
	// App, if set, is an application whose operations take the place of statements and of the built-in workloads.
	App *app.Spec
	// Gateway adds a machine for clients that run outside the simulation. See [GatewayOf].
	Gateway bool
}

// A System is TiKV's cluster with some client. It implements harness.System.
type System struct {
	parts   Parts
	app     *app.App // nil if it has none
	catalog harness.Catalog
	// scripted is set if only the model client runs, and only on statements. An application has deadlines and calls that no statement shows.
	scripted bool
}

// mostGeneratedEvents is about a hundred times the events of the longest of 10,000 generated scenarios.
const mostGeneratedEvents = 20_000_000

// NewSystem returns the system that has those parts. It panics if their App has a mistake, so that it can initialise a variable.
func NewSystem(parts Parts) *System {
	s := &System{parts: parts, scripted: parts.Driver == nil && parts.App == nil && !parts.Gateway}
	if parts.Driver == nil {
		s.parts.Driver = driver.Model
	}
	s.catalog = harness.Catalog{
		Program:    parts.Program,
		Summary:    cmp.Or(parts.Summary, "A deterministic simulation testbed for TiKV's transaction layer"),
		Points:     node.Points(),
		Settings:   settings(),
		Defects:    defects(),
		FaultKinds: nemesis.Kinds(),
		Features:   generate.RegionFeatures(),
		Violations: violations(),
	}
	if s.scripted {
		s.catalog.MostEvents = mostGeneratedEvents
	}
	// An application chooses for itself how its transactions run.
	if parts.App == nil {
		s.catalog.Features = append(generate.TransactionFeatures(), s.catalog.Features...)
	}
	var defaults []script.Workload
	for _, kind := range workload.Kinds() {
		defaults = append(defaults, kind.Defaults)
		s.catalog.Workloads = append(s.catalog.Workloads, harness.WorkloadInfo{Name: kind.Defaults.Name, Summary: kind.Summary, Default: kind.Defaults.String()})
	}
	for _, code := range txn.Codes() {
		s.catalog.Errors = append(s.catalog.Errors, string(code))
	}
	s.catalog.Grammar = script.Grammar(defaults)
	if parts.Gateway {
		s.catalog.NewLayout = func() harness.Layout { return &script.Layout{Stores: script.DefaultStores, HasGateway: true} }
	}
	if parts.App != nil {
		var err error
		s.app, err = app.New(*parts.App, s.catalog.KindNames())
		if err != nil {
			panic("the application is not valid: " + err.Error())
		}
		s.app.Extend(&s.catalog)
	}
	return s
}

// App implements app.System.
func (s *System) App() *app.App { return s.app }

// Catalog implements harness.System.
func (s *System) Catalog() *harness.Catalog { return &s.catalog }

// Generate implements harness.System.
func (s *System) Generate(c sim.Choices, focus harness.Focus) *harness.Plan {
	return generate.From(s, c, focus)
}

// Narrator implements transcript.Narrated.
func (s *System) Narrator(t *transcript.Transcript) transcript.Narrator {
	return explain.NewNarrator(t)
}

func settings() (infos []harness.SettingInfo) {
	for _, s := range config.Settings() {
		check := func(value string) error { return new(config.Config).Set(s.Name, value) }
		if s.Name == "model" {
			s.Values, check = "an isolation model of the check command", checkModel
		}
		infos = append(infos, harness.SettingInfo{Name: s.Name, Summary: s.Summary, Default: s.Default, Values: s.Values, Upstream: s.TiKV, Check: check})
	}
	return infos
}

func defects() (infos []harness.DefectInfo) {
	for _, d := range defect.Catalogue() {
		infos = append(infos, harness.DefectInfo{Name: d.Name, Summary: d.Summary, Upstream: d.Upstream, Origin: string(d.Origin)})
	}
	return infos
}

// KindOracle is the violation of the order of timestamps.
const KindOracle = "oracle-order"

// TiKV's checkers, besides those that package harness names.
const (
	ByTimestamps = "timestamps"
	ByOracle     = "oracle"
	ByInvariant  = "invariant"
)

func violations() (kinds []harness.KindInfo) {
	add := func(name, checker, summary string) {
		if !slices.ContainsFunc(kinds, func(known harness.KindInfo) bool { return known.Name == name }) {
			kinds = append(kinds, harness.KindInfo{Name: name, Checker: checker, Summary: summary})
		}
	}
	for _, k := range snapshot.Kinds() {
		add(string(k.Kind), ByTimestamps, k.Summary)
	}
	for _, k := range invariant.Kinds() {
		add(string(k.Kind), ByInvariant, k.Summary)
	}
	add(KindOracle, ByOracle, "a timestamp was issued twice, or below one that had already been returned")
	for _, k := range checker.Kinds() {
		add(string(k.Kind), harness.ByHistory, k.Summary)
	}
	return kinds
}
