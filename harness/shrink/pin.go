package shrink

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
)

const (
	// worthPinning is the number of failing seeds below which more rules are as likely luck as progress.
	worthPinning = 8
	// leastGain is how many more seeds must fail to make up for a longer plan.
	leastGain = 2
)

// A contest looks for the candidate that fails under the most seeds.
type contest struct {
	best *failure // nil until a candidate has gained enough
	// seeds is the count to beat.
	seeds int
}

func (c *contest) won() bool { return c.seeds == Seeds }

// enter counts a candidate's failing seeds, if it fails under least of a small sample.
// The sample is a hard one: it has the seeds under which recent candidates passed.
func (s *Search) enter(c *contest, candidate *harness.Plan, sample, least int) {
	if f, _ := s.count(candidate, sample, least); f == nil {
		return
	}
	f, seeds := s.count(candidate, Seeds, min(c.seeds+leastGain, Seeds))
	if f != nil && s.acceptable(f.plan) {
		*c = contest{f, seeds}
	}
}

// adoptWinner also demands the winner's seeds of every later candidate.
func (s *Search) adoptWinner(c contest) bool {
	if c.best == nil || !s.adopt(c.best) {
		return false
	}
	s.bar.minFailingSeeds = c.seeds
	return true
}

// pin makes a race come out the same way under every seed, by replaying a failing run. Few of a replay's rules are needed, and the rest are then removed.
// It reports whether it found a plain sequence that fails more often than the current plan, or at all if that is a timetable.
func (s *Search) pin() bool {
	const mostRuns, sample = 4, 4
	c := contest{seeds: max(s.failingSeeds(), worthPinning-leastGain)}
	if isTimetable(s.Plan()) {
		c.seeds = 0
	}
	// The rules of an earlier replay must not have the names that this one gives.
	base := nameRules(s.Plan())
	runs := s.failures(base, mostRuns)
	for i := 0; i < len(runs) && !c.won() && !s.exhausted(); i++ {
		r := s.record(runs[i], Keys(base))
		if i == 0 && r.violatedAt > r.end {
			runs = slices.Insert(runs, 1, s.failures(s.withEnding(base), mostRuns)...)
		}
		enterAll := func(replays []*harness.Plan) {
			for _, replay := range replays {
				if !c.won() && !s.exhausted() {
					s.enter(&c, replay, sample, 1+c.seeds*(sample-1)/Seeds)
				}
			}
		}
		enterAll(s.replaysWithoutWaits(r, base))
		for _, held := range holdings {
			enterAll(s.replays(r, base, held))
		}
	}
	if !s.adoptWinner(c) {
		return false
	}
	s.removeNeedlessPins()
	return true
}

func (s *Search) removeNeedlessPins() {
	s.sampled(s.removeRulesByPoint)
	s.sampled(s.trimLongRuns)
	s.sampled(s.removeSetUp)
	s.sampled(func() { s.removeGroups(episodes(s.Plan())) })
}

// removeRulesByPoint removes all rules on one point at a time, with their releases.
func (s *Search) removeRulesByPoint() {
	pointOf := map[string]string{}
	s.removeGroups(groupBy(s.Plan(), func(_ int, step harness.Step) string {
		if rule, ok := harness.FaultOf[faults.Rule](step); ok {
			pointOf[rule.Name] = rule.Moment.Point
			return rule.Moment.Point
		}
		release, _ := harness.FaultOf[faults.Release](step)
		return pointOf[release.Name]
	}))
}

// withEnding spells out what happens after a script's last step, so that a race with it can be pinned too.
// Its steps are armed for a time that has passed, so they start at once and the script does not wait for them.
func (s *Search) withEnding(plan *harness.Plan) *harness.Plan {
	var ending []harness.Step
	for _, step := range plan.Steps {
		if fault, ok := harness.FaultOf[faults.Step](step); ok && lasts(fault) {
			ending = append(ending, at(0, faultStep(fault.End())))
		}
	}
	for _, action := range s.guide.Ending(plan) {
		ending = append(ending, at(0, harness.Step{Action: action}))
	}
	return WithSteps(plan, plan.Steps, ending, []harness.Step{sleep(time.Minute)})
}
