// Package serve offers a simulated cluster to real programs, over TiKV's and PD's gRPC on loopback.
//
// One goroutine runs the simulation, and keeps its time level with the wall clock. The goroutines of gRPC never touch
// it: they hand it functions, which send messages from the gateway's machine. So every fault and rule applies.
// The moments at which requests arrive are not the seed's to decide, so a run does not replay.
package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// A System is the cluster as a server. It is a harness.Driver whose run lasts until its context is done.
type System struct {
	*scenarios.System
	// Listen is the first placement driver's address, on loopback. Each other one, and each store, takes a free port of the same host.
	Listen string
	// HistoryLimit is about how many bytes of history are kept.
	HistoryLimit int
	// History asks for the result's History.
	History bool
	// Steps has lines of a scenario, which run as they come.
	Steps io.Reader
	// Ready is called once the cluster serves, with the addresses of the placement drivers and of the stores.
	Ready func(pds, stores []string)
	// Say is given each thing that the user should hear of at once.
	Say func(line string)
}

// NewSystem returns the system, with its other fields still to be set.
func NewSystem() *System {
	return &System{System: scenarios.NewSystem(scenarios.Parts{Program: "simreal", Gateway: true})}
}

// A server is one run of a System.
type server struct {
	*System
	env *harness.Env
	// inbox has the functions that wait for the loop. Stopped is closed once the loop takes no more.
	inbox   chan func()
	stopped chan struct{}
	// calls has a token for each call that is under way.
	calls chan struct{}

	pds    []*port
	stores []storePorts // from s1
	// members and addresses never change, so any goroutine may read them.
	members   []member         // from pd1
	addresses []storeAddresses // from s1

	// pdLeader is the position of the placement driver that was elected last.
	pdLeader atomic.Int32

	etcd       *etcdService
	safePoints safePoints
	splits     atomic.Int64 // that clients have asked for
	// feedbacks numbers the reports of health, across restarts.
	feedbacks atomic.Uint64

	// Only the loop uses the rest. Gateway is nil until the cluster is ready.
	gateway *scenarios.Gateway
	// origin is the wall time that simulated time zero stands for.
	origin    time.Time
	violation string
}

// mostCalls bounds the memory of the calls under way. A client that has more must wait.
const mostCalls = 1 << 13

// Drive implements harness.Driver. It serves until ctx is done, and then lets the cluster settle, and judges the run.
func (system *System) Drive(ctx context.Context, plan *harness.Plan, options harness.Options) (*harness.Result, error) {
	s := &server{System: system, inbox: make(chan func(), mostCalls), stopped: make(chan struct{}), calls: make(chan struct{}, mostCalls)}
	s.etcd = newEtcd()
	s.safePoints.services = map[string]serviceSafePoint{}
	defer s.closePorts()
	if err := s.reservePorts(script.LayoutOf(plan)); err != nil {
		return nil, err
	}
	options.KeepOpen, options.History = true, s.History
	if options.Trace != nil {
		options.Trace = s.limitTrace(options.Trace)
	}
	s.env = harness.Start(plan, options)
	s.env.Sim.Listen(s.observe)
	err := s.boot()
	if err == nil && s.gateway != nil {
		go s.readSteps()
		err = s.loop(ctx)
	}
	close(s.stopped)
	s.closePorts()
	if err == nil {
		// What is left needs no client, so it runs as fast as it can.
		s.env.EndScript()
		err = s.env.Sim.Run(context.WithoutCancel(ctx))
	}
	result, err := s.env.Close(err)
	if err != nil {
		return nil, err
	}
	noteSuspects(result)
	return result, nil
}

// boot runs the simulation, ahead of the wall clock, until the cluster is ready or the run has ended.
func (s *server) boot() error {
	for s.gateway == nil {
		ran, err := s.env.Sim.Step()
		if !ran || err != nil {
			return err
		}
	}
	return nil
}

func (s *server) observe(e sim.Event) {
	switch e := e.(type) {
	case event.PDElected:
		s.pdLeader.Store(int32(s.positionOf(e.Driver)))
	case harness.ScriptBegan:
		s.open()
	case world.Changed:
		if s.gateway != nil && !s.isStopped() {
			s.onChanged(e)
		}
	}
}

// open ties simulated time to the wall clock, and starts to answer. It runs before the script's first step.
func (s *server) open() {
	s.gateway = scenarios.GatewayOf(s.env)
	s.gateway.HistoryLimit = s.HistoryLimit
	s.gateway.OnLimit = s.Say
	s.gateway.OnSafePoint = s.onSafePoint
	s.origin = time.Now().Add(-s.env.Sim.Now())

	var pds, addresses []string
	for _, m := range s.members {
		s.env.World.Machine(m.name).Clock.Jump(time.Duration(s.origin.UnixNano()))
		pds = append(pds, m.address)
	}
	for _, store := range s.addresses {
		addresses = append(addresses, store.kv)
	}
	for _, p := range s.ports() {
		p.open()
	}
	s.Ready(pds, addresses)
}

// onChanged makes a machine's ports follow its crashes and restarts.
func (s *server) onChanged(e world.Changed) {
	var ports []*port
	switch id := txn.StoreID(e.Addr); {
	case s.positionOf(e.Machine) >= 0:
		ports = []*port{s.pds[s.positionOf(e.Machine)]}
	case id >= 1 && int(id) <= len(s.stores):
		ports = []*port{s.stores[id-1].kv, s.stores[id-1].status}
	}
	for _, p := range ports {
		switch e.Change {
		case world.Crashed:
			p.close()
		case world.Started:
			s.reopen(p, e.Machine)
		default:
		}
	}
}

// reopen keeps trying while the machine is up, because another program may have taken its port for a time.
func (s *server) reopen(p *port, machine string) {
	const retryAfter = time.Second
	if s.isStopped() || s.env.World.Machine(machine).Host() == nil || p.listener != nil {
		return
	}
	if err := p.reserve(); err != nil {
		s.Say(fmt.Sprintf("%s cannot listen again, and will keep trying: %v", machine, err))
		s.env.Sim.Spawn("listener").After(retryAfter, func() { s.reopen(p, machine) })
		return
	}
	p.open()
}

// mostTraced bounds the memory of a trace, and the size of the page that is made of it.
const mostTraced = 200_000

func (s *server) limitTrace(trace func(sim.Time, sim.Event)) func(sim.Time, sim.Event) {
	traced := 0
	return func(at sim.Time, e sim.Event) {
		traced++
		switch {
		case traced <= mostTraced:
			trace(at, e)
		case traced == mostTraced+1:
			notice := fmt.Sprintf("the page is full: it shows only the first %d events", mostTraced)
			s.env.Note("%s", notice)
			s.Say(notice)
		}
	}
}

// noteSuspects lists the known holes that a failed run has met. Only a second run could show that one is the cause.
func noteSuspects(result *harness.Result) {
	var holes []string
	for _, suspect := range result.Suspects {
		holes = append(holes, suspect.Defect)
	}
	if result.Verdict != checker.Fail || len(holes) == 0 {
		return
	}
	slices.Sort(holes)
	note := "the run met known holes of TiKV, which rules=repaired closes: " + strings.Join(slices.Compact(holes), ", ")
	result.Notes = append(result.Notes, note)
}

var errStopped = errors.New("the server is stopping")
