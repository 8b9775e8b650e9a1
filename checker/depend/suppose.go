package depend

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/report"
)

// supposeEffort bounds the edges that trying the open orders may visit. Deciding them is NP-complete,
// so this settles small histories, and adds a constant to the cost of large ones.
const supposeEffort = 1_000_000

// A span is a key's versions from head to tail, which are known to have no other among them.
type span struct{ head, tail id }

// A supposition tries the orders that inference left open among each key's spans.
type supposition struct {
	*analysis
	open   [][]span
	effort int
	// deadEnd holds the edges of the first choices that closed a cycle, and deadEnds counts such choices.
	deadEnd  []edge
	deadEnds int
}

// suppose reports whether it could decide if some order fits. If none does, it adds the anomaly.
func (a *analysis) suppose(open [][]span) bool {
	for _, spans := range open {
		for _, sp := range spans {
			a.hub(sp.tail) // now, so that taking a choice back leaves it whole
		}
	}
	s := &supposition{analysis: a, open: open, effort: supposeEffort}
	if s.fits() {
		return true
	}
	if s.effort < 0 {
		return false
	}
	for cycle := range a.shortCycles(s.deadEnd, a.model.Level, make([]bool, a.nodes)) {
		a.reportCycle(report.CyclicVersions, fmt.Sprintf(
			"The history leaves the order of some writes open, but each of the %d ways to choose closes a cycle. In one, ", s.deadEnds), cycle)
		break
	}
	return true
}

// fits reports whether the choices so far can be completed without a cycle, and the effort sufficed.
func (s *supposition) fits() bool {
	if s.effort -= len(s.edges) + int(s.nodes); s.effort < 0 {
		return false
	}
	schedule := s.layOut(s.edges, s.model.Level).components()
	if schedule.cyclic() {
		if s.deadEnds++; s.deadEnd == nil {
			s.deadEnd = slices.Clone(s.edges)
		}
		return false
	}
	x, y, clash := s.clash(schedule)
	if !clash {
		return true
	}
	if s.byLikelihood(s.versions[x.head].writer, s.versions[y.head].writer) > 0 {
		x, y = y, x
	}
	known := len(s.edges)
	for _, choice := range [][2]span{{x, y}, {y, x}} {
		s.edges = s.edges[:known]
		if s.precede(edge{older: choice[0].tail, newer: choice[1].head, basis: bySupposition}); s.fits() {
			return true
		}
	}
	return false
}

// clash finds two spans of a key that the schedule interleaves. Without one, it is a legal execution.
func (s *supposition) clash(c components) (x, y span, found bool) {
	for _, spans := range s.open {
		s.sortSpans(spans, c)
		for i := 1; i < len(spans); i++ {
			x, y = spans[i-1], spans[i]
			next := s.versions[y.head].writer
			found = !c.before(c.commit(s.versions[x.tail].writer), c.start(next))
			for reader := range s.readers(x.tail) {
				found = found || !c.before(c.start(reader), c.commit(next))
			}
			if found {
				return x, y, true
			}
		}
	}
	return x, y, false
}

func (a *analysis) sortSpans(spans []span, c components) {
	committed := func(sp span) id { return c.of[c.commit(a.versions[sp.head].writer)] }
	slices.SortFunc(spans, func(x, y span) int { return int(committed(y) - committed(x)) })
}

// byLikelihood orders two transactions by the middles of their lives, as most stores commit them.
func (a *analysis) byLikelihood(t, u id) int {
	middle := func(op *history.Op) int64 { return op.Call + max(0, op.Return-op.Call)/2 }
	return cmp.Or(cmp.Compare(middle(&a.Ops[t]), middle(&a.Ops[u])), cmp.Compare(t, u))
}
