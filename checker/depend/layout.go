package depend

import (
	"cmp"
	"slices"
)

// A layout is a graph of vertices in which every cycle is one that its level forbids.
//
// Under Snapshot a transaction has two vertices, its start and then its commit. An rw edge leads
// from a start to a commit, and any other from a commit to a start, so no path has two rw in a row.
// Otherwise a node is one vertex.
type layout struct {
	// split is how many transactions have two vertices. They come first.
	split id
	// The arcs that leave vertex v are arcs[offsets[v]:offsets[v+1]].
	offsets []id
	arcs    []arc
}

// An arc stands for an edge, or for none if it leads from a start to its commit.
type arc struct{ to, edge id }

func (a *analysis) layOut(edges []edge, level Level) *layout {
	l := &layout{}
	if level == Snapshot {
		l.split = id(len(a.Ops))
	}
	each := func(visit func(from, to, edge id)) {
		for txn := range l.split {
			visit(l.start(txn), l.commit(txn), none)
		}
		for i := range edges {
			switch e := &edges[i]; {
			case !level.counts(e):
			case e.kind == rw:
				visit(l.start(e.from), l.commit(e.to), id(i))
			default:
				visit(l.commit(e.from), l.start(e.to), id(i))
			}
		}
	}
	// A counting sort, in which offsets[v+1] moves from the start of v's arcs to their end.
	offsets := make([]id, a.nodes+l.split+2)
	each(func(from, _, _ id) { offsets[from+2]++ })
	for v := 1; v < len(offsets); v++ {
		offsets[v] += offsets[v-1]
	}
	l.arcs = make([]arc, offsets[len(offsets)-1])
	each(func(from, to, edge id) {
		l.arcs[offsets[from+1]] = arc{to, edge}
		offsets[from+1]++
	})
	l.offsets = offsets[:len(offsets)-1]
	return l
}

// counts reports whether an edge is part of the level's layout. That of ConsistentView has the cycles
// with no rw alone, and leaves those with one to singleMisses.
func (level Level) counts(e *edge) bool {
	switch {
	case level >= Snapshot:
		return true
	case level >= ReadAtomic:
		return e.kind != rw
	}
	return e.kind != rw && !e.presumed() && (e.kind != wr || level == ReadCommitted)
}

func (l *layout) start(node id) id  { return node + min(node, l.split) }
func (l *layout) commit(node id) id { return node + min(node+1, l.split) }
func (l *layout) node(vertex id) id { return vertex - min((vertex+1)/2, l.split) }
func (l *layout) vertices() id      { return id(len(l.offsets) - 1) }

// components are the strongly connected components of a layout.
type components struct {
	*layout
	// of numbers each vertex's component from 1, so that no arc leads to a higher number.
	of []id
	// knots holds the vertices of each component that has a cycle.
	knots [][]id
}

func (c components) cyclic() bool { return len(c.knots) > 0 }

// components is Tarjan's algorithm with a stack of its own, since a path can be millions long.
func (l *layout) components() components {
	type frame struct{ vertex, nextArc, number id }
	c := components{layout: l, of: make([]id, l.vertices())}
	low := make([]id, l.vertices())
	var path []frame
	var open []id
	var visited, closed id
	enter := func(v id) {
		visited++
		low[v] = visited
		path, open = append(path, frame{v, l.offsets[v], visited}), append(open, v)
	}
	// Most arcs lead to later transactions, so going backwards keeps the paths short.
	for root := l.vertices() - 1; root >= 0; root-- {
		if low[root] == 0 {
			enter(root)
		}
		for len(path) > 0 {
			f := &path[len(path)-1]
			v := f.vertex
			if f.nextArc < l.offsets[v+1] {
				w := l.arcs[f.nextArc].to
				if low[w] == 0 {
					enter(w) // this arc is looked at again on the way back
					continue
				}
				f.nextArc++
				if c.of[w] == 0 {
					low[v] = min(low[v], low[w])
				}
				continue
			}
			if low[v] == f.number {
				closed++
				i := len(open)
				for c.of[v] == 0 {
					i--
					c.of[open[i]] = closed
				}
				if len(open)-i > 1 {
					c.knots = append(c.knots, slices.Sorted(slices.Values(open[i:])))
				}
				open = open[:i]
			}
			path = path[:len(path)-1]
		}
	}
	slices.SortFunc(c.knots, func(a, b []id) int { return cmp.Compare(a[0], b[0]) })
	return c
}
