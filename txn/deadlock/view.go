package deadlock

import (
	"slices"

	"github.com/txnsim/txnsim/txn"
)

// Has reports whether the graph has a wait. It is for checkers.
func (d *Detector) Has(wait txn.WaitFor) bool {
	return slices.ContainsFunc(d.graph.edges[wait.Waiter], func(e *edge) bool { return e.holder == wait.Holder && slices.Contains(e.keys, wait.Key) })
}
