package gauge

import (
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// detector times each loss of the deadlock detector's graph. It is blind until a detector
// has heard of every transaction that holds one lock and wants another.
type detector struct {
	*Gauge
	store         txn.StoreID // zero while there is none
	absent, blind period
}

func (d *detector) observe(e sim.Event) {
	switch e := e.(type) {
	case event.Detector:
		if e.Active {
			d.moveTo(e.Store)
		} else if e.Store == d.store {
			d.moveTo(0)
		}
	case world.Changed:
		if crashes(e, d.store) {
			d.moveTo(0)
		}
	case event.Graph:
		if e.Store == d.store && d.blind.running {
			for _, edge := range e.Edges {
				if need := d.txns[edge.Waiter].want(edge.Key); need != nil {
					need.heard = true
				}
			}
		}
	}
	if d.ended || d.store != 0 {
		d.close(&d.absent, &d.DetectorAbsences)
		if d.blind.running && (d.ended || d.heardAll()) {
			d.close(&d.blind, &d.DetectorBlindFor)
		}
	}
}

func (d *detector) moveTo(store txn.StoreID) {
	d.store = store
	d.open(&d.absent)
	d.open(&d.blind)
	for _, x := range d.txns {
		for _, need := range x.wants {
			need.heard = false
		}
	}
	for _, c := range d.waits.cycles {
		c.Exposed = true
	}
}

func (d *detector) heardAll() bool {
	for _, x := range d.txns {
		if x.locked && slices.ContainsFunc(x.wants, func(need *want) bool { return !need.heard }) {
			return false
		}
	}
	return true
}
