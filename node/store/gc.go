package store

import (
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/mvcc"
	"github.com/txnsim/txnsim/world"
)

var (
	gcBatchPoint = sim.NewPoint(sim.Stage, "gc.batch", "a store is about to collect the next few keys of a Region")

	probeCollected = sim.NewProbe("gc.collected", "a store drops old versions")
)

// A collector drops old versions from a store's replicas, a batch of keys at a time. Anything can come between two
// batches, so a replica can be read, split, merged or sent as a snapshot while it is half collected.
//
// As in TiKV it does not go through Raft, so a crash may bring the versions back.
type collector struct {
	safePoint  txn.Timestamp
	collecting bool
	// askers are answered once every replica is collected.
	askers []world.Sender
}

// gcProgress is how far one replica has been collected. It starts again when the replica gains keys.
type gcProgress struct {
	safePoint txn.Timestamp
	// next is where the next batch starts, or "" once the pass at safePoint is over.
	next txn.Key
}

func (s *Store) collect(from world.Sender, safePoint txn.Timestamp) {
	s.safePoint = max(s.safePoint, safePoint)
	s.askers = append(s.askers, from)
	if !s.collecting {
		s.scheduleGCBatch()
	}
}

func (s *Store) scheduleGCBatch() {
	i := slices.IndexFunc(s.peers, func(p *peer) bool { return p.region != nil && p.collected != gcProgress{safePoint: s.safePoint} })
	s.collecting = i >= 0
	if !s.collecting {
		for _, asker := range s.askers {
			s.host.Reply(asker, txn.Collect{Done: true})
		}
		s.askers = s.askers[:0]
		return
	}
	p := s.peers[i]
	s.host.Stage(gcBatchPoint, p.region, sim.Func(func() {
		if !p.destroyed {
			p.collectBatch()
		}
		s.scheduleGCBatch()
	}))
}

func (p *peer) collectBatch() {
	s := p.store
	if p.collected.safePoint != s.safePoint {
		p.collected = gcProgress{safePoint: s.safePoint}
	}
	next, dropped := mvcc.Collect(p.engine, s.safePoint, p.collected.next, s.config.GCBatchKeys)
	p.collected.next = next
	if dropped {
		p.traceContents("GC")
		p.hit(probeCollected)
	}
}
