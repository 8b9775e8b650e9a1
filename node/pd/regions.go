package pd

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// An entry is the latest report of a Region.
type entry struct {
	Report
	heard time.Duration
}

func (s *state) find(key txn.Key) *entry {
	if i := txn.Upto(s.regions, key); i > 0 && s.regions[i-1].Contains(key) {
		return s.regions[i-1]
	}
	return nil
}

// heir returns the Region itself, or the one that it has become part of, or nil if that is not known.
func (s *state) heir(id txn.RegionID) *entry {
	if i := slices.IndexFunc(s.regions, func(e *entry) bool { return e.ID == id || slices.Contains(e.Absorbed, id) }); i >= 0 {
		return s.regions[i]
	}
	return nil
}

func (pd *PD) onHeartbeat(from world.Addr, h *Heartbeat) {
	for _, report := range h.Reports {
		pd.record(report)
		if report.Merging.ID != 0 {
			pd.watchMerge(report)
		}
	}
	if h.Periodic && pd.published != 0 {
		pd.host.Send(from, txn.Collect{SafePoint: pd.published})
	}
	for _, t := range pd.watchers {
		t.Wake()
	}
}

// record replaces what the report overlaps, unless any of that is newer. Versions only rise along a key's history.
func (pd *PD) record(report Report) {
	first, last := txn.Overlap(pd.regions, report.Range)
	for _, known := range pd.regions[first:last] {
		sameRegion := known.ID == report.ID
		if known.Epoch.Version > report.Epoch.Version || sameRegion && (known.Epoch.After(report.Epoch) || known.Term > report.Term) {
			return
		}
	}
	pd.regions = slices.Replace(pd.regions, first, last, &entry{report, pd.host.Now()})
}

// watchMerge ends a merge whose target has left the epoch at which CommitMerge could apply.
func (pd *PD) watchMerge(source Report) {
	switch target := pd.heir(source.Merging.ID); {
	case target == nil:
	case slices.Contains(target.Absorbed, source.ID):
		pd.onDoubt(Doubt{Region: source.ID, Peer: source.PeerOn(source.Leader).ID})
	case target.ID != source.Merging.ID, target.Epoch.After(source.Merging.Epoch):
		pd.order(source.Route, Order{Kind: event.EntryRollbackMerge})
	}
}

func (pd *PD) onDoubt(d Doubt) {
	e := pd.heir(d.Region)
	if d.Gone = e != nil && (e.ID != d.Region || e.Epoch.ConfVer > d.ConfVer && e.PeerOn(d.Peer.Store()).ID != d.Peer); d.Gone {
		pd.host.Send(d.Peer.Store().Addr(), d)
	}
}

func (pd *PD) order(route txn.Route, o Order) {
	o.Region, o.Epoch = route.ID, route.Epoch
	pd.host.Send(route.Leader.Addr(), &o)
}
