package scenarios

import (
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// calm follows the part of a run before its first fault, in which nothing excuses an error.
type calm struct {
	// quiet is set from the script's start to the first fault, if the settings leave every timeout a wide margin.
	quiet bool
	// changes counts the planned changes that have begun, and changing those under way.
	changes, changing int
	// tangled is set once a change may have left work behind: it has failed or met another, or has replaced the placement driver.
	tangled bool
	// nextDriver has been asked to lead, and has not. It must by driverDue, unless that is zero.
	nextDriver string
	driverDue  sim.Time
}

// punctual reports whether messages and timers keep their times, unless a fault holds them up.
func punctual(env *harness.Env) bool {
	for range harness.ActionsOf[harness.Stepwise](env.Plan) {
		return false
	}
	return env.Options.Chooser == nil && env.Options.Script == nil
}

func (c *cluster) onScriptBegan() {
	// Queues grow with the number of clients, which a gateway does not bound.
	const mostClients = 32
	roomy := c.config.RaftTick >= c.config.RoomyTick() && len(c.clients) <= mostClients && c.gateway == nil
	c.quiet = roomy && c.invariants != nil && c.invariants.Punctual
}

func (c *cluster) onInjected(e faults.Injected) {
	switch e.Fault.(type) {
	case faults.Rule, faults.Custom: // A rule counts once it has caught something, and a planned change is no fault.
	default:
		c.quiet = false
	}
}

func (c *cluster) undisturbed() bool {
	return c.quiet && c.env.Injector.Faults() == 0 && c.checksInvariants()
}

// stillFor returns how long the script has run, or zero once it has had a fault or a planned change.
func (c *cluster) stillFor() time.Duration {
	if c.changes > 0 || !c.undisturbed() {
		return 0
	}
	return c.env.Elapsed()
}

// Planned implements script.Cluster.
func (c *cluster) Planned(change harness.Action) (ended func(error)) {
	c.changes++
	c.changing++
	c.tangled = c.tangled || c.changing > 1
	if c.tangled || !c.undisturbed() {
		c.tangled = true
		return func(error) {}
	}
	began := c.env.Sim.Now()
	possible, made := c.effectOf(change)
	return func(err error) {
		c.changing--
		_, ofDrivers := change.(script.TransferPD)
		// A Region may refuse a change for as long as it has too many locks, or its follower lags.
		timedOut := !ofDrivers && c.env.Sim.Now()-began >= c.config.ElectionTimeout()
		switch {
		case c.tangled || !c.undisturbed():
		case err == nil && !made():
			c.invariants.ChangeWentWrong(change.String(), "has succeeded, but has not been made")
		case err != nil && possible && !timedOut:
			c.invariants.ChangeWentWrong(change.String(), "has failed: "+err.Error())
		case err == nil && c.nextDriver != "":
			c.driverDue = c.env.Sim.Now() + c.config.RaftTick
		}
		c.tangled = c.tangled || timedOut || ofDrivers
	}
}

// effectOf returns whether the cluster allows a change now, and a test of whether it has been made.
func (c *cluster) effectOf(change harness.Action) (possible bool, made func() bool) {
	switch change := change.(type) {
	case script.Transfer:
		return true, func() bool { return c.leaderName(change.Key) == change.To.String() }
	case script.Split:
		return true, func() bool { return c.nodes.Region(change.Key).Start == change.Key }
	case script.Merge:
		start := c.nodes.Region(change.Key).Start
		return start != "", func() bool { return c.nodes.Region(change.Key).Start < start }
	case script.Move:
		has := func(store txn.StoreID) bool { return c.nodes.Region(change.Key).PeerOn(store).ID != 0 }
		return has(change.From) && !has(change.To), func() bool { return !has(change.From) && has(change.To) }
	case script.TransferPD:
		if name := script.PDName(change.To); c.layout.PDCount() > 1 && c.nodes.PDMachine().Name != name {
			c.nextDriver = name
		}
	}
	return true, func() bool { return true }
}

// checkDriverLeads is called now and then. The old leader may hear that the key has passed a moment before the new one does.
func (c *cluster) checkDriverLeads() {
	if c.driverDue == 0 || c.env.Sim.Now() < c.driverDue {
		return
	}
	if c.nextDriver != "" && c.undisturbed() {
		c.invariants.ChangeWentWrong("the transfer to "+c.nextDriver, "has succeeded, but has not been made")
	}
	c.driverDue = 0
}

// Collected implements script.Cluster.
func (c *cluster) Collected() {
	if c.checksInvariants() {
		c.invariants.RoundSucceeded()
	}
}
