package store

import (
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

var (
	probeStaleServed   = sim.NewProbe("stale-read.served", "a replica serves a read alone, at or below its safe timestamp")
	probeStaleNotReady = sim.NewProbe("stale-read.not-ready", "a replica refuses a stale read that is above its safe timestamp")
)

// mostPendingStates bounds what a replica keeps while it is behind. Dropping a state only delays its safe timestamp.
const mostPendingStates = 128

// readProgress is how far a replica can serve reads alone. It is kept in memory only, and a new peer starts from zero.
type readProgress struct {
	// safeTS is the highest resolved timestamp whose entry the replica has applied.
	safeTS txn.Timestamp
	// pendingStates wait for their entries to be applied.
	pendingStates []readState
}

func (p *peer) onReadState(state readState) {
	if p.region != nil && len(p.pendingStates) < mostPendingStates {
		p.pendingStates = append(p.pendingStates, state)
		p.advanceSafeTS()
	}
}

// advanceSafeTS takes the states whose entries have been applied. One from another version of the Region may not cover
// its keys, and is dropped.
func (p *peer) advanceSafeTS() {
	if len(p.pendingStates) == 0 {
		return
	}
	p.pendingStates = slices.DeleteFunc(p.pendingStates, func(state readState) bool {
		applied := state.index <= p.applied
		if applied && state.region.Epoch.Version == p.Version() {
			p.setSafeTS(max(p.safeTS, state.ts))
		}
		return applied
	})
}

// forgetSafeTS follows a merge, or a snapshot that may hold one: the safe timestamp says nothing of the keys gained.
func (p *peer) forgetSafeTS() { p.setSafeTS(0) }

func (p *peer) setSafeTS(ts txn.Timestamp) {
	changed := ts != p.safeTS
	p.safeTS = ts
	if changed && p.store.host.Traced() {
		p.store.host.Emit(event.SafeTS{Peer: p.event(), TS: ts})
	}
}

func isStaleRead(request *txn.Request) bool {
	_, reads := request.Command.(*txn.Read)
	return reads && request.StaleRead
}

func (p *peer) serveStaleRead(read pendingRead) {
	_, ts := read.request.Command.Subject()
	if ts > p.safeTS {
		p.store.host.Hit(probeStaleNotReady, read.request)
		read.fail(&txn.Error{Code: txn.DataIsNotReady, TS: p.safeTS})
		return
	}
	p.answerAsReplica(read, event.BelowSafeTS, probeStaleServed)
}
