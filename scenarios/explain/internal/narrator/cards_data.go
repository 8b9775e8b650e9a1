package narrator

import (
	"strconv"
	"strings"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/txn"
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

// A cellSetter takes the new value of one of a panel's cells.
type cellSetter func(panel *transcript.Contents, key string, order uint64, v transcript.Value)

// modify shows set what some writes make of a replica's three column families.
func (c *cards) modify(card *peerCard, modifies []txn.Modify, set cellSetter) {
	for i := range modifies {
		m := &modifies[i]
		key, ts, start := string(m.Key), uint64(m.Write.TS), uint64(m.Write.Start)
		switch m.Kind {
		case txn.PutLock:
			set(&card.locks, key, 0, plain(c.lock(m.Lock)))
		case txn.DeleteLock:
			set(&card.locks, key, 0, plain(""))
		case txn.PutWrite:
			set(&card.records, key, ts, plain(c.recordTexts.of(m.Write, c.record)))
		case txn.DeleteWrite:
			set(&card.records, key, ts, plain(""))
		case txn.FlagWrite:
			if old := card.records.Get(key, ts).Text; old != "" {
				set(&card.records, key, ts, plain(strings.TrimSuffix(old, overlapped)+overlapped))
			}
		case txn.PutValue:
			set(&card.values, key, start, plain(word(m.Write.Value)+", by "+c.name(m.Write.Start)))
		case txn.DeleteValue:
			set(&card.values, key, start, plain(""))
		case txn.DropVersions:
			// A value at or below the cut belongs to a dropped record, since GC has resolved the locks there.
			for _, panel := range []*transcript.Contents{&card.records, &card.values} {
				for _, order := range panel.Orders(key) {
					if order <= ts {
						set(panel, key, order, plain(""))
					}
				}
			}
		}
	}
}

// load makes the three column families hold only what some writes put there.
func (c *cards) load(card *peerCard, contents []txn.Modify) {
	entries := map[*transcript.Contents][]transcript.Entry{}
	c.modify(card, contents, func(panel *transcript.Contents, key string, order uint64, v transcript.Value) {
		entries[panel] = append(entries[panel], transcript.Entry{Key: key, Order: order, Value: v})
	})
	for _, panel := range []*transcript.Contents{&card.locks, &card.records, &card.values} {
		panel.Replace(entries[panel])
	}
}
