package scenarios

import (
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// windDown ends the faults and demands progress: every client finishes, no lock survives a
// resolver's pass after its TTL, every key can be read, and the stores come to rest.
func (r *runner) windDown() {
	r.process.Emit(ScriptEnded{})
	r.injector.Calm()
	r.world.Machine(node.PDName).Start()
	for _, s := range r.clients {
		if s.txn != nil || s.last != nil && !s.last.done {
			s.last = r.start(script.Step{Action: script.Client{Name: s.name, Statement: script.Rollback{}}}, s.name, s.last, func(t *sim.Task) answer {
				s.execute(t, script.Rollback{})
				return outcome(nil)
			})
			s.last.watchers = append(s.last.watchers, r.task)
		}
	}
	// An operator may go on failing for as long as it likes, unless the script has a stake in it.
	awaited := func(a *activity) bool { return a.machine != node.PDName || a.step.Want != nil }
	if !r.await(r.patience(), func() bool { return !slices.ContainsFunc(r.activities, awaited) }) {
		r.stuck(r.where(r.activities[slices.IndexFunc(r.activities, awaited)].step) + " has not finished")
		return
	}
	if !r.retry("a resolver's pass", r.resolveEverything) || !r.retry("the final read of every key", r.readEverything) {
		return
	}
	if !r.await(r.patience(), func() bool { return r.cluster.Leftover() == "" }) {
		r.stuck(r.cluster.Leftover())
	} else if r.invariants != nil {
		r.invariants.CompareReplicas(r.cluster.Fingerprints())
	}
}

func (r *runner) stuck(what string) {
	r.violate(KindNoProgress, ByProgress, fmt.Sprintf("%s after the faults ended, %s", r.patience(), what))
}

// retry runs something on the Inspector until it succeeds, and reports whether it did in time.
func (r *runner) retry(what string, attempt func(*sim.Task, *session) error) bool {
	s, done := r.sessions[Inspector], false
	var err error
	s.machine.Host().Go(func(t *sim.Task) {
		for err = attempt(t, s); err != nil; err = attempt(t, s) {
			t.Sleep(r.config.RaftTick)
		}
		done = true
		r.task.Wake()
	})
	switch {
	case r.await(r.patience()+r.cluster.PD().Lead(), func() bool { return done }):
	case err != nil:
		r.stuck(fmt.Sprintf("%s still fails: %v", what, err))
	default:
		r.stuck(what + " has not finished")
	}
	return done
}

func (r *runner) readEverything(t *sim.Task, s *session) error {
	if err := s.execute(t, script.Begin{Options: txn.Options{Optimistic: true}}).Err; err != nil {
		return err
	}
	result := s.execute(t, script.Scan{})
	s.txn.Rollback(t)
	if r.final, r.finalRead = result.Pairs, result.Err == nil; r.finalRead {
		s.close(snapshot.Committed)
	} else {
		s.close(snapshot.Aborted)
	}
	return result.Err
}

// resolveEverything succeeds only with a pass that meets no lock.
func (r *runner) resolveEverything(t *sim.Task, s *session) error {
	met, alive, err := s.client.ResolveExpired(t)
	if err != nil || met == nil {
		return err
	}
	t.Sleep(alive)
	return fmt.Errorf("%s has a lock on %q", r.name(met[0].Start), met[0].Key)
}
