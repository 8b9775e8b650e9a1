package store

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/memlock"
	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/codec"
	"github.com/txnsim/txnsim/txn/engine"
)

var (
	probeSnapshotSent  = sim.NewProbe("snapshot.sent", "a leader sends a snapshot to a peer that its log cannot bring up to date")
	probeSnapshotFirst = sim.NewProbe("snapshot.first", "a snapshot gives an empty peer its data")
	probeSnapshotOver  = sim.NewProbe("snapshot.replaced-log", "a snapshot replaces a lagging peer's log")
)

// A new Region starts at this index and term, as in TiKV, so that an empty peer needs a snapshot.
const (
	initialIndex txn.Index = 5
	initialTerm  txn.Term  = 5
	firstTerm              = initialTerm + 1
)

// A replica is a Region's state machine at one index: what a snapshot, a checkpoint or a merge carries.
type replica struct {
	region      *txn.Region
	engine      *engine.Engine
	applied     txn.Index
	appliedTerm txn.Term
	history     sim.Digest // of every entry up to applied
	merging     pd.MergeTarget
}

func newReplica(region *txn.Region, data *engine.Engine) replica {
	return replica{region: region, engine: data, applied: initialIndex, appliedTerm: initialTerm}
}

func (r *replica) encode(w *codec.Writer) {
	w.Region(r.region)
	codec.Put(w, r.applied)
	codec.Put(w, r.appliedTerm)
	codec.Put(w, r.history)
	codec.Put(w, r.merging.ID)
	w.Epoch(r.merging.Epoch)
	codec.Put(w, r.engine.SafePoint)
	for m := range r.engine.Contents() {
		w.Len(1)
		w.Modify(&m)
	}
	w.Len(0)
}

func decodeReplica(from *codec.Reader) replica {
	r := replica{
		region: from.Region(), applied: codec.Get[txn.Index](from), appliedTerm: codec.Get[txn.Term](from), history: codec.Get[sim.Digest](from),
		merging: pd.MergeTarget{ID: codec.Get[txn.RegionID](from), Epoch: from.Epoch()},
		engine:  &engine.Engine{SafePoint: codec.Get[txn.Timestamp](from)},
	}
	m := make([]txn.Modify, 1)
	for from.Len() > 0 {
		from.Modify(&m[0])
		r.engine.Apply(m)
	}
	return r
}

// Snapshot implements raftlog.Source. It gives none until the store's splits are synced. A peer that installs a
// snapshot skips the splits before it, so some store must be left with the new Regions even if this one crashes.
func (p *peer) Snapshot() (*raftpb.Snapshot, error) {
	if p.store.unsynced > 0 {
		return nil, raft.ErrSnapshotTemporarilyUnavailable
	}
	data := codec.NewWriter()
	p.replica.encode(data)
	p.hit(probeSnapshotSent)
	return &raftpb.Snapshot{Data: *data, Metadata: &raftpb.SnapshotMetadata{
		Index: new(uint64(p.applied)), Term: new(uint64(p.appliedTerm)), ConfState: p.ConfState(),
	}}, nil
}

// install replaces the peer's data and log with a snapshot. The apply queue is empty, since a busy peer drops
// snapshots.
func (p *peer) install(snapshot *raftpb.Snapshot) {
	probe := probeSnapshotOver
	if p.region == nil {
		probe = probeSnapshotFirst
	}
	p.replica = decodeReplica(new(codec.Reader(snapshot.GetData())))
	p.collected = gcProgress{}
	p.forgetSafeTS()
	p.log.Reset(p.applied, p.appliedTerm)
	p.table.Set(memlock.NotLeader, p.stamp())
	p.failProposals(p.term, txn.StaleCommand)
	p.resetDetector(false)
	p.traceContents("snapshot")
	p.store.saveStructure([]*peer{p}, p.store.destroyAbsorbed(p.region)...)
	p.hit(probe)
	p.serveFollowerReads()
	p.advanceSafeTS()
}
