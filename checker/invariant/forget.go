package invariant

import (
	"maps"
	"slices"

	"github.com/txnsim/txnsim/txn"
)

// keptByForget is how many log entries of each Region, and how many outcomes, Forget leaves.
const keptByForget = 1 << 15

// Forget bounds the checker's memory in a run that has no end. It drops the oldest log entries and outcomes,
// and a breach that involves one of those then goes unreported.
func (c *Checker) Forget() {
	for _, g := range c.groups {
		if g == nil || len(g.histories) <= keptByForget {
			continue
		}
		old := len(g.histories) - keptByForget
		g.histories = slices.Clone(g.histories[old:])
		g.first += txn.Index(old)
		g.forgotten = true
		g.commits = slices.DeleteFunc(g.commits, func(commit loggedCommit) bool { return commit.index < g.first })
	}
	c.forgottenUpTo = max(c.forgottenUpTo, forgetOldest(c.commitTS))
	forgetOldest(c.rolledBackPrimary)
	forgetOldest(c.duties)
	forgetOldest(c.transactions)
}

// forgetOldest returns the highest start timestamp that it has dropped, or zero.
func forgetOldest[V any](byStart map[txn.Timestamp]V) (last txn.Timestamp) {
	starts := slices.Sorted(maps.Keys(byStart))
	for _, start := range starts[:max(len(starts)-keptByForget, 0)] {
		delete(byStart, start)
		last = start
	}
	return last
}
