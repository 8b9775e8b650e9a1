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

// A Report is a leader's heartbeat for its Region.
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

func (h *Heartbeat) String() string { return fmt.Sprintf("heartbeat, regions=%d", len(h.Reports)) }

// A StalePeerCheck asks whether a peer that has long heard from no leader is still a member of its Region. If it is
// not, the placement driver sends the message back with Stale set, and the store destroys the peer.
type StalePeerCheck struct {
	Region  txn.RegionID
	Peer    txn.PeerID
	ConfVer uint64 // at which it was a member, or zero if it has no data and a restart has made it forget
	Stale   bool
}

// Label implements world.Message.
func (c StalePeerCheck) Label() world.Label {
	if c.Stale {
		return world.Label{Point: orderPoint, Content: sim.Digest(c.Peer)}
	}
	return world.Label{Point: reportPoint, Content: sim.Digest(c.Peer)}
}

// An AdminCmd asks a Region's leader for a transfer, a split, a merge or a change of membership, and is also the
// content of that command's Raft entry. It is valid only at Epoch, so a late or repeated one does nothing.
type AdminCmd struct {
	Kind   event.EntryKind
	Region txn.RegionID
	Epoch  txn.Epoch
	Peer   txn.Peer    // TransferLeader: the target. ChangePeer: the peer as it is to be
	Remove bool        // ChangePeer
	Child  *txn.Region // Split: the new Region's ID, start and peers
	Target MergeTarget // PrepareMerge
	Source []byte      // CommitMerge: the source's replica, as PrepareMerge left it
}

// Label implements world.Message.
func (c *AdminCmd) Label() world.Label {
	return world.Label{Point: orderPoint, Content: sim.Digest(c.Region).With(uint64(c.Kind))}
}

func (c *AdminCmd) String() string { return fmt.Sprintf("order for %s: %s", c.Region, c.Kind) }
