package scenarios

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/checker/invariant"
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios/app"
	"github.com/txnsim/txnsim/scenarios/driver"
	"github.com/txnsim/txnsim/scenarios/nemesis"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/timeline"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// A cluster is a System in one run: the nodes, their clients, and what the checkers keep of them. It implements script.Cluster.
type cluster struct {
	env    *harness.Env
	parts  *Parts
	config config.Config
	layout *script.Layout
	nodes  *node.Cluster

	sessions map[string]*session
	byAddr   []*session // nil for a machine that is no client
	clients  []*session // in order of creation
	loads    []load
	app      *app.Run // nil unless the system has an application
	gateway  *Gateway // nil unless the system has one

	recorder   recorder
	invariants *invariant.Checker // nil if they are off
	timeline   *timeline.Timeline // nil unless something will read it
	applied    []txn.Index        // the furthest, by Region ID
	// reportedFailed has the known holes through which a commit was reported as failed, by start timestamp.
	reportedFailed map[txn.Timestamp][]event.Hole
	settling
	calm
}

// Boot implements harness.System.
func (s *System) Boot(env *harness.Env) (harness.Instance, error) {
	settings, err := script.Config(env.Plan)
	if err != nil {
		return nil, err
	}
	settings.StaleReads = s.parts.Gateway || script.HasStaleRead(env.Plan)
	c := &cluster{
		env: env, parts: &s.parts, config: settings, layout: script.LayoutOf(env.Plan),
		sessions: map[string]*session{},
	}
	if s.app != nil {
		layout := *c.layout
		layout.Load = s.app.Load(layout.Load)
		c.layout = &layout
	}
	c.recorder.start(env, c.layout.Load)
	c.startTimeline()
	env.Sim.Listen(c.observe)
	w := env.NewWorld(c.config.World, c.layout.StoreNames()...)
	env.Injector.Replicas = c.layout.PDNames()
	w.AddTap(world.Tap{Returned: c.onReturned})
	c.nodes = node.Start(w, &c.config, c.layout.Nodes())
	if c.config.Invariants {
		c.startInvariants(s.scripted)
	}
	for _, name := range append(env.Plan.Clients(), script.GCWorker, script.Inspector) {
		c.addSession(name)
	}
	c.addLoads()
	if s.parts.Gateway {
		c.addGateway()
	}
	if s.app != nil {
		c.app = s.app.Start(env, c, c.addSession)
		c.recorder.app = c.app
	}
	return c, nil
}

func (c *cluster) startInvariants(judgeClients bool) {
	client := c.config.ClientConfig
	if c.parts.Gateway {
		// A program outside may have ended unseen, so no heartbeat is ever overdue.
		client.HeartbeatInterval = syntax.MaxDuration
	}
	c.invariants = invariant.New(invariant.Options{
		View: c.nodes, Now: c.env.Sim.Now, Name: c.recorder.name, Store: &c.config.StoreConfig, Client: &client, World: c.config.World,
		ElectionTimeout: c.config.ElectionTimeout(), MaxDriftPercent: config.MaxDriftPercent, JudgeClients: judgeClients,
		Variants: c.config.Variants, Sound: c.config.ActiveDefects() == defect.Set{}, Drivers: c.layout.PDCount(), GCLifeTime: c.config.GCLifeTime,
		Punctual: punctual(c.env), StillFor: c.stillFor,
	})
	c.invariants.Allow = c.env.Options.Allow
	c.env.World.AddTap(c.invariants.Tap())
}

func (c *cluster) startTimeline() {
	needed := c.parts.App != nil
	for range harness.ActionsOf[script.ExpectTotal](c.env.Plan) {
		needed = true
	}
	if !needed {
		return
	}
	c.timeline = new(timeline.Timeline)
	for _, row := range c.layout.Load {
		c.timeline.Add(row.Key, txn.Write{Type: txn.WritePut, Start: node.LoadStart, TS: node.LoadCommit, Value: row.Value})
	}
}

// checksInvariants reports whether the invariants are on, and no raw step has run.
func (c *cluster) checksInvariants() bool { return c.invariants != nil && !c.env.Result.CheckersOff }

func (c *cluster) observe(e sim.Event) {
	switch e := e.(type) {
	case *event.Applied:
		c.onApplied(e)
	case event.Hole:
		c.onHole(e)
	case harness.ScriptBegan:
		c.onScriptBegan()
	case faults.Injected:
		c.onInjected(e)
	case event.PDElected:
		if e.Driver == c.nextDriver {
			c.nextDriver = ""
		}
	case event.RangeDrop:
		c.recorder.onRangeDrop(e)
	case world.Changed:
		if s := c.sessions[e.Machine]; s != nil && e.Change == world.Crashed {
			s.onCrash()
			if c.app != nil {
				c.app.OnCrash(e.Machine)
			}
		}
	}
	if c.checksInvariants() {
		c.invariants.Observe(e)
	}
}

