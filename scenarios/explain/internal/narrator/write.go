package narrator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// writes is what the narrator knows of the writes that Raft has applied.
type writes struct {
	committers   map[txn.Timestamp]txn.Timestamp // start timestamps, by commit timestamp
	committedAt  map[claim]time.Duration
	hasCommitted map[txn.Timestamp]bool
	lastWrite    *transcript.Note
	// lastRecord is what lastWrite says of rollback records.
	lastRecord string
}

func newWrites() writes {
	return writes{committers: map[txn.Timestamp]txn.Timestamp{}, committedAt: map[claim]time.Duration{}, hasCommitted: map[txn.Timestamp]bool{}}
}

// applied tells a write when the first replica applies it, since its leader may never get to finish the command.
// The write is still told as that leader's.
func (n *Narrator) applied(e *event.Applied) {
	n.addEntryRow(&e.Entry, "applied")
	r := n.replicas.get(e.Store.String(), e.Region.ID)
	first := e.Index > n.furthestApplied[e.Region.ID]
	if first {
		n.furthestApplied[e.Region.ID] = e.Index
	}
	if e.Batch == nil || e.Refused {
		return
	}
	if first && len(e.Batch.Modifies) > 0 {
		proposer := cmp.Or(n.termLeaders[termID{e.Region.ID, e.Term}], e.Store)
		n.lastWrite = n.write(proposer.String(), r, &e.Entry)
	}
	r.engine.Apply(e.Batch.Modifies)
}

// effects are what one batch does.
type effects struct {
	start, commit txn.Timestamp
	keys          []txn.Key
	// locked are pessimistic locks, and erased are the owners of rollback records that it deletes.
	locked, released, erased []txn.KeyLock
	prewritten, committed    []*txn.Modify
	rolledBack               []txn.Key
	// rollbackRecord is in words.
	rollbackRecord string
}

// effectsOf reads a batch, and keeps what later notes need of it.
func (n *Narrator) effectsOf(r *replica, b *txn.Batch) (f effects) {
	f.keys = make([]txn.Key, 0, len(b.Modifies))
	for i := range b.Modifies {
		m := &b.Modifies[i]
		f.keys = append(f.keys, m.Key)
		switch {
		case m.Kind == txn.PutLock && m.Lock.Pessimistic():
			f.start = m.Lock.Start
			f.locked = append(f.locked, txn.KeyLock{Key: m.Key, Lock: m.Lock})
		case m.Kind == txn.PutLock:
			f.start = m.Lock.Start
			f.prewritten = append(f.prewritten, m)
			n.replaced[claim{m.Key, f.start}] = true
		case m.Kind == txn.DeleteLock:
			f.start = m.Write.Start
			f.released = append(f.released, txn.KeyLock{Key: m.Key, Lock: &txn.Lock{Start: f.start}})
			n.replaced[claim{m.Key, f.start}] = true
			if n.owner(f.start) == b.By {
				n.release(m.Key, f.start)
			}
		case m.Kind == txn.FlagWrite:
			f.start = m.Write.TS
			f.rolledBack = append(f.rolledBack, m.Key)
			f.rollbackRecord = ", by a mark on another's commit record"
		case m.Kind == txn.PutWrite && m.Write.Type == txn.WriteRollback:
			f.start = m.Write.Start
			f.rolledBack = append(f.rolledBack, m.Key)
			if m.Write.Protected {
				f.rollbackRecord = ", with a protected record"
			}
		case m.Kind == txn.PutWrite:
			f.start = m.Write.Start
			f.commit = m.Write.TS
			f.committed = append(f.committed, m)
			n.committers[f.commit] = f.start
			n.hasCommitted[f.start] = true
			n.committedAt[claim{m.Key, f.start}] = n.t.Now()
		case m.Kind == txn.DeleteWrite:
			if old := r.engine.Row(m.Key).At(m.Write.TS); old != nil {
				f.erased = append(f.erased, txn.KeyLock{Key: m.Key, Lock: &txn.Lock{Start: old.Start}})
			}
		}
	}
	f.keys = slices.Compact(f.keys)
	return f
}

func writtenInLock(m *txn.Modify) string {
	return written(m.Key, txn.WriteType(m.Lock.Type), m.Lock.Value, m.Lock.Long)
}

func writtenInRecord(m *txn.Modify) string {
	return written(m.Key, m.Write.Type, m.Write.Value, m.Write.Long)
}

