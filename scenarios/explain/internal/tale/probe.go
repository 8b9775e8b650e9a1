package tale

import (
	"cmp"
	"strings"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// A probe is told in the words of its summary, unless other notes already say as much, or it is everyday noise.
// An entry stands for one probe, or for a family such as "resolve". A probe that is in no list is notable.
var (
	impliedProbes = set(`client.heartbeat client.prewritten client.primary-committed client.primary-locked client.redirected
		client.undetermined commit.below-minimum deadlock.detected election gc.dropped-range gc.resolved-lock
		gc.too-early latch.deadline lock.pipelined log.compacted memlock.cleared memlock.inserted merge.committed
		merge.flushed merge.prepared merge.rolled-back move prewrite.amended prewrite.lock-lost prewrite.long-value
		prewrite.not-synced prewrite.one-phase read.from-lock resolve.committed resolve.pessimistic resolve.rolled-back
		rollback.collapsed split.applied split.proposed status.expired status.expired-pessimistic status.missing
		status.pushed store.checkpoint store.recovered transfer.abandoned transfer.flushed transfer.frozen
		transfer.handoff transfer.thawed wait.queued wait.timed-out write.failed`)
	routineProbes = set(`client.primary-dropped memlock.fallback transfer.fence-applied`)
	minorProbes   = set(`client.no-answer client.regrouped client.statement-retried disk.torn-record gc.collected gc.scanned lease
		lock.renewed peer resolve.bypassed resolve.region-wide snapshot wait.delayed-wake wait.resumed write.replaced`)
)

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

func (n *narrator) reached(e sim.Reached) {
	name := e.Point.String()
	family, _, _ := strings.Cut(name, ".")
	if r, ok := e.Subject.(*txn.Request); ok && name == "prewrite.amended" {
		keys, start := subject(r)
		for _, key := range keys {
			n.amended[claim{key, start}] = n.unlocked[claim{key, start}]
		}
	}
	if name == "lease.read-index" {
		delete(n.handing, e.At)
	}
	weight := Notable
	switch {
	case impliedProbes[name], impliedProbes[family]:
		return
	case minorProbes[name], minorProbes[family]:
		weight = Minor
	case routineProbes[name]:
		weight = Routine
	}
	who, summary := n.actor(e.At), e.Point.Summary()
	text := "on " + who + ", " + summary
	if n.current[e.At] != 0 {
		text = "for " + who + ", " + summary
	}
	if rest, ok := cutSubject(summary, machineNouns); ok {
		text = who + rest
	}
	if rest, ok := strings.CutPrefix(summary, "a transaction's "); ok && n.current[e.At] != 0 {
		text = who + "'s " + rest
	}
	switch subject := e.Subject.(type) {
	case *txn.Request:
		if rest, ok := cutSubject(summary, commandNouns); ok {
			text = "on " + who + ", " + n.command(subject) + rest
		} else {
			text += " (" + n.command(subject) + ")"
		}
		if note := n.concerning(weight, e.At, subject, "%s", text); name == "latch.waited" {
			n.nameLatch(note, subject)
		}
	case *txn.Region:
		if note := n.say(Cluster, weight, e.At, "%s", text); subject != nil {
			note.Range = &subject.Range
		}
	default:
		if n.current[e.At] != 0 || n.scripted[e.At] {
			n.work(weight, e.At, e.At, nil, "%s", text).Spare = weight == Routine
		} else {
			n.say(Cluster, weight, e.At, "%s", text)
		}
	}
}

// nameLatch says whose latch a command waits for.
func (n *narrator) nameLatch(note *Note, waiter *txn.Request) {
	for _, key := range note.Keys {
		if holder := n.latches[latch{note.Where, key}]; holder != nil && holder != waiter {
			note.Text, note.Spare = note.Text+", which "+n.command(holder)+" holds", true
			return
		}
	}
}

// A summary starts with who acts, in general. The story knows who it is here.
var (
	machineNouns = []string{"a leader", "a source leader", "a peer", "the target", "a store", "a machine", "a client", "a reader", "a stranger"}
	commandNouns = []string{"a command", "a request", "a read", "a write", "a prewrite", "a late prewrite", "a rollback", "a status check"}
)

func cutSubject(summary string, nouns []string) (rest string, found bool) {
	for _, noun := range nouns {
		if strings.HasPrefix(summary, noun+" ") {
			return summary[len(noun):], true
		}
	}
	return "", false
}

// onWait adds a note about a wait for a lock.
func (n *narrator) onWait(weight Weight, store txn.StoreID, w txn.WaitFor, format string, args ...any) *Note {
	return n.work(weight, store.String(), cmp.Or(n.owner[w.Waiter], rawClient), []txn.Key{w.Key}, format, args...).about(w.Waiter, w.Holder)
}

func (n *narrator) readWaits(e sim.Event) {
	name := n.Names.Of
	switch e := e.(type) {
	case event.Waiting:
		n.onWait(Notable, e.Store, e.WaitFor, "%s waits on %s for %s's lock on %s", name(e.Waiter), e.Store, name(e.Holder), Word(e.Key))
	case event.WaitEnded:
		note := n.onWait(Minor, e.Store, e.WaitFor, "%s's wait for %s ends: %s", name(e.Waiter), Word(e.Key), e.Why)
		if e.Why != event.WaitTimedOut && e.Why != event.WaitDeadlocked {
			note.Text, note.Weight = e.Store.String()+" wakes "+name(e.Waiter)+", which waited for "+Word(e.Key), Notable
			if strings.HasSuffix(e.Why, "late") {
				note.Text += ", a little after the head of the queue"
			}
		}
	case event.Released:
		if e.Woken == 0 {
			n.say(Work, Notable, e.Store.String(), "%s releases %s, and wakes nobody", e.Store, Word(e.Key)).Keys = []txn.Key{e.Key}
		}
	case event.Deadlock:
		edges := List(e.Chain, func(w txn.WaitFor) string { return name(w.Waiter) + " waits for " + name(w.Holder) })
		note := n.onWait(Notable, e.Store, e.Chain[len(e.Chain)-1], "the detector on %s finds a deadlock: %s", e.Store, edges)
		for _, w := range e.Chain {
			note.about(w.Waiter)
			note.Keys = append(note.Keys, w.Key)
		}
	case event.Detector:
		n.say(Cluster, Minor, e.Store.String(), "%s", e)
	}
}
