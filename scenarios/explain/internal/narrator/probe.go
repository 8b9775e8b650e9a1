package narrator

import (
	"strings"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A probe is told in the words of its summary, unless other notes already say as much, or it is everyday noise.
// An entry stands for one probe, or for a family such as "resolve". A probe that is in no list is notable.
var (
	impliedProbes = set(`client.heartbeat client.prewritten client.primary-committed client.primary-locked client.redirected
		client.undetermined commit.below-minimum deadlock.detected election gc.dropped-range gc.resolved-lock
		failover.deposed failover.elected failover.lease-expired failover.refused failover.resigned
		gc.too-early latch.deadline lock.pipelined log.compacted memlock.cleared memlock.inserted merge.committed
		merge.flushed merge.prepared merge.rolled-back move prewrite.amended prewrite.lock-lost prewrite.long-value
		prewrite.not-synced prewrite.one-phase read.from-lock resolve.committed resolve.pessimistic resolve.rolled-back
		rollback.collapsed split.applied split.proposed status.expired status.expired-pessimistic status.missing
		status.pushed store.checkpoint store.recovered transfer.abandoned transfer.flushed transfer.frozen
		transfer.handoff transfer.thawed wait.queued wait.timed-out write.failed`)
	routineProbes = set(`client.primary-dropped follower-read.behind follower-read.served stale-read memlock.fallback transfer.fence-applied`)
	minorProbes   = set(`app failover.snapshot
		client.no-answer client.regrouped client.statement-retried disk.torn-record gc.collected gc.scanned lease
		lock.renewed peer resolve.bypassed resolve.region-wide resolved-ts snapshot wait.delayed-wake wait.resumed write.replaced`)
)

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

// The probes that tell the narrator something more than their summary.
const (
	probeAmended     = "prewrite.amended"
	probeLatchWaited = "latch.waited"
)

func (n *Narrator) probeReached(e sim.Reached, note *transcript.Note) {
	name := e.Point.String()
	listed := func(list map[string]bool) bool { return list[name] || list[e.Point.Family()] }
	implied := listed(impliedProbes)
	switch {
	case implied:
	case listed(minorProbes):
		note.Weight = minor
	case listed(routineProbes):
		note.Weight = routine
		note.Spare = note.Client != ""
	}
	switch subject := e.Subject.(type) {
	case *txn.Request:
		if !implied { // A request may pass one of those for each of its keys.
			n.tieToRequest(note, subject).Text += " (" + n.command(subject) + ")"
		}
		if _, reading := n.snapshotOf(e.At, subject); reading {
			n.probeSources[commandOf(e.At, subject)] = n.t.Source(e.Caller)
		}
		if name == probeAmended {
			n.noteAmended(subject)
		}
		if name == probeLatchWaited {
			n.nameLatchHolder(note, subject)
		}
	case *txn.Region:
		if subject != nil {
			note.Range = rangeOf(subject.Range)
		}
	}
	if implied {
		note.Drop()
	}
}

// noteAmended works once for a request, though the probe is passed for each of its keys.
func (n *Narrator) noteAmended(r *txn.Request) {
	if n.lastAmender == r {
		return
	}
	n.lastAmender = r
	keys, start := subject(r)
	for _, key := range keys {
		n.amended[claim{key, start}] = n.missing[claim{key, start}]
	}
}

// nameLatchHolder says whose latch a command waits for.
func (n *Narrator) nameLatchHolder(note *transcript.Note, waiter *txn.Request) {
	for _, key := range note.Keys {
		if holder := n.latches[latch{note.Where, txn.Key(key)}]; holder != nil && holder != waiter {
			note.Word("on %s, %s waits for a latch, which %s holds", note.Where, n.command(waiter), n.command(holder))
			note.Spare = true
			return
		}
	}
}
