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
	for _, start := range oldest(slices.Sorted(maps.Keys(c.commitTS))) {
		delete(c.commitTS, start)
		c.forgottenUpTo = max(c.forgottenUpTo, start)
	}
	for _, start := range oldest(slices.Sorted(maps.Keys(c.rolledBackPrimary))) {
		delete(c.rolledBackPrimary, start)
	}
	for _, start := range oldest(slices.Sorted(c.duties.Keys())) {
		c.duties.Delete(start)
	}
	for _, start := range oldest(slices.Sorted(c.transactions.Keys())) {
		c.transactions.Delete(start)
	}
}

// oldest returns those of some sorted start timestamps that Forget does not keep.
func oldest(sorted []txn.Timestamp) []txn.Timestamp {
	return sorted[:max(len(sorted)-keptByForget, 0)]
}
