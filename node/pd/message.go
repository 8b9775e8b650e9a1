package pd

import (
	"fmt"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

var (
	reportPoint = sim.NewPoint(sim.Message, "PD.report", "a store's heartbeat or question reaches the placement driver")
	orderPoint  = sim.NewPoint(sim.Message, "PD.order", "the placement driver's order reaches a store")
)

// A MergeTarget is the Region that a merging source is to join, and the epoch that it must still have.
type MergeTarget struct {
	ID    txn.RegionID
	Epoch txn.Epoch
}

// A Report is a leader's account of its Region.
type Report struct {
	txn.Route
	Term    txn.Term    // zero for a new Region that has had no election
	Merging MergeTarget // zero unless it is the source of a merge
}

// A Heartbeat carries a store's reports. The placement driver answers a periodic one with a txn.Collect.
type Heartbeat struct {
	Reports  []Report
	Periodic bool
}

// Label implements world.Message.
func (h *Heartbeat) Label() world.Label {
	return world.Label{Point: reportPoint, Content: sim.Digest(len(h.Reports))}
}

func (h *Heartbeat) String() string { return fmt.Sprintf("heartbeat for %d Regions", len(h.Reports)) }

// A Doubt is the question of a peer that has long heard from no leader: does it still belong?
// The placement driver sends it back, with Gone set, if it does not.
type Doubt struct {
	Region  txn.RegionID
	Peer    txn.PeerID
	ConfVer uint64 // at which it was a member
	Gone    bool
}

// Label implements world.Message.
func (d Doubt) Label() world.Label {
	if d.Gone {
		return world.Label{Point: orderPoint, Content: sim.Digest(d.Peer)}
	}
	return world.Label{Point: reportPoint, Content: sim.Digest(d.Peer)}
}

// An Order asks a Region's leader for an admin command, and is also that command's Raft entry.
// It holds only at Epoch, so a late or repeated one does nothing.
type Order struct {
	Kind   event.EntryKind // EntryFence asks for a transfer
	Region txn.RegionID
	Epoch  txn.Epoch
	Peer   txn.Peer    // to hand over to, or as it is to be after a ChangePeer
	Remove bool        // ChangePeer
	Child  *txn.Region // Split: the new Region's ID, start and peers
	Target MergeTarget // PrepareMerge
	Source []byte      // CommitMerge: the source's replica, as PrepareMerge left it
}

// Label implements world.Message.
func (o *Order) Label() world.Label {
	return world.Label{Point: orderPoint, Content: sim.Digest(o.Region).With(uint64(o.Kind))}
}

func (o *Order) String() string { return fmt.Sprintf("order for %s: %s", o.Region, o.Kind) }
