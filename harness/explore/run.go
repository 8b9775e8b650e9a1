package explore

import (
	"context"
	"slices"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
)

// maxMoves ends an order that goes on and on, as when a client retries for ever.
const maxMoves = 2000

// A scenario is a plan, sorted into what may be reordered.
type scenario struct {
	plan    *harness.Plan
	guide   Guide
	clients []string
	// atEnd has the expectations that are tested when a run is over.
	atEnd []harness.Step
	// threads has the positions in the plan of each client's steps, and last those of all other steps.
	threads [][]int
}

func newScenario(plan *harness.Plan, faults int) *scenario {
	s := &scenario{plan: plan, guide: guideOf(plan, faults), clients: plan.Clients()}
	s.threads = make([][]int, len(s.clients)+1)
	for i, step := range plan.Steps {
		traits := step.Traits()
		thread := slices.Index(s.clients, traits.Client)
		switch {
		case traits.AtEnd:
			s.atEnd = append(s.atEnd, step)
		case thread >= 0:
			s.threads[thread] = append(s.threads[thread], i)
		default:
			s.threads[len(s.clients)] = append(s.threads[len(s.clients)], i)
		}
	}
	return s
}

// bounds say which orders a run may take.
type bounds struct {
	// An order with fewer than leastFaults has been judged before. It is still run to its end, since its races lead to others.
	leastFaults, budget int
	// mayStrikeFirst picks the faults that may be an order's first.
	mayStrikeFirst func(moveID) bool
	// keepRepeats lets a late passage come in each round of a poll.
	keepRepeats bool
}

// A run takes a scenario through one order.
type run struct {
	*scenario
	order order
	bounds

	env       *harness.Env
	take      func(harness.Step) *harness.Activity
	performed []harness.Step
	// activities has that of each step which has started, by its position in the plan.
	activities []*harness.Activity
	threads    []*thread
	waiting    []*passage
	arrivals   map[string]arrivals
	// counted has, for each machine, the depths at which it got a Counted reply.
	counted map[string][]int
	// servers has those that a passage has reached.
	servers []reached

	depth    int        // counts the moves before the current one
	touched  *footprint // by the current move
	faults   int
	advances int
	// stalled is set if the last move let time pass, and nothing came of it.
	stalled bool
	// news is set if, since time last passed, a step has ended or a passage has come that is the first of its kind since the last fault.
	news bool

	// These say why the run was abandoned, if it was.
	redundant, tooLong bool
	err                error
}

func newRun(s *scenario, o order, b bounds) *run {
	r := &run{scenario: s, order: o, bounds: b, arrivals: map[string]arrivals{}, counted: map[string][]int{}, touched: &footprint{}}
	r.activities = make([]*harness.Activity, len(s.plan.Steps))
	for i, steps := range s.threads {
		t := &thread{steps: steps, cause: noCause}
		if i < len(s.clients) {
			t.client = s.clients[i]
		}
		r.threads = append(r.threads, t)
	}
	return r
}

// complete returns no outcome if the run was abandoned.
func (r *run) complete(ctx context.Context, allow []string) (*Outcome, error) {
	r.env = harness.Start(r.plan, harness.Options{Allow: allow, Watch: r.watch, Script: r.script})
	stopped := r.env.Sim.Run(ctx)
	if r.redundant || r.tooLong || r.err != nil {
		return nil, r.err
	}
	result, err := r.env.Close(stopped)
	if err != nil {
		return nil, err
	}
	o := &Outcome{Verdict: result.Verdict, Reason: result.Reason, Faults: r.faults, Results: []string{}}
	if cause, failed := result.Cause(); failed {
		o.Violation = &cause
	}
	if settled, ok := r.env.Instance.(Settled); ok {
		o.Final = settled.FinalValues()
	}
	for i, a := range r.activities {
		if a != nil && a.Done() {
			o.Results = append(o.Results, r.plan.Steps[i].Action.String()+" => "+a.Answer().String())
		}
	}
	return o, nil
}

// watch adds the work that goes on by itself to the current move. Work that waits will be a move of its own.
func (r *run) watch(_ sim.Time, site sim.Site, pass func()) {
	if r.take != nil && site.Point.Kind() != sim.Probe && !harness.WaitsItsTurn(r.plan.System, site) {
		r.touched.add(r.guide.Touches(site)...)
		r.touched.running.add(site.At)
	}
	pass()
}

// script runs on the script's task, and reports whether the run should be judged.
func (r *run) script(take func(harness.Step) *harness.Activity) bool {
	r.take = take
	defer func() { r.take = nil }()
	for _, step := range r.atEnd {
		r.perform(step)
	}
	r.perform(harness.Step{Action: harness.Stepwise{}})
	for ; r.depth < maxMoves; r.depth++ {
		moves := r.moves()
		if len(moves) == 0 {
			r.redundant = r.faults < r.leastFaults
			return !r.redundant
		}
		var chosen *move
		chosen, r.err = r.order.choose(moves, r.faultMoves)
		if chosen == nil {
			r.redundant = true
			return false
		}
		r.touched = &footprint{}
		r.stalled = false
		if chosen.isFault {
			r.faults++
			r.touched.add(faultBudget)
		}
		chosen.make()
		destroyed := r.finishMove()
		r.order.made(chosen, r.touched, destroyed)
	}
	r.tooLong = true
	return false
}

// finishMove does what follows from a move at once, and returns the passages that a crash has destroyed.
func (r *run) finishMove() (destroyed []moveID) {
	for {
		r.continueThreads()
		destroyed = append(destroyed, r.noteArrivals()...)
		prompt := slices.IndexFunc(r.waiting, func(p *passage) bool { return r.guide.Prompt != nil && r.guide.Prompt(p.Site) })
		if prompt < 0 {
			return destroyed
		}
		r.deliverMove(r.waiting[prompt]).make()
	}
}

func (r *run) perform(step harness.Step) *harness.Activity {
	step.Comments = nil
	r.performed = append(r.performed, step)
	return r.take(step)
}
