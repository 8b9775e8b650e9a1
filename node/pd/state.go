package pd

import (
	"github.com/txnsim/txnsim/node/etcd"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/codec"
)

// state is what one leader leaves to the next, along with its map of Regions.
type state struct {
	ceiling            txn.Timestamp // above every timestamp that has been issued
	lastID             uint64
	advancedSafePoint  txn.Timestamp // the furthest that GC has been allowed to go
	publishedSafePoint txn.Timestamp // at which stores may drop old versions
	drops              []txn.Drop
}

func (s *state) encode(regions []*regionInfo) etcd.Values {
	w := codec.NewWriter()
	codec.Put(w, s.lastID)
	codec.Put(w, s.advancedSafePoint)
	codec.Put(w, s.publishedSafePoint)
	w.Len(len(s.drops))
	for _, drop := range s.drops {
		w.Range(drop.Range)
		codec.Put(w, drop.TS)
	}
	w.Len(len(regions))
	for _, e := range regions {
		w.Region(e.Region)
		codec.Put(w, e.Leader)
	}
	return etcd.Values{Ceiling: s.ceiling, Metadata: *w}
}

func (s *state) decode(values etcd.Values) (regions []Report) {
	r := new(codec.Reader(values.Metadata))
	s.ceiling = values.Ceiling
	s.lastID = codec.Get[uint64](r)
	s.advancedSafePoint = codec.Get[txn.Timestamp](r)
	s.publishedSafePoint = codec.Get[txn.Timestamp](r)
	for range r.Len() {
		s.drops = append(s.drops, txn.Drop{Range: r.Range(), TS: codec.Get[txn.Timestamp](r)})
	}
	for range r.Len() {
		regions = append(regions, Report{Route: txn.Route{Region: r.Region(), Leader: codec.Get[txn.StoreID](r)}})
	}
	return regions
}