// onApplied passes on each entry once, when the first replica applies it.
func (c *cluster) onApplied(e *event.Applied) {
	if missing := int(e.Region.ID) + 1 - len(c.applied); missing > 0 {
		c.applied = append(c.applied, make([]txn.Index, missing)...)
	}
	if e.Index <= c.applied[e.Region.ID] {
		return
	}
	c.applied[e.Region.ID] = e.Index
	c.env.Result.RaftEntries++
	c.checkDriverLeads()
	if e.Batch == nil || e.Refused {
		return
	}
	c.recorder.onFirstApplied(e.Batch.Modifies)
	c.suspectLateCommits(e.Batch.Modifies)
	if c.gateway != nil {
		c.gateway.onFirstApplied(e.Batch.Modifies)
	}
	if c.timeline != nil {
		c.timeline.Apply(e.Batch.Modifies)
	}
}

// onReturned shows a session the replies that its client has received from stores.
func (c *cluster) onReturned(e world.Exchange) {
	if _, fromStore := e.Reply.(*txn.Response); !fromStore {
		return
	}
	if int(e.From) < len(c.byAddr) && c.byAddr[e.From] != nil {
		c.byAddr[e.From].ledger.onReturned(e)
	}
}

// Timing implements harness.Instance.
func (c *cluster) Timing() harness.Timing {
	return harness.Timing{Tick: c.config.RaftTick, Operation: c.config.WriteLatency(), Patience: c.patience(), Impossible: c.config.TimeoutTooShort()}
}

// patience leaves room for dozens of elections and retries, and for every wait and expiry twice over.
func (c *cluster) patience() time.Duration {
	s := &c.config
	waits := s.LockWaitTimeout + s.WaitForLockTimeout + s.WakeUpDelay + s.MemlockReactivate + s.CommandDeadline
	expiry := s.ManagedLockTTL + s.LockTTL + s.AsyncCommitWindow + s.TimestampGranularity + s.TimestampCacheLifetime
	return 30*s.ElectionTimeout() + 2*(waits+expiry) + 20*s.RPCTimeout + 8*s.RetryBudget + 200*s.WriteLatency() + time.Minute
}

// Ready implements harness.Instance: every Region has a leader that serves, and so have the placement drivers.
func (c *cluster) Ready() bool {
	_, unserved := c.nodes.Unserved()
	return !unserved && c.nodes.HasPDLeader()
}

// Resolve implements harness.Instance, for leader(KEY), for pd among several drivers, and for pd1 where there is one.
func (c *cluster) Resolve(alias string) string {
	if alias == script.PD || alias == script.PDName(1) {
		return c.nodes.PDMachine().Name
	}
	key, ok := script.LeaderKey(alias)
	if !ok {
		return ""
	}
	name := c.leaderName(key)
	if name == "" {
		c.env.Note("%s named no store when its fault struck: that Region had no leader", alias)
	}
	return name
}

func (c *cluster) leaderName(key txn.Key) string {
	if leader, found := c.nodes.Leader(key); found {
		return leader.Store.String()
	}
	return ""
}

// Mix implements harness.Instance. It aims at every client, and at the keys that the scenario uses.
func (c *cluster) Mix(kinds []faults.Kind) faults.Mix {
	var clients []string
	for _, s := range c.clients {
		if s.name != script.Inspector && s.name != script.GCWorker {
			clients = append(clients, s.name)
		}
	}
	mix := nemesis.Mix(kinds, c.layout, clients, c.keysInUse())
	mix.Leader = func(key string) string { return c.leaderName(txn.Key(key)) }
	mix.ServiceLeader = func() string { return c.nodes.PDMachine().Name }
	if c.app != nil {
		mix.Spares = c.app.MayHang
	}
	return mix
}

// keysInUse returns some of the keys that the scenario uses, and at least one.
func (c *cluster) keysInUse() []txn.Key {
	const mostKeys = 256
	keys := slices.Clone(c.layout.Regions)
	for _, l := range c.loads {
		keys = append(keys, l.run.KeysInUse()[:min(l.run.Keys, mostKeys)]...)
	}
	for _, row := range c.layout.Load[:min(len(c.layout.Load), mostKeys)] {
		keys = append(keys, row.Key)
	}
	if len(keys) == 0 {
		return []txn.Key{"m"}
	}
	return keys
}

func (c *cluster) isDriver(machine string) bool { return slices.Contains(c.layout.PDNames(), machine) }

// errCrashed ends the step of a client that crashed.
var errCrashed = &txn.Error{Code: txn.ResultUndetermined, Reason: "the client crashed"}

// Interrupted implements harness.Instance.
func (c *cluster) Interrupted(machine string) harness.Answer {
	if c.isDriver(machine) || machine == script.GCWorker {
		return script.Outcome(&txn.Error{Code: txn.OperatorFailed, Reason: machine + " is down"})
	}
	return script.Outcome(errCrashed)
}

// Nodes implements script.Cluster.
func (c *cluster) Nodes() *node.Cluster { return c.nodes }

// Config implements script.Cluster.
func (c *cluster) Config() *config.Config { return &c.config }

// Session implements script.Cluster.
func (c *cluster) Session(name string) script.Session { return c.sessions[name] }

// Client implements script.Cluster. It returns nil for a machine that is down.
func (c *cluster) Client(name string) driver.Client {
	if s := c.sessions[name]; s != nil && s.machine.Host() != nil {
		return s.client
	}
	return nil
}

// Owner implements script.Cluster.
func (c *cluster) Owner(start txn.Timestamp) string { return c.recorder.owner(start) }
