package store

// A Region's resolved timestamp is one at or below which nothing more will commit there, after some entry of its log.
//
// A store fetches a timestamp and raises max_ts to it. Each of its leaders then confirms that it still leads, and takes
// the least of that timestamp and the start timestamps of the key guards and of its prewritten locks. Every later
// commit is above the result:
//
//   - A transaction that has a lock or a guard commits above its own start.
//   - Any other two-phase commit has yet to prewrite here, and fetches its commit timestamp after that.
//   - Any other async or 1PC commit is calculated from max_ts: this store's, or that of a later leader, which syncs it
//     after this one has confirmed that it leads.

import (
	"fmt"

	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/txn/scheduler"
	"github.com/txnsim/txnsim/world"
)

var (
	readStatePoint = sim.NewPoint(sim.Message, "ResolvedTS", "a leader's resolved timestamp reaches another replica")

	probeResolvedHeld = sim.NewProbe("resolved-ts.held-back", "a lock or a key guard holds a Region's resolved timestamp back")
)

// A readState says that a replica which has applied up to index has every commit at or below ts.
type readState struct {
	region *txn.Region
	index  txn.Index
	ts     txn.Timestamp
}

// Label implements world.Message.
func (r readState) Label() world.Label {
	return world.Label{Point: readStatePoint, Subject: r.region, Content: sim.Digest(r.ts).With(uint64(r.index))}
}

func (r readState) String() string {
	return fmt.Sprintf("%s is resolved to %s at entry %d", r.region.ID, r.ts, r.index)
}

// advanceResolvedTS runs for as long as the store does.
func (s *Store) advanceResolvedTS(t *sim.Task) {
	request := &txn.PDRequest{By: s.host.Name(), Op: txn.GetTimestamp}
	for {
		t.Sleep(s.config.AdvanceTSInterval)
		reply, err := s.pd.Call(t, request, config.HeartbeatTicks*s.config.RaftTick)
		if err != nil {
			continue
		}
		ts := reply.TS
		s.scheduler.RaiseMaxTS(ts)
		for _, p := range s.peers {
			if p.serving && !p.resolving {
				p.resolve(ts)
			}
		}
	}
}

// A resolution is a leader that waits to be confirmed. As in TiKV's CheckLeader, that takes a quorum, whatever the lease says.
type resolution struct {
	peer *peer
	ts   txn.Timestamp
}

func (p *peer) resolve(ts txn.Timestamp) {
	if p.checkRequest(p.Version()) != nil {
		return
	}
	if !p.store.rules.ResolvingConfirmsLeader {
		p.publishUpTo(ts)
		return
	}
	p.resolving = true
	request := &txn.Request{By: p.store.host.Name(), Region: p.regionID, Version: p.Version(), Command: &txn.Read{TS: ts}}
	p.startReadIndex(pendingRead{request, resolution{p, ts}})
}

// OnSnapshot implements scheduler.Reader.
func (r resolution) OnSnapshot(_ scheduler.Region, _ txn.Stamp, err *txn.Error) {
	p := r.peer
	p.resolving = false
	if err == nil {
		p.publishUpTo(r.ts)
	}
}

// publishUpTo publishes ts, or as much of it as the locks and the key guards allow.
func (p *peer) publishUpTo(ts txn.Timestamp) {
	resolved := min(ts, p.oldestPrewrite())
	if p.store.rules.ResolvedTSStopsAtGuards {
		resolved = min(resolved, p.store.scheduler.OldestGuard())
	}
	if resolved < ts {
		p.hit(probeResolvedHeld)
	}
	p.publish(resolved)
}

// oldestPrewrite returns the least start timestamp of the locks that will change a value, or the largest timestamp.
func (p *peer) oldestPrewrite() txn.Timestamp {
	oldest := txn.MaxTimestamp
	for _, l := range p.engine.Locks(p.region.Range) {
		if l.Type == txn.LockPut || l.Type == txn.LockDelete {
			oldest = min(oldest, l.Start)
		}
	}
	return oldest
}

func (p *peer) publish(resolved txn.Timestamp) {
	s := p.store
	state := readState{region: p.region, index: p.applied, ts: resolved}
	if !s.rules.SafeTSWaitsForItsIndex {
		state.index = p.publishedIndex
	}
	p.publishedIndex = p.applied
	s.host.Emit(event.Resolved{Peer: p.event(), TS: resolved})
	p.onReadState(state)
	for _, member := range p.region.Peers {
		if member.ID != p.id {
			s.host.Send(member.Store.Addr(), state)
		}
	}
}
