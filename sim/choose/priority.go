package choose

import (
	"math"
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
)

// Priorities orders work in the manner of PCT (Burckhardt and others, ASPLOS 2010), and leaves draws to the seed.
//
// Each link, and each stage of each machine, is a lane with a random priority. The work of the highest lane goes first.
// At a few random turns, the lane that has just run drops below all others. So one lane can fall behind by a long
// chain of other events, which independent latencies almost never bring about.
type Priorities struct {
	sim.Seeded
	salt     sim.Digest
	maxDelay time.Duration
	changes  []int          // the turns at which a lane drops
	dropped  map[lane]int64 // their priorities, which are negative
	turn     int
}

type lane struct {
	from, at string
	stage    string
}

// NewPriorities returns a chooser for one run. It makes that many changes of priority within the first turns events.
// Work that is maxDelay behind goes next whatever its priority, so that a busy system still makes progress.
func NewPriorities(seed sim.Seed, changes, turns int, maxDelay time.Duration) *Priorities {
	random := seed.Stream("priorities")
	p := &Priorities{salt: sim.Digest(random.Uint64()), maxDelay: maxDelay, dropped: map[lane]int64{}}
	for range changes {
		p.changes = append(p.changes, random.IntN(max(turns, 1)))
	}
	return p
}

// Pick implements sim.Chooser.
func (p *Priorities) Pick(pending []sim.Pending) int {
	picked := p.highest(pending)
	p.turn++
	if slices.Contains(p.changes, p.turn-1) {
		p.dropped[laneOf(pending[picked])] = -int64(p.turn)
	}
	return picked
}

func (p *Priorities) highest(pending []sim.Pending) int {
	best, bestPriority := 0, int64(math.MinInt64)
	for i, event := range pending {
		if priority := p.priority(laneOf(event)); !event.Timer && priority > bestPriority {
			best, bestPriority = i, priority
		}
	}
	// A timer keeps its deadline: it goes ahead of work that is due after it.
	if timer := slices.IndexFunc(pending[:best], func(event sim.Pending) bool { return event.Timer }); timer >= 0 {
		best = timer
	}
	if pending[best].Due-pending[0].Due > p.maxDelay {
		return 0
	}
	return best
}

func (p *Priorities) priority(l lane) int64 {
	if low, ok := p.dropped[l]; ok {
		return low
	}
	return int64(p.salt.WithText(l.from).WithText(l.at).WithText(l.stage) >> 1)
}

func laneOf(event sim.Pending) lane {
	l := lane{from: event.Site.From, at: event.Site.At}
	if event.HasPoint && event.Site.Point.Kind() == sim.Stage {
		l.stage = event.Site.Point.String()
	}
	return l
}
