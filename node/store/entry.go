package store

import (
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/codec"
	"github.com/txnsim/txnsim/txn/event"
)

// A command is what a Raft entry holds: a batch of writes, an admin command, or nothing.
type command struct {
	kind  event.EntryKind
	epoch txn.Epoch // under which it was proposed
	batch *txn.Batch
	admin *pd.AdminCmd
}

func encodeWrite(w *codec.Writer, epoch txn.Epoch, batch *txn.Batch) []byte {
	codec.PutByte(w, event.EntryWrite)
	w.Epoch(epoch)
	w.Batch(batch)
	return *w
}

func encodeAdminCmd(w *codec.Writer, cmd *pd.AdminCmd) []byte {
	codec.PutByte(w, cmd.Kind)
	w.Epoch(cmd.Epoch)
	w.Peer(cmd.Peer)
	w.Flags(cmd.Remove)
	codec.Put(w, cmd.Target.ID)
	w.Epoch(cmd.Target.Epoch)
	w.Bytes(cmd.Source)
	if cmd.Kind == event.EntrySplit {
		w.Region(cmd.Child)
	}
	return *w
}

// decode makes a zero c the command of an entry. The changes of a write are decoded into batch, which the caller may
// reuse.
func (c *command) decode(e *raftpb.Entry, batch *txn.Batch) {
	data := e.GetData()
	if e.GetType() == raftpb.EntryConfChange {
		change := new(raftpb.ConfChange)
		if err := proto.Unmarshal(data, change); err != nil {
			panic(err)
		}
		data = change.GetContext()
	}
	if len(data) == 0 {
		return
	}
	r := codec.Reader(data)
	c.kind = codec.GetByte[event.EntryKind](&r)
	c.epoch = r.Epoch()
	if c.kind == event.EntryWrite {
		r.Batch(batch)
		c.batch = batch
		return
	}
	c.admin = &pd.AdminCmd{Kind: c.kind, Epoch: c.epoch, Peer: r.Peer()}
	r.Flags(&c.admin.Remove)
	c.admin.Target = pd.MergeTarget{ID: codec.Get[txn.RegionID](&r), Epoch: r.Epoch()}
	c.admin.Source = r.Bytes()
	if c.kind == event.EntrySplit {
		c.admin.Child = r.Region()
	}
}

// matchesEpoch reports whether the command may take effect at epoch. A write depends only on the range, so it ignores
// the conf version.
func (c *command) matchesEpoch(epoch txn.Epoch) bool {
	switch c.kind {
	case event.EntryEmpty, event.EntryTransferLeader:
		return true
	case event.EntryWrite:
		return c.epoch.Version == epoch.Version
	default:
		return c.epoch == epoch
	}
}

// decode keeps the batches of a traced run, whose reader may keep its events.
func (p *peer) decode(e *raftpb.Entry) *decodedEntry {
	return p.store.decoder.decode(p.regionID, e, p.store.host.Traced())
}

func (p *peer) describe(c *decodedEntry, into *event.Entry) {
	into.Store, into.Region = p.store.id, p.region
	into.Term, into.Index = txn.Term(c.entry.GetTerm()), txn.Index(c.entry.GetIndex())
	into.Kind, into.Batch = c.kind, c.batch
}
