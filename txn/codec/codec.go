// Package codec turns the transaction layer's values into the bytes of Raft entries and journals.
//
// The format lives only inside a run. The journal hands back no damaged record, so a short input is a bug, and panics.
package codec

import (
	"encoding/binary"
	"unsafe"

	"github.com/txnsim/txnsim/txn"
)

type unsigned interface{ ~uint8 | ~uint32 | ~uint64 }

// A Writer is encoded bytes.
type Writer []byte

// NewWriter returns an empty Writer with room for a usual record.
func NewWriter() *Writer { return new(make(Writer, 0, 256)) }

// A Reader is bytes still to be decoded. They must never change, since decoded strings share them.
type Reader []byte

// Put writes a number.
func Put[N unsigned](w *Writer, n N) { *w = binary.AppendUvarint(*w, uint64(n)) }

// Numbers is Put for each of several.
func (w *Writer) Numbers(numbers ...uint64) {
	bytes := *w
	for _, n := range numbers {
		bytes = binary.AppendUvarint(bytes, n)
	}
	*w = bytes
}

// PutByte writes a kind or a set of flags.
func PutByte[N ~uint8](w *Writer, n N) { *w = append(*w, byte(n)) }

// GetByte reads what PutByte wrote.
func GetByte[N ~uint8](r *Reader) N {
	n := (*r)[0]
	*r = (*r)[1:]
	return N(n)
}

// Get reads a number.
func Get[N unsigned](r *Reader) N { return N(r.number()) }

func (r *Reader) number() uint64 {
	n, size := binary.Uvarint(*r)
	if size <= 0 {
		panic("codec: the input ends early")
	}
	*r = (*r)[size:]
	return n
}

// Len writes a count.
func (w *Writer) Len(n int) { Put(w, uint64(n)) }

// Len reads a count.
func (r *Reader) Len() int { return int(Get[uint64](r)) }

// Bytes writes data with its length.
func (w *Writer) Bytes(data []byte) {
	w.Len(len(data))
	*w = append(*w, data...)
}

// Bytes reads what Writer.Bytes or Writer.Text wrote.
func (r *Reader) Bytes() []byte {
	n := r.Len()
	data := (*r)[:n:n]
	*r = (*r)[n:]
	return data
}

// Text writes a string with its length.
func (w *Writer) Text(text string) {
	w.Len(len(text))
	*w = append(*w, text...)
}

// Text reads a string without copying it: every replica decodes every entry.
func (r *Reader) Text() string {
	data := r.Bytes()
	return unsafe.String(unsafe.SliceData(data), len(data))
}

// Key reads a key.
func (r *Reader) Key() txn.Key { return txn.Key(r.Text()) }

// Flags writes up to seven booleans.
func (w *Writer) Flags(flags ...bool) {
	var bits uint8
	for i, flag := range flags {
		if flag {
			bits |= 1 << i
		}
	}
	PutByte(w, bits)
}

// Flags reads what Writer.Flags wrote.
func (r *Reader) Flags(flags ...*bool) {
	bits := GetByte[uint8](r)
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

const timestampSize = 8

// Timestamps are written whole: they are large, and a fixed width is quicker than a varint.
func (w *Writer) timestamp(ts txn.Timestamp) { *w = binary.LittleEndian.AppendUint64(*w, uint64(ts)) }

func (r *Reader) timestamp() txn.Timestamp {
	ts := binary.LittleEndian.Uint64(*r)
	*r = (*r)[timestampSize:]
	return txn.Timestamp(ts)
}
