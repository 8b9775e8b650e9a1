package explore

import "github.com/txnsim/txnsim/harness"

// A thread is steps that keep their order: those of one client, or all that are no client's.
type thread struct {
	client string
	// steps has the positions in the plan of those that have not started.
	steps   []int
	running *harness.Activity
	// cause is the depth of the move that ended its last step.
	cause int
}

func (r *run) startNext(t *thread) {
	position := t.steps[0]
	t.steps = t.steps[1:]
	step := r.plan.Steps[position]
	step.Background = step.Traits().HasResult
	t.running = r.perform(step)
	r.activities[position] = t.running
}

// continueThreads starts each step that only carries on a client's transaction, as soon as the one before it is over.
// Such a step reaches no other machine until its first message is delivered, so starting it later gives nothing new.
func (r *run) continueThreads() {
	for _, t := range r.threads {
		for t.running != nil && t.running.Done() {
			t.running = nil
			r.news = true
			t.cause = r.depth
			if t.client == "" {
				r.touched.add(Everything)
				continue
			}
			r.touched.add(Resource(t.client))
			if len(t.steps) > 0 && !r.plan.Steps[t.steps[0]].Traits().Begins {
				r.startNext(t)
				continue
			}
			for _, other := range r.clients {
				r.touched.add(realTime(t.client, other))
			}
		}
	}
}

// realTime is the order between the end of one client's transaction and the start of another's.
// No machine sees it, but the checkers do: what has ended must be visible to what starts later.
func realTime(ends, starts string) Resource { return Resource(ends + " ends, " + starts + " starts") }

func (r *run) startMove(t *thread) move {
	position := t.steps[0]
	return move{id: numbered("step", position), cause: t.cause, make: func() {
		if t.client == "" {
			r.touched.add(Everything)
			t.cause = r.depth
		} else {
			r.touched.add(Resource(t.client))
		}
		for _, other := range r.clients {
			r.touched.add(realTime(other, t.client))
		}
		r.startNext(t)
	}}
}
