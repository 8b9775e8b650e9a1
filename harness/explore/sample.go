package explore

import (
	"slices"

	"github.com/txnsim/txnsim/sim"
)

// An order decides the moves of one run. It is the tree's next, or a sample.
type order interface {
	// choose calls faults, which costs more, only if it needs those moves too.
	choose(moves []move, faults func() []move) (*move, error)
	made(m *move, touched *footprint, destroyed []moveID)
}

// The tree changes the end of an order long before its start, so a search that is cut short would have seen little variety.
// Once it has run samplesAfter orders, it therefore adds a random one after every sampleEvery.
// Several shares have more variety by themselves, so each adds that many times fewer.
const (
	samplesAfter = 100
	sampleEvery  = 4
)

// A sample is a random order. Each move draws a priority when it first becomes possible, and the highest goes next.
// So one move can wait out many others, which an even choice at each turn would almost never let it do.
type sample struct {
	choices    sim.Choices
	priorities map[moveID]int
}

func newSample(choices sim.Choices) *sample { return &sample{choices, map[moveID]int{}} }

func (s *sample) choose(moves []move, faults func() []move) (*move, error) {
	const levels = 1 << 20
	// A fault draws anew at each turn, and is mostly passed over. Otherwise the first turns would use up all faults.
	const faultPercent = 3
	moves = slices.Concat(moves, faults())
	var best *move
	for i, m := range moves {
		_, drawn := s.priorities[m.id]
		switch {
		case m.isFault && sim.Chance(s.choices, faultPercent):
			s.priorities[m.id] = levels + s.choices.IntN(levels)
		case m.isFault:
			s.priorities[m.id] = -1
		case !drawn:
			s.priorities[m.id] = s.choices.IntN(levels)
		}
		if best == nil || s.priorities[m.id] > s.priorities[best.id] {
			best = &moves[i]
		}
	}
	return best, nil
}

func (*sample) made(*move, *footprint, []moveID) {}
