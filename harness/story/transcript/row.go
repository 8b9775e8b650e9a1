package transcript

import (
	"fmt"
	"slices"
	"time"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// A Row is one line of the page's diagram. It has a note, or an event, or else it stands for a change of the board.
type Row struct {
	At   time.Duration
	Note *Note
	// EventIndex counts the run's events. SentIndex is that of a message's sending, in a transcript that is ForPage.
	EventIndex, SentIndex int
	// Changes is how many of the board's changes have been made just after this row.
	Changes int
}

// A storedRow is a Row with no pointer in it, since a long run has too many for the collector to visit.
type storedRow struct {
	at                   time.Duration
	content              sim.Digest
	event, sent, changes int32
	// note is a position in Transcript.Notes, or what the row has in place of a note.
	note int32
}

const ofEvent, ofChange = -1, -2

// Rows returns how many rows there are.
func (t *Transcript) Rows() int { return t.rows.len }

// Row returns one of them.
func (t *Transcript) Row(i int) Row {
	r := t.rows.at(i)
	row := Row{At: r.at, EventIndex: int(r.event), SentIndex: int(r.sent), Changes: int(r.changes)}
	if r.note >= 0 {
		row.Note = t.Notes[r.note]
	}
	return row
}

// RowIdentity is the same for two rows of two runs only if the same thing happened, with the same timestamps and the same effect.
func (t *Transcript) RowIdentity(row int) sim.Digest {
	id := t.rows.at(row).content
	if note := t.Row(row).Note; note != nil {
		id = note.Identity().With(note.Timestamp)
	}
	var effect sim.Digest // A sum, because the order of the changes does not matter.
	for _, c := range t.NetChanges(row, row+1) {
		place := sim.Digest(0).With(c.Order).WithText(c.Machine).WithText(c.Section.Name).WithText(c.Part).WithText(c.Key)
		effect += place.WithText(c.Text).With(uint64(c.Mark))
	}
	return id.With(uint64(effect))
}

// identityOf starts the identity of a row at a point. The number is hashed first, or its bits could cancel those of what follows.
func identityOf(p sim.Point) sim.Digest { return sim.Digest(0).With(uint64(p)) }

// NetChanges returns what the rows from first up to end make of the board, with one change for each cell that ends up different.
func (t *Transcript) NetChanges(first, end int) []Change {
	made := func(rows int) int {
		if rows == 0 {
			return 0
		}
		return int(t.rows.at(rows - 1).changes)
	}
	return t.Board.net(made(first), made(end))
}

// A Level is how much detail a reader must ask for to see a row.
type Level uint8

// The levels.
const (
	LevelMessages Level = iota + 1
	LevelDetail
	// LevelBackground is the servers' own traffic, such as Raft's. It has a switch of its own.
	LevelBackground
)

// A Style is how the page draws a row. It is a class of the page's style sheet.
type Style string

// The styles of rows that are not notes.
const (
	StyleRequest    Style = "request"
	StyleReply      Style = "reply"
	StyleRefusal    Style = "refusal"
	StyleLost       Style = "lost"
	StyleBackground Style = "background"
	StyleTrace      Style = "trace"
)

var noteStyles = [...]Style{Comment: "narration", Ask: "step", Answer: "step", Work: "work", Cluster: "cluster", Fault: "fault"}

// A Drawing is a row as the page shows it.
type Drawing struct {
	Style Style
	Level Level
	// Lane is the row's machine. A message also has a sender, and a Label for its arrow.
	Lane, From, Label string
	Text              string
	Topic
}

// A Topic is what a filter can pick a row by.
type Topic struct {
	Client string
	Keys   []string
	Range  *Range
	Txns   []harness.TxnID
}

// Equal reports whether two topics say the same.
func (t Topic) Equal(other Topic) bool {
	sameRange := t.Range == other.Range || t.Range != nil && other.Range != nil && *t.Range == *other.Range
	return t.Client == other.Client && sameRange && slices.Equal(t.Txns, other.Txns) && slices.Equal(t.Keys, other.Keys)
}

// AddRow gives the event in hand a row, which Narrator.Draw words if it is needed. Content is a hash of what happened.
func (t *Transcript) AddRow(content sim.Digest) {
	if t.begun && t.Purpose != ForNotes {
		t.addRow(ofEvent, content)
		t.keep(t.event)
	}
}

func (t *Transcript) addRow(note int, content sim.Digest) {
	t.rows.push(storedRow{at: t.now, event: int32(t.events), note: int32(note), content: content})
}

// keep holds on to what Draw needs of the event in hand, and so to every message and entry that it points to.
func (t *Transcript) keep(e sim.Event) {
	if t.Purpose != ForPage {
		return
	}
	for t.kept.len <= t.events {
		t.kept.push(nil)
	}
	*t.kept.last() = e
}

// addMessageRow gives a message a row where it arrives, or where it is stopped.
func (t *Transcript) addMessageRow(p world.Packet) {
	if t.Purpose == ForNotes {
		return
	}
	if p.Fate == world.Sent || p.Fate == world.Copied {
		if t.Purpose == ForPage {
			t.sent[p.ID] = t.events
		}
		return
	}
	label := p.Message.Label()
	t.AddRow(identityOf(label.Point).With(uint64(label.Content)).WithText(p.From).WithText(p.To).WithText(string(p.Fate)))
	if t.begun {
		t.rows.last().sent = int32(t.sent[p.ID])
	}
	if p.Fate != world.Intercepted {
		delete(t.sent, p.ID)
	}
}

// placeChanges ties the board's latest changes to the rows of the event in hand, and adds a row if that has none to keep.
func (t *Transcript) placeChanges(firstRow, firstChange int) {
	changes := t.Board.Changes()
	if t.begun && changes > firstChange && t.rows.len == firstRow {
		t.addRow(ofChange, 0)
	}
	for i := firstRow; i < t.rows.len; i++ {
		t.rows.at(i).changes = int32(changes)
	}
}

// runEnded is the event of a transcript's last row.
type runEnded struct{}

func (runEnded) String() string { return "the run ends" }

// closeRows takes out the dropped notes, and their rows unless the board changed there. It adds the last row.
func (t *Transcript) closeRows() {
	notes := t.Notes
	t.Notes = make([]*Note, 0, len(notes))
	kept := 0
	var changes int32
	for i := range t.rows.len {
		row := *t.rows.at(i)
		switch {
		case row.note < 0:
		case notes[row.note].Text != "":
			notes[row.note].Row = kept
			t.Notes = append(t.Notes, notes[row.note])
			row.note = int32(len(t.Notes) - 1)
		case row.changes == changes:
			continue
		default:
			row.note = ofChange
		}
		changes = row.changes
		*t.rows.at(kept) = row
		kept++
	}
	t.rows.len = kept
	for _, v := range t.Result.Violations {
		t.now = max(t.now, v.At-t.Began) // A wait for progress can run out long after the last event.
	}
	t.events++
	t.addRow(ofEvent, 0)
	t.keep(runEnded{})
	t.rows.last().changes = int32(t.Board.Changes())
}

// Draw words a row of a transcript that is ForPage.
func (t *Transcript) Draw(row int) Drawing {
	r := t.rows.at(row)
	switch {
	case r.note >= 0:
		return t.drawNote(t.Notes[r.note])
	case r.note == ofChange:
		return t.Board.draw(int(r.changes) - 1)
	}
	event := *t.kept.at(int(r.event))
	d := Drawing{Style: StyleTrace, Level: LevelDetail}
	switch e := event.(type) {
	case world.Packet:
		return t.drawMessage(e)
	case harness.ScriptBegan:
		return Drawing{Style: noteStyles[Cluster], Level: LevelMessages, Text: "The script begins."}
	case runEnded:
		return Drawing{Style: noteStyles[Cluster], Level: LevelMessages, Text: "The run ends."}
	case probe:
		event = e.Reached
		d.Lane = e.At
		d.Text = fmt.Sprintf("probe %s: %s [%s]", e.Point, e.Point.Summary(), e.source)
	}
	t.narrator.Draw(event, &d)
	if d.Text == "" {
		d.Text = event.String()
	}
	return d
}

func (t *Transcript) drawNote(n *Note) Drawing {
	d := Drawing{
		Style: noteStyles[n.Kind], Level: LevelMessages, Lane: n.Where, Text: n.Text,
		Topic: Topic{Client: n.Client, Keys: n.Keys, Range: n.Range, Txns: n.Txns},
	}
	if n.Kind != Comment {
		d.Text = t.Punctuate(n.Text)
	}
	if n.Weight == Minor || n.Weight == Routine && (n.Late || n.Group != nil) { // A grouped note repeats its message's row.
		d.Level = LevelDetail
	}
	return d
}

func (t *Transcript) drawMessage(p world.Packet) Drawing {
	point := p.Message.Label().Point
	d := Drawing{Style: StyleRequest, Level: LevelDetail, Lane: p.To, From: p.From, Label: point.String()}
	if point.IsReply() {
		d.Style = StyleReply
	}
	t.narrator.Draw(p, &d)
	if d.Text == "" {
		d.Text = messageText(p.Message)
	}
	if p.Fate != world.Delivered {
		d.Style = StyleLost
		d.Text += " (" + string(p.Fate) + ")"
	}
	return d
}

// messageText returns a message's String or, if it has none, the name of its point.
func messageText(m world.Message) string {
	if text, ok := m.(fmt.Stringer); ok {
		return text.String()
	}
	return m.Label().Point.String()
}
