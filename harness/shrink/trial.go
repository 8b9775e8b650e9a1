package shrink

import (
	"cmp"
	"context"
	"slices"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
)

// A Search is one call of Shrink. It never changes a plan that it has made, so candidates share their parts.
type Search struct {
	ctx   context.Context //nolint:containedctx // It lives for one call.
	guide *Guide
	allow []string
	goal  goal
	input *failure

	budget budget
	tactic tactic
	progress
	bar bar
	// seedOrder holds the seeds from 1 to Seeds. Those that last refuted a candidate come first, as they are likely to refute the next.
	seedOrder []sim.Seed
	// measured holds the answers of measure.
	measured map[*failure]int
}

// A failure is a plan that has the goal's violation under its own seed.
type failure struct {
	plan      *harness.Plan
	violation harness.Violation
	counts    harness.Counts
	// control is the one that the plan passes. It is set when the failure is adopted.
	control control
	// failingSeeds is nil until the plan has been run under every seed.
	failingSeeds *int
}

// progress is how far a descent has come.
type progress struct {
	current *failure
	// saved is the latest failure that a file can hold. It lags behind while the steps of a recorded
	// workload keep their clients' names, if the system reserves those.
	saved *failure
}

func (p progress) writable() bool { return p.current == p.saved }

// A bar is what a candidate must do to take the current plan's place.
type bar struct {
	// minFailingSeeds is how many of the Seeds it must fail under. If that is zero, any one of attempts seeds will do.
	minFailingSeeds, attempts int
	// sample, unless zero, is the number of seeds that stand in for all.
	sample int
}

func newSearch(ctx context.Context, guide *Guide, allow []string, plan *harness.Plan, run *harness.Result, v harness.Violation) *Search {
	s := &Search{ctx: ctx, guide: guide, allow: allow, goal: goal{Violation: v}, budget: newBudget(run.Events), measured: map[*failure]int{}}
	s.goal.mustBeFirst = s.goal.matches(run.Violations[0])
	s.input = &failure{plan: plan, violation: v, counts: run.Counts}
	s.startFrom(s.input)
	for seed := range sim.Seed(Seeds) {
		s.seedOrder = append(s.seedOrder, seed+1)
	}
	s.input.control = s.controlFor(plan)
	// Without a control, only what the expectation found keeps it from failing for another reason.
	step, found := failedStep(plan, v)
	if found && step.Traits().AtEnd && s.input.control != noControl {
		s.goal.expectation = step.Action.String()
	}
	return s
}

func (s *Search) startFrom(f *failure) {
	s.progress = progress{current: f, saved: f}
	s.bar = bar{attempts: 1}
}

// Plan returns the smallest plan so far. The caller must not change it.
func (s *Search) Plan() *harness.Plan { return s.current.plan }

func (s *Search) exhausted() bool { return s.budget.exhausted() || s.ctx.Err() != nil }

// run returns nil for a run that takes far longer than the current plan's, as one does whose script is stuck.
func (s *Search) run(plan *harness.Plan, options harness.Options) *harness.Result {
	options.Allow = s.allow
	options.MaxEvents = cmp.Or(options.MaxEvents, s.eventLimit())
	s.budget.spent += runCost + stepsCost(plan)
	result, err := harness.Run(s.ctx, plan, options)
	if err != nil {
		s.budget.spent += options.MaxEvents
		return nil
	}
	s.budget.spent += result.Events
	return result
}

// eventLimit lets a short run double. A long one may grow by only an eighth, or edit after edit would make it ever costlier.
func (s *Search) eventLimit() uint64 {
	const shortRun = 6000
	events := s.current.counts.Events
	return events + events/8 + min(events, shortRun) + shortRun
}

// generousLimit is for a run that has reason to differ from the current one, and whose answer must be right.
func (s *Search) generousLimit() uint64 {
	const growth, least = 10, 3 * hugeEvents
	return growth*s.current.counts.Events + least
}

// failureUnder runs a plan under a seed. It returns nil unless the goal's violation is there.
func (s *Search) failureUnder(plan *harness.Plan, seed sim.Seed) *failure {
	plan = withSeed(plan, seed)
	run := s.run(plan, harness.Options{})
	if run == nil {
		return nil
	}
	violation, found := s.goal.find(run)
	if !found {
		return nil
	}
	return &failure{plan: plan, violation: violation, counts: run.Counts}
}

// failures returns up to n runs in which a plan fails, its own seed's first.
func (s *Search) failures(plan *harness.Plan, n int) (found []*failure) {
	const mostSeeds = 3 * Seeds
	for i := 0; i < mostSeeds && len(found) < n && !s.exhausted(); i++ {
		if f := s.failureUnder(plan, nthSeed(plan, i)); f != nil {
			found = append(found, f)
		}
	}
	return found
}

// nthSeed counts from zero through a plan's own seed, and then the others from 1.
func nthSeed(plan *harness.Plan, n int) sim.Seed {
	seed := sim.Seed(n)
	switch {
	case n == 0:
		return plan.Seed
	case plan.Seed != 0 && seed >= plan.Seed:
		return seed + 1
	}
	return seed
}

