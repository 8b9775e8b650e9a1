package shrink

import (
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
)

// A Guided is a System that knows more ways to shrink its plans than its steps can tell.
type Guided interface {
	harness.System
	ShrinkGuide() Guide
}

// A Guide is what a system adds to the search. Any field may be left empty.
type Guide struct {
	// Substitute returns the violation to keep in place of one that explicit steps cannot have, given all of its run.
	Substitute func(found harness.Violation, all []harness.Violation) harness.Violation
	// IsUserRule reports whether a violation is of a rule on the user's data. The plan's keys and values
	// then keep their names, and a transaction that breaks the rule when it runs alone is not the same failure.
	IsUserRule func(harness.Violation) bool

	// RemoveLayout tries the plan with less in its layout.
	RemoveLayout func(*Search)
	// Simplify has the passes that are worth trying only once the plan is short.
	Simplify []func(*Search)
	// ClientLetters name the result's clients. The default names are c1, c2 and so on.
	ClientLetters string

	// Traffic classifies the passages of a point. By default, all are Ordinary.
	Traffic func(faults.Moment) Traffic
	// Serves reports whether a passage shows that a server has taken a request on, and will not just send the client elsewhere.
	Serves func(faults.Moment) bool
	// CrashStages names the stages, besides a disk's sync, that a crash can interrupt.
	CrashStages []string
	// Abandon returns the step that ends a client's transaction, if it has one open.
	Abandon func(client string) harness.Action
	// Ending returns the steps of clients that stand for what the system does once a plan is over.
	Ending func(*harness.Plan) []harness.Action
	// Alternatives returns faults that may do what the given one does, and leave less to the seed.
	Alternatives func(plan *harness.Plan, fault harness.Step) []harness.Step
	// FollowUps returns steps of which one, put after the given step, may decide what that step leaves to the seed.
	FollowUps func(plan *harness.Plan, after harness.Step) []harness.Action

	// TxnBegan returns the transaction whose start an event reports, or the zero Txn.
	TxnBegan func(sim.Event) Txn
	// TxnAt returns the transaction on whose behalf something passes a point, or the zero Txn.
	TxnAt func(sim.Site) Txn
	// Touches reports whether a step uses a key that it does not name, as a scan does.
	Touches func(step harness.Step, key string) bool
	// TrackLayout returns a tracker for one run. With it, an excerpt can start from the middle of that run.
	TrackLayout func() LayoutTracker
}

// A Txn is a transaction or an operation, as a violation names it, and its client.
type Txn struct {
	Client string
	ID     harness.TxnID
}

// Traffic says what a message or a stage is for. To pin a race, the search holds as little traffic as it can.
type Traffic uint8

const (
	// Ordinary traffic is any that is not one of the others.
	Ordinary Traffic = iota
	// Lookup is a client's asking for something that it may have cached.
	Lookup
	// Consensus is the servers' agreeing on a leader or on a read.
	Consensus
	// Replication is the copying and syncing of a log.
	Replication
	// Periodic traffic comes with every tick, so it is never held.
	Periodic
)

// A LayoutTracker follows how a system's layout changes during one run. Its times count from the script's first step.
type LayoutTracker interface {
	Observe(at time.Duration, event sim.Event)
	// LayoutAt returns a copy of plan that starts with the layout which the run had at that time.
	LayoutAt(at time.Duration, plan *harness.Plan) *harness.Plan
}

// guideOf returns the system's guide. Each function in it but Serves, Abandon and TrackLayout can be called.
func guideOf(system harness.System) *Guide {
	var g Guide
	if guided, ok := system.(Guided); ok {
		g = guided.ShrinkGuide()
	}
	if g.Substitute == nil {
		g.Substitute = func(found harness.Violation, _ []harness.Violation) harness.Violation { return found }
	}
	if g.IsUserRule == nil {
		g.IsUserRule = func(harness.Violation) bool { return false }
	}
	if g.RemoveLayout == nil {
		g.RemoveLayout = func(*Search) {}
	}
	if g.Traffic == nil {
		g.Traffic = func(faults.Moment) Traffic { return Ordinary }
	}
	if g.Ending == nil {
		g.Ending = func(*harness.Plan) []harness.Action { return nil }
	}
	if g.Alternatives == nil {
		g.Alternatives = func(*harness.Plan, harness.Step) []harness.Step { return nil }
	}
	if g.FollowUps == nil {
		g.FollowUps = func(*harness.Plan, harness.Step) []harness.Action { return nil }
	}
	if g.TxnBegan == nil {
		g.TxnBegan = func(sim.Event) Txn { return Txn{} }
	}
	if g.TxnAt == nil {
		g.TxnAt = func(sim.Site) Txn { return Txn{} }
	}
	if g.Touches == nil {
		g.Touches = func(harness.Step, string) bool { return false }
	}
	return &g
}
