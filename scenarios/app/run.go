package app

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/operation"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// A Cluster is TiKV in one run of an application.
type Cluster interface {
	script.Cluster
	AppRun() *Run
}

// A Run is an application in one run. It performs the operations, and records them.
type Run struct {
	app      *App
	env      *harness.Env
	cluster  script.Cluster
	source   *operation.Source
	watchdog *operation.Watchdog
	clients  map[string]*client
	byAddr   map[world.Addr]*client

	records []Record
	moments int
	// owners has the position in records of the operation during which each timestamp was issued.
	owners     map[txn.Timestamp]int
	unrecorded bool
	// latestEnd is the last end of an operation whose commit Judge has passed. Commits need not come in timestamp order,
	// so a story must go on until then to show all that made a snapshot.
	latestEnd sim.Time
	// misreported has the transactions that committed although a known hole made their client report a failure.
	misreported map[txn.Timestamp]harness.KnownDefect
}

// A client is one machine that runs operations, one at a time.
type client struct {
	current int // the position of its operation in records, or idle
	loss    loss
	// process has the machine's name, and outlives its crashes.
	process *sim.Process
}

const idle = -1

func (c *client) endOperation() {
	c.current = idle
	c.loss.end()
}

// Start prepares a run while its cluster boots. AddMachine must start a client machine of that name.
// The plan's own clients must already have theirs.
func (a *App) Start(env *harness.Env, cluster script.Cluster, addMachine func(name string)) *Run {
	r := &Run{
		app: a, env: env, cluster: cluster, source: operation.NewSource(env.Plan, a.kinds),
		clients: map[string]*client{}, byAddr: map[world.Addr]*client{}, owners: map[txn.Timestamp]int{},
		misreported: map[txn.Timestamp]harness.KnownDefect{}, watchdog: operation.NewWatchdog(env),
	}
	drawn := r.source.AddWorkloads(env)
	for _, name := range drawn {
		addMachine(name)
	}
	for _, name := range slices.Concat(env.Plan.Clients(), drawn) {
		c := &client{current: idle, process: env.Sim.Spawn(name), loss: loss{injector: env.Injector}}
		r.clients[name] = c
		r.byAddr[env.World.Machine(name).Addr] = c
	}
	env.World.AddTap(world.Tap{Sent: r.onSent, Returned: r.onReturned})
	return r
}

// MayHang reports whether a client's operation has run for so long that no random crash should end it.
func (r *Run) MayHang(client string) bool { return r.watchdog.Suspects(client) }

// Unrecorded reports whether an operation has gone round its Conn, so that the sessions have missed transactions.
func (r *Run) Unrecorded() bool { return r.unrecorded }

// Perform runs an operation. It records it as unknown first, which is what it stays if its client crashes.
func (r *Run) Perform(t *sim.Task, call operation.Call) harness.Answer {
	c := r.clients[call.Client]
	c.current = len(r.records)
	r.moments++
	r.records = append(r.records, Record{Client: call.Client, Name: call.Kind.Name, Args: call.Args, Outcome: history.Info, Call: r.moments})
	r.watchdog.Begin(call)
	began := r.env.Sim.Now()
	result, err := r.execute(t, call)

	record := &r.records[c.current]
	c.endOperation()
	r.watchdog.End(call.Client)
	r.moments++
	record.Return = r.moments
	record.ended = r.env.Sim.Now()
	record.Result = result
	record.Err = err
	if call.Timeout > 0 && record.ended-began >= call.Timeout {
		c.hit(ProbeDeadline)
	}
	switch {
	case err == nil:
		record.Outcome = history.OK
	case txn.CodeOf(err) == txn.ResultUndetermined:
		c.hit(ProbeUnknown)
	default:
		record.Outcome = history.Fail
	}
	return answer(result, err)
}

func (r *Run) execute(t *sim.Task, call operation.Call) (string, error) {
	kind := r.app.kindNamed(call.Kind.Name)
	conn := &Conn{run: r, task: t, client: call.Client}
	timed := r.cluster.Client(call.Client).(interface{ SetTimeout(time.Duration) })
	timed.SetTimeout(call.Timeout)
	result, err := r.app.spec.Operations[kind].Run(conn, slices.Clone(call.Args))
	timed.SetTimeout(0)
	conn.Rollback()
	return result, err
}

func answer(result string, err error) (a harness.Answer) {
	switch {
	case err == nil && result == "":
		return harness.OK()
	case err == nil:
		a.AddValue(result)
	case txn.CodeOf(err) == "":
		a = harness.Failed(errorRefused, err)
		a.Detail = err.Error()
	default:
		a = script.Outcome(err)
	}
	return a
}

// hit reaches a probe in an event of its own, because a fault that waits there must not strike inside a tap.
func (c *client) hit(probe sim.Point) {
	c.process.After(0, func() { c.process.Hit(probe, nil) })
}

// EnsureSuccess follows the faults. If they have let none of a workload's operations succeed, it draws more until one
// does, since a run with no success says little of the application.
func (r *Run) EnsureSuccess() {
	const mostAttempts = 100
	name := harness.WorkloadClient(1, 1)
	if r.clients[name] == nil {
		return
	}
	r.clients[name].loss.next = nil
	random := r.env.Sim.Stream("last operations")
	for range mostAttempts {
		if r.env.GaveUp() || slices.ContainsFunc(r.records, Record.OK) {
			return
		}
		attempt := r.env.Launch(harness.Step{Action: r.source.Draw(random, name)})
		r.env.AwaitSteps(func(a *harness.Activity) bool { return a == attempt })
		r.env.Task.Sleep(r.cluster.Timing().Tick)
	}
}

// OnCrash ends the operation of a machine that has crashed, if it has one.
func (r *Run) OnCrash(machine string) {
	c := r.clients[machine]
	if c == nil || c.current == idle {
		return
	}
	r.records[c.current].ended = r.env.Sim.Now()
	c.endOperation()
	c.hit(ProbeCrash)
}

func (r *Run) onSent(from, _ world.Addr, m world.Message, _ bool) {
	request, toStore := m.(*txn.Request)
	c := r.byAddr[from]
	if toStore && c != nil && c.current != idle && c.loss.onSent(request.Command) {
		r.env.Result.Faults++
		c.hit(ProbeLostCommit)
	}
}

// onReturned learns from the wire which operation each transaction belongs to: the one that was given its start timestamp.
func (r *Run) onReturned(e world.Exchange) {
	c := r.byAddr[e.From]
	if c == nil || c.current == idle {
		return
	}
	switch reply := e.Reply.(type) {
	case *txn.PDReply:
		if _, known := r.owners[reply.TS]; !known && reply.TS != 0 {
			r.owners[reply.TS] = c.current
		}
	case *txn.Response:
		if reply.Err != nil && slices.Contains([]txn.Code{txn.WriteConflict, txn.KeyIsLocked, txn.Deadlock}, reply.Err.Code) {
			c.hit(ProbeConflict)
		}
	}
}

// Owner returns the operation that began the transaction with that start timestamp.
func (r *Run) Owner(start txn.Timestamp) (Record, bool) {
	i, known := r.owners[start]
	if !known {
		return Record{}, false
	}
	return r.records[i], true
}
