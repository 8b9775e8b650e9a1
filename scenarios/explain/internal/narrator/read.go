package narrator

import (
	"slices"
	"strconv"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// readAnswered tells what a store has answered to a read.
func (n *Narrator) readAnswered(store string, r *txn.Response, read *txn.Read) {
	note := n.concerning(routine, "read", store, r.Request)
	note.Timestamp = uint64(read.TS)
	for _, p := range r.Pairs {
		note.With(string(p.Key), p.Value)
	}
	seen := "nothing"
	if len(r.Pairs) > 0 {
		seen = transcript.List(r.Pairs, pair)
	}
	if len(r.Pairs) > 0 && read.KeysOnly {
		seen = transcript.List(r.Pairs, func(p txn.Pair) string { return word(p.Key) })
	}
	reader := n.sender(r.Request.By, read.TS)
	if note.Range != nil {
		note.Word("%s scans %s on %s, and sees %s", reader, span(read.Range)+scanManner(script.Scan{Reverse: read.Reverse, KeysOnly: read.KeysOnly}), store, seen)
	} else {
		note.Word("%s answers %s's read with %s", store, reader, seen)
	}
	if r.Request.By == script.Inspector {
		n.noteFinal(read, r.Pairs)
	}
	n.giveReadEvidence(note, r.Request, read)
	region := r.Request.Region
	if served, known := n.snapshotOf(store, r.Request); known && served.authority.OfAnyReplica() {
		note.Text += ", " + string(served.authority)
		n.remarkOnPassedLock(note, n.replicas.get(store, region), read)
		return
	}
	outOfDate := n.remarkOnLeader(note, store, region)
	served, known := n.snapshotOf(store, r.Request)
	if successor := n.successors[store][region]; !outOfDate && successor != 0 && known && served.authority == event.UnderLease {
		note.With("lease").Remark(" from its lease, although it has told %s to take over", successor)
	}
	note.Source = n.sourceOf(store, r.Request)
	if note.Weight == notable && known {
		note.Source = served.source // The remark is on its right to read at all.
	}
	n.remarkOnPassedLock(note, n.replicas.get(store, region), read)
}

// scanManner words how a scan goes, to follow its range.
func scanManner(s script.Scan) string {
	var manner string
	if s.Reverse {
		manner = " in reverse"
	}
	if s.KeysOnly {
		manner += " for keys only"
	}
	if s.Limit > 0 {
		manner += " with a limit of " + strconv.Itoa(s.Limit)
	}
	return manner
}

// onReplica words a statement's choice of replica, if it makes one.
func onReplica(store txn.StoreID) string {
	if store == 0 {
		return ""
	}
	return " on " + store.String()
}

// noteFinal keeps the last attempt at the final read, which goes through the Regions in order.
func (n *Narrator) noteFinal(read *txn.Read, pairs []txn.Pair) {
	for len(n.final) > 0 && n.final[len(n.final)-1].Key >= read.Range.Start {
		n.final = n.final[:len(n.final)-1]
	}
	n.final = append(n.final, pairs...)
}

// remarkOnPassedLock points out a read that has passed a lock which could commit below it.
func (n *Narrator) remarkOnPassedLock(note *transcript.Note, r *replica, read *txn.Read) {
	for _, key := range read.Keys {
		l := r.engine.Row(key).Lock
		if l == nil || l.Type >= txn.LockOnly || l.Start >= read.TS || l.MinCommit > read.TS {
			continue
		}
		lock := n.name(l.Start) + "'s prewritten lock on " + word(key)
		note.About(id(l.Start))
		switch {
		case slices.Contains(read.Committed, l.Start):
			note.Text += ", out of " + lock
			note.Short = note.Where + " takes the value from " + lock
		case slices.Contains(read.Bypass, l.Start):
			note.Text += ", and skips " + lock + ", as asked"
			note.Short = note.Where + " skips " + lock + ", as asked"
		default:
			note.With("past a lock").Remark(", straight past %s", lock)
		}
		return
	}
}
