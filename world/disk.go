package world

// Fault model of a disk: it holds one journal of checksummed records. Synced bytes are never
// lost or damaged. Of the rest, a crash keeps some prefix, which may end inside a record and
// be followed by garbage. Syncs finish in order, and can be slow. A rewrite is atomic.
//
// A checksum is taken to catch all damage. So none is calculated: the file knows where it is damaged.

import (
	"encoding/binary"
	"time"

	"github.com/txnsim/txnsim/sim"
)

// SyncPoint is where a sync is about to finish.
var SyncPoint = sim.NewPoint(sim.Stage, "sync", "a disk sync is about to finish")

var (
	probeLost = sim.NewProbe("disk.lost-writes", "a machine starts without some of the bytes that it had not synced")
	probeTorn = sim.NewProbe("disk.torn-record", "a machine finds a damaged record at the end of its journal")
)

// Loss is what a crash does to the bytes that were not synced.
type Loss uint8

// The kinds of loss.
const (
	AnyLoss Loss = iota // one of the others, at random
	KeepUnsynced
	LoseUnsynced
	TearUnsynced
)

const headerSize = 8 // a record's length, and the room of its checksum

// A Disk is a machine's journal.
type Disk struct {
	machine *Machine
	source  *sim.Source
	slow    time.Duration
	stall   sim.Timer // a slow flush is a wait that can be cut short
	written int64
	lost    bool // the last crash lost some bytes

	file    *file // where records go
	durable *file // what a crash leaves: an older file, until a rewrite is synced

	syncs   []syncRequest
	flushed int // how many of syncs the flush under way covers
	served  int // how many of those have taken effect
}

type syncRequest struct {
	file    *file
	size    int
	subject sim.Subject
	done    sim.Handler
}

// Slow adds up to that much to each sync, the one under way included.
func (d *Disk) Slow(extra time.Duration) {
	d.slow = extra
	if d.stall.Running() {
		d.stall.Stop()
		d.machine.host.flush()
	}
}

// Written returns how many bytes have ever been written.
func (d *Disk) Written() int64 { return d.written }

// Install puts a record on the disk of a machine that has not started yet.
func (d *Disk) Install(record []byte) {
	d.append(record)
	d.file.synced = d.file.size()
}

func (d *Disk) open() *file {
	if d.file == nil {
		d.file = new(file)
		d.source = d.machine.world.Sim.Source("disk " + d.machine.Name)
		d.durable = d.file
	}
	return d.file
}

func (d *Disk) append(record []byte) {
	f := d.open()
	f.reserve(headerSize + len(record))
	bytes := binary.LittleEndian.AppendUint64(f.bytes, uint64(len(record)))
	f.bytes = append(bytes, record...)
	d.written += int64(headerSize + len(record))
}

func (d *Disk) crash(loss Loss) {
	d.syncs, d.flushed, d.served = nil, 0, 0
	d.stall.Stop()
	if d.file == nil {
		return
	}
	f := d.durable
	f.join()
	d.lost = d.file != f
	d.file = f
	if len(f.bytes) > f.synced {
		d.loseUnsynced(loss)
	}
	f.synced = len(f.bytes)
}

// loseUnsynced does to the file's unsynced bytes what a crash does. The file must be joined.
func (d *Disk) loseUnsynced(loss Loss) {
	f := d.file
	if loss == AnyLoss {
		loss = KeepUnsynced + Loss(d.source.Choose(sim.DiskLoss, int64(TearUnsynced-KeepUnsynced)+1))
	}
	d.lost = d.lost || loss != KeepUnsynced
	switch loss {
	case LoseUnsynced:
		f.bytes = f.bytes[:f.synced]
	case TearUnsynced:
		// One byte is damaged, and some of those after it survive.
		damaged := f.synced + int(d.source.Choose(sim.DiskTear, int64(len(f.bytes)-f.synced)))
		survivors := int(d.source.Choose(sim.DiskTear, int64(len(f.bytes)-damaged)))
		f.bytes = f.bytes[:damaged+1+survivors]
		f.damage(damaged)
	case AnyLoss, KeepUnsynced:
	}
}

// Append adds a record to the journal. It is safe from a crash only after a Sync.
func (h *Host) Append(record []byte) {
	if h.Alive() {
		h.machine.Disk.append(record)
	}
}

