package fuzz

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
)

// MostSeeds is how many of its seeds a Failure lists.
const MostSeeds = 1000

// A Failure stands for all the runs that failed with one kind of violation or, once Save has shrunk some, of one bug.
// Its Seed is their lowest, or the lowest that was shrunk, and its Violation is that seed's.
type Failure struct {
	Seed sim.Seed `json:"seed"`
	harness.Violation
	Count int `json:"count"`
	// Seeds are the lowest MostSeeds of the runs, and Kinds counts the runs that failed with each kind.
	Seeds []sim.Seed     `json:"seeds"`
	Kinds map[string]int `json:"kinds"`
	// Replay is the shell command that runs the seed again.
	Replay string `json:"replay"`
	// File is where it was saved, if it was, and ReplayFile the command that runs that.
	File       string `json:"file"`
	ReplayFile string `json:"replay_file,omitempty"`
	// Scenario is set by Reduce and Save. Its comments say what fails, and which version wrote it. Shrunk is nil if it is whole.
	Scenario *harness.Plan `json:"-"`
	Shrunk   *Shrunk       `json:"shrunk,omitempty"`
	// Behavior is what Scenario does, if its shrinking came to an end.
	Behavior *Behavior `json:"behavior,omitempty"`
	// Recurs is set with Scenario, in a system whose seeds do not always replay.
	Recurs *harness.Recurrence `json:"recurs,omitempty"`
}

// Shrunk describes a scenario after shrinking.
type Shrunk struct {
	Steps int `json:"steps"`
	// FailingSeeds is under how many of shrink.Seeds seeds it fails.
	FailingSeeds int `json:"failing_seeds"`
	// Stopped says that a time limit or an interrupt ended the shrinking, so a shorter scenario may exist.
	Stopped bool `json:"stopped,omitempty"`
}

// failureOf returns the failure of one run.
func failureOf(seed sim.Seed, v harness.Violation, replay string) Failure {
	return Failure{Seed: seed, Violation: v, Count: 1, Seeds: []sim.Seed{seed}, Kinds: map[string]int{v.Kind: 1}, Replay: replay}
}

// absorb adds another failure's runs. The one with the lower seed stands for both.
func (f *Failure) absorb(other Failure) {
	count := f.Count + other.Count
	seeds := lowestSeeds(f.Seeds, other.Seeds)
	kinds := map[string]int{}
	for _, counts := range []map[string]int{f.Kinds, other.Kinds} {
		for kind, n := range counts {
			kinds[kind] += n
		}
	}
	// Only a failure that was reduced has a scenario to show.
	if other.Seed < f.Seed && (other.Scenario != nil || f.Scenario == nil) {
		*f = other
	}
	f.Count, f.Seeds, f.Kinds = count, seeds, kinds
}

func lowestSeeds(a, b []sim.Seed) []sim.Seed {
	seeds := append(append([]sim.Seed{}, a...), b...)
	slices.Sort(seeds)
	return seeds[:min(len(seeds), MostSeeds)]
}

// sameBug goes by what the shrunk runs do if it can, and otherwise by kind.
func sameBug(a, b Failure) bool {
	if a.Behavior != nil && b.Behavior != nil {
		return a.Behavior.sameBug(b.Behavior)
	}
	return a.Kind == b.Kind
}

func sameHole(a, b Failure) bool { return a.hole() == b.hole() }

// withFailure adds f to the first failure in the list that is the same, or else to the list.
func withFailure(list []Failure, f Failure, same func(a, b Failure) bool) []Failure {
	i := slices.IndexFunc(list, func(listed Failure) bool { return same(listed, f) })
	if i < 0 {
		list = append(list, f)
	} else {
		list[i].absorb(f)
	}
	sortBySeed(list)
	return list
}

func sortBySeed(failures []Failure) {
	slices.SortStableFunc(failures, func(a, b Failure) int { return cmp.Compare(a.Seed, b.Seed) })
}
