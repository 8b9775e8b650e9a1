package etcd

import (
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/codec"
)

// An ID names a member, from 1. Zero is no member.
type ID uint64

// A LeaderKey says which placement driver leads. It is zero while none does.
type LeaderKey struct {
	Holder ID
	// Revision is the entry that created the key. It tells one holder's lease from its next.
	Revision txn.Index
}

// Values are what the leader of the placement drivers saves.
type Values struct {
	// Ceiling is above every timestamp that has been issued.
	Ceiling txn.Timestamp
	// Metadata is all else, in the placement driver's own encoding.
	Metadata []byte
}

// State is what the log's entries add up to.
type State struct {
	Key LeaderKey
	Values
}

type operation uint8

const (
	createKey operation = iota // for Key.Holder, unless the key exists
	deleteKey                  // if it is still at Key.Revision
	putValues
)

// A command is the content of an entry. Its operation says which of the State's fields it uses.
type command struct {
	operation operation
	State
}

func (s *State) apply(c command, index txn.Index) {
	switch c.operation {
	case createKey:
		if s.Key.Holder == 0 {
			s.Key = LeaderKey{Holder: c.Key.Holder, Revision: index}
		}
	case deleteKey:
		if s.Key.Revision == c.Key.Revision {
			s.Key = LeaderKey{}
		}
	case putValues:
		s.Values = c.Values
	}
}

func (s *State) write(w *codec.Writer) {
	codec.Put(w, s.Key.Holder)
	codec.Put(w, s.Key.Revision)
	codec.Put(w, s.Ceiling)
	w.Bytes(s.Metadata)
}

func readState(r *codec.Reader) (s State) {
	s.Key.Holder = codec.Get[ID](r)
	s.Key.Revision = codec.Get[txn.Index](r)
	s.Ceiling = codec.Get[txn.Timestamp](r)
	s.Metadata = r.Bytes()
	return s
}

func (c *command) encode() []byte {
	w := codec.NewWriter()
	codec.Put(w, c.operation)
	c.write(w)
	return *w
}

func decodeCommand(data []byte) (c command) {
	r := new(codec.Reader(data))
	c.operation = codec.Get[operation](r)
	c.State = readState(r)
	return c
}
