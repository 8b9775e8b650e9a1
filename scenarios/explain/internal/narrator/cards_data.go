package narrator

import (
	"strconv"
	"strings"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// overlapped ends the text of a commit record that also stands for a rollback.
const overlapped = ", also a rollback"

// recentTexts remembers how the latest values were worded.
type recentTexts[T comparable] map[T]string

func (r recentTexts[T]) of(value T, word func(T) string) string {
	const most = 1024
	text, known := r[value]
	if !known {
		if len(r) == most {
			clear(r)
		}
		text = word(value)
		r[value] = text
	}
	return text
}

// A shownLock is as much of a lock as a card shows.
type shownLock struct {
	start, forUpdate, minCommit txn.Timestamp
	ttl                         txn.Millis
	primary                     txn.Key
	value                       string
	kind                        txn.LockType
	long, async                 bool
}

func (c *cards) lock(l *txn.Lock) string {
	return c.lockTexts.of(shownLock{l.Start, l.ForUpdate, l.MinCommit, l.TTL, l.Primary, l.Value, l.Type, l.Long, l.Async}, c.wordLock)
}

func (c *cards) wordLock(l shownLock) string {
	kind := "pessimistic"
	if l.kind != txn.LockPessimistic {
		kind = "prewritten " + content(txn.WriteType(l.kind), l.value, l.long)
	}
	var async, forUpdate, minCommit string
	if l.async {
		async = ", async"
	}
	if l.forUpdate != 0 {
		forUpdate = ", for-update " + l.forUpdate.String()
	}
	if l.minCommit != 0 {
		minCommit = ", min-commit " + l.minCommit.String()
	}
	return c.name(l.start) + ", " + kind + async + ", primary " + word(l.primary) + ", ttl " + strconv.FormatUint(uint64(l.ttl), 10) + forUpdate + minCommit
}

func content(kind txn.WriteType, data string, long bool) string {
	if kind == txn.WritePut && !long {
		return "put " + word(data)
	}
	return kind.String()
}

func (c *cards) record(w txn.Write) string {
	text := content(w.Type, w.Value, w.Long) + " at " + w.TS.String()
	if w.Start != node.LoadStart {
		text += ", by " + c.name(w.Start)
	}
	if w.Protected {
		text += ", protected"
	}
	if w.Overlapped {
		text += overlapped
	}
	return text
}

// modify shows setValue what some writes make of a replica's three column families.
func (c *cards) modify(peer event.Peer, modifies []txn.Modify, setValue func(transcript.Cell, transcript.Value)) {
	locks := peerPanel(peer, lockSection)
	records := peerPanel(peer, writeSection)
	values := peerPanel(peer, defaultSection)
	set := func(at transcript.Cell, text string) { setValue(at, transcript.Value{Text: text}) }
	for i := range modifies {
		m := &modifies[i]
		record := cell(records, m.Key, m.Write.TS)
		value := cell(values, m.Key, m.Write.Start)
		switch m.Kind {
		case txn.PutLock:
			set(only(locks, m.Key), c.lock(m.Lock))
		case txn.DeleteLock:
			set(only(locks, m.Key), "")
		case txn.PutWrite:
			set(record, c.recordTexts.of(m.Write, c.record))
		case txn.DeleteWrite:
			set(record, "")
		case txn.FlagWrite:
			if old := c.board.Get(record).Text; old != "" {
				set(record, strings.TrimSuffix(old, overlapped)+overlapped)
			}
		case txn.PutValue:
			set(value, word(m.Write.Value)+", by "+c.name(m.Write.Start))
		case txn.DeleteValue:
			set(value, "")
		case txn.DropVersions:
			// A value at or below the cut belongs to a dropped record, since GC has resolved the locks there.
			for _, old := range append(c.board.CellsOf(records, string(m.Key)), c.board.CellsOf(values, string(m.Key))...) {
				if old.Order <= uint64(m.Write.TS) {
					set(old, "")
				}
			}
		}
	}
}

func (c *cards) loaded(e event.Loaded) {
	contents := map[*transcript.Section][]transcript.Change{}
	c.modify(e.Peer, e.Contents, func(at transcript.Cell, v transcript.Value) {
		contents[at.Section] = append(contents[at.Section], transcript.Change{Cell: at, Value: v})
	})
	for _, section := range []*transcript.Section{lockSection, writeSection, defaultSection} {
		c.board.Replace(peerPanel(e.Peer, section), contents[section])
	}
	log := peerPanel(e.Peer, logSection)
	c.cutLog(log, e.Last)
	if e.Index > c.logEnds[log] { // A snapshot has leapt past the log.
		c.board.Replace(log, []transcript.Change{{Cell: cell(log, "", e.Index), Value: transcript.Value{Text: "snapshot"}}})
		c.logEnds[log] = e.Index
		c.applied[log] = e.Index
	}
	c.markApplied(log, e.Index)
}

func (c *cards) appended(e *event.Appended) {
	log := peerPanel(e.Peer, logSection)
	c.cutLog(log, e.Index-1)
	c.logEnds[log] = e.Index
	c.board.Set(cell(log, "", e.Index), entryValue(entryName(&e.Entry), false))
}

// cutLog drops a log's entries above last.
func (c *cards) cutLog(log transcript.Panel, last txn.Index) {
	for ; c.logEnds[log] > last; c.logEnds[log]-- {
		c.set(cell(log, "", c.logEnds[log]), "")
	}
}

// markApplied shows a log as applied up to an entry. After a restart, that can be less far than before.
func (c *cards) markApplied(log transcript.Panel, last txn.Index) {
	for i := min(c.applied[log], last) + 1; i <= max(c.applied[log], last); i++ {
		entry := cell(log, "", i)
		c.board.Set(entry, entryValue(c.board.Get(entry).Text, i <= last))
	}
	c.applied[log] = last
}

// fence is the name of the entry that a planned transfer waits for.
const fence = "fence"

func entryValue(name string, applied bool) transcript.Value {
	v := transcript.Value{Text: name}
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

func entryName(e *event.Entry) string {
	switch {
	case e.Kind == event.EntryTransferLeader:
		return fence
	case e.Batch == nil:
		return e.Kind.String()
	case e.Batch.By == "":
		return e.Batch.Cause.String()
	}
	return e.Batch.Cause.String() + " " + e.Batch.By
}
