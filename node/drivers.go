package node

import (
	"slices"
	"strconv"
	"time"

	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/node/etcd"
	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// PDName is the machine of a lone placement driver. Among several, it stands for the one that leads.
const PDName = "pd"

// PDNames returns the machines of that many placement drivers.
func PDNames(count int) []string {
	if count <= 1 {
		return []string{PDName}
	}
	names := make([]string, count)
	for i := range names {
		names[i] = PDName + strconv.Itoa(i+1)
	}
	return names
}

// A driver is a placement driver's machine, and its program as it last started.
type driver struct {
	*world.Machine
	program *pd.PD
}

func (c *Cluster) addDriver(name string, settings *config.Config) {
	d := new(driver)
	d.Machine = c.world.Add(name, func(h *world.Host) world.Receiver {
		started := pd.Start(h, settings, func() { c.pdLeader = d })
		if h.Alive() {
			d.program = started
		}
		return started
	})
	c.drivers = append(c.drivers, d)
}

func (c *Cluster) installDrivers(routes []txn.Route) {
	var addrs []world.Addr
	for _, d := range c.drivers {
		addrs = append(addrs, d.Addr)
		pd.Install(&d.Disk, routes, uint64(len(routes)))
	}
	c.world.Register(txn.PDService, addrs...)
	c.pdLeader = c.drivers[0]
}

// PDMachines returns the placement drivers' machines, in order.
func (c *Cluster) PDMachines() (machines []*world.Machine) {
	for _, d := range c.drivers {
		machines = append(machines, d.Machine)
	}
	return machines
}

// PDMachine returns the machine of the placement driver that leads or, if none does, of the last that did.
func (c *Cluster) PDMachine() *world.Machine { return c.pdLeader.Machine }

// PD returns the program of PDMachine, as it last started. Its operators must run in tasks of its own host.
func (c *Cluster) PD() *pd.PD { return c.pdLeader.program }

// HasPDLeader reports whether a placement driver is ready to issue timestamps.
func (c *Cluster) HasPDLeader() bool { return c.pdLeader.Host() != nil && c.PD().Leads() }

// SyncedCeiling returns the highest ceiling that a majority of the placement drivers have on disk, whatever a crash loses.
func (c *Cluster) SyncedCeiling() txn.Timestamp {
	var ceilings []txn.Timestamp
	for _, d := range c.drivers {
		ceilings = append(ceilings, etcd.SyncedCeiling(&d.Disk))
	}
	slices.Sort(ceilings)
	return ceilings[(len(ceilings)-1)/2]
}

// TimestampLead is how far timestamps can be ahead of a placement driver's clock, as they are after a change of leader.
// No lock ages until the clock has caught up.
func (c *Cluster) TimestampLead() (lead time.Duration) {
	ceiling := c.SyncedCeiling().Physical().Duration()
	for _, d := range c.drivers {
		lead = max(lead, ceiling-d.Clock.Wall())
	}
	return lead
}
