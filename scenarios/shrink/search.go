package shrink

import (
	"slices"

	"github.com/txnsim/txnsim/scenarios/script"
)

// A tactic varies a descent. Each ends in a local minimum, and another tactic often finds a better one.
type tactic struct {
	// common is the number of failing seeds from which a candidate must keep them, and not just fail under one.
	common int
	// forwards removes early steps first, and pinEarly pins the race while more of the run is left to choose from.
	forwards, pinEarly bool
	// persistence multiplies the work spent on each excerpt of a recorded load. Zero starts from all of it.
	persistence uint64
}

var tactics = []tactic{
	{common: 15, persistence: 1},
	{common: 3, forwards: true, persistence: 5},
	{common: 15, pinEarly: true},
	{common: 2},
	{common: 15, forwards: true, pinEarly: true, persistence: 1},
}

// search descends by one tactic after another, until a result is short and fails under every seed.
func (z *shrinker) search() {
	const readable = 20
	z.tactic = tactics[0]
	z.removeDefects()
	origin, guilty := z.state, z.guilty
	winner, winning, unfinished := z.state, []int(nil), false
	for _, z.tactic = range tactics {
		z.state, z.best, z.guilty = origin, origin, guilty
		var cutShort bool
		z.within(70, func() { z.descend(); cutShort = z.exhausted() })
		z.state = z.best
		if rank := z.rank(readable); winning == nil || slices.Compare(rank, winning) < 0 {
			winner, winning, unfinished = z.state, rank, cutShort
		}
		if slices.Max(winning[:len(winning)-1]) == 0 || z.exhausted() {
			break
		}
	}
	// The last touches do most for a reader, so each has a reserve of its own.
	z.state, z.best, z.tactic = winner, winner, tactic{common: worthPinning}
	if z.guilty = z.passesWithoutDefects(z.s); unfinished {
		z.ceiling = z.spent + z.budget/3
		z.reduce()
	}
	z.state, z.ceiling = z.best, z.spent+z.budget/10
	z.tidy()
}

// rank lists the current scenario's flaws, gravest first, and then its length.
func (z *shrinker) rank(readable int) []int {
	flaw := func(present bool) int { return map[bool]int{true: 1}[present] }
	n := lines(z.s)
	return []int{flaw(generated(z.s)), max(n-2*readable, 0), Seeds - z.failing(), flaw(timed(z.s)), max(n-readable, 0), n}
}

// descend makes the steps explicit and few, and then makes the failure independent of the seed.
func (z *shrinker) descend() {
	z.pinned = false
	if generated(z.s) {
		z.within(30, z.makeExplicit)
	}
	z.within(45, func() {
		if !z.pinEarly {
			z.reduce()
			return
		}
		z.setBar()
		z.quickly(z.removeUnits)
	})
	z.pinned = true
	for round := 0; round < 3 && !generated(z.s) && (timed(z.s) || z.failing() < Seeds); round++ {
		gained := false
		z.within(15, func() { gained = z.pin() })
		if gained {
			z.common = min(z.common, worthPinning)
			z.within(15, z.reduce)
		}
		if z.s == z.best.s && z.failing() < Seeds {
			z.within(15, func() { gained = z.steady() || gained })
		}
		if !gained && round == 0 && timed(z.s) && z.s == z.best.s {
			// A plainer timetable may be easier to pin.
			z.within(15, z.reduce)
		} else if !gained {
			break
		}
	}
	if z.s != z.best.s {
		z.makeWritable()
	}
	z.reduce()
}

// makeExplicit gets rid of workloads and random faults. If one run cannot be replayed, that of another seed may be.
func (z *shrinker) makeExplicit() {
	if z.expand() {
		return
	}
	for _, other := range z.failures(z.s, 4) {
		if other.s.Seed != z.s.Seed && z.adopt(other) && z.expand() {
			return
		}
	}
}

// makeWritable gives a recorded load's clients names that a file can have. A link's stream follows its names, so it may take a new seed.
func (z *shrinker) makeWritable() {
	const seeds = 2000
	// Without this, all the work so far is lost, so it has a reserve.
	outer := z.ceiling
	z.ceiling = z.spent + z.budget/5
	z.tryAny(nameClients(z.s), seeds)
	z.ceiling = outer
}

// failing counts the seeds under which the current scenario fails. It is zero if that would cost too much.
func (z *shrinker) failing() int {
	if z.events > tooDear {
		return 0
	}
	if z.counted != z.s {
		_, z.failingSeeds = z.count(z.s, Seeds, 0)
		z.counted = z.s
	}
	return z.failingSeeds
}

// setBar keeps a failure that is common as common. To keep a rare one, any of several seeds will do.
func (z *shrinker) setBar() {
	const cheap = 10_000
	z.need, z.chances = 0, min(1+int(cheap/(z.events+runCost)), 8)
	if z.s == z.best.s && (z.events < dear || len(z.s.Steps) < 20) {
		if n := z.failing(); n >= z.common {
			z.need = n
		}
	}
}

// reduce repeats every pass until none has anything left to do.
func (z *shrinker) reduce() {
	// Passes that reorder can undo each other for ever, so only a few rounds may leave the length as it was.
	const short, patience = 60, 3
	for idle, before := 0, (*script.Scenario)(nil); before != z.s && idle < patience && !z.exhausted(); idle++ {
		if before != nil && len(z.s.Steps) < len(before.Steps) {
			idle = 0
		}
		before = z.s
		passes := []func(){z.hurry, z.removeUnits, z.removeSetUp, z.removeSteps}
		if z.events > dear {
			// Such a run is mostly Regions that tick, or clients that poll, and the set-up decides both.
			passes[1], passes[2] = passes[2], passes[1]
		}
		for _, pass := range passes {
			z.setBar()
			z.quickly(pass)
		}
		if len(z.s.Steps) > short && before != z.s {
			continue
		}
		if timed(z.s) {
			z.startEarlier()
			// If its steps are yet to be put in sequence, their details can wait.
			if !z.pinned || z.s != z.best.s {
				continue
			}
		}
		z.setBar()
		for _, pass := range []func(){
			z.joinSleeps, z.sink, z.rulesToSleeps, z.simplifySteps, z.gather, z.flatten, z.mergeKeys, z.preload, z.restoreTimeouts,
		} {
			z.quickly(pass)
		}
		if before == z.s {
			z.removePairs()
		}
	}
}
