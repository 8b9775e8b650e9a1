package shrink

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
)

// Replacing returns a renamer that puts each name of to in place of that of from, where it has the given role.
func Replacing(role faults.Role, from, to []string) faults.Renamer {
	return func(r faults.Role, name string) string {
		if i := slices.Index(from, name); r == role && i >= 0 {
			return to[i]
		}
		return name
	}
}

// collecting returns a renamer that changes nothing, and adds each name of one role to a list.
func collecting(role faults.Role, names *[]string) faults.Renamer {
	return func(r faults.Role, name string) string {
		if r == role {
			*names = append(*names, name)
		}
		return name
	}
}

func namesInStep(plan *harness.Plan, step harness.Step, role faults.Role) (names []string) {
	step.Rename(plan.System.Catalog().ThroughAliases(collecting(role, &names)))
	return names
}

// namesInPlan returns each name once, in ascending order.
func namesInPlan(plan *harness.Plan, role faults.Role) (names []string) {
	plan.Rename(collecting(role, &names))
	slices.Sort(names)
	return slices.Compact(names)
}

// Keys returns the keys that a plan names, in ascending order.
func Keys(plan *harness.Plan) []string { return namesInPlan(plan, faults.RoleKey) }

// letters returns n names in ascending order: single letters of the alphabet if it has enough, and otherwise its first with a number.
func letters(alphabet string, n int) []string {
	if n <= len(alphabet) {
		return strings.Split(alphabet[:n], "")
	}
	return numbered(alphabet[:1], n)
}

// numbered pads the numbers with zeros, so that the names are in ascending order.
func numbered(prefix string, n int) (names []string) {
	width := len(strconv.Itoa(n))
	for i := range n {
		names = append(names, fmt.Sprintf("%s%0*d", prefix, width, i+1))
	}
	return names
}

func (s *Search) nameClients(plan *harness.Plan) *harness.Plan {
	clients := plan.Clients()
	names := numbered("c", len(clients))
	if s.guide.ClientLetters != "" {
		names = letters(s.guide.ClientLetters, len(clients))
	}
	machines := plan.Machines()
	isServer := func(name string) bool { return slices.Contains(machines, name) && !slices.Contains(clients, name) }
	for slices.ContainsFunc(names, isServer) {
		names = numbered(strings.TrimRight(names[0], "0123456789")+"c", len(clients))
	}
	return plan.Rename(Replacing(faults.RoleMachine, clients, names))
}

// nameRules calls each rule after what it does, with a number if it is not the first of its kind.
func nameRules(plan *harness.Plan) *harness.Plan {
	words := map[faults.Verb]string{faults.Hold: "slow", faults.Drop: "lost", faults.Copy: "late"}
	used := map[faults.Verb]int{}
	var from, to []string
	for _, step := range plan.Steps {
		rule, ok := harness.FaultOf[faults.Rule](step)
		if !ok || slices.Contains(from, rule.Name) {
			continue
		}
		used[rule.Verb]++
		name := words[rule.Verb]
		if used[rule.Verb] > 1 {
			name += strconv.Itoa(used[rule.Verb])
		}
		from = append(from, rule.Name)
		to = append(to, name)
	}
	return plan.Rename(Replacing(faults.RoleRule, from, to))
}

// nameKeys keeps their order, which may decide where each is stored.
func nameKeys(plan *harness.Plan) *harness.Plan {
	keys := Keys(plan)
	names := letters("abcdefghij", len(keys))
	if len(keys) == 1 {
		names = []string{"k"}
	}
	return plan.Rename(Replacing(faults.RoleKey, keys, names))
}

// nameValues gives the layout zeros, and numbers the steps' values from 1.
func nameValues(plan *harness.Plan) *harness.Plan {
	var inLayout []string
	plan.Layout.Rename(collecting(faults.RoleValue, &inLayout))
	n := -len(inLayout)
	return plan.Rename(func(role faults.Role, name string) string {
		if role != faults.RoleValue {
			return name
		}
		n++
		return strconv.Itoa(max(n, 0))
	})
}

// looksGenerated is false of a word with no digit, which is likely a person's choice and worth keeping.
func looksGenerated(name string) bool {
	return len(name) < 2 || strings.ContainsAny(name, "0123456789")
}

// tidy gives short names to whatever has a generated one, and takes the lowest seed that fails.
func (s *Search) tidy() {
	// New names draw other latencies, so a failure that depends on its seed may need many tries to come back.
	const attempts = 10 * Seeds
	s.bar = bar{minFailingSeeds: s.tactic.keepSeeds, attempts: attempts}
	if s.failingSeeds() == Seeds {
		s.bar.minFailingSeeds = Seeds
	}
	rename := func(old []string, renamed *harness.Plan) {
		if slices.ContainsFunc(old, looksGenerated) && renamed.String() != s.Plan().String() {
			s.Try(renamed)
		}
	}
	rename(namesInPlan(s.Plan(), faults.RoleRule), nameRules(s.Plan()))
	rename(s.Plan().Clients(), s.nameClients(s.Plan()))
	if !s.ChecksUserRule() {
		keys := Keys(s.Plan())
		rename(keys, nameKeys(s.Plan()))
		if len(keys) == 0 {
			// With no keys to go by, the values themselves show who chose them.
			keys = namesInPlan(s.Plan(), faults.RoleValue)
		}
		rename(keys, nameValues(s.Plan()))
	}
	for seed := sim.Seed(1); seed <= Seeds && seed < s.Plan().Seed && !s.exhausted(); seed++ {
		if f := s.failureUnder(s.Plan(), seed); f != nil {
			s.adopt(f)
		}
	}
}

// mergeKeys has one key do the work of two.
func (s *Search) mergeKeys() {
	// Every pair is tried, so the cost grows with the square of this.
	const mostKeys = 12
	keys := Keys(s.Plan())
	if len(keys) > mostKeys || s.ChecksUserRule() {
		return
	}
	for i := len(keys) - 1; i >= 0; i-- {
		mergeInto := func(other string) bool {
			return s.Try(s.Plan().Rename(Replacing(faults.RoleKey, keys[i:i+1], []string{other})))
		}
		if slices.ContainsFunc(without(keys, i), mergeInto) {
			keys = without(keys, i)
		}
	}
}
