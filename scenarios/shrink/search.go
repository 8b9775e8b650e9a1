package shrink

import "github.com/txnsim/txnsim/scenarios/script"

// search has three stages: make the steps explicit and few, make the failure independent of the seed, and tidy up.
func (z *shrinker) search() {
	z.removeDefects()
	if generated(z.s) {
		z.within(20, z.makeExplicit)
	}
	z.within(35, z.reduce)
	if z.s != z.best.s {
		z.within(10, z.makeWritable)
	}
	for range 3 {
		if generated(z.s) || !timed(z.s) && z.failing() == Seeds {
			break
		}
		before, gained := z.best, false
		z.within(15, func() { gained = !timed(z.s) && z.steady() })
		if timed(z.s) || z.failing() < Seeds {
			z.within(25, func() { gained = z.pin() || gained })
		}
		if !gained {
			break
		}
		// A plain sequence that fails under every seed is worth some steps, but not any number.
		const slack = 12
		if z.within(25, z.reduce); len(z.s.Steps) > 2*len(before.s.Steps)+slack {
			z.state, z.best = before, before
			break
		}
	}
	// Names are cheap, and come last, so they have a reserve of their own.
	z.state, z.ceiling = z.best, z.spent+budget/10
	z.tidy()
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
	z.tryAny(nameClients(z.s), seeds)
}

// failing counts the seeds under which the current scenario fails.
func (z *shrinker) failing() int {
	if z.counted != z.s {
		_, z.failures20 = z.count(z.s, Seeds, 0)
		z.counted = z.s
	}
	return z.failures20
}

// setBar keeps a failure that is common as common. To keep a rare one, any of several seeds will do.
func (z *shrinker) setBar() {
	const common, cheap = 15, 10_000
	z.need, z.chances = 0, min(1+int(cheap/(z.events+runCost)), 8)
	if !timed(z.s) && z.events < 100*cheap {
		if n := z.failing(); n >= common {
			z.need = n
		}
	}
}

// reduce repeats every pass until none has anything left to do.
func (z *shrinker) reduce() {
	const short = 60
	for before := (*script.Scenario)(nil); before != z.s && !z.exhausted(); {
		before = z.s
		for _, pass := range []func(){z.removeSteps, z.removeSetUp} {
			z.setBar()
			pass()
		}
		if len(z.s.Steps) > short && before != z.s {
			continue
		}
		if timed(z.s) {
			z.startEarlier()
			// Its steps will be put in sequence, so their details can wait.
			if z.s != z.best.s {
				continue
			}
		}
		z.setBar()
		for _, pass := range []func(){z.joinSleeps, z.sink, z.simplifySteps, z.gather, z.flatten, z.mergeKeys, z.preload, z.restoreTimeouts} {
			pass()
		}
		if before == z.s {
			z.removePairs()
		}
	}
}
