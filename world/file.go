package world

import (
	"encoding/binary"
	"slices"
)

// A file is the bytes of one journal. Its synced start is kept in sealed pieces, so that growing it copies little.
type file struct {
	sealed [][]byte
	base   int    // the total size of the sealed pieces
	bytes  []byte // the rest
	synced int    // how many bytes from the start are safe

	damaged bool
	intact  int // if it is damaged, how many bytes come before the first such place
}

func (f *file) size() int { return f.base + len(f.bytes) }

// join puts the whole file in bytes.
func (f *file) join() {
	if f.sealed != nil {
		f.bytes = slices.Concat(append(f.sealed, f.bytes)...)
		f.sealed = nil
		f.base = 0
	}
}

func (f *file) damage(at int) {
	if !f.damaged {
		f.damaged = true
		f.intact = at
	}
}

// records returns the whole records among the first size bytes, up to any damage, and where they end. The file must be joined.
func (f *file) records(size int) (records [][]byte, end int) {
	if f.damaged {
		size = min(size, f.intact)
	}
	for end+headerSize <= size {
		start := end + headerSize
		next := start + int(binary.LittleEndian.Uint64(f.bytes[end:]))
		if next > size {
			break
		}
		records = append(records, f.bytes[start:next:next])
		end = next
	}
	return records, end
}

// reserve makes room for n more bytes. If there is none, it seals what is synced, and moves the rest to a new piece.
func (f *file) reserve(n int) {
	if len(f.bytes)+n <= cap(f.bytes) {
		return
	}
	// Pieces grow with the file, between these sizes, since most runs write little.
	const smallest, largest = 512, 32 << 10
	synced, unsynced := f.bytes[:f.synced-f.base], f.bytes[f.synced-f.base:]
	f.sealed = append(f.sealed, synced)
	f.base = f.synced
	capacity := max(2*len(unsynced)+n, min(max(f.base, smallest), largest))
	f.bytes = append(make([]byte, 0, capacity), unsynced...)
}