// Rewrite starts an empty journal. It takes the old one's place, with the records appended
// before the next Sync, when that sync finishes.
func (h *Host) Rewrite() {
	if !h.Alive() {
		return
	}
	d := &h.machine.Disk
	d.open()
	d.file = new(file)
}

// JournalSize returns the journal's length in bytes.
func (h *Host) JournalSize() int { return h.machine.Disk.open().size() }

// Recover returns the journal's records up to the first damaged one, and cuts the rest off.
// The records must not be changed.
func (h *Host) Recover() [][]byte {
	d := &h.machine.Disk
	f := d.open()
	f.join()
	records, end := f.records(len(f.bytes))
	torn := end < len(f.bytes)
	f.bytes = f.bytes[:end]
	f.synced = end
	f.damaged = false
	if d.lost {
		d.lost = false
		h.Hit(probeLost, nil)
	}
	if torn {
		h.Hit(probeTorn, nil)
	}
	return records
}

// Synced returns the records that any crash would leave. It is for checkers, and the records must not be changed.
func (d *Disk) Synced() [][]byte {
	if d.durable == nil {
		return nil
	}
	d.durable.join()
	records, _ := d.durable.records(d.durable.synced)
	return records
}

// Sync runs done once everything appended so far is safe. Syncs that wait together share a flush.
func (h *Host) Sync(subject sim.Subject, done sim.Handler) {
	if !h.Alive() {
		return
	}
	d := &h.machine.Disk
	f := d.open()
	d.syncs = append(d.syncs, syncRequest{})
	request := &d.syncs[len(d.syncs)-1]
	request.file, request.size, request.subject, request.done = f, f.size(), subject, done
	if len(d.syncs) == 1 {
		h.flush()
	}
}

// flush starts the one flush that covers every sync that is waiting.
func (h *Host) flush() {
	d := &h.machine.Disk
	d.flushed = len(d.syncs)
	took := latency(d.source, h.machine.world.config.DiskLatency+d.slow)
	if d.slow > 0 {
		h.Set(&d.stall, took, (*flushedSync)(h))
	} else {
		h.Work(took, (*flushedSync)(h))
	}
}

// These are a Host as the Handler of each step of its oldest sync, which saves allocating one.
type (
	flushedSync Host // its flush has ended
	heldSync    Host // a fault has held it at SyncPoint
	passedSync  Host // it is past SyncPoint, and takes effect
)

// Fire takes the oldest sync to the gate. The later ones queue behind it.
func (f *flushedSync) Fire() {
	h := (*Host)(f)
	if h.Sim().Pass(SyncPoint, 0, (*heldSync)(h)) {
		h.proceed((*passedSync)(h))
	}
}

// Site is the passage of the oldest sync. A dead host has none left.
func (s *heldSync) Site() sim.Site {
	h := (*Host)(s)
	site := sim.Site{Point: SyncPoint, At: h.Name()}
	if h.Alive() {
		site.Subject = h.machine.Disk.oldestSync().subject
	}
	return site
}

func (f *flushedSync) Describe() sim.Description {
	return sim.Description{Machine: f.Name(), Site: (*heldSync)(f).Site(), HasPoint: true}
}

func (s *heldSync) Describe() sim.Description { return (*flushedSync)(s).Describe() }

func (s *heldSync) Fire() { s.Soon((*passedSync)(s)) }

func (*heldSync) Duplicate() sim.Handler { return nil }

func (p *passedSync) Fire() {
	h, d := (*Host)(p), &p.machine.Disk
	request := *d.oldestSync()
	d.durable = request.file
	request.file.synced = request.size
	d.served++
	if d.served < d.flushed {
		h.Soon((*flushedSync)(h))
	} else {
		h.endFlush()
	}
	request.done.Fire()
}

func (d *Disk) oldestSync() *syncRequest { return &d.syncs[d.served] }

// endFlush drops all the syncs of a flush at once, since a store with many Regions can have thousands.
func (h *Host) endFlush() {
	d := &h.machine.Disk
	d.syncs = d.syncs[:copy(d.syncs, d.syncs[d.served:])]
	d.served = 0
	if len(d.syncs) > 0 {
		h.flush()
	}
}