func written(key txn.Key, kind txn.WriteType, value string, long bool) string {
	switch {
	case kind == txn.WriteLock:
		return word(key) + " unchanged"
	case long:
		return "a long value of " + word(key)
	}
	return change(key, value, kind == txn.WriteDelete)
}

// write words a batch. The replica has not applied it yet.
func (n *Narrator) write(store string, r *replica, entry *event.Entry) *transcript.Note {
	b := entry.Batch
	f := n.effectsOf(r, b)
	note := n.onBehalf(n.work(routine, b.Cause.String(), store, b.By, f.keys), f.start)
	identify(note, b)
	note.Timestamp = uint64(f.commit)
	note.Source = n.probeSources[commandID{store, b.By, entry.Region.ID, b.Cause}]
	owner := n.name(f.start)
	switch {
	case b.Cause == txn.CmdFlushLocks:
		n.wordFlush(note, f.locked)
		return note
	case b.Cause == txn.CmdTxnHeartBeat:
		note.Word("%s's heartbeat extends the life of its lock on %s", owner, keyList(f.keys)).Weight = notable
	case b.Cause == txn.CmdCheckTxnStatus && f.released == nil && f.rolledBack == nil:
		note.Word("%s raises the lowest timestamp at which %s may commit", store, owner)
	case f.committed != nil:
		note.Word("%s commits %s for %s at %s", store, transcript.List(f.committed, writtenInRecord), owner, f.commit)
		note.Phase = true
		n.giveWriteEvidence(note, entry, "committed", f.start, f.commit)
		n.dropPrewriteEvidence(claim{f.keys[0], f.start}, note)
		note.Short = "at " + f.commit.String()
		if b.Cause == txn.CmdPrewrite {
			note.Text += ", in one phase"
			n.remarkOnPrewrite(note, r, f)
		} else {
			remarkOnCommit(note, r, f)
		}
	case f.prewritten != nil:
		note.Word("%s prewrites %s for %s", store, transcript.List(f.prewritten, writtenInLock), owner)
		n.giveWriteEvidence(note, entry, "prewrote", f.start, f.start)
		n.prewrites[claim{f.keys[0], f.start}] = note
		note.Phase = true
		n.remarkOnPrewrite(note, r, f)
	case f.rolledBack != nil:
		note.Word("%s rolls %s back on %s", store, owner, keyList(f.rolledBack))
		n.giveWriteEvidence(note, entry, "was rolled back on", f.start, f.start)
		if n.hasCommitted[f.start] && slices.ContainsFunc(f.keys, func(key txn.Key) bool { return r.hasPrewrite(key, f.start) }) {
			note.Remark(", although it has committed")
		}
	case f.locked != nil:
		note.Word("%s stores %s through Raft", store, n.lockList(f.locked))
	case f.released != nil:
		note.Keys = nil
		aboutLocks(note, f.released).Word("%s removes %s", store, n.lockList(f.released))
	default:
		note.Word("%s drops old versions of %s", store, keyList(f.keys)).Weight = notable
		return note
	}
	n.lastRecord = f.rollbackRecord
	if f.erased != nil {
		n.lastRecord += fmt.Sprintf(", which erases the record of %s's rollback", n.name(f.erased[0].Start))
		note.About(id(f.erased[0].Start)).Weight = notable
	}
	note.Text += n.lastRecord
	switch {
	case b.By == rawClient: // The step spells it out.
		note.Phase = false
		note.Short = ""
	case n.owner(f.start) != b.By:
		note.Word("at %s's request, %s", n.actor(b.By), note.Text).Weight = notable
	}
	return note
}

// identify puts what a batch writes, less its timestamps, into a note's outcome.
func identify(note *transcript.Note, b *txn.Batch) {
	for i := range b.Modifies {
		m := &b.Modifies[i]
		note.Outcome = note.Outcome.With(uint64(m.Kind)).With(uint64(m.Write.Type)).WithText(m.Write.Value)
		if m.Write.Protected {
			note.With("protected")
		}
		if m.Lock != nil {
			note.Outcome = note.Outcome.With(uint64(m.Lock.Type)).WithText(m.Lock.Value)
		}
	}
}

func (n *Narrator) wordFlush(note *transcript.Note, locks []txn.KeyLock) {
	note.Kind = transcript.Cluster
	note.Keys = nil
	aboutLocks(note, locks).Word("%s copies %s from its memory into Raft", note.Where, n.lockList(locks)).Weight = notable
	if slices.ContainsFunc(locks, func(l txn.KeyLock) bool { return n.replaced[claim{l.Key, l.Start}] }) {
		note.Remark(", although an earlier write has just removed or prewritten it")
	}
}
