package corpus

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/sim"
)

// A tally is what a search knows of one signal.
type tally struct {
	weight float64
	runs   int // that gave it
}

// A parent is a run that passed, and may be varied.
type parent struct {
	tape     Tape
	signals  []*tally
	events   uint64
	children int
}

// worth is the rarity of the run's signals, divided by its cost. It falls as other runs give those signals more often.
// So time goes to all signals alike, and not to those that the generator favours.
func (p *parent) worth() float64 {
	const (
		// A signal that has come once is not much rarer than one that has come twice.
		priorRuns = 3
		// Setting a run up and judging it takes about as long as this many events.
		fixedCost = 1000
		// A run may have given its signals by chance, so that no variation repeats them. Its worth halves after this many variations.
		halfLife = 10
	)
	rarity := 0.0
	for _, signal := range p.signals {
		rarity += signal.weight / float64(signal.runs+priorRuns)
	}
	return rarity / float64(p.events+fixedCost) / float64(p.children+halfLife)
}

// A population is the runs that a search may vary.
type population []*parent

// add drops the less worthy half when there are too many.
func (all *population) add(p *parent) {
	const most = 1024
	*all = append(*all, p)
	if len(*all) < most {
		return
	}
	worth := map[*parent]float64{}
	for _, each := range *all {
		worth[each] = each.worth()
	}
	slices.SortStableFunc(*all, func(a, b *parent) int { return cmp.Compare(worth[b], worth[a]) })
	*all = slices.Delete(*all, most/2, most)
}

// pick draws a sample of the parents, and returns the tape of the one with the most worth. That is usually among the best eight of all.
func (all *population) pick(random sim.Choices) Tape {
	const leastSample, mostSample, among = 8, 64, 8
	var best *parent
	var most float64
	for range min(max(len(*all)/among, leastSample), mostSample) {
		p := sim.Pick(random, *all...)
		worth := p.worth()
		if best == nil || worth > most {
			best, most = p, worth
		}
	}
	best.children++
	return best.tape
}
