// Package raftlog is a peer's Raft log in memory, as etcd raft reads it. The store's journal makes it durable.
package raftlog

import (
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/txnsim/txnsim/txn"
)

// Hard is the part of Raft's state that must survive a crash.
type Hard struct {
	Term   txn.Term
	Vote   txn.PeerID
	Commit txn.Index
}

// A Source is the state machine behind a log.
type Source interface {
	ConfState() *raftpb.ConfState
	Snapshot() (*raftpb.Snapshot, error)
}

// A Log implements raft.Storage. The zero Log is empty.
type Log struct {
	Source
	Hard Hard

	base     txn.Index // the last entry that has been compacted away
	baseTerm txn.Term
	entries  []*raftpb.Entry // messages in flight share the array, so no element is ever overwritten
	// The entries from tail on have the last entry's term. Raft asks mostly for the terms of those.
	tail     txn.Index
	tailTerm txn.Term
}

// SetHard takes the hard state of a Ready, which is nil if it has not changed.
func (l *Log) SetHard(hard *raftpb.HardState) {
	if hard != nil {
		l.Hard = Hard{Term: txn.Term(hard.GetTerm()), Vote: txn.PeerID(hard.GetVote()), Commit: txn.Index(hard.GetCommit())}
	}
}

// Last returns the index of the last entry.
func (l *Log) Last() txn.Index { return l.base + txn.Index(len(l.entries)) }

// Base returns the index just before the first entry.
func (l *Log) Base() txn.Index { return l.base }

// After returns the entries above index.
func (l *Log) After(index txn.Index) []*raftpb.Entry { return l.entries[index-l.base:] }

// Append adds entries, in place of any at or above the first one's index.
func (l *Log) Append(entries ...*raftpb.Entry) {
	if len(entries) == 0 {
		return
	}
	if keep := int(txn.Index(entries[0].GetIndex()) - l.base - 1); keep != len(l.entries) {
		l.entries = slices.Clip(l.entries[:keep])
		l.tailTerm = 0
	}
	for _, e := range entries {
		if term := txn.Term(e.GetTerm()); term != l.tailTerm {
			l.tail, l.tailTerm = txn.Index(e.GetIndex()), term
		}
	}
	l.entries = append(l.entries, entries...)
}

// Compact forgets the entries up to index.
func (l *Log) Compact(index txn.Index) {
	if index > l.base {
		l.baseTerm = txn.Term(l.entries[index-l.base-1].GetTerm())
		l.entries, l.base = l.After(index), index
	}
}

// Reset empties the log, and makes it go on from a snapshot.
func (l *Log) Reset(index txn.Index, term txn.Term) {
	l.base, l.baseTerm = index, term
	l.entries, l.tailTerm = nil, 0
}

// InitialState implements raft.Storage.
func (l *Log) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	hard := &raftpb.HardState{Term: new(uint64(l.Hard.Term)), Vote: new(uint64(l.Hard.Vote)), Commit: new(uint64(l.Hard.Commit))}
	return hard, l.ConfState(), nil
}

// Entries implements raft.Storage. It counts only the entries' data against maxSize.
func (l *Log) Entries(low, high, maxSize uint64) ([]*raftpb.Entry, error) {
	if txn.Index(low) <= l.base {
		return nil, raft.ErrCompacted
	}
	entries, size := l.After(txn.Index(low - 1))[:high-low], uint64(0)
	for i, e := range entries {
		size += uint64(len(e.GetData()))
		if i > 0 && size > maxSize {
			return entries[:i:i], nil
		}
	}
	return slices.Clip(entries), nil
}

// Term implements raft.Storage.
func (l *Log) Term(i uint64) (uint64, error) {
	index := txn.Index(i)
	switch {
	case index < l.base:
		return 0, raft.ErrCompacted
	case index == l.base:
		return uint64(l.baseTerm), nil
	case index > l.Last():
		return 0, raft.ErrUnavailable
	case index >= l.tail:
		return uint64(l.tailTerm), nil
	default:
		return l.entries[index-l.base-1].GetTerm(), nil
	}
}

// LastIndex implements raft.Storage.
func (l *Log) LastIndex() (uint64, error) { return uint64(l.Last()), nil }

// FirstIndex implements raft.Storage.
func (l *Log) FirstIndex() (uint64, error) { return uint64(l.base + 1), nil }
