package tale

import (
	"cmp"
	"strings"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// A probe is told in the words of its summary, unless other notes already say as much, or it is everyday noise.
// An entry stands for one probe, or for a family such as "resolve". A probe that is in neither list is notable.
var (
	impliedProbes = set(`memlock.inserted memlock.cleared lock.pipelined write.failed election wait.queued wait.timed-out deadlock.detected
		client.primary-locked client.prewritten client.primary-committed client.undetermined client.heartbeat client.redirected
		status.expired status.expired-pessimistic status.missing status.pushed prewrite.lock-lost prewrite.one-phase prewrite.long-value
		prewrite.not-synced resolve.committed resolve.rolled-back resolve.pessimistic rollback.collapsed commit.below-minimum
		transfer.flushed transfer.handoff transfer.abandoned merge.prepared merge.committed merge.rolled-back merge.flushed
		split.applied split.proposed move store.recovered store.checkpoint log.compacted gc.too-early gc.dropped-range gc.resolved-lock`)
	minorProbes = set(`client.no-answer client.regrouped client.statement-retried lease snapshot peer.found-stale wait.delayed-wake
		wait.resumed lock.renewed gc.collected gc.scanned resolve.region-wide disk.torn-record write.replaced`)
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
	weight := Notable
	if impliedProbes[name] || impliedProbes[family] {
		return
	} else if minorProbes[name] || minorProbes[family] {
		weight = Minor
	}
	switch subject := e.Subject.(type) {
	case *txn.Request:
		n.concerning(weight, e.At, subject, "%s, on %s: %s", Machine(e.At), n.command(subject), e.Point.Summary())
	case *txn.Region:
		note := n.say(Cluster, weight, e.At, "%s: %s", e.At, e.Point.Summary())
		if subject != nil {
			note.Range = &subject.Range
		}
	default:
		if n.current[e.At] != 0 || n.scripted[e.At] {
			n.work(weight, e.At, e.At, nil, "%s: %s", n.actor(e.At), e.Point.Summary())
		} else {
			n.say(Cluster, weight, e.At, "%s: %s", Machine(e.At), e.Point.Summary())
		}
	}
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
		if strings.HasPrefix(e.Why, "woken") {
			note.Text, note.Weight = e.Store.String()+" wakes "+name(e.Waiter)+", which waited for "+Word(e.Key), Notable
		}
	case event.Released:
		if e.Woken == 0 {
			n.say(Work, Notable, e.Store.String(), "%s releases %s, and wakes nobody", e.Store, Word(e.Key)).Keys = []txn.Key{e.Key}
		}
	case event.Deadlock:
		edges := List(e.Chain, func(w txn.WaitFor) string { return name(w.Waiter) + " waits for " + name(w.Holder) })
		note := n.onWait(Notable, e.Store, e.Chain[len(e.Chain)-1], "the detector on %s finds a deadlock: %s", e.Store, edges)
		for _, w := range e.Chain {
			note.about(w.Waiter).Keys = append(note.Keys, w.Key)
		}
	case event.Detector:
		n.say(Cluster, Minor, e.Store.String(), "%s", e)
	}
}
