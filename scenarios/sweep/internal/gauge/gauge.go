// Package gauge derives from a run's events the figures that no simulated machine can know,
// such as the deadlocks that the detector misses.
package gauge

import (
	"time"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// Readings cover a run from its first transaction to the end of its script and workloads.
// A period that has not ended by then is cut short there.
type Readings struct {
	LocksGranted, LocksFlushed, LocksLost int
	// Bereft counts the transactions that lost a lock.
	Bereft int

	LeaderChanges int
	Outages       []time.Duration

	Deadlocks                          []Deadlock
	FalseDeadlocks                     int
	DetectorAbsences, DetectorBlindFor []time.Duration
}

// A Gauge reads one run.
type Gauge struct {
	Readings
	now            sim.Time
	started, ended bool

	txns    map[txn.Timestamp]*transaction // that have not ended
	clients map[string]*transaction

	locks    locks
	leaders  leaders
	waits    waits
	detector detector
}

type transaction struct {
	start          txn.Timestamp
	locked, bereft bool
	wants          []*want
}

// New returns a gauge that has seen nothing.
func New() *Gauge {
	g := &Gauge{txns: map[txn.Timestamp]*transaction{}, clients: map[string]*transaction{}}
	g.locks = locks{Gauge: g, applied: map[txn.RegionID]txn.Index{}, tables: map[replica]map[txn.Key]txn.Timestamp{}}
	g.leaders = leaders{Gauge: g, regions: map[txn.RegionID]*leadership{}}
	g.waits = waits{Gauge: g, holders: map[txn.Key]txn.Timestamp{}}
	g.detector = detector{Gauge: g}
	return g
}

// Observe takes the next event. It fits scenarios.Options.Trace.
func (g *Gauge) Observe(now sim.Time, e sim.Event) {
	if _, packet := e.(world.Packet); packet || g.ended {
		return
	}
	g.now = now
	switch e := e.(type) {
	case event.Txn:
		switch e.Phase {
		case event.Began:
			x := &transaction{start: e.Start}
			g.started = true
			g.txns[e.Start] = x
			g.clients[e.Client] = x
		case event.Ended:
			g.end(e.Client)
		default:
		}
	case world.Changed:
		if e.Change == world.Crashed {
			g.end(e.Machine)
		}
	case harness.ScriptEnded:
		g.ended = true
	}
	g.locks.observe(e)
	g.leaders.observe(e)
	g.waits.observe(e)
	g.detector.observe(e)
}

func (g *Gauge) end(client string) {
	if x := g.clients[client]; x != nil {
		g.waits.giveUp(x)
		delete(g.txns, x.start)
		delete(g.clients, client)
	}
}

// A period is a stopwatch.
type period struct {
	since   sim.Time
	running bool
}

func (g *Gauge) open(p *period) {
	if g.started && !p.running {
		*p = period{g.now, true}
	}
}

func (g *Gauge) close(p *period, into *[]time.Duration) {
	if p.running {
		*into = append(*into, g.now-p.since)
		p.running = false
	}
}

func crashes(e world.Changed, store txn.StoreID) bool {
	return e.Change == world.Crashed && e.Machine == store.String()
}
