package shrink

import "github.com/txnsim/txnsim/harness"

// Work is counted in simulated events.
const (
	// usualBudget is about ten seconds of one core.
	usualBudget = 10_000_000
	// leastRuns is how many runs of its input the budget pays for, however long that input is.
	leastRuns = 12
	// Setting a run up, and reading each of its steps, takes about as long as this many events.
	runCost  = 300
	stepCost = 5
	// A run of more than costlyEvents is seldom tried under many seeds, and one of more than hugeEvents only at the very end.
	costlyEvents = 15_000
	hugeEvents   = 100_000
)

// stepsCost is the work of a plan's steps. A large optimistic transaction has many of them, and hardly any events.
func stepsCost(plan *harness.Plan) uint64 { return stepCost * uint64(len(plan.Steps)) }

// A share is a percentage of the whole budget.
type share uint64

// A budget bounds the work of a search, and of the phase that it is in.
type budget struct {
	total, spent uint64
	// limit is the value of spent at which the current phase must stop.
	limit uint64
}

func newBudget(inputEvents uint64) budget {
	total := max(usualBudget, leastRuns*inputEvents)
	return budget{total: total, limit: total}
}

func (b *budget) exhausted() bool { return b.spent >= b.limit }

// after returns what spent will be once a further share has been used.
func (b *budget) after(s share) uint64 { return b.spent + b.total*uint64(s)/100 }

// within gives a phase at most a share, out of what is left, so that the later phases get their turn.
func (b *budget) within(s share, phase func()) { b.until(min(b.limit, b.after(s)), phase) }

// withReserve gives a phase a share even if nothing is left.
func (b *budget) withReserve(s share, phase func()) { b.until(b.after(s), phase) }

func (b *budget) until(limit uint64, phase func()) {
	outer := b.limit
	b.limit = limit
	phase()
	b.limit = outer
}
