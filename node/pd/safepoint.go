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
	byClient          []hold
	holdsUnknownUntil time.Duration
}

type hold struct {
	start txn.Timestamp
	until time.Duration
}

func (pd *PD) hold(client world.Addr, start txn.Timestamp) {
	if missing := int(client) + 1 - len(pd.byClient); missing > 0 {
		pd.byClient = append(pd.byClient, make([]hold, missing)...)
	}
	pd.byClient[client] = hold{start, pd.host.Now() + holdLifetime}
}

func (pd *PD) dropHold(client world.Addr, start txn.Timestamp) {
	if int(client) < len(pd.byClient) && pd.byClient[client].start == start {
		pd.byClient[client].until = 0
	}
}

func (pd *PD) advanceSafePoint(to world.Sender, request *txn.PDRequest, now txn.Timestamp) {
	wanted := (now.Physical() - min(now.Physical(), txn.ToMillis(pd.config.GCLifeTime))).Timestamp()
	allowed := wanted
	for _, h := range pd.byClient {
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
