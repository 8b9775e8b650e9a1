package explore

import (
	"slices"
	"strconv"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// faultBudget is touched by every fault, since one can leave no room for another.
const faultBudget Resource = "the number of faults"

// A passage is a message or a stage that waits its turn.
type passage struct {
	*faults.Parked
	id        moveID
	moment    faults.Moment
	touches   []Resource
	cause     int
	alsoAfter []int
	// late is set by the fault that keeps it waiting while time passes. It can go on once run.advances is above lateFrom.
	late     bool
	lateFrom int
}

// arrivals counts the passages of one description.
type arrivals struct {
	count int
	// faults is how many had struck when the last one came.
	faults int
}

// A reached is a server, with the depth at which a passage first came to it.
type reached struct {
	name  string
	cause int
}

func numbered(name string, n int) moveID { return moveID(name + " " + strconv.Itoa(n)) }

// noteArrivals brings the waiting passages up to date after a move. It returns those that a crash has destroyed.
func (r *run) noteArrivals() (destroyed []moveID) {
	parked := r.env.Injector.Parked()
	r.waiting = slices.DeleteFunc(r.waiting, func(p *passage) bool {
		gone := !slices.Contains(parked, p.Parked)
		if gone {
			destroyed = append(destroyed, p.id)
		}
		return gone
	})
	for _, arrived := range parked[len(r.waiting):] {
		p := r.describe(arrived)
		p.cause = r.depth
		if counted := r.counted[p.Site.From]; slices.Contains(counted, r.depth) {
			p.alsoAfter = counted
		}
		r.waiting = append(r.waiting, p)
		at := arrived.Site.At
		if !slices.Contains(r.clients, at) && !slices.ContainsFunc(r.servers, func(s reached) bool { return s.name == at }) {
			r.servers = append(r.servers, reached{at, r.depth})
		}
	}
	return destroyed
}

func (r *run) describe(parked *faults.Parked) *passage {
	site := parked.Site
	p := &passage{Parked: parked, touches: r.guide.Touches(site)}
	p.moment = faults.Moment{Point: site.Point.String(), Store: site.Place()}
	for _, client := range r.clients {
		if site.Subject != nil && site.Subject.CausedBy(client) {
			p.moment.By = client
		}
	}
	description := p.moment.Point + "\n" + p.moment.By + "\n" + site.From + "\n" + site.At
	for _, resource := range p.touches {
		description += "\n" + string(resource)
	}
	seen := r.arrivals[description]
	r.news = r.news || seen.faults < r.faults
	r.arrivals[description] = arrivals{seen.count + 1, r.faults}
	p.id = numbered(description, seen.count+1)
	return p
}

// moves returns what can happen next, apart from faults. It returns none when the scenario is over.
func (r *run) moves() []move {
	var moves, late []move
	unfinished := false
	for _, p := range r.waiting {
		switch {
		case !p.late:
			moves = append(moves, r.deliverMove(p))
		case r.advances > p.lateFrom:
			late = append(late, r.deliverMove(p))
		default:
			unfinished = true
		}
	}
	for _, t := range r.threads {
		switch {
		case t.running != nil:
			unfinished = true
		case len(t.steps) > 0:
			moves = append(moves, r.startMove(t))
		}
	}
	if len(moves) > 0 || !unfinished || r.stalled {
		return append(moves, late...)
	}

	// Time may pass, or a late passage may come first. Reversing its races then tries it earlier, as far back as the last advance.
	// While a client polls, the same messages go round between each two timers, and only the first such round is tried.
	moves = append(moves, r.advanceMove())
	if r.news || r.keepRepeats {
		for _, m := range late {
			m.optional = true
			moves = append(moves, m)
		}
	}
	return moves
}

func (r *run) deliverMove(p *passage) move {
	return move{id: p.id, cause: p.cause, alsoAfter: p.alsoAfter, make: func() {
		switch r.effectOf(p) {
		case AnyEffect:
			r.touched.add(p.touches...)
		case Counted:
			r.touched.shared.add(p.touches...)
			r.counted[p.Site.At] = append(r.counted[p.Site.At], r.depth)
		case NoEffect:
		}
		r.touched.running.add(p.Site.At)
		r.release(p, false)
	}}
}

func (r *run) effectOf(p *passage) Effect {
	switch {
	case p.IsUnawaitedReply():
		return NoEffect
	case r.guide.Effect == nil || p.Message() == nil:
		return AnyEffect
	}
	return r.guide.Effect(p.Message())
}

// release takes the step that delivers or loses p.
func (r *run) release(p *passage, lose bool) {
	r.touched.add(Resource(p.id))
	moment := p.moment
	for nth := 2; r.env.Injector.FindParked(moment) != p.Parked; nth++ {
		moment.Nth = nth
	}
	r.waiting = slices.DeleteFunc(r.waiting, func(other *passage) bool { return other == p })
	r.perform(harness.Step{Action: harness.Deliver{Moment: moment, Lose: lose}})
}

func (r *run) advanceMove() move {
	return move{id: numbered("advance", r.advances), cause: noCause, make: func() {
		r.touched.add(Everything)
		r.news = false
		// Only late passages wait now. The first timer after a delay always sets news, so the delayed passage is tried there.
		for _, p := range r.waiting {
			p.cause = r.depth
			r.news = r.news || p.lateFrom == r.advances
		}
		r.advances++
		r.perform(harness.Step{Action: harness.Advance{}})
		ended := slices.ContainsFunc(r.threads, func(t *thread) bool { return t.running != nil && t.running.Done() })
		r.stalled = !ended && len(r.env.Injector.Parked()) == len(r.waiting)
	}}
}

func (r *run) faultMoves() (moves []move) {
	if r.faults == r.budget {
		return nil
	}
	add := func(id moveID, cause int, strike func()) {
		if r.faults > 0 || r.mayStrikeFirst(id) {
			moves = append(moves, move{id: id, cause: cause, isFault: true, optional: true, make: strike})
		}
	}
	for _, p := range r.waiting {
		if p.late || p.IsUnawaitedReply() {
			continue
		}
		if p.Site.Point.Kind() == sim.Message {
			add("lose "+p.id, p.cause, func() { r.release(p, true) })
		}
		// A reply that comes after its call has timed out is as good as lost.
		if !p.Site.Point.IsReply() {
			add("delay "+p.id, p.cause, func() {
				r.touched.add(Resource(p.id))
				p.late = true
				p.lateFrom = r.advances
			})
		}
	}
	for _, client := range r.clients {
		if r.env.World.Machine(client).Host() != nil {
			add("crash "+moveID(client), noCause, func() {
				r.touched.add(Resource(client))
				r.touched.crashed = client
				r.inject(faults.Crash{Who: client})
			})
		}
	}
	for _, server := range r.servers {
		if r.env.World.Machine(server.name).Host() != nil {
			add(numbered("crash "+server.name, r.faults), server.cause, func() {
				r.touched.crashed = server.name
				r.inject(faults.Crash{Who: server.name, Loss: world.LoseUnsynced})
				r.inject(faults.Restart{Who: server.name})
			})
		}
	}
	return moves
}

func (r *run) inject(fault faults.Step) { r.perform(harness.StepOf(fault)) }
