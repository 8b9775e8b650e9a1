// Package pd is the placement driver: the timestamp oracle, the map of Regions, the GC safe point, and the operators
// that transfer, split, merge and move. A cluster has one or several. They share a log, and the one with the lease serves.
package pd

import (
	"slices"

	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/node/etcd"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// A PD is one placement driver from a start to the next crash.
type PD struct {
	host   *world.Host
	config *config.Config
	rules  *txn.Rules
	id     etcd.ID
	etcd   *etcd.Member
	onLead func()

	campaigning bool
	tenure      *tenure // nil unless it has the leader key
	oracle
	stalled []stalledRequest
	replies slab.Of[txn.PDReply]

	// Every driver keeps these two from what it is told, whether it leads or not.
	regions []*regionInfo // by start key; there may be gaps
	holds

	waitingOperators []*sim.Task // operators that wait for a report
	lastTimedOut     *Change
	peerMovers       map[txn.RegionID]*operator // the operator that is moving each Region's peers
}

// A stalledRequest waits for the driver to lead, or for its next ceiling to be saved.
type stalledRequest struct {
	from    world.Sender
	request *txn.PDRequest
}

// Install writes the first state of a placement driver's disk. IDs up to lastID are taken.
func Install(disk *world.Disk, routes []txn.Route, lastID uint64) {
	var regions []*regionInfo
	for _, route := range routes {
		regions = append(regions, &regionInfo{Report: Report{Route: route}})
	}
	first := state{ceiling: firstCeiling, lastID: lastID}
	etcd.Install(disk, first.encode(regions))
}

// Start recovers a placement driver from its disk. Its machine must be registered under txn.PDService.
// It calls onLead each time that it takes the leader key.
func Start(host *world.Host, c *config.Config, onLead func()) *PD {
	drivers := host.Lookup(txn.PDService)
	pd := &PD{
		host: host, config: c, rules: c.Rules(), id: etcd.ID(slices.Index(drivers, host.Addr()) + 1), onLead: onLead,
		peerMovers: map[txn.RegionID]*operator{},
	}
	pd.etcd = etcd.Start(host, pd.id, etcd.Config{Members: drivers, Tick: c.PDTick(), LeaseTTL: c.PDLease(), OnChange: pd.checkLeadership})
	return pd
}

// Receive implements world.Receiver.
func (pd *PD) Receive(from world.Sender, m world.Message) {
	switch m := m.(type) {
	case *txn.PDRequest:
		pd.onRequest(from, m)
	case *etcd.Message:
		pd.etcd.Receive(m)
	case *Heartbeat:
		pd.onHeartbeat(from.Addr, m)
	case StalePeerCheck:
		if pd.hasLease() {
			pd.onStalePeerCheck(m)
		}
	}
}

func (pd *PD) onRequest(from world.Sender, request *txn.PDRequest) {
	switch {
	case request.Op == txn.HoldSafePoint:
		pd.hold(from.Addr, request.TS)
	case request.Op == txn.DropHold:
		pd.dropHold(from.Addr, request.TS)
	case pd.hasLease(), pd.tenure != nil && !pd.rules.PDRequestChecksLease:
		pd.serve(from, request)
	case pd.tenure == nil && pd.leadsSoon():
		pd.stalled = append(pd.stalled, stalledRequest{from, request})
	default:
		pd.refuse(from, request)
	}
}

func (pd *PD) serveStalled() {
	stalled := pd.stalled
	pd.stalled = nil
	for _, s := range stalled {
		pd.onRequest(s.from, s.request)
	}
}

func (pd *PD) serve(from world.Sender, request *txn.PDRequest) {
	switch request.Op {
	case txn.GetRegion:
		reply := &txn.PDReply{Request: request}
		if e := pd.requested(request); e != nil {
			reply.Route = e.Route
		}
		pd.host.Reply(from, reply)
	case txn.FinishDrop:
		pd.finishDrop(from, request)
	case txn.PublishSafePoint:
		pd.tenure.publishedSafePoint = max(pd.tenure.publishedSafePoint, request.TS)
		pd.replyOnceSaved(from, &txn.PDReply{Request: request})
	default:
		pd.serveWithTimestamp(from, request)
	}
}

func (pd *PD) serveWithTimestamp(from world.Sender, request *txn.PDRequest) {
	ts := pd.issue(txn.Timestamp(request.Extra))
	switch {
	case ts == 0:
		pd.stalled = append(pd.stalled, stalledRequest{from, request})
	case request.Op == txn.ScheduleDrop:
		pd.scheduleDrop(from, request, ts)
	case request.Op == txn.AdvanceSafePoint:
		pd.advanceSafePoint(from, request, ts)
	default:
		if request.Op == txn.BeginTxn {
			pd.hold(from.Addr, ts)
		}
		reply := pd.replies.New()
		reply.Request, reply.TS = request, ts
		pd.host.Reply(from, reply)
	}
}

// save writes the leader's whole state to the log, and calls done once it is committed, unless the tenure has ended.
func (pd *PD) save(done func()) {
	t := pd.tenure
	pd.etcd.Put(t.encode(pd.regions), func() {
		if pd.tenure == t {
			done()
		}
	})
}

func (pd *PD) replyOnceSaved(to world.Sender, reply *txn.PDReply) {
	pd.save(func() { pd.host.Reply(to, reply) })
}
