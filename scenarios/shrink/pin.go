package shrink

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
)

// gates say which passages a replay holds, from none to all that do not depend on a store's ticks.
var gates = []func(faults.Moment) bool{
	func(faults.Moment) bool { return false },
	func(m faults.Moment) bool { return m.By != "" && strings.HasSuffix(m.Point, ".request") },
	func(m faults.Moment) bool {
		return m.By != "" && !strings.HasPrefix(m.Point, "raft.") && m.Point != "sync"
	},
	func(m faults.Moment) bool { return m.By != "" || !periodic(m) && !replicates(m) },
	func(m faults.Moment) bool { return !periodic(m) },
}

func periodic(m faults.Moment) bool {
	return strings.Contains(m.Point, "Heartbeat") || m.Point == "PD.report"
}

func replicates(m faults.Moment) bool {
	return strings.HasPrefix(m.Point, "raft.MsgApp") || m.Point == "sync"
}

// pin makes a race come out the same way under every seed. It holds the messages and stages of a failing run,
// and releases them in the order in which they passed. Few of those rules are needed, and the rest are then removed.
// It reports whether it found a plain sequence that fails more often than the current scenario, or at all if that is a timetable.
func (z *shrinker) pin() bool {
	const attempts, mostSteps = 4, 1500
	bar := z.failing()
	if timed(z.s) {
		bar = 0
	}
	var best state
	base := nameRules(z.s)
	for _, from := range z.failures(base, attempts) {
		r := z.record(from, keysOf(base))
		for _, gate := range gates {
			for _, s := range r.replays(base, gate) {
				if bar == Seeds || len(s.Steps) > mostSteps || z.exhausted() {
					continue
				}
				if _, n := z.count(s, 4, 1+bar*3/Seeds); n == 0 {
					continue
				}
				// One more seed is not worth the rules.
				if next, n := z.count(s, Seeds, min(bar+2, Seeds)); n > 0 && (!z.guilty || z.passesWithoutDefects(next.s)) {
					best, bar = next, n
				}
			}
		}
	}
	if best.need = bar; best.s == nil || !z.adopt(best) {
		return false
	}
	points := map[string]string{}
	z.removeGroups(groupBy(z.s, func(_ int, step script.Step) string {
		if rule, ok := faultOf[faults.Rule](step); ok {
			points[rule.Name] = rule.Moment.Point
			return rule.Moment.Point
		}
		release, _ := faultOf[faults.Release](step)
		return points[release.Name]
	}))
	z.removeGroups(episodes(z.s))
	return true
}

// failures returns up to n runs in which s fails, its own seed's first.
func (z *shrinker) failures(s *script.Scenario, n int) (found []state) {
	for seed := sim.Seed(0); seed <= 2*Seeds && len(found) < n && !z.exhausted(); seed++ {
		if seed == 0 {
			if next, ok := z.fails(s, s.Seed); ok {
				found = append(found, next)
			}
		} else if next, ok := z.fails(s, seed); ok && seed != s.Seed {
			found = append(found, next)
		}
	}
	return found
}

// replays returns the recording as a plain sequence, and first without the faults whose only effect is a random delay.
func (r recording) replays(base *script.Scenario, gate func(faults.Moment) bool) []*script.Scenario {
	c, _ := base.Config()
	s := mend(nameClients(withSteps(base, r.sequence(gate, c.World.NetworkLatency+c.World.DiskLatency+c.World.StageLatency))))
	calm := withSteps(s, slices.DeleteFunc(slices.Clone(s.Steps), func(step script.Step) bool {
		_, flaky := faultOf[faults.Flaky](step)
		_, slow := faultOf[faults.SlowDisk](step)
		return flaky || slow
	}))
	if len(calm.Steps) == len(s.Steps) {
		return []*script.Scenario{s}
	}
	return []*script.Scenario{calm, s}
}

// sequence returns the recording's steps in order, with a sleep wherever nothing happened for longer than hop.
func (r recording) sequence(gate func(faults.Moment) bool, hop time.Duration) []script.Step {
	var rules, steps []script.Step
	var last time.Duration
	sleepUntil := func(at time.Duration) {
		if at-last > hop {
			steps = append(steps, script.Step{Action: script.Sleep{For: (at - last).Round(time.Microsecond)}})
		}
		last = at
	}
	for _, e := range r.entries {
		switch {
		case e.isStep() && e.moment.Point != "":
			rules = append(rules, script.Step{Action: script.On{Moment: e.moment, Step: e.step}})
		case e.isStep():
			sleepUntil(e.at)
			e.step.Background = takesTime(e.step.Action)
			steps = append(steps, e.step)
		case e.at <= r.wrong && gate(e.moment):
			sleepUntil(e.at)
			name := "pin" + strconv.Itoa(len(rules))
			// A rule does not count what an older one catches, so the rule for the later passage must be the older.
			rules = slices.Insert(rules, 0, faultStep(faults.Rule{Verb: faults.Hold, Name: name, Moment: e.moment}))
			steps = append(steps, faultStep(faults.Release{Name: name}))
		}
	}
	sleepUntil(r.end)
	return append(rules, steps...)
}

// takesTime reports whether an action can take a &.
func takesTime(action script.Action) bool {
	switch action.(type) {
	case script.Client, script.Transfer, script.Split, script.Merge, script.Move, script.GC, script.DeleteRange:
		return true
	}
	return false
}
