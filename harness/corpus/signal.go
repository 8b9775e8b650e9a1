package corpus

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// An Abstractor is a System that can say what each reply means for the objects of its protocol, such as transactions.
// The order of those steps in one object's life tells far more than the order of points on a machine.
type Abstractor interface {
	harness.System
	// Abstract calls step for each object that a reply is about. What must leave out names, values and
	// timestamps, so that like steps have one digest in all runs.
	Abstract(reply world.Message, step func(object, what sim.Digest))
}

// A signal is one thing that a run did.
type signal struct {
	kind          signalKind
	first, second sim.Digest
}

type signalKind uint8

const (
	// reachedSoOften is a probe, with the number of bits in its count of hits.
	reachedSoOften signalKind = iota
	// stepped is one step of some object. The others are two steps of one object.
	stepped
	rightAfter
	sometimeAfter
)

// weights make up for the numbers of signals. There are so many pairs of steps that a search would otherwise
// run only busy workloads, which give new pairs for ever but seldom a new step.
var weights = [...]float64{reachedSoOften: 8, stepped: 30, rightAfter: 1, sometimeAfter: 1}

// Signals collects what one run does.
type Signals struct {
	seen  map[signal]bool
	list  []signal
	lives map[sim.Digest]*life
}

// A life is the steps of one object so far.
type life struct {
	last     sim.Digest
	distinct []sim.Digest
}

// Collect makes a run with those options report to the Signals that it returns.
func Collect(system harness.System, options *harness.Options) *Signals {
	s := &Signals{seen: map[signal]bool{}, lives: map[sim.Digest]*life{}}
	step := s.step
	if abstractor, ok := system.(Abstractor); ok {
		options.Tap.Replied = func(_, _ world.Addr, reply world.Message) { abstractor.Abstract(reply, step) }
		return s
	}
	// The objects of any other system are its machines, and their steps are the points that they pass.
	options.Watch = func(_ sim.Time, site sim.Site, pass func()) {
		step(sim.Digest(0).WithText(site.At), sim.Digest(site.Point)+1)
		pass()
	}
	return s
}

func (s *Signals) addProbes(hits map[sim.Point]int) {
	// Beyond a handful of hits, a count only says that the run was long.
	const mostHits = 4
	for _, probe := range slices.Sorted(maps.Keys(hits)) {
		for size := range bits.Len(uint(min(hits[probe], mostHits))) {
			s.add(reachedSoOften, sim.Digest(probe), sim.Digest(size))
		}
	}
}

func (s *Signals) step(object, what sim.Digest) {
	l := s.lives[object]
	if l == nil {
		l = &life{}
		s.lives[object] = l
	}
	s.add(rightAfter, l.last, what)
	l.last = what
	if slices.Contains(l.distinct, what) {
		return
	}
	for _, earlier := range l.distinct {
		s.add(sometimeAfter, earlier, what)
	}
	s.add(stepped, what, 0)
	l.distinct = append(l.distinct, what)
}

func (s *Signals) add(kind signalKind, first, second sim.Digest) {
	one := signal{kind, first, second}
	if !s.seen[one] {
		s.seen[one] = true
		s.list = append(s.list, one)
	}
}
