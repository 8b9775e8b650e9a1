package generate

import (
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A leaderGuess says who should lead each of the first Regions, by the script so far. It only aims faults, so it may be wrong.
type leaderGuess struct {
	layout          node.Layout
	current, former []txn.StoreID
	// driver is the number of the placement driver that was last asked to lead, or zero.
	driver int
	// misroutePercent is the chance that a transaction is given a route to the current or the former leader.
	misroutePercent int
	// stalledPercent is the chance that the last transfer is taken not to have happened. It is zero until the round has set a trap.
	stalledPercent int
}

func newLeaderGuess(g *generator) leaderGuess {
	l := leaderGuess{
		layout:          node.Layout{Stores: g.cluster.Stores, Splits: g.cluster.Regions},
		misroutePercent: sim.Pick(g, 30, 90, 90),
	}
	for i := range len(l.layout.Splits) + 1 {
		l.current = append(l.current, l.layout.FirstLeader(i))
		l.former = append(l.former, 0)
	}
	return l
}

// guess returns the store that leads key's Region, or that still does if its last transfer is held up.
func (l *leaderGuess) guess(c sim.Choices, key txn.Key) txn.StoreID {
	i := l.layout.RegionOf(key)
	if l.former[i] != 0 && sim.Chance(c, l.stalledPercent) {
		return l.former[i]
	}
	return l.current[i]
}

func (l *leaderGuess) noteTransfer(t script.Transfer) {
	i := l.layout.RegionOf(t.Key)
	if l.current[i] != t.To {
		l.former[i] = l.current[i]
		l.current[i] = t.To
	}
}

// misroute sends clients to both sides of a change of leader. Left alone, they would all find the same one.
func (s *interleaving) misroute(client string, key txn.Key, reads bool) {
	// A deposed leader can do a writer no harm, but it may answer a reader. So readers mostly go to it, and writers do not.
	const usualSidePercent = 90
	l := &s.leaders
	i := l.layout.RegionOf(key)
	if l.former[i] == 0 || !s.chance(l.misroutePercent) {
		return
	}
	store := l.current[i]
	if reads == s.chance(usualSidePercent) {
		store = l.former[i]
	}
	s.add(script.Route{Client: client, Key: key, Store: store})
}
