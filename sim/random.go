package sim

import (
	"hash/fnv"
	"math/rand/v2"
)

// A Seed decides every random choice of a run.
type Seed uint64

// Stream returns the random stream of that name. Streams are independent, so a change
// to one part of a run leaves the draws of the others as they were.
func (seed Seed) Stream(name string) *rand.Rand {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name)) // a hash never fails
	return rand.New(rand.NewPCG(uint64(Digest(seed).With(1)), uint64(Digest(h.Sum64()).With(uint64(seed)))))
}

// Stream returns the run's random stream of that name, from its start.
func (s *Sim) Stream(name string) *rand.Rand { return s.seed.Stream(name) }
