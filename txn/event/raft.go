// Package event has the typed events of a simulated cluster, which invariants and stories read.
// Those marked "trace only" are emitted only when someone reads the trace.
package event

import (
	"fmt"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A Peer says where an event of Raft happened.
type Peer struct {
	Store  txn.StoreID
	Region *txn.Region
	Term   txn.Term
}

// Elected is emitted when a peer wins an election.
type Elected struct {
	Peer
	// First is set when it is the first election that the Region has held.
	First bool
	// ByTransfer is set when it campaigned because its leader sent TimeoutNow.
	ByTransfer bool
}

func (e Elected) String() string {
	return fmt.Sprintf("%s is elected to lead %s in term %d", e.Store, e.Region, e.Term)
}

// Serving is emitted when a leader first applies an entry of its own term. From then on it takes requests.
type Serving struct{ Peer }

func (e Serving) String() string { return fmt.Sprintf("%s serves %s", e.Store, e.Region.ID) }

// SteppedDown is emitted when a peer stops leading in Term.
type SteppedDown struct{ Peer }

func (e SteppedDown) String() string { return fmt.Sprintf("%s stops leading %s", e.Store, e.Region.ID) }

// LeaderTransfer is emitted when Raft's own transfer of leadership starts or, if Abandoned, times out.
type LeaderTransfer struct {
	Peer
	To        txn.StoreID
	Abandoned bool
}

func (e LeaderTransfer) String() string {
	if e.Abandoned {
		return fmt.Sprintf("%s abandons its hand-off of %s to %s", e.Store, e.Region.ID, e.To)
	}
	return fmt.Sprintf("%s starts to hand %s to %s", e.Store, e.Region.ID, e.To)
}

// An EntryKind is what a Raft entry does.
type EntryKind uint8

// The kinds of entry.
const (
	EntryEmpty EntryKind = iota // a new leader's first
	EntryWrite
	EntryTransferLeader // the fence of a transfer
	EntrySplit
	EntryPrepareMerge
	EntryCommitMerge
	EntryRollbackMerge
	EntryChangePeer
)

func (k EntryKind) String() string {
	return [...]string{"empty", "write", "TransferLeader", "Split", "PrepareMerge", "CommitMerge", "RollbackMerge", "ChangePeer"}[k]
}

// An Entry is an entry of a Raft log. The Term of its Peer is the entry's.
type Entry struct {
	Peer
	Index txn.Index
	Kind  EntryKind
	Batch *txn.Batch // of a write
}

func (e *Entry) describe(verb string) string {
	var what fmt.Stringer = e.Kind
	if e.Batch != nil {
		what = e.Batch
	}
	return fmt.Sprintf("%s %s %s entry %d of term %d: %s", e.Store, verb, e.Region.ID, e.Index, e.Term, what)
}

// Appended is emitted when an entry enters a replica's log, where it replaces any at or above its index. Trace only.
type Appended struct{ Entry }

func (e *Appended) String() string { return e.describe("appends") }

// Applied is emitted when a replica applies an entry. Unless the run is traced, the event and its Batch are reused, so
// a listener must not keep them.
type Applied struct {
	Entry
	// Refused is set when the entry was proposed under an older epoch, and so changes nothing.
	Refused bool
	// History hashes every entry that the replica has applied.
	History sim.Digest
}

func (e *Applied) String() string {
	if e.Refused {
		return e.describe("skips")
	}
	return e.describe("applies")
}

// RegionChanged follows the Applied of an entry that changed a Region's epoch. Its Peer has the Region as it is now.
type RegionChanged struct {
	Peer
	Kind EntryKind
	// Other is the Region that a split made, or that a merge absorbed.
	Other *txn.Region
}

func (e RegionChanged) String() string {
	text := fmt.Sprintf("%s: %s leaves %s", e.Store, e.Kind, e.Region)
	if e.Other != nil {
		text += fmt.Sprintf(" (with %s)", e.Other)
	}
	return text
}

// Loaded gives a replica's whole contents after they changed other than by a write. Trace only.
type Loaded struct {
	Peer
	Index    txn.Index // applied
	Last     txn.Index // of its log
	Why      string
	Contents []txn.Modify
}

func (e Loaded) String() string {
	return fmt.Sprintf("%s holds %s at entry %d (%s)", e.Store, e.Region, e.Index, e.Why)
}

// Destroyed is emitted when a store destroys a replica.
type Destroyed struct {
	Store  txn.StoreID
	Region txn.RegionID
}

func (e Destroyed) String() string {
	return fmt.Sprintf("%s destroys its peer of %s", e.Store, e.Region)
}

// A TableEntry is an in-memory lock. Flagged is set while a write that replaces it is on its way through Raft.
type TableEntry struct {
	txn.KeyLock
	Flagged bool
}

// Table gives a change of a peer's in-memory lock table. The table starts empty, also after a crash. Trace only.
type Table struct {
	Peer
	Status  string
	Changed []TableEntry
	Removed []txn.Key
}

func (e Table) String() string {
	text := fmt.Sprintf("%s's table for %s is %s", e.Store, e.Region.ID, e.Status)
	if len(e.Removed) > 0 {
		text += fmt.Sprintf(", and loses %q", e.Removed)
	}
	for _, entry := range e.Changed {
		text += fmt.Sprintf(", and has %q start=%s", entry.Key, entry.Start)
		if entry.Flagged {
			text += " (flagged)"
		}
	}
	return text
}

// An Authority is what lets a peer take its own data to be current.
type Authority string

// The authorities.
const (
	UnderLease     Authority = "under its lease"
	AfterQuorum    Authority = "after a quorum confirmed that it leads"
	AfterReadIndex Authority = "as a follower that has applied up to its leader's read index"
	BelowSafeTS    Authority = "alone, at or below its safe timestamp"
)

// OfAnyReplica reports whether a peer can have this authority without leading.
func (a Authority) OfAnyReplica() bool { return a == AfterReadIndex || a == BelowSafeTS }

// Resolved is emitted when a leader publishes that nothing more will commit in its Region at or below TS.
type Resolved struct {
	Peer
	TS txn.Timestamp
}

func (e Resolved) String() string {
	return fmt.Sprintf("%s publishes %s as resolved to %s", e.Store, e.Region.ID, e.TS)
}

// SafeTS is emitted when the timestamp changes up to which a replica serves stale reads. Trace only.
type SafeTS struct {
	Peer
	TS txn.Timestamp
}

func (e SafeTS) String() string {
	return fmt.Sprintf("the safe timestamp of %s on %s is %s", e.Region.ID, e.Store, e.TS)
}

// SnapshotTaken is emitted when a peer is about to let a command read its data. Trace only.
type SnapshotTaken struct {
	Peer
	Request   *txn.Request
	Applied   txn.Index
	Authority Authority
	// Caller is the code that chose that authority.
	Caller sim.Caller
}

func (e SnapshotTaken) String() string {
	return fmt.Sprintf("%s reads %s at entry %d for %s's %s, %s", e.Store, e.Region.ID, e.Applied, e.Request.By, e.Request.Command.Name(), e.Authority)
}

// A Fingerprint is a hash of a replica's data at the end of a run.
type Fingerprint struct {
	Store   txn.StoreID
	Region  txn.RegionID
	Applied txn.Index
	Sum     sim.Digest
	// Orphan is a value of its default CF that no lock or record refers to, or nil.
	Orphan *txn.Modify
}
