package shrink

// A partition or a crash is often needed only because its election keeps some steps waiting, and lets them go in a
// lucky order. No rule can pin that order, since under each seed the clients ask other servers, and more or less often.
// But the script can take the steps in the order in which they took effect, and then do without the fault.

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
)

// replaysWithoutWaits returns plans in which each client's step starts only when a server began to work on it.
// They lack all faults but rules, or only those that were over by the end, or none.
func (s *Search) replaysWithoutWaits(r recording, setUp *harness.Plan) (plans []*harness.Plan) {
	if s.guide.Serves == nil {
		return nil
	}
	r.entries = s.whenServed(r.entries)
	for _, plan := range s.replaysAtOnePace(r, setUp, holding{}) {
		var all, over []Group
		for _, episode := range episodes(plan) {
			first := plan.Steps[episode[0]]
			if _, isRule := harness.FaultOf[faults.Rule](first); isRule || !isFault(first) {
				continue
			}
			all = append(all, episode)
			if len(episode) > 1 {
				over = append(over, episode)
			}
		}
		for _, dropped := range slices.CompactFunc([][]Group{all, over, nil}, func(a, b []Group) bool { return len(a) == len(b) }) {
			plans = append(plans, dropDangling(WithoutGroups(plan, dropped...)))
		}
	}
	return plans
}

// whenServed moves each client's step to where a server first serves that client, if one does before its next step.
func (s *Search) whenServed(entries []entry) []entry {
	moved := slices.Clone(entries)
	unserved := map[string]int{} // from a client to the position of its step
	for i, e := range entries {
		if e.isStep() {
			if client := clientOf(e.step); client != "" && !e.isTriggeredStep() {
				unserved[client] = i
			}
			continue
		}
		position, waits := unserved[e.moment.By]
		if waits && s.guide.Serves(e.moment) {
			moved[position].at = e.at
			delete(unserved, e.moment.By)
		}
	}
	slices.SortStableFunc(moved, func(a, b entry) int { return cmp.Compare(a.at, b.at) })
	return moved
}
