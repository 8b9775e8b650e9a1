package invariant

// What was prepared for a Region as it was must not take effect in the Region as it is. So every change raises the
// epoch, a source takes no write while it merges, and a peer that does not lead takes no in-memory lock.

import (
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// fences is how far a group's log has got with a change.
type fences struct {
	// change is the kind of the last entry, if that must raise the epoch from changedFrom.
	change      event.EntryKind
	changing    bool
	changedFrom txn.Epoch
	merging     bool
}

// checkFences follows the first replica to apply an entry.
func (c *Checker) checkFences(g *group, e *event.Applied) {
	epoch := e.Region.Epoch
	raised := epoch.Version > g.changedFrom.Version || g.change == event.EntryChangePeer && epoch.ConfVer > g.changedFrom.ConfVer
	if g.changing && !raised {
		c.noteCause(FenceMissing, on(e.Region.Start), "%s has applied a %s to %s, and has kept its epoch", e.Store, g.change, e.Region.ID)
	}
	g.changing = false
	if e.Refused {
		return
	}
	switch e.Kind {
	case event.EntryEmpty, event.EntryTransferLeader:
	case event.EntryWrite:
		if g.merging {
			c.noteCause(FenceMissing, on(e.Region.Start), "%s has applied a write to %s after its PrepareMerge, so the target may never get it", e.Store, e.Region.ID)
		}
	default:
		g.change, g.changing, g.changedFrom = e.Kind, true, epoch
		g.merging = e.Kind == event.EntryPrepareMerge
	}
}

func (c *Checker) checkTableClosed(region txn.RegionID, state *event.PeerState) {
	if state.TableOpen && !state.Leads {
		c.noteCause(FenceMissing, about{}, "%s does not lead %s, but its table still takes in-memory locks", state.ID.Store(), region)
	}
}
