package choose

import (
	"errors"
	"slices"

	"github.com/txnsim/txnsim/sim"
)

// An Enumerator tries every order of a run's work, by running it again and again from the start:
//
//	var e choose.Enumerator
//	for e.Next() {
//		// Build the same run, with the same seed. Call SetChooser(&e), and run it.
//	}
//	// Check e.Err().
//
// It also tries every answer to the decisions of kind NetworkFault, NetworkHarm, DiskLoss and Option.
// The seed answers the rest. A timer fires only when no work is left.
//
// It skips orders that differ only in events that commute, by Godefroid's sleep sets. Once every run that goes on
// with some event has been tried, that event sleeps in the branches after it. It is not picked there until an
// event that does not commute with it has run, since up to then it could as well have gone first.
type Enumerator struct {
	// MaxFaults is how many messages a flaky network may harm in one run.
	MaxFaults int
	// KeepCommuting tries every order, even of events that commute.
	KeepCommuting bool

	path    []branch // the decisions of the current run
	started bool
	err     error

	// These start afresh with each run.
	depth     int
	faults    int
	asleep    []sim.Pending
	lastPick  int // the depth of the latest Pick, or -1
	redundant bool
}

// A branch is one decision on the path.
type branch struct {
	options int
	taken   int
	events  []sim.Pending // the options of a Pick
	// final has the events after which a run ended. Ending the run affects every machine, so they never sleep.
	final []sim.EventID
}

// errNotRepeatable is the error of runs that differ although they were given the same decisions.
var errNotRepeatable = errors.New("the same decisions gave different runs, so they cannot be enumerated")

// Next prepares the next run, and reports whether there is one.
func (e *Enumerator) Next() bool {
	if e.started && !e.backtrack() {
		return false
	}
	e.started = true
	e.depth, e.faults, e.asleep, e.lastPick, e.redundant = 0, 0, nil, -1, false
	return true
}

// Redundant reports whether the current run has turned out to repeat another, but for the order of events that commute.
// The caller can abandon it at once.
func (e *Enumerator) Redundant() bool { return e.redundant }

// Err returns why Next gave up before it had tried everything, or nil.
func (e *Enumerator) Err() error { return e.err }

// backtrack moves to the next option of the deepest decision that has one left.
func (e *Enumerator) backtrack() bool {
	if e.depth < len(e.path) {
		e.err = errNotRepeatable
	}
	if e.err != nil || len(e.path) == 0 {
		return false
	}
	if e.lastPick >= 0 && !e.redundant {
		b := &e.path[e.lastPick]
		b.final = append(b.final, b.events[b.taken].ID)
	}
	for len(e.path) > 0 {
		b := &e.path[len(e.path)-1]
		b.taken++
		if b.taken < b.options {
			return true
		}
		e.path = e.path[:len(e.path)-1]
	}
	return false
}

// Pick implements sim.Chooser.
func (e *Enumerator) Pick(pending []sim.Pending) int {
	awake := e.awake(pending)
	if len(awake) == 0 {
		e.redundant = true
	}
	b := e.follow(branch{options: len(awake), events: awake})
	if b == nil {
		return 0
	}
	e.lastPick = e.depth - 1
	picked := b.events[b.taken]
	if !e.KeepCommuting {
		for _, tried := range b.events[:b.taken] {
			if !slices.Contains(b.final, tried.ID) {
				e.asleep = append(e.asleep, tried)
			}
		}
		e.asleep = slices.DeleteFunc(e.asleep, func(p sim.Pending) bool { return !p.CommutesWith(picked) })
	}
	return slices.IndexFunc(pending, sameAs(picked))
}

// awake returns the work that does not sleep, or the timer if there is no work at all.
func (e *Enumerator) awake(pending []sim.Pending) []sim.Pending {
	onlyTimer := len(pending) == 1 && pending[0].Timer
	return slices.DeleteFunc(slices.Clone(pending), func(p sim.Pending) bool {
		return p.Timer && !onlyTimer || slices.ContainsFunc(e.asleep, sameAs(p))
	})
}

func sameAs(p sim.Pending) func(sim.Pending) bool {
	return func(other sim.Pending) bool { return other.ID == p.ID }
}

// Decide implements sim.Chooser.
func (e *Enumerator) Decide(d sim.Decision) uint64 {
	switch d.Kind {
	case sim.NetworkFault:
		if e.faults >= e.MaxFaults {
			return 0
		}
		answer := e.enumerate(d)
		e.faults += int(answer)
		return answer
	case sim.NetworkHarm, sim.DiskLoss, sim.Option:
		return e.enumerate(d)
	default:
		return d.Drawn
	}
}

func (e *Enumerator) enumerate(d sim.Decision) uint64 {
	b := e.follow(branch{options: int(d.N)})
	if b == nil {
		return 0
	}
	return uint64(b.taken)
}

// follow returns the path's next branch, and adds the fresh one if the path ends here.
// It returns nil once the rest of this run is of no interest.
func (e *Enumerator) follow(fresh branch) *branch {
	if e.redundant || e.err != nil {
		return nil
	}
	if e.depth == len(e.path) {
		e.path = append(e.path, fresh)
	}
	b := &e.path[e.depth]
	e.depth++
	sameEvent := func(a, b sim.Pending) bool { return a.ID == b.ID && a.Machine == b.Machine }
	if b.options != fresh.options || !slices.EqualFunc(b.events, fresh.events, sameEvent) {
		e.err = errNotRepeatable
		return nil
	}
	return b
}
