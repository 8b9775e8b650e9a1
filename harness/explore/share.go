package explore

import (
	"context"
	"hash/crc32"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
)

const (
	// faultShares is how many shares a search with faults has. Each must also go through all orders without a fault.
	faultShares = 8
	// ordersPerTurn is how many orders a share tries before the report hears of them.
	ordersPerTurn = 16
)

// A share is the orders whose first fault is one of a set. It needs nothing from the other shares.
type share struct {
	*scenario
	options Options
	bounds  bounds
	orders  tree
	// samples draws a random order after every sampleEvery runs.
	samples           sim.Choices
	runs, sampleEvery int

	// tried and err are what came of its last turn.
	tried []tried
	err   error
	done  bool
}

// A tried is one order that was run. It has no outcome if it was abandoned.
type tried struct {
	outcome          *Outcome
	steps            []harness.Step
	sampled, tooLong bool
}

// divide returns shares that together have each order with that many faults once.
func (s *search) divide(budget int) (shares []*share) {
	count := uint32(1)
	if budget > 0 {
		count = faultShares
	}
	for i := range count {
		isOwn := func(fault moveID) bool { return crc32.ChecksumIEEE([]byte(fault))%count == i }
		shares = append(shares, &share{
			scenario:    s.scenario,
			options:     s.options,
			bounds:      bounds{leastFaults: budget, budget: budget, mayStrikeFirst: isOwn, keepRepeats: s.options.KeepCommuting},
			orders:      tree{keepCommuting: s.options.KeepCommuting},
			samples:     sim.Seed(uint32(budget)*faultShares + i).Stream("order"),
			sampleEvery: sampleEvery * int(count),
		})
	}
	return shares
}

// goOn takes the share's next turn.
func (s *share) goOn(ctx context.Context) {
	s.tried = nil
	for i := 0; i < ordersPerTurn && !s.done; i++ {
		s.err = s.try(ctx, &s.orders, s.bounds)
		s.runs++
		if s.err == nil && s.runs > samplesAfter && s.runs%s.sampleEvery == 0 {
			anyFault := func(moveID) bool { return true }
			s.err = s.try(ctx, newSample(s.samples), bounds{budget: s.options.Faults, mayStrikeFirst: anyFault, keepRepeats: true})
		}
		s.done = s.err != nil || !s.orders.next()
	}
}

func (s *share) try(ctx context.Context, o order, b bounds) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r := newRun(s.scenario, o, b)
	outcome, err := r.complete(ctx, s.options.Allow)
	_, sampled := o.(*sample)
	s.tried = append(s.tried, tried{outcome, r.performed, sampled, r.tooLong})
	return err
}
