package pd

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// A regionInfo is the latest report of a Region.
type regionInfo struct {
	Report
	reportedAt time.Duration
}

func (pd *PD) find(key txn.Key) *regionInfo {
	if i := txn.Upto(pd.regions, key); i > 0 && pd.regions[i-1].Contains(key) {
		return pd.regions[i-1]
	}
	return nil
}

// requested returns the Region that a GetRegion asks for, or nil.
func (pd *PD) requested(request *txn.PDRequest) *regionInfo {
	if !request.ByEnd {
		return pd.find(request.Range.Start)
	}
	region, _ := txn.ByEnd(pd.regions, request.Range.End)
	return region
}

// successor returns the Region with that ID, or the one that it has been merged into, or nil if neither is known.
func (pd *PD) successor(id txn.RegionID) *regionInfo {
	if i := slices.IndexFunc(pd.regions, func(e *regionInfo) bool { return e.ID == id || slices.Contains(e.Absorbed, id) }); i >= 0 {
		return pd.regions[i]
	}
	return nil
}

func (pd *PD) onHeartbeat(from world.Addr, h *Heartbeat) {
	for _, report := range h.Reports {
		pd.updateRegion(report)
		if report.Merging.ID != 0 && pd.hasLease() {
			pd.watchMerge(report)
		}
	}
	if h.Periodic && pd.hasLease() && pd.tenure.publishedSafePoint != 0 {
		pd.host.Send(from, txn.Collect{SafePoint: pd.tenure.publishedSafePoint})
	}
	pd.wakeOperators()
}

// updateRegion replaces the Regions that a report overlaps, unless one of them is newer. Every split or merge of a
// key's Region raises its version, so versions can be compared across Regions that overlap.
func (pd *PD) updateRegion(report Report) {
	first, last := txn.Overlap(pd.regions, report.Range)
	for _, known := range pd.regions[first:last] {
		sameRegion := known.ID == report.ID
		if known.Epoch.Version > report.Epoch.Version || sameRegion && (known.Epoch.After(report.Epoch) || known.Term > report.Term) {
			return
		}
	}
	pd.regions = slices.Replace(pd.regions, first, last, &regionInfo{report, pd.host.Now()})
}

// watchMerge acts on the report of a merging source. If the merge is done, the source is stale. If the target has left
// the epoch at which CommitMerge could apply, the merge can never be done, and is rolled back.
func (pd *PD) watchMerge(source Report) {
	target := pd.successor(source.Merging.ID)
	switch {
	case target == nil:
	case slices.Contains(target.Absorbed, source.ID):
		pd.onStalePeerCheck(StalePeerCheck{Region: source.ID, Peer: source.PeerOn(source.Leader).ID})
	case target.ID != source.Merging.ID, target.Epoch.After(source.Merging.Epoch):
		pd.sendAdminCmd(source.Route, AdminCmd{Kind: event.EntryRollbackMerge})
	}
}

func (pd *PD) onStalePeerCheck(check StalePeerCheck) {
	region := pd.successor(check.Region)
	if region == nil {
		return
	}
	merged := region.ID != check.Region
	// A peer that does not know since when it has been a member may be newer than this report.
	removed := check.ConfVer != 0 && region.Epoch.ConfVer > check.ConfVer && region.PeerOn(check.Peer.Store()).ID != check.Peer
	if merged || removed {
		check.Stale = true
		pd.host.Send(check.Peer.Store().Addr(), check)
	}
}

func (pd *PD) sendAdminCmd(route txn.Route, o AdminCmd) {
	o.Region, o.Epoch = route.ID, route.Epoch
	pd.host.Send(route.Leader.Addr(), &o)
}
