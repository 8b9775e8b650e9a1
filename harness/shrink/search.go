package shrink

import "slices"

// readableLines is the length at which a result that fails under every seed is good enough.
const readableLines = 20

// A tactic varies a descent. Each descent ends in a local minimum, and another tactic often finds a better one.
type tactic struct {
	// commonFrom is the number of failing seeds from which a candidate must keep them, and not just fail under one.
	commonFrom int
	// keepSeeds, unless zero, is the number of seeds under which every candidate must fail, whatever that costs.
	keepSeeds int
	// earlyStepsFirst turns round the order in which steps are removed.
	earlyStepsFirst bool
	// pinEarly pins the race while more of the run is left to choose from.
	pinEarly bool
	// excerptEffort multiplies the work spent on each excerpt of a recorded workload. With zero, the descent starts from the whole run.
	excerptEffort uint64
}

// With a high commonFrom, a failure may become rare as its plan gets shorter. Pinning can often win the seeds back.
const (
	manySeeds = 15
	fewSeeds  = 3
	twoSeeds  = 2
)

var tactics = []tactic{
	{commonFrom: manySeeds, excerptEffort: 1},
	{commonFrom: fewSeeds, earlyStepsFirst: true, excerptEffort: 5},
	{commonFrom: manySeeds, pinEarly: true},
	{commonFrom: twoSeeds},
	{commonFrom: manySeeds, earlyStepsFirst: true, pinEarly: true, excerptEffort: 1},
}

// The most that each phase may use. They add up to more than the whole, because most phases end early.
const (
	descentShare        share = 70
	expansionShare      share = 30
	firstReductionShare share = 45
	pinningShare        share = 15 // for each part of a round
	// These are reserves, because without them the work before would be lost or hard to read.
	renamingShare      share = 20
	lastReductionShare share = 33
	tidyingShare       share = 10
)

// shrink returns the result of the search.
func (s *Search) shrink() *failure {
	s.tactic = tactics[0]
	s.removeDefects()
	best, cutShort := s.bestDescent()
	s.startFrom(best)
	s.tactic = tactic{commonFrom: worthPinning}
	if cutShort {
		s.budget.withReserve(lastReductionShare, s.reduceFully)
	}
	untidy := s.saved
	s.startFrom(untidy)
	s.budget.withReserve(tidyingShare, s.tidy)
	return s.noWorseThanInput(s.saved, untidy)
}

// bestDescent descends by one tactic after another, until a result is short and fails under every seed.
// It also reports whether the best descent ran out of budget.
func (s *Search) bestDescent() (best *failure, cutShort bool) {
	origin := s.current
	var bestRank rank
	for _, s.tactic = range tactics {
		s.startFrom(origin)
		ranOut := false
		s.budget.within(descentShare, func() {
			s.descend()
			ranOut = s.exhausted()
		})
		s.startFrom(s.saved)
		r := s.rank()
		if best == nil || r.betterThan(bestRank) {
			best, bestRank, cutShort = s.current, r, ranOut
		}
		if bestRank.flawless() || s.exhausted() {
			break
		}
	}
	return best, cutShort
}

// A rank measures a plan's flaws, the gravest first. Its length breaks ties.
type rank struct {
	flaws []int
	lines int
}

