package narrator

import (
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// decisions is what the narrator knows of how each store has handled the latest commands.
type decisions struct {
	snapshots map[commandID]servedSnapshot
	// probeSources has where the last probe is that a command has passed since it took its snapshot.
	probeSources map[commandID]string
	// prewrites has the notes of those that have not been committed, by their first key.
	prewrites map[claim]*transcript.Note
}

// A commandID is as much of a request as its write, its locks and its reply all carry.
type commandID struct {
	store, client string
	region        txn.RegionID
	command       txn.CommandName
}

func commandOf(store string, r *txn.Request) commandID {
	return commandID{store, r.By, r.Region, r.Command.Name()}
}

type servedSnapshot struct {
	event.SnapshotTaken
	source string
}

func newDecisions() decisions {
	return decisions{snapshots: map[commandID]servedSnapshot{}, probeSources: map[commandID]string{}, prewrites: map[claim]*transcript.Note{}}
}

func (n *Narrator) snapshotTaken(e event.SnapshotTaken) {
	command := commandOf(e.Store.String(), e.Request)
	n.snapshots[command] = servedSnapshot{e, n.t.Source(e.Caller)}
	delete(n.probeSources, command)
}

// snapshotOf returns the snapshot that a request was served from, if that is known.
func (n *Narrator) snapshotOf(store string, r *txn.Request) (servedSnapshot, bool) {
	served := n.snapshots[commandOf(store, r)]
	return served, served.Request == r
}

// sourceOf returns the last probe that a request has passed on a store, or "".
func (n *Narrator) sourceOf(store string, r *txn.Request) string {
	if _, known := n.snapshotOf(store, r); !known {
		return ""
	}
	return n.probeSources[commandOf(store, r)]
}

func (s servedSnapshot) String() string {
	return fmt.Sprintf("%s, in term %d at entry %d", s.Authority, s.Term, s.Applied)
}

func (n *Narrator) giveReadEvidence(note *transcript.Note, r *txn.Request, read *txn.Read) {
	served, known := n.snapshotOf(note.Where, r)
	reader := n.sender(r.By, read.TS)
	note.Evidence = func() (text, source string) {
		what := keyList(read.Keys)
		at := read.TS.String()
		if len(read.Keys) == 0 {
			what = span(read.Range)
		}
		if read.TS == txn.MaxTimestamp {
			at = "the largest timestamp"
		}
		text = fmt.Sprintf("%s read %s at %s from %s on %s", reader, what, at, r.Region, note.Where)
		if !known {
			return text, ""
		}
		return text + ", " + served.String(), served.source
	}
}

func (n *Narrator) giveLockEvidence(note *transcript.Note, e event.LockGranted) {
	served := n.snapshots[commandID{note.Where, note.Client, e.Region, txn.CmdAcquirePessimisticLock}]
	note.Evidence = func() (text, source string) {
		text = fmt.Sprintf("%s locked %s at %s in %s on %s", n.name(e.Start), keyList(note.Keys), e.ForUpdate, e.Region, note.Where)
		if served.Request != nil {
			text += ", " + served.String()
		}
		return text, ""
	}
}

// giveWriteEvidence takes the verb of a write, and its timestamp.
func (n *Narrator) giveWriteEvidence(note *transcript.Note, e *event.Entry, verb string, start, at txn.Timestamp) {
	note.Evidence = func() (text, source string) {
		const format = "%s %s %s at %s in %s on %s, through a quorum, as entry %d of term %d"
		return fmt.Sprintf(format, n.name(start), verb, keyList(note.Keys), at, e.Region.ID, note.Where, e.Index, e.Term), ""
	}
}

// dropPrewriteEvidence lets a commit stand for a plain prewrite of the same keys on the same store.
func (n *Narrator) dropPrewriteEvidence(first claim, commit *transcript.Note) {
	prewrite := n.prewrites[first]
	if prewrite != nil && !prewrite.Surprising && prewrite.Where == commit.Where && slices.Equal(prewrite.Keys, commit.Keys) {
		prewrite.Evidence = nil
	}
	delete(n.prewrites, first)
}
