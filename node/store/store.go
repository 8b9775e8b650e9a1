// Package store is one TiKV store: a Raft peer for each of its Regions, and a scheduler in front of them.
//
// A request goes from Store.Receive to the scheduler, which asks for a snapshot (read.go), runs
// the command, and proposes its changes (propose.go). Raft's Ready is journalled and sent
// (ready.go), and committed entries are applied (apply.go), which answers the scheduler.
package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/memlock"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/deadlock"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/txn/scheduler"
	"github.com/txnsim/txnsim/world"
)

var probeRecovered = sim.NewProbe("store.recovered", "a store that crashed has rebuilt itself from its disk")

// reportTicks is how often a store sends the placement driver a heartbeat.
const reportTicks = 10

// A Store is one store from a start to the next crash.
type Store struct {
	host      *world.Host
	id        txn.StoreID
	config    *config.Config
	rules     *txn.Rules
	scheduler *scheduler.Scheduler
	detector  *deadlock.Detector
	pd        *txn.PDLink
	budget    memlock.Budget

	peers    []*peer // sorted by Region ID
	byRegion []*peer // the same peers, indexed by Region ID
	// tombstones has the highest destroyed peer ID of each Region, so that a late message cannot create that peer or
	// an older one again.
	tombstones map[txn.RegionID]txn.PeerID
	journal
	collector
	// heardFrom is when a Raft message last came from each store.
	heardFrom [txn.MaxStoreID + 1]time.Duration

	// Every applied entry reuses this event, except in a traced run, whose reader may keep it.
	appliedEvent event.Applied
	decoder      *Decoder

	messages          slab.Of[RaftMessage]
	followerReadCount uint64

	startedAt time.Duration
	ticks     int
	ticker    sim.Timer
}

// Start recovers a store from its disk.
func Start(host *world.Host, id txn.StoreID, c *config.Config, decoder *Decoder) *Store {
	rules := c.Rules()
	s := &Store{
		host: host, id: id, config: c, rules: rules, startedAt: host.Now(), tombstones: map[txn.RegionID]txn.PeerID{},
		budget: memlock.Budget{Rules: rules, PeerLimit: c.MemlockPeerLimit, StoreLimit: c.MemlockStoreLimit},
		pd:     txn.NewPDLink(host), decoder: decoder,
	}
	s.detector = deadlock.New(host, id, &c.StoreConfig, s.pd)
	s.scheduler = scheduler.New(host, id, &c.StoreConfig, rules, s, s.detector)
	s.recover()
	host.Set(&s.ticker, host.Jitter(c.RaftTick), (*tickDue)(s))
	if c.StaleReads {
		host.Go(s.advanceResolvedTS)
	}
	if host.Restarted() {
		host.Hit(probeRecovered, nil)
	}
	return s
}

// Receive implements world.Receiver.
func (s *Store) Receive(from world.Sender, m world.Message) {
	switch m := m.(type) {
	case *RaftMessage:
		s.onRaftMessage(from, m)
	case *txn.Request:
		s.scheduler.Receive(from, m)
	case *deadlock.Request:
		s.detector.Receive(from, m)
	case *pd.AdminCmd:
		if p := s.peer(m.Region); p != nil {
			p.onAdminCmd(m)
		}
	case pd.StalePeerCheck:
		if p := s.peer(m.Region); p != nil && p.id == m.Peer {
			s.host.Hit(probeStalePeer, p.region)
			s.saveStructure(nil, s.destroy(p.regionID, p.id))
		}
	case readState:
		if p := s.peer(m.region.ID); p != nil {
			p.onReadState(m)
		}
	case txn.Collect:
		s.collect(from, m.SafePoint)
	}
}

func (s *Store) search(id txn.RegionID) (int, bool) {
	return slices.BinarySearchFunc(s.peers, id, func(p *peer, id txn.RegionID) int { return cmp.Compare(p.regionID, id) })
}

func (s *Store) peer(id txn.RegionID) *peer {
	if int(id) < len(s.byRegion) {
		return s.byRegion[id]
	}
	return nil
}

type tickDue Store

func (t *tickDue) Fire() {
	s := (*Store)(t)
	s.host.Set(&s.ticker, s.config.RaftTick, t)
	s.ticks++
	for _, p := range s.peers {
		p.tick()
	}
	if s.ticks%reportTicks == 0 {
		heartbeat := &pd.Heartbeat{Periodic: true}
		for _, p := range s.peers {
			if p.serving {
				heartbeat.Reports = append(heartbeat.Reports, p.report())
			}
		}
		s.pd.Send(heartbeat)
	}
	s.checkpointIfDue()
}
