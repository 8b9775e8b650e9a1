package deadlock

import (
	"slices"
	"testing"
	"time"

	"github.com/txnsim/txnsim/txn"
)

func wait(waiter, holder txn.Timestamp, key txn.Key) txn.WaitFor {
	return txn.WaitFor{Waiter: waiter, Holder: holder, Key: key}
}

func graphOf(waits ...txn.WaitFor) *graph {
	g := &graph{edges: map[txn.Timestamp][]*edge{}, lifetime: time.Second}
	for _, w := range waits {
		g.add(w, 0)
	}
	return g
}

func same(t *testing.T, what string, got []txn.WaitFor, want ...txn.WaitFor) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestTheClosingWaitGetsTheChainAndNoEdge(t *testing.T) {
	edges := []txn.WaitFor{wait(1, 4, "dead end"), wait(1, 2, "b"), wait(2, 3, "c")}
	g := graphOf(edges...)
	same(t, "cycle", g.add(wait(3, 1, "a"), 0), wait(1, 2, "b"), wait(2, 3, "c"), wait(3, 1, "a"))
	same(t, "graph", g.all(), edges...)
}

func TestTwoPathsToOneHolderAreNoCycle(t *testing.T) {
	g := graphOf(wait(1, 2, "b"), wait(1, 3, "c"), wait(2, 4, "d"), wait(3, 4, "d"))
	same(t, "cycle", g.add(wait(5, 1, "a"), 0))
}

func TestAnEdgeLastsUntilItsLastKeyIsCleanedUp(t *testing.T) {
	g := graphOf(wait(1, 2, "b"), wait(1, 2, "c"), wait(1, 2, "b"))
	g.remove(wait(1, 2, "b"))
	same(t, "cycle", g.add(wait(2, 1, "a"), 0), wait(1, 2, "c"), wait(2, 1, "a"))
	g.remove(wait(1, 2, "c"))
	same(t, "graph", g.all())
}

func TestAnEdgeAgesFromItsLastRefresh(t *testing.T) {
	g := graphOf(wait(1, 2, "b"), wait(7, 8, "unreached"))
	g.add(wait(1, 2, "b"), time.Second)
	same(t, "cycle at the edge's last moment", g.add(wait(2, 1, "a"), 2*time.Second), wait(1, 2, "b"), wait(2, 1, "a"))
	same(t, "cycle after it", g.add(wait(2, 1, "a"), 2*time.Second+1))
	same(t, "graph", g.all(), wait(2, 1, "a"), wait(7, 8, "unreached"))
}

func TestARefreshDoesNotSearch(t *testing.T) {
	g := graphOf(wait(1, 2, "b"), wait(2, 3, "c"))
	g.edges[3] = []*edge{{holder: 1, keys: []txn.Key{"a"}}}
	same(t, "cycle", g.add(wait(1, 2, "b"), 0))
}
