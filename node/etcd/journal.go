package etcd

import (
	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/node/raftlog"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/codec"
	"github.com/txnsim/txnsim/world"
)

// An image is all that a member keeps on its disk. It is small, so each sync rewrites it as one record.
type image struct {
	snapshot
	hard    raftlog.Hard
	entries []*raftpb.Entry // those after the snapshot
}

// A snapshot is the state after one entry.
type snapshot struct {
	state       State
	applied     txn.Index
	appliedTerm txn.Term
}

// Install writes the first values to the disk of a member that has not started yet.
func Install(disk *world.Disk, values Values) {
	first := image{snapshot: snapshot{state: State{Values: values}, applied: 1, appliedTerm: 1}, hard: raftlog.Hard{Term: 1}}
	disk.Install(first.encode())
}

// SyncedCeiling returns the highest ceiling in the synced part of a member's disk, committed or not. It is for checkers.
func SyncedCeiling(disk *world.Disk) txn.Timestamp {
	saved := decodeImage(disk.Synced()[0])
	ceiling := saved.state.Ceiling
	for _, e := range saved.entries {
		if len(e.GetData()) > 0 {
			ceiling = max(ceiling, decodeCommand(e.GetData()).Ceiling)
		}
	}
	return ceiling
}

func (m *Member) recover() {
	saved := decodeImage(m.host.Recover()[0])
	m.snapshot = saved.snapshot
	m.log = raftlog.Log{Source: m, Hard: saved.hard}
	m.log.Hard.Commit = m.applied
	m.log.Reset(m.applied, m.appliedTerm)
	m.log.Append(saved.entries...)
}

func (m *Member) rewriteJournal() {
	current := image{snapshot: m.snapshot, hard: m.log.Hard, entries: m.log.After(m.applied)}
	m.host.Rewrite()
	m.host.Append(current.encode())
}

func (i *image) encode() []byte {
	w := codec.NewWriter()
	i.state.write(w)
	codec.Put(w, i.applied)
	codec.Put(w, i.appliedTerm)
	codec.Put(w, i.hard.Term)
	codec.Put(w, i.hard.Vote)
	w.Len(len(i.entries))
	for _, e := range i.entries {
		codec.Put(w, e.GetTerm())
		w.Bytes(e.GetData())
	}
	return *w
}

func decodeImage(record []byte) (i image) {
	r := new(codec.Reader(record))
	i.state = readState(r)
	i.applied = codec.Get[txn.Index](r)
	i.appliedTerm = codec.Get[txn.Term](r)
	i.hard.Term = codec.Get[txn.Term](r)
	i.hard.Vote = codec.Get[txn.PeerID](r)
	for n := range r.Len() {
		index := uint64(i.applied) + uint64(n) + 1
		i.entries = append(i.entries, &raftpb.Entry{Index: &index, Term: new(codec.Get[uint64](r)), Data: r.Bytes()})
	}
	return i
}

// ConfState implements raftlog.Source. The members never change.
func (m *Member) ConfState() *raftpb.ConfState {
	members := new(raftpb.ConfState)
	for i := range m.members {
		members.Voters = append(members.Voters, uint64(i+1))
	}
	return members
}

// Snapshot implements raftlog.Source.
func (m *Member) Snapshot() (*raftpb.Snapshot, error) {
	w := codec.NewWriter()
	m.state.write(w)
	metadata := &raftpb.SnapshotMetadata{ConfState: m.ConfState(), Index: new(uint64(m.applied)), Term: new(uint64(m.appliedTerm))}
	return &raftpb.Snapshot{Data: *w, Metadata: metadata}, nil
}

func (m *Member) install(s *raftpb.Snapshot) {
	m.state = readState(new(codec.Reader(s.GetData())))
	m.applied = txn.Index(s.GetMetadata().GetIndex())
	m.appliedTerm = txn.Term(s.GetMetadata().GetTerm())
	m.log.Reset(m.applied, m.appliedTerm)
	m.host.Hit(probeSnapshot, nil)
}
