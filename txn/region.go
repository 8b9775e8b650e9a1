package txn

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/txnsim/txnsim/world"
)

type (
	// A StoreID names a store, from 1. Zero is no store.
	StoreID uint32
	// A RegionID names a Region.
	RegionID uint64
	// A PeerID names one replica of one Region. It is never reused.
	PeerID uint64
	// A Term is a Raft term.
	Term uint64
	// An Index is a position in a Raft log.
	Index uint64
	// A Version counts the splits and merges that led to a Region's range.
	Version uint64
)

// Addr returns the store's address. The first placement driver has the address before the stores'.
func (id StoreID) Addr() world.Addr { return world.Addr(id) }

func (id StoreID) String() string {
	if id <= MaxStoreID {
		return storeNames[id]
	}
	return spellStore(id)
}

func spellStore(id StoreID) string { return "s" + strconv.Itoa(int(id)) }

// storeNames are spelt once, since a story asks for one at nearly every event.
var storeNames = func() (names [MaxStoreID + 1]string) {
	for id := range names {
		names[id] = spellStore(StoreID(id))
	}
	return names
}()

// storeBits is the part of a PeerID that names its store, so that a Raft message shows where it must go.
const storeBits = 8

// MaxStoreID is the highest ID that a store can have.
const MaxStoreID StoreID = 1<<storeBits - 1

// NewPeer returns the voter that has this serial number on that store.
func NewPeer(serial uint64, store StoreID) Peer {
	return Peer{ID: PeerID(serial<<storeBits | uint64(store)), Store: store}
}

// Store returns where the peer lives, or zero for no peer.
func (id PeerID) Store() StoreID { return StoreID(id & (1<<storeBits - 1)) }

// Serial returns the number that tells the peer from the others that its store has had.
func (id PeerID) Serial() uint64 { return uint64(id >> storeBits) }

func (id RegionID) String() string { return "r" + strconv.FormatUint(uint64(id), 10) }

// An Epoch dates a Region's range and membership.
type Epoch struct {
	Version Version
	ConfVer uint64
}

// After reports whether e is a later epoch of the same Region than other.
func (e Epoch) After(other Epoch) bool { return e.Version > other.Version || e.ConfVer > other.ConfVer }

// A Peer is one replica of a Region.
type Peer struct {
	ID      PeerID
	Store   StoreID
	Learner bool
}

// A Region is a range of keys and its Raft group. Once shared it is never changed.
// Its Start never changes: a split keeps the left part, and a merge grows to the right.
type Region struct {
	ID RegionID
	Range
	Epoch Epoch
	Peers []Peer
	// Absorbed lists the Regions that were merged into this one, or into those.
	Absorbed []RegionID
}

// PeerOn returns r's replica on that store, or the zero Peer.
func (r *Region) PeerOn(store StoreID) Peer {
	if i := slices.IndexFunc(r.Peers, func(p Peer) bool { return p.Store == store }); i >= 0 {
		return r.Peers[i]
	}
	return Peer{}
}

// Touches reports whether key is in r.
func (r *Region) Touches(key string) bool { return r != nil && r.Contains(Key(key)) }

// CausedBy is false: no client causes a Region.
func (*Region) CausedBy(string) bool { return false }

func (r *Region) String() string {
	return fmt.Sprintf("%s %s version %d", r.ID, r.Range, r.Epoch.Version)
}

// A Route is a Region and, as far as the holder knows, the store that leads it.
type Route struct {
	*Region
	Leader StoreID
}

// A Stamp is the term and version under which a command took its snapshot.
type Stamp struct {
	Term    Term
	Version Version
}
