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
	snapshots map[commandID]takenSnapshot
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

// A servedSnapshot says how a request came by its snapshot. Notes keep it for long, so it points to nothing of the run's.
type servedSnapshot struct {
	authority event.Authority
	term      txn.Term
	applied   txn.Index
	source    string
}

// A takenSnapshot is the latest of a command.
type takenSnapshot struct {
	servedSnapshot
	request *txn.Request
}

func newDecisions() decisions {
	return decisions{snapshots: map[commandID]takenSnapshot{}, probeSources: map[commandID]string{}, prewrites: map[claim]*transcript.Note{}}
}

func (n *Narrator) snapshotTaken(e event.SnapshotTaken) {
	command := commandOf(e.Store.String(), e.Request)
	n.snapshots[command] = takenSnapshot{servedSnapshot{e.Authority, e.Term, e.Applied, n.t.Source(e.Caller)}, e.Request}
	delete(n.probeSources, command)
}

// snapshotOf returns the snapshot that a request was served from, if that is known.
func (n *Narrator) snapshotOf(store string, r *txn.Request) (servedSnapshot, bool) {
	taken := n.snapshots[commandOf(store, r)]
	return taken.servedSnapshot, taken.request == r
}

// sourceOf returns the last probe that a request has passed on a store, or "".
func (n *Narrator) sourceOf(store string, r *txn.Request) string {
	if _, known := n.snapshotOf(store, r); !known {
		return ""
	}
	return n.probeSources[commandOf(store, r)]
}

func (s servedSnapshot) String() string {
	return fmt.Sprintf("%s, in term %d at entry %d", s.authority, s.term, s.applied)
}

func (n *Narrator) giveReadEvidence(note *transcript.Note, r *txn.Request, read *txn.Read) {
	served, known := n.snapshotOf(note.Where, r)
	reader := n.sender(r.By, read.TS)
	region, ts := r.Region, read.TS
	note.Evidence = func() (text, source string) {
		what := keyList(note.Keys)
		at := ts.String()
		if note.Range != nil {
			what = span(txn.Range{Start: txn.Key(note.Range.Start), End: txn.Key(note.Range.End)})
		}
		if ts == txn.MaxTimestamp {
			at = "the largest timestamp"
		}
		text = fmt.Sprintf("%s read %s at %s from %s on %s", reader, what, at, region, note.Where)
		if !known {
			return text, ""
		}
		return text + ", " + served.String(), served.source
	}
}

func (n *Narrator) giveLockEvidence(note *transcript.Note, e event.LockGranted) {
	taken, known := n.snapshots[commandID{note.Where, note.Client, e.Region, txn.CmdAcquirePessimisticLock}]
	served, start, at, region := taken.servedSnapshot, e.Start, e.ForUpdate, e.Region
	note.Evidence = func() (text, source string) {
		text = fmt.Sprintf("%s locked %s at %s in %s on %s", n.name(start), keyList(note.Keys), at, region, note.Where)
		if known {
			text += ", " + served.String()
		}
		return text, ""
	}
}

// giveWriteEvidence takes the verb of a write, and its timestamp.
func (n *Narrator) giveWriteEvidence(note *transcript.Note, e *event.Entry, verb string, start, at txn.Timestamp) {
	region, index, term := e.Region.ID, e.Index, e.Term
	note.Evidence = func() (text, source string) {
		const format = "%s %s %s at %s in %s on %s, through a quorum, as entry %d of term %d"
		return fmt.Sprintf(format, n.name(start), verb, keyList(note.Keys), at, region, note.Where, index, term), ""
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
