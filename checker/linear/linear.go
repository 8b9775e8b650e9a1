// Package linear checks that single-key operations are linearizable: that each can be given one
// moment between its call and its return, so that in that order every result is right.
//
// A key whose writes are all distinct is decided by sorting. For any other, the search is Porcupine's.
// Its cost grows quickly with length and concurrency, so each key is searched alone,
// in pieces, and within a budget of steps.
package linear

import (
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/report"
)

// DefaultBudget is the steps that one search may take: a few seconds, and under a gigabyte.
const DefaultBudget = 100_000_000

// Check judges a valid register or key-value history, and reports the first anomaly of each key.
// A budget of 0 means [DefaultBudget].
func Check(h history.History, budget int64) report.Result {
	found := report.NewBuilder(h)
	for _, key := range byKey(h) {
		if d := newDistinctCheck(h, key, found); d != nil {
			d.run()
			continue
		}
		for _, p := range piecesOf(h, key) {
			s := judge(h, p, budget)
			if s == nil {
				continue
			}
			if !s.exhausted() {
				explain(h, s, found)
				break
			}
			found.Inconclusive(fmt.Sprintf("the search%s ran out of its %d steps, among %d operations from %s on",
				ofKey(h, p), s.budget, len(p.ops), h.Name(p.ops[0].position)))
			// Once the verdict is certain, more searches of this size would only add examples.
			if found.Failed() {
				return found.Result()
			}
		}
	}
	return found.Result()
}

// judge returns nil if a piece is linearizable, and otherwise the search that failed or was exhausted.
func judge(h history.History, p piece, budget int64) *search {
	s := newSearch(p, budget)
	if s.run() {
		return nil
	}
	if s.exhausted() && h.Workload == history.Register {
		if loose := loosen(p); len(loose.spare) > 0 {
			for _, part := range cut(loose) {
				if easier := newSearch(part, budget); !easier.run() && !easier.exhausted() {
					return easier
				}
			}
		}
	}
	return s
}

// explain shows where the longest legal order that the search found comes to a stop.
func explain(h history.History, s *search, found *report.Builder) {
	const most = 6
	var order []*op
	placed := map[*op]bool{}
	for at := s.deepest; at != nil && at.op != nil; at = at.previous {
		order = append(order, at.op)
		placed[at.op] = true
	}
	slices.Reverse(order)
	var stuck *op
	for _, o := range s.ops {
		if !placed[o] && !o.optional && (stuck == nil || o.deadline < stuck.deadline) {
			stuck = o
		}
	}
	value, last := s.initial, s.setter
	for _, o := range order {
		value, _ = o.apply(value)
		if o.verb != history.Reads {
			last = o
		}
	}
	value = s.notation.display(value)
	shown := []int{stuck.position}
	since := "its initial value"
	if last != nil {
		shown = append(shown, last.position)
		since = "as of " + h.Name(last.position)
	}
	for _, o := range slices.Backward(s.ops) {
		if o != stuck && o != last && len(shown) < most && o.call <= stuck.deadline && stuck.call <= o.deadline {
			shown = append(shown, o.position)
		}
	}
	found.Add(report.NotLinearizable, shown, fmt.Sprintf(
		"No order of the operations%s fits. The longest that does leaves %s (%s), and cannot go on to %s: %v.",
		ofKey(h, s.piece), value, since, h.Name(stuck.position), &h.Ops[stuck.position]))
}

func ofKey(h history.History, p piece) string {
	if key := h.Ops[p.ops[0].position].Steps[0].Key; !key.IsNil() {
		return " on key " + key.String()
	}
	return ""
}
