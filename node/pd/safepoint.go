package pd

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

var probeHeldBack = sim.NewProbe("gc.held-back", "a live transaction holds the safe point back")

// holdLifetime is how long a transaction holds the safe point back if its client does not renew the hold.
const holdLifetime = 30 * time.Second

// holds are the start timestamps of live transactions, which the safe point must not pass. They are kept in memory
// only, so under a new leader the safe point stays where it is for one holdLifetime, in which every live client renews
// its hold.
type holds struct {
	// A machine can have several: those of its open transactions, and of a request for a start that came late or twice.
	byClient          [][]hold
	holdsUnknownUntil time.Duration
}

type hold struct {
	start txn.Timestamp
	until time.Duration
}

func (pd *PD) hold(client world.Addr, start txn.Timestamp) {
	if missing := int(client) + 1 - len(pd.byClient); missing > 0 {
		pd.byClient = append(pd.byClient, make([][]hold, missing)...)
	}
	pd.dropHold(client, start)
	pd.byClient[client] = append(pd.byClient[client], hold{start, pd.host.Now() + holdLifetime})
}

// dropHold ends one of a client's holds, and forgets those that have expired.
func (pd *PD) dropHold(client world.Addr, start txn.Timestamp) {
	if int(client) < len(pd.byClient) {
		now := pd.host.Now()
		pd.byClient[client] = slices.DeleteFunc(pd.byClient[client], func(h hold) bool { return h.start == start || h.until <= now })
	}
}

func (pd *PD) advanceSafePoint(to world.Sender, request *txn.PDRequest, now txn.Timestamp) {
	wanted := (now.Physical() - min(now.Physical(), txn.ToMillis(pd.config.GCLifeTime))).Timestamp()
	allowed := wanted
	for _, h := range slices.Concat(pd.byClient...) {
		if h.until > pd.host.Now() {
			allowed = min(allowed, h.start-1)
		}
	}
	if allowed < wanted {
		pd.host.Hit(probeHeldBack, nil)
	}
	if pd.host.Now() >= pd.holdsUnknownUntil {
		pd.tenure.advancedSafePoint = max(pd.tenure.advancedSafePoint, allowed)
	}
	due := slices.DeleteFunc(slices.Clone(pd.tenure.drops), func(d txn.Drop) bool { return d.TS > pd.tenure.advancedSafePoint })
	pd.replyOnceSaved(to, &txn.PDReply{Request: request, TS: pd.tenure.advancedSafePoint, Drops: due})
}

func (pd *PD) scheduleDrop(to world.Sender, request *txn.PDRequest, now txn.Timestamp) {
	drop := txn.Drop{Range: request.Range, TS: now}
	pd.tenure.drops = append(pd.tenure.drops, drop)
	pd.host.Emit(event.RangeDrop{Drop: drop})
	pd.replyOnceSaved(to, &txn.PDReply{Request: request, TS: now})
}

func (pd *PD) finishDrop(to world.Sender, request *txn.PDRequest) {
	var finished []txn.Drop
	if i := slices.IndexFunc(pd.tenure.drops, func(d txn.Drop) bool { return d.TS == request.TS }); i >= 0 {
		finished = append(finished, pd.tenure.drops[i])
		pd.tenure.drops = slices.Delete(pd.tenure.drops, i, i+1)
	}
	pd.save(func() {
		for _, drop := range finished {
			pd.host.Emit(event.RangeDrop{Drop: drop, Done: true})
		}
		pd.host.Reply(to, &txn.PDReply{Request: request})
	})
}
