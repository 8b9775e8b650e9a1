package tale

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// apply tells a write when the first replica applies it: its leader may never get to finish the command.
// The write is still told as that leader's.
func (n *narrator) apply(e *event.Applied) {
	r := n.replica(e.Store.String(), e.Region.ID)
	first := e.Index > n.applied[e.Region.ID]
	if first {
		n.applied[e.Region.ID] = e.Index
	}
	if e.Batch == nil || e.Refused {
		return
	}
	if first && len(e.Batch.Modifies) > 0 {
		n.lastWrite = n.write(cmp.Or(n.authors[termID{e.Region.ID, e.Term}], e.Store).String(), r, e.Batch)
	}
	r.engine.Apply(e.Batch.Modifies)
}

// effects are what one batch does, in words.
type effects struct {
	reserved, released, erased        []txn.KeyLock
	prewritten, committed, rolledBack []string
	record                            string // how a rollback is recorded
	start, commit                     txn.Timestamp
	keys                              []txn.Key
}

func (n *narrator) effectsOf(r *replica, b *txn.Batch) (f effects) {
	for i := range b.Modifies {
		m := &b.Modifies[i]
		f.keys = append(f.keys, m.Key)
		owned := txn.KeyLock{Key: m.Key, Lock: &txn.Lock{Start: m.Write.Start}}
		switch {
		case m.Kind == txn.PutLock && m.Lock.Pessimistic():
			f.start, f.reserved = m.Lock.Start, append(f.reserved, txn.KeyLock{Key: m.Key, Lock: m.Lock})
		case m.Kind == txn.PutLock:
			f.start, f.prewritten = m.Lock.Start, append(f.prewritten, written(m.Key, txn.WriteType(m.Lock.Type), m.Lock.Value, m.Lock.Long))
			n.given[claim{m.Key, f.start}] = true
		case m.Kind == txn.DeleteLock:
			f.start, f.released = m.Write.Start, append(f.released, owned)
			n.given[claim{m.Key, f.start}] = true
			if n.owner[f.start] == b.By {
				n.release(m.Key, f.start)
			}
		case m.Kind == txn.FlagWrite:
			f.start, f.rolledBack, f.record = m.Write.TS, append(f.rolledBack, Word(m.Key)), ", by a mark on another's commit record"
		case m.Kind == txn.PutWrite && m.Write.Type == txn.WriteRollback:
			if f.start, f.rolledBack = m.Write.Start, append(f.rolledBack, Word(m.Key)); m.Write.Protected {
				f.record = ", with a protected record"
			}
		case m.Kind == txn.PutWrite:
			f.start, f.commit, n.committers[m.Write.TS] = m.Write.Start, m.Write.TS, m.Write.Start
			f.committed = append(f.committed, written(m.Key, m.Write.Type, m.Write.Value, m.Write.Long))
		case m.Kind == txn.DeleteWrite:
			if old := r.engine.Row(m.Key).At(m.Write.TS); old != nil {
				owned.Start = old.Start
				f.erased = append(f.erased, owned)
			}
		}
	}
	f.keys = slices.Compact(f.keys)
	return f
}

func written(key txn.Key, kind txn.WriteType, value string, long bool) string {
	switch {
	case kind == txn.WriteLock:
		return Word(key) + " unchanged"
	case long:
		return "a long value of " + Word(key)
	}
	return changeOf(key, value, kind == txn.WriteDelete)
}

// write words a batch. The replica has not applied it yet.
func (n *narrator) write(store string, r *replica, b *txn.Batch) *Note {
	f := n.effectsOf(r, b)
	note := n.onBehalf(n.work(Routine, store, b.By, f.keys, ""), f.start)
	owner := n.Names.Of(f.start)
	switch {
	case b.Cause == txn.CmdFlushLocks:
		note.aboutLocks(f.reserved).remark("%s copies %s from its memory into Raft", store, n.lockList(f.reserved))
		if note.Kind = Cluster; slices.ContainsFunc(f.reserved, func(l txn.KeyLock) bool { return n.given[claim{l.Key, l.Start}] }) {
			note.Text += ", although an earlier write has just removed or prewritten it"
		}
		return note
	case b.Cause == txn.CmdTxnHeartBeat:
		note.remark("%s's heartbeat extends the life of its lock on %s", owner, keyList(f.keys))
	case b.Cause == txn.CmdCheckTxnStatus && f.released == nil && f.rolledBack == nil:
		note.Text = fmt.Sprintf("%s raises the lowest timestamp at which %s may commit", store, owner)
	case f.committed != nil:
		note.Text, note.Phase = fmt.Sprintf("%s commits %s for %s at %s", store, Sentence(f.committed), owner, f.commit), true
		note.Commits = true
		if note.Short = "at " + f.commit.String(); b.Cause == txn.CmdPrewrite {
			note.Text += ", in one phase"
			n.remarkOnPrewrite(note, r, f)
		}
	case f.prewritten != nil:
		note.Text, note.Phase = fmt.Sprintf("%s prewrites %s for %s", store, Sentence(f.prewritten), owner), true
		n.remarkOnPrewrite(note, r, f)
	case f.rolledBack != nil:
		note.Text = fmt.Sprintf("%s rolls %s back on %s", store, owner, Sentence(f.rolledBack))
	case f.reserved != nil:
		note.Text = fmt.Sprintf("%s stores %s through Raft", store, n.lockList(f.reserved))
	case f.released != nil:
		note.aboutLocks(f.released).Text = fmt.Sprintf("%s removes %s", store, n.lockList(f.released))
	default:
		note.remark("%s drops old versions of %s", store, keyList(f.keys))
		return note
	}
	if n.lastRecord = f.record; f.erased != nil {
		n.lastRecord += fmt.Sprintf(", which erases the record of %s's rollback", n.Names.Of(f.erased[0].Start))
		note.about(f.erased[0].Start).Weight = Notable
	}
	note.Text += n.lastRecord
	if b.By == rawClient {
		note.Phase, note.Short = false, "" // the step spells it out
	} else if n.owner[f.start] != b.By {
		note.Text = fmt.Sprintf("at %s's request, %s", n.actor(b.By), note.Text)
		note.Weight = Notable
	}
	return note
}

// remarkOnPrewrite points out what a prewrite exists to catch: a lock that has gone, and a commit that its transaction has not seen.
func (n *narrator) remarkOnPrewrite(note *Note, r *replica, f effects) {
	for _, key := range f.keys {
		var doubts []string
		lost := n.unlocked[claim{key, f.start}]
		if lost {
			doubts = append(doubts, "its lock on "+Word(key)+" is gone")
		}
		for _, w := range r.engine.Row(key).Writes {
			unseen := w.TS > f.start && w.Type != txn.WriteRollback && (lost || !slices.Contains(n.claimed[f.start], key))
			switch {
			case w.RollsBack(f.start):
				doubts = append(doubts, "it has been rolled back there")
			case w.Start == f.start:
				doubts = append(doubts, "it has already committed there")
			case unseen && note.Client != rawClient:
				doubts = append(doubts, n.Names.Of(w.Start)+" has committed there since it began")
				note.about(w.Start)
			}
		}
		if n.amended[claim{key, f.start}] {
			delete(n.amended, claim{key, f.start})
			note.Gloss = ": that is safe, as nobody has touched the key"
			note.remark(", although its lock on %s is gone%s", Word(key), note.Gloss)
			return
		}
		if doubts != nil {
			note.remark(", although %s", strings.Join(doubts[:min(2, len(doubts))], " and "))
			return
		}
	}
}
