package store

import (
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/txnsim/txnsim/node/pd"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/codec"
	"github.com/txnsim/txnsim/txn/event"
)

// A command is what a Raft entry holds: a batch, an order, or nothing.
type command struct {
	kind  event.EntryKind
	epoch txn.Epoch // under which it was proposed
	batch *txn.Batch
	order *pd.Order
}

func encodeWrite(w *codec.Writer, epoch txn.Epoch, batch *txn.Batch) []byte {
	codec.Put(w, event.EntryWrite)
	w.Epoch(epoch)
	w.Batch(batch)
	return *w
}

func encodeOrder(w *codec.Writer, o *pd.Order) []byte {
	codec.Put(w, o.Kind)
	w.Epoch(o.Epoch)
	w.Peer(o.Peer)
	w.Flags(o.Remove)
	codec.Put(w, o.Target.ID)
	w.Epoch(o.Target.Epoch)
	w.Bytes(o.Source)
	if o.Kind == event.EntrySplit {
		w.Region(o.Child)
	}
	return *w
}

// decodeEntry reads a write into batch.
func decodeEntry(e *raftpb.Entry, batch *txn.Batch) command {
	data := e.GetData()
	if e.GetType() == raftpb.EntryConfChange {
		change := new(raftpb.ConfChange)
		if err := proto.Unmarshal(data, change); err != nil {
			panic(err)
		}
		data = change.GetContext()
	}
	if len(data) == 0 {
		return command{}
	}
	r := codec.Reader(data)
	c := command{kind: codec.Get[event.EntryKind](&r), epoch: r.Epoch()}
	if c.kind == event.EntryWrite {
		r.Batch(batch)
		c.batch = batch
		return c
	}
	c.order = &pd.Order{Kind: c.kind, Epoch: c.epoch, Peer: r.Peer()}
	r.Flags(&c.order.Remove)
	c.order.Target, c.order.Source = pd.MergeTarget{ID: codec.Get[txn.RegionID](&r), Epoch: r.Epoch()}, r.Bytes()
	if c.kind == event.EntrySplit {
		c.order.Child = r.Region()
	}
	return c
}

// fits reports whether the command still holds at epoch.
func (c *command) fits(epoch txn.Epoch) bool {
	switch c.kind {
	case event.EntryEmpty, event.EntryFence:
		return true
	case event.EntryWrite:
		return c.epoch.Version == epoch.Version
	default:
		return c.epoch == epoch
	}
}

func (p *peer) describe(e *raftpb.Entry, c *command) event.Entry {
	where := event.Peer{Store: p.store.id, Region: p.region, Term: txn.Term(e.GetTerm())}
	return event.Entry{Peer: where, Index: txn.Index(e.GetIndex()), Kind: c.kind, Batch: c.batch}
}
