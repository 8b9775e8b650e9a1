package shrink

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/txn"
)

// expand replaces workloads and random faults with the steps that they took, each at its exact time.
// Links, disks and machines draw from streams of their own, so the run is nearly the same.
func (z *shrinker) expand() bool {
	r := z.record(z.state, nil)
	const grace = 100 * time.Millisecond
	for _, end := range []time.Duration{r.wrong, r.wrong + grace, r.end} {
		if end <= r.end && z.tryAny(mend(withSteps(z.s, r.timetable(end))), 3) {
			z.focus()
			return true
		}
	}
	return false
}

// timetable returns the steps that began up to end, and a sleep that keeps the script alive for them.
func (r recording) timetable(end time.Duration) (steps []script.Step) {
	// A trigger is armed a little early, so that it still fires when the removal of other steps has moved its moment.
	const lead = 5 * time.Millisecond
	for _, e := range r.entries {
		if !e.isStep() || e.at > end {
			continue
		}
		if e.moment.Point != "" {
			e.moment.Nth = 0
			e.at = max(min(e.previous+1, e.at), e.at-lead)
			e.step = script.Step{Action: script.On{Moment: e.moment, Step: e.step}}
		}
		steps = append(steps, script.Step{Action: script.At{Time: e.at, Step: e.step}})
	}
	return append(steps, script.Step{Action: script.Sleep{For: end + time.Millisecond}})
}

// focus bets that only the last few transactions matter, and then that only those on the violation's key do.
// Such candidates are short, so each can be tried under many seeds.
func (z *shrinker) focus() {
	all := transactions(z.s)
	onKey := slices.DeleteFunc(slices.Clone(all), func(g group) bool {
		return !slices.ContainsFunc(g, func(i int) bool { return touches(z.s.Steps[i], z.violation.Key) })
	})
	for n := 4; n < 2*len(all); n *= 2 {
		for _, groups := range [][]group{onKey, all} {
			if n >= 2*len(groups) {
				continue
			}
			kept := groups[max(len(groups)-n, 0):]
			dropped := slices.DeleteFunc(slices.Clone(all), func(g group) bool {
				return slices.ContainsFunc(kept, func(k group) bool { return k[0] == g[0] })
			})
			if len(dropped) > 0 && z.tryAny(mend(withoutGroups(z.s, dropped...)), max(64/n, 1)) {
				return
			}
		}
	}
}

func touches(step script.Step, key txn.Key) bool {
	client, _ := step.Innermost().Action.(script.Client)
	if scan, ok := client.Statement.(script.Scan); ok {
		return scan.Contains(key)
	}
	var keys []string
	renamer{key: collect(&keys)}.step(step)
	return slices.Contains(keys, string(key))
}

// startEarlier closes the idle time before a timetable's first step.
func (z *shrinker) startEarlier() {
	if len(z.s.Steps) == 0 {
		return
	}
	first, ok := z.s.Steps[0].Action.(script.At)
	if !ok || first.Time == 0 {
		return
	}
	z.try(withSteps(z.s, each(z.s.Steps, func(step script.Step) script.Step {
		switch a := step.Action.(type) {
		case script.At:
			step.Action = script.At{Time: max(a.Time-first.Time, 0), Step: a.Step}
		case script.Sleep:
			step.Action = script.Sleep{For: max(a.For-first.Time, time.Millisecond)}
		}
		return step
	})))
}