// count returns under how many of n seeds a plan fails, and its failure under the lowest.
// It returns nil and zero as soon as least is out of reach.
func (s *Search) count(plan *harness.Plan, n, least int) (lowest *failure, failing int) {
	for i, seed := range slices.Clone(s.seedOrder[:n]) {
		if s.ctx.Err() != nil {
			return nil, 0
		}
		f := s.failureUnder(plan, seed)
		if f != nil {
			failing++
			if lowest == nil || seed < lowest.plan.Seed {
				lowest = f
			}
			continue
		}
		copy(s.seedOrder[1:i+1], s.seedOrder[:i])
		s.seedOrder[0] = seed
		untried := n - 1 - i
		if failing+untried < least {
			return nil, 0
		}
	}
	return lowest, failing
}

// failingSeeds counts the seeds under which the current plan fails. It is zero if that would cost too much.
func (s *Search) failingSeeds() int {
	f := s.current
	if f.counts.Events > hugeEvents {
		return 0
	}
	if f.failingSeeds == nil {
		_, n := s.count(f.plan, Seeds, 0)
		f.failingSeeds = &n
	}
	return *f.failingSeeds
}

// Try makes a candidate the current plan if it has the same failure, as often as the search demands.
// Steps that the edit has left with nothing to refer to are dropped first.
func (s *Search) Try(candidate *harness.Plan) bool {
	if s.exhausted() {
		return false
	}
	candidate = dropDangling(candidate)
	if s.bar.minFailingSeeds == 0 {
		return s.tryUnderSeeds(candidate, s.bar.attempts)
	}
	seeds := cmp.Or(s.bar.sample, Seeds)
	f, _ := s.count(candidate, seeds, seeds*s.bar.minFailingSeeds/Seeds)
	return f != nil && s.adopt(f)
}

// tryFirst tries candidates until one is adopted.
func (s *Search) tryFirst(candidates ...*harness.Plan) bool {
	return slices.ContainsFunc(candidates, s.Try)
}

// tryUnderSeeds adopts a candidate if it fails under its own seed, or one of the first others, of n in all.
func (s *Search) tryUnderSeeds(candidate *harness.Plan, n int) bool {
	for i := 0; i < n && !s.exhausted(); i++ {
		if f := s.failureUnder(candidate, nthSeed(candidate, i)); f != nil {
			return s.adopt(f)
		}
	}
	return false
}

// acceptable reports whether a plan that fails could be the result.
func (s *Search) acceptable(plan *harness.Plan) bool {
	return plan.Validate() == nil && s.passesControl(plan, s.current.control)
}

// adopt makes a failure the current one, unless its plan is malformed or fails its control too.
func (s *Search) adopt(next *failure) bool {
	writable := next.plan.Validate() == nil
	if !writable && !s.lacksOnlyNames(next.plan) {
		return false
	}
	next.control = s.current.control
	if !s.passesControl(next.plan, next.control) {
		return false
	}
	if next.control == noControl {
		next.control = s.controlFor(next.plan)
	}
	s.current = next
	if writable {
		s.saved = next
	}
	return true
}

// lacksOnlyNames reports whether a plan comes from a recorded workload, and would be valid if its clients were renamed.
func (s *Search) lacksOnlyNames(plan *harness.Plan) bool {
	recorded := !s.writable() || isTimetable(plan)
	return recorded && s.nameClients(plan).Validate() == nil
}

// setBar makes a failure that many seeds have keep them all. For a rarer one, any of a few seeds will do.
func (s *Search) setBar() {
	// A candidate gets as many attempts as eventsPerCandidate pays for.
	const eventsPerCandidate, mostAttempts = 10_000, 8
	events := s.current.counts.Events
	s.bar = bar{attempts: min(1+int(eventsPerCandidate/(events+runCost)), mostAttempts)}
	cheapToCount := events+stepsCost(s.Plan()) < costlyEvents || len(s.Plan().Steps) < readableLines
	if s.tactic.keepSeeds > 0 {
		s.bar.minFailingSeeds = s.tactic.keepSeeds
	} else if s.writable() && cheapToCount && s.failingSeeds() >= s.tactic.commonFrom {
		s.bar.minFailingSeeds = s.failingSeeds()
	}
}

// sampled runs a pass that tries each candidate under only a few seeds, if the failure is common enough for a few to tell.
// If the other seeds then disagree, it undoes the pass and runs it again: once with those seeds in the sample, and then under all.
func (s *Search) sampled(pass func()) {
	const sampleSize, sampledAttempts = 4, 2
	before := s.progress
	for i := 0; i < sampledAttempts && s.bar.minFailingSeeds > Seeds/2; i++ {
		s.bar.sample = sampleSize
		pass()
		s.bar.sample = 0
		if s.current == before.current || s.failingSeeds() >= s.bar.minFailingSeeds {
			return
		}
		s.progress = before
	}
	pass()
}
