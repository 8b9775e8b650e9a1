package sim

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
)

// A Seed decides every random choice of a run.
type Seed uint64

// Stream returns the random stream of that name. Streams are independent, so a change
// to one part of a run leaves the draws of the others as they were.
//
// This is for what is drawn before a run. During one, use Sim.Stream, whose draws a Chooser can see.
func (seed Seed) Stream(name string) *rand.Rand { return rand.New(seed.generator(name)) }

func (seed Seed) generator(name string) *rand.PCG {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name)) // a hash never fails
	return rand.NewPCG(uint64(Digest(seed).With(1)), uint64(Digest(h.Sum64()).With(uint64(seed))))
}

// A Source is one random stream of a run. Each of its draws is put to the run's Chooser, if there is one.
type Source struct {
	sim    *Sim
	name   string
	state  rand.PCG
	seeded rand.Rand // draws from state
}

// Source returns the run's random stream of that name, from its start.
func (s *Sim) Source(name string) *Source {
	r := &Source{sim: s, name: name, state: *s.seed.generator(name)}
	r.seeded = *rand.New(&r.state)
	return r
}

// Stream returns Source(name) as a *rand.Rand. Its draws can be recorded and replayed, but not enumerated.
func (s *Sim) Stream(name string) *rand.Rand { return rand.New(s.Source(name)) }

// Choose returns a number from 0 up to n, which is excluded and must be positive. Each is as likely as the next.
func (r *Source) Choose(kind DecisionKind, n int64) int64 {
	return int64(r.decide(kind, uint64(n), uint64(r.seeded.Int64N(n))))
}

// Chance reports true that many times in a hundred. A chooser sees a choice between 0 for false and 1 for true,
// unless the result is certain.
func (r *Source) Chance(kind DecisionKind, percent int) bool {
	var drawn uint64
	if r.seeded.IntN(100) < percent {
		drawn = 1
	}
	if percent <= 0 || percent >= 100 {
		return drawn == 1
	}
	return r.decide(kind, 2, drawn) == 1
}

// Uint64 implements rand.Source.
func (r *Source) Uint64() uint64 { return r.decide(RawBits, 0, r.seeded.Uint64()) }

func (r *Source) decide(kind DecisionKind, n, drawn uint64) uint64 {
	if r.sim.chooser == nil {
		return drawn
	}
	return r.ask(kind, n, drawn)
}

// ask is apart from decide so that the compiler can inline that.
func (r *Source) ask(kind DecisionKind, n, drawn uint64) uint64 {
	answer := r.sim.chooser.Decide(Decision{Kind: kind, Stream: r.name, N: n, Drawn: drawn})
	if n != 0 && answer >= n {
		panic(fmt.Sprintf("the chooser answered %d to a %s decision of stream %q, which has %d answers", answer, kind, r.name, n))
	}
	return answer
}
