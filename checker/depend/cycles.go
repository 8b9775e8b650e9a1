package depend

import (
	"iter"
	"slices"
)

// searchEffort is how many arcs may be spent on shortening cycles, at each attempt to find some.
// The verdict never depends on it, and every knot yields a cycle whatever is left.
const searchEffort = 2_000_000

// explainCycles reports a short cycle from each knot. It tries the fewest kinds of edge first, since
// a cycle that needs less says more, and passes over a knot whose transactions it has already shown.
func (a *analysis) explainCycles(whole components) {
	knotted := make([]bool, a.nodes)
	for _, knot := range whole.knots {
		for _, v := range knot {
			knotted[whole.node(v)] = true
		}
	}
	// These levels each give their cycles a name of their own.
	levels := slices.DeleteFunc([]Level{ReadUncommitted, ReadCommitted, Snapshot}, func(l Level) bool { return l >= a.model.Level })
	levels = append(levels, a.model.Level)
	shown := make([]bool, a.nodes)
	for _, indirect := range []bool{false, true} {
		for order := range a.model.Order + 1 {
			var edges []edge
			for _, e := range a.edges {
				if knotted[e.from] && knotted[e.to] && e.order <= order && (indirect || !e.indirect) {
					edges = append(edges, e)
				}
			}
			if indirect && !slices.ContainsFunc(edges, func(e edge) bool { return e.indirect }) {
				continue
			}
			for _, level := range levels {
				for cycle := range a.shortCycles(edges, level, shown) {
					a.reportCycle(cycle)
				}
			}
		}
	}
}

// shortCycles yields a cycle from each knot that has no transaction shown, and marks those it shows.
func (a *analysis) shortCycles(edges []edge, level Level, shown []bool) iter.Seq[[]edge] {
	return func(yield func([]edge) bool) {
		c := a.layOut(edges, level).components()
		s := &search{components: c, txns: id(len(a.Ops)), effort: searchEffort, marks: make([]mark, c.vertices())}
		for _, knot := range c.knots {
			if slices.ContainsFunc(knot, func(v id) bool { return shown[c.node(v)] }) {
				continue
			}
			var cycle []edge
			for _, hop := range s.shortCycle(knot) {
				if hop.edge != none {
					cycle = append(cycle, edges[hop.edge])
				}
			}
			cycle = a.tidy(cycle)
			for _, e := range cycle {
				shown[e.from] = true
			}
			if !yield(cycle) {
				return
			}
		}
	}
}

// A search finds cycles with few transactions.
type search struct {
	components
	txns   id
	effort int
	round  id
	marks  []mark
}

// A mark says how a vertex was reached, if its round is the current one.
type mark struct{ round, from, arc id }

// shortCycle tries the knot's transactions as roots, those of the first cycle that it finds first.
func (s *search) shortCycle(knot []id) []arc {
	best, length := s.cycleThrough(knot[0], len(knot)+1)
	var roots []id
	for _, hop := range best {
		roots = append(roots, hop.to)
	}
	for _, root := range append(roots, knot...) {
		if length == 2 || s.effort <= 0 {
			break
		}
		if s.node(root) >= s.txns {
			continue
		}
		if cycle, n := s.cycleThrough(root, length); cycle != nil {
			best, length = cycle, n
		}
	}
	return best
}

// cycleThrough returns a shortest cycle through root, if it is shorter than limit. It searches breadth
// first, and an arc counts only if it is an edge that leaves a transaction.
func (s *search) cycleThrough(root id, limit int) ([]arc, int) {
	s.round++
	var layer []id
	reach := func(v, i id) (closes bool) {
		w := s.arcs[i].to
		s.effort--
		if s.of[w] == s.of[root] && s.marks[w].round != s.round {
			s.marks[w] = mark{s.round, v, i}
			layer = append(layer, w)
		}
		return w == root
	}
	free := func(v, i id) bool { return s.arcs[i].edge == none || s.node(v) >= s.txns }
	layer = append(layer, root)
	for length := 0; length < limit && len(layer) > 0; length++ {
		for n := 0; n < len(layer); n++ { // the layer grows by what it reaches for free
			for v, i := layer[n], s.offsets[layer[n]]; i < s.offsets[v+1]; i++ {
				if free(v, i) && reach(v, i) {
					return s.retrace(root), length
				}
			}
		}
		if length+1 == limit {
			break
		}
		previous := layer
		layer = nil
		for _, v := range previous {
			for i := s.offsets[v]; i < s.offsets[v+1]; i++ {
				if !free(v, i) && reach(v, i) {
					return s.retrace(root), length + 1
				}
			}
		}
	}
	return nil, 0
}

func (s *search) retrace(root id) []arc {
	cycle := []arc{s.arcs[s.marks[root].arc]}
	for v := s.marks[root].from; v != root; v = s.marks[v].from {
		cycle = append(cycle, s.arcs[s.marks[v].arc])
	}
	slices.Reverse(cycle)
	return cycle
}

// tidy turns a cycle that starts at a transaction into one with no waypoint and no transaction
// twice, which starts at its earliest transaction, and has one edge where several say the same.
func (a *analysis) tidy(cycle []edge) []edge {
	var direct []edge
	for _, e := range cycle {
		if int(e.from) >= len(a.Ops) {
			e.from = direct[len(direct)-1].from
			direct = direct[:len(direct)-1]
		}
		direct = append(direct, e)
	}
	direct = simplify(direct)
	// No merge crosses the start, so start where none is possible.
	for i := range direct {
		if !a.continues(direct[(i+len(direct)-1)%len(direct)], direct[i]) {
			direct = slices.Concat(direct[i:], direct[:i])
			break
		}
	}
	merged := []edge{direct[0]}
	for _, e := range direct[1:] {
		if last := &merged[len(merged)-1]; a.continues(*last, e) && last.from != e.to {
			last.to, last.newer = e.to, e.newer
		} else {
			merged = append(merged, e)
		}
	}
	first := slices.Index(merged, slices.MinFunc(merged, func(e, f edge) int { return int(e.from - f.from) }))
	return slices.Concat(merged[first:], merged[:first])
}

// simplify cuts a cycle that visits a transaction's start and commit separately. The part that
// leaves the commit and comes back to the start joins no two rw edges, so it is forbidden too.
func simplify(cycle []edge) []edge {
	leaves := map[id]int{}
	for j, e := range cycle {
		i, again := leaves[e.from]
		switch {
		case !again:
			leaves[e.from] = j
		case cycle[i].kind == rw:
			return simplify(slices.Concat(cycle[j:], cycle[:i]))
		default:
			return simplify(cycle[i:j])
		}
	}
	return cycle
}

// continues reports whether one sentence can stand for e and then f.
func (a *analysis) continues(e, f edge) bool {
	if e.kind != f.kind {
		return false
	}
	return e.kind == process || e.kind == realtime ||
		e.kind == ww && e.basis == byList && f.basis == byList &&
			a.versions[e.newer].final == a.versions[f.older].final && e.newer <= f.older
}
