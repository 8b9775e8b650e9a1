package narrator

import (
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// A shownLog is a peer's Raft log on its card.
type shownLog struct {
	entries transcript.Contents
	// last is its last entry, and applied the last that has been applied.
	last, applied txn.Index
}

func (l *shownLog) load(applied, last txn.Index) {
	l.cut(last)
	if applied > l.last { // A snapshot has leapt past the log.
		l.entries.Replace([]transcript.Entry{{Order: uint64(applied), Value: plain("snapshot")}})
		l.last = applied
		l.applied = applied
	}
	l.markApplied(applied)
}

func (l *shownLog) append(index txn.Index, name string) {
	l.cut(index - 1)
	l.last = index
	l.entries.Set("", uint64(index), entryValue(name, false))
}

// cut drops the entries above last.
func (l *shownLog) cut(last txn.Index) {
	for ; l.last > last; l.last-- {
		l.entries.Set("", uint64(l.last), plain(""))
	}
}

// markApplied shows the log as applied up to an entry. After a restart, that can be less far than before.
func (l *shownLog) markApplied(last txn.Index) {
	for i := min(l.applied, last) + 1; i <= max(l.applied, last); i++ {
		name := l.entries.Get("", uint64(i)).Text
		l.entries.Set("", uint64(i), entryValue(name, i <= last))
	}
	l.applied = last
}

// fence is the name of the entry that a planned transfer waits for.
const fence = "fence"

func entryValue(name string, applied bool) transcript.Value {
	v := plain(name)
	switch {
	case name == fence && applied:
		v.Mark = transcript.MarkSpecial
	case name == fence:
		v.Mark = transcript.MarkPendingSpecial
	case !applied:
		v.Mark = transcript.MarkPending
	}
	return v
}

func (c *cards) entryName(e *event.Entry) string {
	switch {
	case e.Kind == event.EntryTransferLeader:
		return fence
	case e.Batch == nil:
		return e.Kind.String()
	case e.Batch.By == "":
		return e.Batch.Cause.String()
	}
	return c.entryTexts.of(request{e.Batch.By, e.Batch.Cause}, func(r request) string { return r.command.String() + " " + r.by })
}
