package event

import (
	"time"

	"github.com/txnsim/txnsim/txn"
)

// A MessageKind is the part that a Raft message plays in elections, leases and durability.
type MessageKind uint8

// The kinds of Raft message. Pre-votes, refusals and heartbeat responses bind nobody, and are MessageOther.
const (
	MessageOther MessageKind = iota
	MessageAppend
	MessageHeartbeat
	MessageSnapshot
	MessageAppendAck
	MessageVoteRequest
	MessageVoteGrant
	MessageTimeoutNow
)

// A RaftSummary is what a checker needs of a Raft message.
type RaftSummary struct {
	Kind MessageKind
	// Forced marks the vote request of a candidate that says it was sent TimeoutNow.
	Forced   bool
	Region   txn.RegionID
	From, To txn.PeerID
	Term     txn.Term
	Index    txn.Index // the last that a MessageAppendAck acknowledges
}

// A RaftMessage is a message between two peers, as a tap sees it.
type RaftMessage interface{ Summarize(into *RaftSummary) }

// A PeerState is a peer's Raft state at one moment. The zero PeerState is no peer.
type PeerState struct {
	ID     txn.PeerID
	Region *txn.Region // nil until it has data
	Term   txn.Term
	// LogTerm, Vote and LastIndex are those of its log, which it has written to its journal or read from it.
	LogTerm   txn.Term
	Vote      txn.PeerID
	LastIndex txn.Index
	// RefusesVotes is set while it would ignore an ordinary vote request, for the sake of a leader's lease.
	RefusesVotes bool
	// Lease is for how much longer, by its own clock, it would serve a read without asking a quorum.
	Lease time.Duration

	Applied txn.Index
	// SafeTS is how far it would serve a stale read.
	SafeTS txn.Timestamp
	// TableOpen is set while its table takes in-memory locks.
	Leads, TableOpen bool
	// Calculates is set while it would calculate a commit timestamp, from its store's MaxTS.
	Calculates bool
	MaxTS      txn.Timestamp
}

// A Row is one key as a command sees it. It is the replica's own data, so it must not be changed or kept.
type Row struct {
	Lock   *txn.Lock   // of the in-memory table, or else of the lock CF
	Writes []txn.Write // oldest first
	// SafePoint is how far GC may have dropped records.
	SafePoint txn.Timestamp
}
