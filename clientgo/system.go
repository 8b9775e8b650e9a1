// Package clientgo is TiKV's simulated cluster with the unmodified client-go as every client and as the GC driver.
//
// Its System runs the same plans as scenarios.Model, under the same faults and checkers.
// Package client runs client-go on a machine, lockstep keeps its goroutines in step with the event loop,
// wire translates its messages, and worker gives each run a process.
package clientgo

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/clientgo/client"
	"github.com/txnsim/txnsim/clientgo/lockstep"
	"github.com/txnsim/txnsim/clientgo/worker"
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/driver"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// A System is the cluster with client-go. It is a harness.Driver, a harness.Restricted and a harness.Inexact.
type System struct {
	*scenarios.System
	workers *worker.Pool // nil if every run is in this process
	// fleet is of the run that is under way in this process. client.Run allows one at a time.
	fleet *client.Fleet
}

// InProcess returns a system that runs every plan in this process, one at a time. A panic in one of client-go's own
// goroutines then ends the process. It suits a debugger or a profiler. The Driver of parts is ignored.
func InProcess(parts scenarios.Parts) *System {
	s := new(System)
	if parts.Program == "" && parts.App == nil {
		parts.Program = "simreal"
	}
	if parts.Summary == "" {
		parts.Summary = "TiKV's real Go client, in a deterministic simulation of its cluster"
	}
	parts.Driver = func(host *world.Host, c *config.Config, cluster driver.Cluster) driver.Client {
		return s.fleet.New(host, c, cluster)
	}
	s.System = scenarios.NewSystem(parts)
	return s
}

// ForCommand returns a system that runs plans in worker processes. Call it first in main: a worker is the same program
// with no arguments, and there it never returns.
func ForCommand(parts scenarios.Parts) *System { return withWorkers(parts, "main") }

func withWorkers(parts scenarios.Parts, name string, args ...string) *System {
	s := InProcess(parts)
	switch worker.Name() {
	case "":
		s.workers = worker.NewPool(name, args...)
	case name:
		worker.Serve(s, s.runHere)
	default: // this is a worker on its way to another system, and must start none of its own
	}
	return s
}

// WhyInexact implements harness.Inexact.
func (*System) WhyInexact() string {
	return "Go's runtime makes a few choices in client-go that no seed decides"
}

// Drive implements harness.Driver.
//
// A run that is traced or watched has to be in this process. It is tried in a worker first,
// so that a crash is still a failure of the run and not the end of the command. One that its caller steers cannot be.
func (s *System) Drive(ctx context.Context, plan *harness.Plan, options harness.Options) (*harness.Result, error) {
	steered := options.KeepOpen || options.Chooser != nil || options.Script != nil
	if s.workers == nil || steered {
		result, _, err := s.runHere(ctx, plan, options)
		return result, err
	}
	first, err := s.workers.Run(ctx, plan, options)
	if crash, ok := errors.AsType[*worker.Crash](err); ok {
		return brokenRun(plan, harness.KindPanic, crash), nil
	}
	watched := options.Trace != nil || options.Watch != nil
	if err != nil || !watched || first.Events == 0 {
		return first, err
	}
	result, _, err := s.runHere(ctx, plan, options)
	if err == nil && result.Digest != first.Digest {
		result.Notes = append(result.Notes, "this run differs from another of the same seed: "+s.WhyInexact())
	}
	return result, err
}

// Boot implements harness.System.
func (s *System) Boot(env *harness.Env) (harness.Instance, error) {
	instance, err := s.System.Boot(env)
	if err != nil {
		return nil, err
	}
	if c, _ := script.Config(env.Plan); c.RuleSet == config.Repaired {
		env.Note("rules=repaired closes only the holes of the stores: client-go keeps its own")
	}
	env.World.AddTap(s.fleet.Tap())
	s.fleet.Stuck = func(lock txn.KeyLock, message string) {
		txns := []harness.TxnID{harness.TxnID(lock.Start)}
		env.Violate(harness.Violation{Kind: harness.KindNoProgress, Checker: harness.ByProgress, Message: message, Key: string(lock.Key), Txns: txns})
		env.GiveUp(message)
		env.Sim.Stop()
	}
	return instance, nil
}

// runHere runs a plan in this process, and names the known holes behind its failure. It is a worker.RunFunc.
func (s *System) runHere(ctx context.Context, plan *harness.Plan, options harness.Options) (_ *harness.Result, spent bool, _ error) {
	result, err := s.complete(ctx, plan, options, client.Workaround{})
	if hang, ok := errors.AsType[*lockstep.Hang](err); ok {
		return brokenRun(plan, harness.KindNoProgress, hang), true, nil
	}
	if err != nil {
		return nil, false, err
	}
	scenarios.NameKnownHoles(plan, result, func(closed *harness.Plan, holes defect.Set) (*harness.Result, error) {
		rerun, err := s.complete(ctx, closed, harness.Options{Allow: options.Allow, MaxEvents: options.MaxEvents}, workaround(holes, result))
		_, hung := errors.AsType[*lockstep.Hang](err)
		spent = spent || hung
		return rerun, err
	})
	return result, spent, nil
}

// workaround returns what avoids those holes in a second run of the plan that gave first.
func workaround(holes defect.Set, first *harness.Result) client.Workaround {
	w := client.Workaround{Holes: holes}
	for _, suspect := range first.Suspects {
		if holes.Has(defect.DuplicateOutlivesFailure) && suspect.Defect == defect.DuplicateOutlivesFailure.String() {
			w.Duplicated = append(w.Duplicated, txn.Timestamp(suspect.Txn))
		}
	}
	return w
}

// complete makes one run, in a bubble of its own.
func (s *System) complete(ctx context.Context, plan *harness.Plan, options harness.Options, w client.Workaround) (*harness.Result, error) {
	fitted := *plan
	fitted.Settings = slices.Concat(plan.Settings, impliedSettings(plan))
	var result *harness.Result
	var failure error
	hang := client.Run(plan.Seed, func(fleet *client.Fleet) {
		fleet.Workaround = w
		s.fleet = fleet
		defer func() { s.fleet = nil }()
		result, failure = harness.Complete(ctx, &fitted, options)
	})
	if hang != nil {
		return nil, hang
	}
	return result, failure
}

// brokenRun is the result of a run that never came to its end. It has no counts, and no events.
func brokenRun(plan *harness.Plan, kind string, cause error) *harness.Result {
	violation := harness.Violation{Kind: kind, Checker: harness.ByProgress, Message: strings.TrimPrefix(cause.Error(), kind+": ")}
	_, violation.Hang = errors.AsType[*lockstep.Hang](cause)
	return &harness.Result{Verdict: checker.Fail, Seed: plan.Seed, Violations: []harness.Violation{violation}}
}