func (s *Search) rank() rank {
	plan := s.Plan()
	lines := countLines(plan)
	return rank{lines: lines, flaws: []int{
		oneIf(s.failingSeeds() < Seeds && s.worseThanInput(s.current)),
		oneIf(isGenerated(plan)),
		max(lines-2*readableLines, 0),
		Seeds - s.failingSeeds(),
		oneIf(isTimetable(plan)),
		max(lines-readableLines, 0),
	}}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (r rank) flawless() bool { return slices.Max(r.flaws) == 0 }

func (r rank) betterThan(other rank) bool {
	order := slices.Compare(r.flaws, other.flaws)
	return order < 0 || order == 0 && r.lines < other.lines
}

// descend makes the steps explicit and few, and then makes the failure independent of the seed.
func (s *Search) descend() {
	if isGenerated(s.Plan()) {
		s.budget.within(expansionShare, s.makeExplicit)
	}
	s.budget.within(firstReductionShare, func() {
		if s.tactic.pinEarly {
			s.setBar()
			s.sampled(s.removeUnits)
		} else {
			s.reduce(beforePinning)
		}
	})
	s.makeSeedIndependent()
	if !s.writable() {
		s.budget.withReserve(renamingShare, s.makeWritable)
	}
	s.reduceFully()
}

// makeSeedIndependent pins the race, or failing that nudges the plan, for as long as either gains seeds.
func (s *Search) makeSeedIndependent() {
	const mostRounds = 3
	for round := 0; round < mostRounds && s.dependsOnTiming(); round++ {
		pinned, nudged := false, false
		s.budget.within(pinningShare, func() { pinned = s.pin() })
		if pinned {
			s.tactic.commonFrom = min(s.tactic.commonFrom, worthPinning)
			s.budget.within(pinningShare, s.reduceFully)
		}
		if s.writable() && s.failingSeeds() < Seeds {
			s.budget.within(pinningShare, func() { nudged = s.nudge() })
		}
		if pinned || nudged {
			continue
		}
		if round > 0 || !isTimetable(s.Plan()) || !s.writable() {
			return
		}
		// A plainer timetable may be easier to pin.
		s.budget.within(pinningShare, s.reduceFully)
	}
}

func (s *Search) dependsOnTiming() bool {
	return !isGenerated(s.Plan()) && (isTimetable(s.Plan()) || s.failingSeeds() < Seeds)
}

// makeWritable gives a recorded workload's clients names that a file can have.
// A link's latencies are drawn from a stream that is named after its ends, so the failure may need a new seed.
func (s *Search) makeWritable() {
	const seeds = 2000
	s.tryUnderSeeds(s.nameClients(s.Plan()), seeds)
}

// A stage says whether a timetable may yet be replaced by a pinned sequence, in which case its details can wait.
type stage bool

const (
	beforePinning stage = false
	afterPinning  stage = true
)

func (s *Search) reduceFully() { s.reduce(afterPinning) }

// reduce repeats every pass until none has anything left to do.
func (s *Search) reduce(stage stage) {
	// Passes that reorder steps can undo each other for ever, so only a few rounds may leave the length as it was.
	const mostIdleRounds = 3
	for idle := 0; idle < mostIdleRounds && !s.exhausted(); idle++ {
		before := s.current
		s.reduceOnce(stage)
		if s.current == before {
			return
		}
		if len(s.Plan().Steps) < len(before.plan.Steps) {
			idle = 0
		}
	}
}

func (s *Search) reduceOnce(stage stage) {
	// While a plan has more steps than this, removing some is a better use of runs than simplifying any.
	const longPlan = 60
	before := s.current
	removals := []func(){s.trimLongRuns, s.removeUnits, s.removeSetUp, s.removeSteps}
	if s.current.counts.Events > costlyEvents {
		// Such a run is mostly servers that tick, or clients that poll, and the set-up decides both.
		removals = []func(){s.trimLongRuns, s.removeSetUp, s.removeUnits, s.removeSteps}
	}
	for _, pass := range removals {
		s.setBar()
		s.sampled(pass)
	}
	if len(s.Plan().Steps) > longPlan && s.current != before {
		return
	}
	if isTimetable(s.Plan()) {
		s.startEarlier()
		if stage == beforePinning || !s.writable() {
			return
		}
	}
	s.setBar()
	for _, pass := range []func(){s.joinSleeps, s.moveRulesDown, s.rulesToSleeps, s.simplifySteps, s.groupByClient, s.mergeKeys} {
		s.sampled(pass)
	}
	for _, pass := range s.guide.Simplify {
		s.sampled(func() { pass(s) })
	}
	s.sampled(s.restoreTimeouts)
	if s.current == before {
		s.removePairs()
	}
}
