package invariant

import (
	"slices"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// resolution holds that no value is committed at or below a resolved timestamp that was published for its key.
// A replica that has served a stale read at that timestamp would have missed it.
//
// The promise is about keys, so it outlasts the leader that made it, and every split and merge.
type resolution struct {
	published []event.Resolved // the highest for each range
}

func (c *Checker) onResolved(e event.Resolved) {
	c.checkPublisherLeads(e)
	i := slices.IndexFunc(c.published, func(other event.Resolved) bool { return other.Region.Range == e.Region.Range })
	switch {
	case i < 0:
		c.published = append(c.published, e)
	case e.TS > c.published[i].TS:
		c.published[i] = e
	}
}

// checkAboveResolved follows the first replica to apply a batch.
func (c *Checker) checkAboveResolved(e *event.Applied) {
	if len(c.published) == 0 {
		return
	}
	g := c.group(e.Region)
	for i := range e.Batch.Modifies {
		m := &e.Batch.Modifies[i]
		if !commits(m) || m.Write.Type == txn.WriteLock {
			continue
		}
		g.commits = append(g.commits, loggedCommit{e.Index, m.Key, m.Write})
		for _, promise := range c.published {
			if m.Write.TS <= promise.TS && promise.Region.Contains(m.Key) {
				c.violate(CommitBelowResolved, on(m.Key, m.Write.Start), "%s has committed %q at %s, but %s had published %s as resolved to %s",
					c.Name(m.Write.Start), m.Key, m.Write.TS, promise.Store, promise.Region.ID, promise.TS)
			}
		}
	}
}
