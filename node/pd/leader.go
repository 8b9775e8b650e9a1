package pd

import (
	"math"
	"time"

	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/node/etcd"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

var (
	probeElected      = sim.NewProbe("failover.elected", "a placement driver takes the leader key, and it is not the first to")
	probeLeaseExpired = sim.NewProbe("failover.lease-expired", "the leader of the placement drivers finds that its lease has run out")
	probeDeposed      = sim.NewProbe("failover.deposed", "the leader of the placement drivers finds that it no longer leads their log")
	probeResigned     = sim.NewProbe("failover.resigned", "the leader of the placement drivers resigns, for a planned transfer")
	probeRefused      = sim.NewProbe("failover.refused", "a placement driver that does not lead refuses a request")
)

// renewalsPerLease is how often PD renews its lease within one TTL.
const renewalsPerLease = 3

// A tenure is one driver's time as the leader, from the creation of its key.
type tenure struct {
	state
	leaseUntil time.Duration
	renewedAt  time.Duration // when it last asked for a renewal
	// synced is set once it has saved a window of its own.
	synced bool
}

// Leads reports whether the driver has a lease, and is ready to issue timestamps.
func (pd *PD) Leads() bool { return pd.hasLease() && pd.tenure.synced }

func (pd *PD) hasLease() bool { return pd.tenure != nil && pd.host.Now() < pd.tenure.leaseUntil }

// leadsSoon reports whether a driver with no tenure is on its way to one. Requests then wait for it.
func (pd *PD) leadsSoon() bool {
	holder := pd.etcd.State().Key.Holder
	return pd.etcd.LeadsSoon() && (holder == 0 || holder == pd.id)
}

// checkLeadership is PD's leader loop. Only the driver that leads the log campaigns, and it steps down when that ends.
func (pd *PD) checkLeadership() {
	if pd.tenure != nil {
		pd.keepLease()
	}
	pd.campaigning = pd.campaigning && pd.etcd.Leads()
	if pd.tenure != nil || pd.campaigning {
		return
	}
	switch holder := pd.etcd.State().Key.Holder; {
	case holder == pd.id:
		pd.etcd.Revoke() // The key is left from an earlier tenure.
	case holder == 0 && pd.etcd.Leads():
		pd.campaign()
	}
	if !pd.leadsSoon() {
		pd.serveStalled()
	}
	pd.wakeOperators()
}

func (pd *PD) keepLease() {
	t, now := pd.tenure, pd.host.Now()
	switch {
	case !pd.hasLease():
		pd.stepDown(event.LeaseExpired, probeLeaseExpired)
	case !pd.etcd.Leads():
		pd.stepDown(event.Deposed, probeDeposed)
	case !pd.etcd.Alone() && now >= t.renewedAt+pd.config.PDLease()/renewalsPerLease:
		t.renewedAt = now
		pd.etcd.Renew(now, func() { t.leaseUntil = pd.leaseFrom(now) })
	}
}

// leaseFrom returns the end of a lease that was asked for at start. It cannot count from the answer, which may have
// been delayed for any time. A lone driver's lease has no end, since no other could take over.
func (pd *PD) leaseFrom(start time.Duration) time.Duration {
	if pd.etcd.Alone() {
		return math.MaxInt64
	}
	return start + pd.config.PDLease()
}

func (pd *PD) campaign() {
	start := pd.host.Now()
	pd.campaigning = true
	pd.etcd.CreateKey(func() {
		pd.campaigning = false
		if until := pd.leaseFrom(start); pd.etcd.State().Key.Holder == pd.id && pd.host.Now() < until {
			pd.takeOver(&tenure{leaseUntil: until, renewedAt: start})
		}
	})
}

// takeOver starts a tenure from what the last leader saved.
func (pd *PD) takeOver(t *tenure) {
	saved := pd.etcd.State().Values
	pd.tenure = t
	for _, report := range t.decode(saved) {
		pd.updateRegion(report)
	}
	first := saved.Ceiling == firstCeiling
	if !first {
		pd.holdsUnknownUntil = pd.host.Now() + holdLifetime
	}
	pd.syncTimestamp()
	pd.wakeOperators()
	if pd.host.Alive() {
		pd.onLead()
	}
	pd.host.Emit(event.PDElected{Driver: pd.host.Name(), Ceiling: saved.Ceiling, First: first})
	if !first {
		pd.host.Hit(probeElected, nil)
	}
}

func (pd *PD) stepDown(why event.Resignation, probe sim.Point) {
	pd.tenure = nil
	if pd.rules.PDStepDownResetsOracle {
		pd.oracle = oracle{}
	}
	pd.wakeOperators()
	pd.host.Emit(event.PDSteppedDown{Driver: pd.host.Name(), Why: why})
	pd.host.Hit(probe, nil)
}

// refuse answers a request that only the leader can serve. It names the leader, unless its news may be old.
func (pd *PD) refuse(to world.Sender, request *txn.PDRequest) {
	refusal := &txn.NotPDLeader{Request: request}
	if holder := pd.etcd.State().Key.Holder; holder != pd.id && pd.etcd.KnowsLeader() {
		refusal.Leader = int(holder)
	}
	pd.host.Reply(to, refusal)
	pd.host.Hit(probeRefused, request)
}

// TransferLeader resigns, and returns once the driver of that number, from 1, holds the leader key.
func (pd *PD) TransferLeader(t *sim.Task, number int) error {
	to := etcd.ID(number)
	o := pd.operator(t, leaderTransferTimeout, nil)
	defer o.wait()()
	if err := o.awaitTenure(); err != nil || to == pd.id {
		return err
	}
	pd.stepDown(event.Resigned, probeResigned)
	pd.etcd.Revoke()
	pd.etcd.TransferLeader(to)
	for pd.etcd.State().Key.Holder != to {
		switch {
		case pd.tenure != nil:
			return refuse("the transfer was abandoned")
		case pd.host.Now() >= o.deadline:
			return errTimedOut
		}
		t.ParkFor(config.HeartbeatTicks * pd.config.RaftTick)
	}
	return nil
}
