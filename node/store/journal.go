package store

import (
	"maps"
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/node/raftlog"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/codec"
	"github.com/txnsim/txnsim/txn/engine"
	"github.com/txnsim/txnsim/world"
)

var probeCheckpoint = sim.NewProbe("store.checkpoint", "a store starts a new journal from its present state")

// An item is one part of a journal record. A record is recovered whole or not at all.
//
// Applying an ordinary write adds nothing to the journal: recovery applies the log again from the last saved replica.
type item uint8

const (
	itemLog       item = iota // a peer's hard state and new entries
	itemReplica               // a peer's data at its applied index; it empties the log
	itemTombstone             // a destroyed peer
)

type tombstone struct {
	region txn.RegionID
	last   txn.PeerID
}

type journal struct {
	scratch      codec.Writer
	checkpointed int // the journal's size after the last checkpoint
	unsynced     int // the records of saveStructure that are not yet synced
}

func (j *journal) buffer() *codec.Writer {
	j.scratch = j.scratch[:0]
	return &j.scratch
}

func writeHeader(w *codec.Writer, kind item, region txn.RegionID, id txn.PeerID) {
	codec.PutByte(w, kind)
	w.Numbers(uint64(region), uint64(id))
}

func (p *peer) writeLog(w *codec.Writer, entries []*raftpb.Entry) {
	writeHeader(w, itemLog, p.regionID, p.id)
	hard := &p.log.Hard
	w.Numbers(uint64(hard.Term), uint64(hard.Vote), uint64(hard.Commit), uint64(len(entries)))
	for _, e := range entries {
		w.Numbers(e.GetIndex(), e.GetTerm(), uint64(e.GetType()))
		w.Bytes(e.GetData())
	}
}

// writeAll writes everything that the peer needs after a crash.
func (p *peer) writeAll(w *codec.Writer) {
	if p.region != nil {
		writeHeader(w, itemReplica, p.regionID, p.id)
		p.replica.encode(w)
	}
	p.writeLog(w, p.log.After(p.applied))
}

// Install puts a new Region, with its first data, on the disk of a store that has not started.
func Install(disk *world.Disk, store txn.StoreID, region *txn.Region, data *engine.Engine) {
	w := new(codec.Writer)
	writeHeader(w, itemReplica, region.ID, region.PeerOn(store).ID)
	new(newReplica(region, data)).encode(w)
	disk.Install(*w)
}

func (s *Store) saveLog(p *peer, entries []*raftpb.Entry) {
	w := s.buffer()
	p.writeLog(w, entries)
	s.host.Append(*w)
}

// saveStructure saves the peers that an admin command or a snapshot has changed, and the tombstones of those that it
// destroyed. They go in one record, so that no crash leaves half of a split or a merge.
func (s *Store) saveStructure(changed []*peer, dead ...tombstone) {
	w := s.buffer()
	for _, t := range dead {
		writeHeader(w, itemTombstone, t.region, t.last)
	}
	for _, p := range changed {
		p.writeAll(w)
	}
	s.host.Append(*w)
	s.unsynced++
	s.host.Sync(nil, sim.Func(func() {
		s.unsynced--
		for _, p := range changed {
			if !p.destroyed && p.merging.ID != 0 {
				p.proposeCommitMerge()
			}
		}
	}))
}

// checkpointIfDue replaces the journal with the present state. It waits for the journal to double, so that rewriting
// costs no more than appending did.
func (s *Store) checkpointIfDue() {
	if txn.Bytes(s.host.JournalSize()-2*s.checkpointed) < s.config.JournalLimit {
		return
	}
	var dead []tombstone
	for _, region := range slices.Sorted(maps.Keys(s.tombstones)) {
		dead = append(dead, tombstone{region, s.tombstones[region]})
	}
	s.host.Rewrite()
	s.saveStructure(slices.Clone(s.peers), dead...)
	s.checkpointed = s.host.JournalSize()
	s.host.Hit(probeCheckpoint, nil)
}

// A savedPeer is a peer as far as recovery has read it.
type savedPeer struct {
	id      txn.PeerID
	replica replica
	log     raftlog.Log
}

func (s *Store) recover() {
	saved := map[txn.RegionID]*savedPeer{}
	for _, record := range s.host.Recover() {
		for r := new(codec.Reader(record)); len(*r) > 0; {
			kind, region, id := codec.GetByte[item](r), codec.Get[txn.RegionID](r), codec.Get[txn.PeerID](r)
			if kind == itemTombstone {
				s.tombstones[region] = id
				delete(saved, region)
				continue
			}
			if saved[region] == nil {
				saved[region] = &savedPeer{id: id}
			}
			saved[region].read(kind, r)
		}
	}
	for _, region := range slices.Sorted(maps.Keys(saved)) {
		p := s.addPeer(saved[region].id, region, saved[region].replica, &saved[region].log)
		p.recoveredIndex = p.log.Last()
		p.traceContents("disk")
	}
}

func (p *savedPeer) read(kind item, r *codec.Reader) {
	if kind == itemReplica {
		p.replica = decodeReplica(r)
		p.log.Reset(p.replica.applied, p.replica.appliedTerm)
		return
	}
	p.log.Hard = raftlog.Hard{Term: codec.Get[txn.Term](r), Vote: codec.Get[txn.PeerID](r), Commit: codec.Get[txn.Index](r)}
	for range r.Len() {
		p.log.Append(&raftpb.Entry{
			Index: new(codec.Get[uint64](r)), Term: new(codec.Get[uint64](r)), Type: raftpb.EntryType(codec.Get[uint8](r)).Enum(), Data: r.Bytes(),
		})
	}
}
