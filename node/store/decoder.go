package store

import (
	"hash/crc32"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/txn"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Decoder decodes the Raft entries of one cluster. The zero Decoder is ready to use.
//
// Messages carry entries by pointer, and neither an entry nor its command is ever changed. So it remembers the last
// few, and a Region's replicas share the work. That tells no store anything: it must have an entry to ask about it.
type Decoder struct {
	recent [32]decodedEntry
}

type decodedEntry struct {
	command
	entry    *raftpb.Entry
	checksum uint32 // of its data
	storage  *txn.Batch
}

// decode returns a result that lasts until the next call. If keep is set, its batch lasts for ever.
func (d *Decoder) decode(region txn.RegionID, e *raftpb.Entry, keep bool) *decodedEntry {
	const stride = 7 // Regions that have grown alike get different places.
	decoded := &d.recent[(uint64(region)*stride+e.GetIndex())%uint64(len(d.recent))]
	if decoded.entry == e {
		return decoded
	}
	if keep || decoded.storage == nil {
		decoded.storage = new(txn.Batch)
	}
	decoded.entry = e
	decoded.checksum = crc32.Checksum(e.GetData(), castagnoli)
	decoded.command = command{}
	decoded.decode(e, decoded.storage)
	return decoded
}
