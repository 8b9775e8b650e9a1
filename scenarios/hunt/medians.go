package hunt

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
)

// A Figure is a measurement. It is infinite if it is past the limit, as for a search that
// found nothing or a scenario that keeps its load, and NaN if it was not taken.
type Figure float64

// MarshalJSON writes null for a figure that is not finite.
func (f Figure) MarshalJSON() ([]byte, error) {
	if math.IsInf(float64(f), 0) || math.IsNaN(float64(f)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(f))
}

// Medians are taken over a defect's searches, or over the defects' own medians.
type Medians struct {
	Seeds         Figure `json:"seeds"`
	Seconds       Figure `json:"seconds"`
	Steps         Figure `json:"steps"`
	FailingSeeds  Figure `json:"failing_seeds"`
	ShrinkSeconds Figure `json:"shrink_seconds"`
}

// Overall returns the medians over the defects.
func Overall(results []*Result) Medians {
	return mediansOf(results, func(r *Result) Medians { return r.Medians })
}

func mediansOf[T any](items []T, figures func(T) Medians) Medians {
	median := func(pick func(Medians) Figure) Figure {
		var taken []Figure
		for _, item := range items {
			if f := pick(figures(item)); !math.IsNaN(float64(f)) {
				taken = append(taken, f)
			}
		}
		if len(taken) == 0 {
			return Figure(math.NaN())
		}
		slices.Sort(taken)
		return (taken[(len(taken)-1)/2] + taken[len(taken)/2]) / 2
	}
	return Medians{
		Seeds:         median(func(m Medians) Figure { return m.Seeds }),
		Seconds:       median(func(m Medians) Figure { return m.Seconds }),
		Steps:         median(func(m Medians) Figure { return m.Steps }),
		FailingSeeds:  median(func(m Medians) Figure { return m.FailingSeeds }),
		ShrinkSeconds: median(func(m Medians) Figure { return m.ShrinkSeconds }),
	}
}

func (s Search) figures() Medians {
	over, none := Figure(math.Inf(1)), Figure(math.NaN())
	m := Medians{over, over, none, none, none}
	if s.Failure == nil {
		return m
	}
	m.Seeds = Figure(s.Seeds)
	m.Seconds = Figure(s.Seconds)
	if shrunk := s.Failure.Shrunk; shrunk != nil {
		m.Steps = Figure(shrunk.Steps)
		m.FailingSeeds = Figure(shrunk.FailingSeeds)
		m.ShrinkSeconds = Figure(s.ShrinkSeconds)
	}
	if s.KeepsLoad {
		m.Steps = over
	}
	return m
}

func (r *Result) summarise() {
	r.Medians = mediansOf(r.Searches, Search.figures)
	seen := map[string]int{}
	var shrunk []Search
	for _, s := range r.Searches {
		f := s.Failure
		if f == nil {
			continue
		}
		seen[f.Kind]++
		if seen[f.Kind] > seen[r.Kind] {
			r.Kind, r.Checker = f.Kind, f.Checker
		}
		if f.Shrunk != nil {
			shrunk = append(shrunk, s)
		}
	}
	if shrunk == nil {
		return
	}
	r.Best = slices.MinFunc(shrunk, func(a, b Search) int {
		x, y := a.figures(), b.figures()
		if a.KeepsLoad != b.KeepsLoad {
			return cmp.Compare(x.Steps, y.Steps)
		}
		return cmp.Or(cmp.Compare(y.FailingSeeds, x.FailingSeeds), cmp.Compare(x.Steps, y.Steps))
	}).Failure.Scenario
}
