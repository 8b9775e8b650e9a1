// Package world gives simulated programs machines to run on, each with a clock and a disk,
// and a network between them. It knows nothing of what the programs do.
//
// Fault model of a machine: it can crash at any moment, even inside one of its own events,
// and then keeps only its disk and its clock. It can pause, while time and its clock go on.
package world

import (
	"math/rand/v2"
	"time"

	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/sim"
)

// Config gives the longest that each thing takes without faults. Each takes from half of that to all of it.
type Config struct {
	NetworkLatency time.Duration
	DiskLatency    time.Duration
	StageLatency   time.Duration
	// Reorder lets a message overtake an earlier one on the same link.
	Reorder bool
}

// DefaultConfig is one data centre with solid-state disks.
func DefaultConfig() Config {
	return Config{NetworkLatency: 500 * time.Microsecond, DiskLatency: time.Millisecond, StageLatency: 100 * time.Microsecond}
}

// A World is a set of machines and their network.
type World struct {
	Sim      *sim.Sim
	config   Config
	machines []*Machine
	byName   map[string]*Machine
	services map[string][]Addr
	network  *sim.Process // carries messages, so that they outlive their senders
	spare    slab.Spares[envelope]
	flaky    Flakiness
	packets  PacketID
	taps     taps
}

// New returns a world with no machines.
func New(s *sim.Sim, config Config) *World {
	return &World{Sim: s, config: config, byName: map[string]*Machine{}, services: map[string][]Addr{}, network: s.Spawn("network")}
}

// An Addr names a machine on the network.
type Addr int32

// A Program starts on a host and returns what receives its messages, or nil if it only makes calls.
type Program func(*Host) Receiver

// A Machine runs one program, again after each restart.
type Machine struct {
	Name  string
	Addr  Addr
	Clock Clock
	Disk  Disk

	world   *World
	program Program
	host    *Host // nil while down
	boots   int
	links   []*link // by receiver
	source  *sim.Source
	random  *rand.Rand // draws from source

	stallEnded sim.Time // see StalledSince
}

// Add returns a new machine, which is down until Start.
func (w *World) Add(name string, program Program) *Machine {
	m := &Machine{Name: name, Addr: Addr(len(w.machines)), world: w, program: program}
	m.Clock.sim, m.Disk.machine = w.Sim, m
	m.source = w.Sim.Source("machine " + name)
	m.random = rand.New(m.source)
	w.machines = append(w.machines, m)
	w.byName[name] = m
	return m
}

// Machine returns the machine of that name, or nil.
func (w *World) Machine(name string) *Machine { return w.byName[name] }

// Machines returns every machine, in the order of their addresses.
func (w *World) Machines() []*Machine { return w.machines }

// Host returns the running program's host, or nil while the machine is down.
func (m *Machine) Host() *Host { return m.host }

// Start boots a machine that is down.
func (m *Machine) Start() {
	if m.host != nil {
		return
	}
	m.boots++
	m.endStall()
	h := &Host{Process: m.world.Sim.SpawnOn(m.Name), machine: m}
	m.host = h
	m.announce(Started)
	h.receiver = m.program(h)
}

// Crash kills the program. Loss says what becomes of the bytes that were not synced.
func (m *Machine) Crash(loss Loss) {
	if h := m.host; h != nil {
		m.host = nil
		h.Kill()
		m.Disk.crash(loss)
		m.announce(Crashed)
	}
}

// Pause freezes the program.
func (m *Machine) Pause() {
	if h := m.host; h != nil && !h.Paused() {
		h.Pause()
		m.announce(Paused)
	}
}

// Resume lets a paused program go on.
func (m *Machine) Resume() {
	if h := m.host; h != nil && h.Paused() {
		m.endStall()
		h.Resume()
		m.announce(Resumed)
	}
}

// Random returns the machine's own random stream.
func (m *Machine) Random() *rand.Rand { return m.random }

// latency draws from half of limit up to limit.
func latency(source *sim.Source, limit time.Duration) time.Duration {
	return limit - time.Duration(source.Choose(sim.Latency, int64(limit/2)+1))
}
