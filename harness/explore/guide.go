package explore

import (
	"slices"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// A Resource is a part of a system's state. Two moves commute if they touch none in common.
// A machine's name stands for all of that machine.
type Resource string

// Everything is the resource of a move that commutes with no other.
const Everything Resource = ""

// A Guide is what a system knows of its own messages and stages.
type Guide struct {
	// Touches returns what the work at a site may read or change. By default, that is the machine which does it.
	Touches func(sim.Site) []Resource
	// Effect, if set, says what a message does to its receiver.
	Effect func(world.Message) Effect
	// Prompt, if set, picks passages that need no turn of their own. Each is delivered as part of the move that brought it.
	Prompt func(sim.Site) bool
	// Covers names the messages and stages that wait their turn, for a report.
	Covers string
}

// An Effect is what a message does to its receiver.
type Effect uint8

const (
	// AnyEffect is that of most messages.
	AnyEffect Effect = iota
	// Counted is that of a reply to one of several calls, whose caller goes on once it has them all. Two such replies commute.
	Counted
	// NoEffect is that of a reply which changes nothing that another move could see.
	NoEffect
)

// A Guided is a System that can tell more moves apart than by their machines.
type Guided interface {
	harness.System
	ExploreGuide(plan *harness.Plan, faults int) Guide
}

// A Settled is an Instance that can say what it holds at the end of a run.
type Settled interface {
	harness.Instance
	FinalValues() string
}

func guideOf(plan *harness.Plan, faults int) Guide {
	if guided, ok := plan.System.(Guided); ok {
		return guided.ExploreGuide(plan, faults)
	}
	return Guide{
		Touches: func(site sim.Site) []Resource { return []Resource{Resource(site.At)} },
		Covers:  "all messages and stages",
	}
}

// A footprint is what one move has touched.
type footprint struct {
	// exclusive has the resources on which it conflicts with every other use, and shared those on which it conflicts only with an exclusive one.
	exclusive, shared set[Resource]
	// running has the machines on which it has done work, and crashed the one that it has crashed, if any.
	running set[string]
	crashed string
}

// A set is a short list with no repeats.
type set[T comparable] []T

func (s *set[T]) add(items ...T) {
	for _, item := range items {
		if !s.has(item) {
			*s = append(*s, item)
		}
	}
}

func (s *set[T]) has(item T) bool { return slices.Contains(*s, item) }

func (f *footprint) add(resources ...Resource) { f.exclusive.add(resources...) }

func (f *footprint) conflicts(other *footprint) bool { return f.disturbs(other) || other.disturbs(f) }

func (f *footprint) disturbs(other *footprint) bool {
	if f.crashed != "" && other.running.has(f.crashed) {
		return true
	}
	return slices.ContainsFunc(f.exclusive, func(r Resource) bool {
		return r == Everything || other.exclusive.has(r) || other.shared.has(r)
	})
}
