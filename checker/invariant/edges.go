package invariant

// The detector must forget a wait that has ended, or it reports deadlocks that are over.
//
// A false deadlock is legal, since the end of a wait can be lost, or can overtake its start. So an edge is judged only if
// its wait was long enough to rule that out, and nothing has kept the detector from hearing of its end.

import (
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/deadlock"
)

type edges struct {
	ended []endedWait // the oldest first
	// undelivered has the ends of waits that have been sent, and have not reached the detector.
	undelivered map[txn.WaitFor]bool
}

type endedWait struct {
	*wait
	at sim.Time
}

// shareEdge stops judging the edges of a transaction's waits for a key, and reports whether any wait still lasts.
func (c *Checker) shareEdge(edge txn.WaitFor) (lasts bool) {
	c.forgetEnded(edge)
	for _, w := range c.byWaiter[edge.Waiter] {
		if w.Key == edge.Key {
			w.sharesEdge, lasts = true, true
		}
	}
	return lasts
}

func (c *Checker) forgetEnded(edge txn.WaitFor) {
	c.ended = slices.DeleteFunc(c.ended, func(w endedWait) bool { return w.Waiter == edge.Waiter && w.Key == edge.Key })
}

func (c *Checker) onDetectorAsked(store txn.StoreID, request *deadlock.Request) {
	switch {
	case !request.CleanUp:
		c.forgetEnded(request.WaitFor)
	case store == c.detectorStore():
		delete(c.undelivered, request.WaitFor)
	}
}

// expectEdgeGone follows the answer to a wait. A fair waiter's edge moves from holder to holder, which the wire does not show.
func (c *Checker) expectEdgeGone(w *wait, command *txn.AcquirePessimisticLock) {
	if !w.fair && !w.sharesEdge && !command.FirstLock && c.Now()-w.since > 2*c.reportTime() {
		c.ended = append(c.ended, endedWait{w, c.Now()})
	}
}

func (c *Checker) checkEdgesGone() {
	for len(c.ended) > 0 && c.Now()-c.ended[0].at > c.reportTime() {
		w := c.ended[0]
		c.ended = c.ended[1:]
		if !c.undelivered[w.WaitFor] && c.withinReach(w.store, w.since) && c.View.DetectorHas(c.detectorStore(), w.WaitFor) {
			c.noteCause(WaitNotForgotten, on(w.Key, w.Waiter, w.Holder), "%s no longer waits for %s on %q, but the detector on %s still has that edge",
				c.Name(w.Waiter), c.Name(w.Holder), w.Key, c.detectorStore())
		}
	}
}
