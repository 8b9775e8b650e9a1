package codec

import (
	"slices"

	"github.com/txnsim/txnsim/txn"
)

func (w *Writer) lock(l *txn.Lock) {
	PutByte(w, l.Type)
	w.Flags(l.Long, l.Async, l.WithConflict)
	Put(w, l.TxnSize)
	w.Text(string(l.Primary))
	w.Text(l.Value)
	w.timestamp(l.Start)
	w.timestamp(l.ForUpdate)
	w.timestamp(l.MinCommit)
	Put(w, l.TTL)
	w.Len(len(l.Secondaries))
	for _, key := range l.Secondaries {
		w.Text(string(key))
	}
	w.Len(len(l.RollbackTS))
	for _, ts := range l.RollbackTS {
		w.timestamp(ts)
	}
}

func (r *Reader) lock() *txn.Lock {
	l := &txn.Lock{Type: GetByte[txn.LockType](r)}
	r.Flags(&l.Long, &l.Async, &l.WithConflict)
	l.TxnSize = Get[uint32](r)
	l.Primary = r.Key()
	l.Value = r.Text()
	l.Start = r.timestamp()
	l.ForUpdate = r.timestamp()
	l.MinCommit = r.timestamp()
	l.TTL = Get[txn.Millis](r)
	for range r.Len() {
		l.Secondaries = append(l.Secondaries, r.Key())
	}
	for range r.Len() {
		l.RollbackTS = append(l.RollbackTS, r.timestamp())
	}
	return l
}

// Modify writes one change.
func (w *Writer) Modify(m *txn.Modify) {
	PutByte(w, m.Kind)
	w.Text(string(m.Key))
	record := &m.Write
	switch m.Kind {
	case txn.PutLock:
		w.lock(m.Lock)
	case txn.DeleteLock, txn.DeleteValue:
		w.timestamp(record.Start)
	default:
		w.timestamp(record.TS)
		w.timestamp(record.Start)
		w.Text(record.Value)
		PutByte(w, record.Type)
		w.Flags(record.Long, record.Protected, record.Overlapped)
	}
}

// Modify reads one change into m.
func (r *Reader) Modify(m *txn.Modify) {
	*m = txn.Modify{}
	m.Kind = GetByte[txn.ModifyKind](r)
	m.Key = r.Key()
	record := &m.Write
	switch m.Kind {
	case txn.PutLock:
		m.Lock = r.lock()
	case txn.DeleteLock, txn.DeleteValue:
		record.Start = r.timestamp()
	default:
		record.TS = r.timestamp()
		record.Start = r.timestamp()
		record.Value = r.Text()
		record.Type = GetByte[txn.WriteType](r)
		r.Flags(&record.Long, &record.Protected, &record.Overlapped)
	}
}

// Batch writes a command's changes.
func (w *Writer) Batch(b *txn.Batch) {
	w.Text(b.By)
	PutByte(w, b.Cause)
	Put(w, b.SafePoint)
	w.Len(len(b.Modifies))
	for i := range b.Modifies {
		w.Modify(&b.Modifies[i])
	}
}

// Batch reads a command's changes into b, reusing its Modifies.
func (r *Reader) Batch(b *txn.Batch) {
	b.By = r.Text()
	b.Cause = GetByte[txn.CommandName](r)
	b.SafePoint = Get[txn.Timestamp](r)
	n := r.Len()
	b.Modifies = slices.Grow(b.Modifies[:0], n)[:n]
	for i := range b.Modifies {
		r.Modify(&b.Modifies[i])
	}
}

// Epoch writes an epoch.
func (w *Writer) Epoch(e txn.Epoch) {
	Put(w, e.Version)
	Put(w, e.ConfVer)
}

// Epoch reads an epoch.
func (r *Reader) Epoch() txn.Epoch {
	return txn.Epoch{Version: Get[txn.Version](r), ConfVer: Get[uint64](r)}
}

// Range writes a range.
func (w *Writer) Range(keys txn.Range) {
	w.Text(string(keys.Start))
	w.Text(string(keys.End))
}

// Range reads a range.
func (r *Reader) Range() txn.Range { return txn.Range{Start: r.Key(), End: r.Key()} }

// Peer writes a peer.
func (w *Writer) Peer(p txn.Peer) {
	Put(w, p.ID)
	Put(w, p.Store)
	w.Flags(p.Learner)
}

// Peer reads a peer.
func (r *Reader) Peer() txn.Peer {
	p := txn.Peer{ID: Get[txn.PeerID](r), Store: Get[txn.StoreID](r)}
	r.Flags(&p.Learner)
	return p
}

// Region writes a Region.
func (w *Writer) Region(region *txn.Region) {
	Put(w, region.ID)
	w.Range(region.Range)
	w.Epoch(region.Epoch)
	w.Len(len(region.Peers))
	for _, p := range region.Peers {
		w.Peer(p)
	}
	w.Len(len(region.Absorbed))
	for _, id := range region.Absorbed {
		Put(w, id)
	}
}

// Region reads a Region.
func (r *Reader) Region() *txn.Region {
	region := &txn.Region{ID: Get[txn.RegionID](r), Range: r.Range(), Epoch: r.Epoch()}
	for range r.Len() {
		region.Peers = append(region.Peers, r.Peer())
	}
	for range r.Len() {
		region.Absorbed = append(region.Absorbed, Get[txn.RegionID](r))
	}
	return region
}
