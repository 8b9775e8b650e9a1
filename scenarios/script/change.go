package script

import (
	"fmt"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/scenarios/driver"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// plannedChange is the traits of a step that changes the cluster, and ends with ok or an error.
var plannedChange = harness.Traits{HasResult: true}

// operate gives work to the placement driver that leads.
func operate(e *harness.Env, step harness.Step, change func(*sim.Task, *pd.PD) error) *harness.Activity {
	e.Result.Faults++
	nodes := clusterOf(e).Nodes()
	leader := nodes.PD()
	ended := clusterOf(e).Planned(step.Action)
	return e.Go(step, nodes.PDMachine().Name, func(t *sim.Task) harness.Answer {
		err := change(t, leader)
		ended(err)
		return Outcome(err)
	})
}

// Transfer moves the leadership of a key's Region.
type Transfer struct {
	Key txn.Key
	To  txn.StoreID
}

func parseTransfer(l *harness.Line) harness.Action { return Transfer{readKey(l), readStore(l)} }

func (a Transfer) String() string { return fmt.Sprintf("transfer %s %s", quoteKey(a.Key), a.To) }

// Traits implements harness.Action.
func (Transfer) Traits() harness.Traits { return plannedChange }

// Validate implements harness.Action.
func (a Transfer) Validate(s *harness.Scope) {
	validateKeys(s, a.Key)
	validateStore(s, a.To)
}

// Start implements harness.Action.
func (a Transfer) Start(e *harness.Env, step harness.Step) *harness.Activity {
	return operate(e, step, func(t *sim.Task, p *pd.PD) error { return p.Transfer(t, a.Key, a.To) })
}

// Rename implements harness.Action.
func (a Transfer) Rename(r faults.Renamer) harness.Action {
	return Transfer{renameKey(r, a.Key), renameStore(r, a.To)}
}

// Split cuts a Region in two at Key.
type Split struct{ Key txn.Key }

func parseSplit(l *harness.Line) harness.Action { return Split{readKey(l)} }

func (a Split) String() string { return "split " + quoteKey(a.Key) }

// Traits implements harness.Action.
func (Split) Traits() harness.Traits { return plannedChange }

// Validate implements harness.Action.
func (a Split) Validate(s *harness.Scope) {
	validateKeys(s, a.Key)
	s.Count(regionCount, 1, MaxRegions)
}

// Start implements harness.Action.
func (a Split) Start(e *harness.Env, step harness.Step) *harness.Activity {
	return operate(e, step, func(t *sim.Task, p *pd.PD) error { return p.Split(t, a.Key) })
}

// Rename implements harness.Action.
func (a Split) Rename(r faults.Renamer) harness.Action { return Split{renameKey(r, a.Key)} }

// Merge joins Key's Region to its left neighbour.
type Merge struct{ Key txn.Key }

func parseMerge(l *harness.Line) harness.Action { return Merge{readKey(l)} }

func (a Merge) String() string { return "merge " + quoteKey(a.Key) }

// Traits implements harness.Action.
func (Merge) Traits() harness.Traits { return plannedChange }

// Validate implements harness.Action.
func (a Merge) Validate(s *harness.Scope) { validateKeys(s, a.Key) }

// Start implements harness.Action.
func (a Merge) Start(e *harness.Env, step harness.Step) *harness.Activity {
	return operate(e, step, func(t *sim.Task, p *pd.PD) error { return p.Merge(t, a.Key) })
}

// Rename implements harness.Action.
func (a Merge) Rename(r faults.Renamer) harness.Action { return Merge{renameKey(r, a.Key)} }

// Move takes a replica of Key's Region from one store to another.
type Move struct {
	Key      txn.Key
	From, To txn.StoreID
}

func parseMove(l *harness.Line) harness.Action { return Move{readKey(l), readStore(l), readStore(l)} }

func (a Move) String() string { return fmt.Sprintf("move %s %s %s", quoteKey(a.Key), a.From, a.To) }

// Traits implements harness.Action.
func (Move) Traits() harness.Traits { return plannedChange }

// Validate implements harness.Action.
func (a Move) Validate(s *harness.Scope) {
	validateKeys(s, a.Key)
	validateStore(s, a.From)
	validateStore(s, a.To)
	if a.From == a.To {
		s.Failf("a move needs two different stores")
	}
}

// Start implements harness.Action.
func (a Move) Start(e *harness.Env, step harness.Step) *harness.Activity {
	return operate(e, step, func(t *sim.Task, p *pd.PD) error { return p.Move(t, a.Key, a.From, a.To) })
}

// Rename implements harness.Action.
func (a Move) Rename(r faults.Renamer) harness.Action {
	return Move{renameKey(r, a.Key), renameStore(r, a.From), renameStore(r, a.To)}
}

// Route makes a client believe that Store leads Key's Region.
type Route struct {
	Client string
	Key    txn.Key
	Store  txn.StoreID
}

func parseRoute(l *harness.Line) harness.Action {
	return Route{l.Text("a client"), readKey(l), readStore(l)}
}

func (a Route) String() string {
	return fmt.Sprintf("route %s %s %s", syntax.Quote(a.Client), quoteKey(a.Key), a.Store)
}

// Traits implements harness.Action.
func (Route) Traits() harness.Traits { return harness.Traits{} }

// Validate implements harness.Action.
func (a Route) Validate(s *harness.Scope) {
	s.Require(harness.DeclaredClient, "client", a.Client)
	validateKeys(s, a.Key)
	validateStore(s, a.Store)
}

// Start implements harness.Action.
func (a Route) Start(e *harness.Env, _ harness.Step) *harness.Activity {
	cluster := clusterOf(e)
	router, canRoute := cluster.Client(a.Client).(driver.Router)
	region := cluster.Nodes().Region(a.Key)
	if canRoute && region != nil {
		e.Result.Faults++
		router.Believe(region, a.Store)
	}
	return nil
}

// Rename implements harness.Action.
func (a Route) Rename(r faults.Renamer) harness.Action {
	return Route{r.Name(faults.RoleMachine, a.Client), renameKey(r, a.Key), renameStore(r, a.Store)}
}
