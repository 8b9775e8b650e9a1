package gauge

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// A Deadlock is a true cycle of waits, from the wait that closed it until one of them ended.
type Deadlock struct {
	Life time.Duration
	// Found is set if the detector broke it, and Late if that took a wait that timed out and was sent again.
	Found, Late bool
	// Exposed is set if the detector was blind at some time in its life.
	Exposed bool
}

// waits keeps the true wait-for graph, of all the stores' queues together.
type waits struct {
	*Gauge
	holders map[txn.Key]txn.Timestamp
	cycles  []*cycle
}

// A want is a statement's need of a key. It outlasts the waits on the store, which time out and are sent again.
type want struct {
	key      txn.Key
	timedOut bool
	askedAt  sim.Time // when its latest wait was queued
	heard    bool     // by the present detector
}

type cycle struct {
	Deadlock
	formed sim.Time
	wants  []*want
}

func (x *transaction) want(key txn.Key) *want {
	if x == nil {
		return nil
	}
	if i := slices.IndexFunc(x.wants, func(w *want) bool { return w.key == key }); i >= 0 {
		return x.wants[i]
	}
	return nil
}

func (w *waits) observe(e sim.Event) {
	switch e := e.(type) {
	case event.Waiting:
		if x := w.txns[e.Waiter]; x != nil {
			w.queue(x, e.WaitFor)
		}
	case event.WaitEnded:
		w.leave(e)
	case event.LockGranted:
		w.hold(e.Key, e.Start)
		if x := w.txns[e.Start]; x != nil {
			x.locked = true
			w.drop(x, x.want(e.Key))
			w.search(x)
		}
	case *event.Finished:
		for i := range e.Modifies {
			if m := &e.Modifies[i]; m.Kind == txn.DeleteLock && e.Failure == nil {
				w.release(m.Key, m.Write.Start)
			}
		}
	case harness.StepEnded:
		if step, ok := e.Step.Action.(script.Client); ok && w.clients[step.Name] != nil {
			w.giveUp(w.clients[step.Name])
		}
	case harness.ScriptEnded:
		w.dissolve(func(*want) bool { return true })
	}
}

func (w *waits) queue(x *transaction, edge txn.WaitFor) {
	need := x.want(edge.Key)
	if need == nil {
		need = &want{key: edge.Key}
		x.wants = append(x.wants, need)
	}
	need.askedAt = w.now
	w.hold(edge.Key, edge.Holder)
	w.search(x)
}

func (w *waits) leave(e event.WaitEnded) {
	x := w.txns[e.Waiter]
	need := x.want(e.Key)
	if need == nil {
		return
	}
	if e.Why != event.WaitDeadlocked {
		need.timedOut = e.Why == event.WaitTimedOut
		return
	}
	genuine := false
	for _, c := range w.cycles {
		if slices.Contains(c.wants, need) {
			genuine = true
			c.Found = true
			c.Late = need.timedOut && need.askedAt > c.formed
		}
	}
	if !genuine {
		w.FalseDeadlocks++
	}
	w.drop(x, need)
}

func (w *waits) hold(key txn.Key, holder txn.Timestamp) {
	if old := w.holders[key]; old != holder {
		w.release(key, old)
		w.holders[key] = holder
	}
}

func (w *waits) release(key txn.Key, holder txn.Timestamp) {
	if w.holders[key] == holder {
		delete(w.holders, key)
		w.dissolve(func(need *want) bool { return need.key == key })
	}
}

func (w *waits) giveUp(x *transaction) {
	for len(x.wants) > 0 {
		w.drop(x, x.wants[0])
	}
}

func (w *waits) drop(x *transaction, need *want) {
	is := func(other *want) bool { return other == need }
	x.wants = slices.DeleteFunc(x.wants, is)
	w.dissolve(is)
}

// dissolve ends the cycles that have such a want.
func (w *waits) dissolve(ends func(*want) bool) {
	w.cycles = slices.DeleteFunc(w.cycles, func(c *cycle) bool {
		over := slices.ContainsFunc(c.wants, ends)
		if over {
			c.Life = w.now - c.formed
			w.Deadlocks = append(w.Deadlocks, c.Deadlock)
		}
		return over
	})
}

// search notes a cycle through x, unless one of its wants is in a known one.
func (w *waits) search(x *transaction) {
	for _, need := range x.wants {
		if slices.ContainsFunc(w.cycles, func(c *cycle) bool { return slices.Contains(c.wants, need) }) || w.holders[need.key] == x.start {
			continue
		}
		if path := w.path(need, x, map[*transaction]bool{}); path != nil {
			w.cycles = append(w.cycles, &cycle{Deadlock{Exposed: w.detector.blind.running}, w.now, path})
		}
	}
}

// path returns a chain of wants that starts with from, and ends at a key that to holds.
func (w *waits) path(from *want, to *transaction, seen map[*transaction]bool) []*want {
	holder := w.txns[w.holders[from.key]]
	if holder == to {
		return []*want{from}
	}
	if holder == nil || seen[holder] {
		return nil
	}
	seen[holder] = true
	for _, next := range holder.wants {
		if rest := w.path(next, to, seen); rest != nil {
			return append(rest, from)
		}
	}
	return nil
}
