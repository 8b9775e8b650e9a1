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
	At    time.Duration
	Note  *Note
	Event sim.Event
	// EventIndex counts the run's events. SentIndex is that of a message's sending.
	EventIndex, SentIndex int
	// Changes is how many of the board's changes have been made just after this row.
	Changes int

	content sim.Digest
	source  string // of a probe
}

// RowIdentity is the same for two rows of two runs only if the same thing happened, with the same timestamps and the same effect.
func (t *Transcript) RowIdentity(row int) sim.Digest {
	id := t.Rows[row].content
	if note := t.Rows[row].Note; note != nil {
		id = note.Identity().With(note.Timestamp)
	}
	var effect sim.Digest // A sum, because the order of the changes does not matter.
	for _, c := range t.NetChanges(row, row+1) {
		place := sim.Digest(c.Order).WithText(c.Machine).WithText(c.Section.Name).WithText(c.Part).WithText(c.Key)
		effect += place.WithText(c.Text).WithText(string(c.Mark))
	}
	return id.With(uint64(effect))
}

// NetChanges returns what the rows from first up to end make of the board, with one change for each cell that ends up different.
func (t *Transcript) NetChanges(first, end int) (net []Change) {
	made := func(rows int) int {
		if rows == 0 {
			return 0
		}
		return t.Rows[rows-1].Changes
	}
	changes := t.Board.Changes[made(first):made(end)]
	if len(changes) <= 1 {
		return changes
	}
	positions := map[Cell]int{}
	for _, c := range changes {
		if i, seen := positions[c.Cell]; seen {
			net[i].Value = c.Value
			continue
		}
		positions[c.Cell] = len(net)
		net = append(net, c)
	}
	return slices.DeleteFunc(net, func(c Change) bool { return c.Value == c.Old })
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

	// These are what a filter can pick the row by.
	Client string
	Keys   []string
	Range  *Range
	Txns   []harness.TxnID
}

// AddRow gives the event in hand a row, which Narrator.Draw words if it is needed. Content is a hash of what happened.
func (t *Transcript) AddRow(content sim.Digest) {
	if t.begun {
		t.Rows = push(t.Rows, Row{At: t.now, EventIndex: t.events, Event: t.event, content: content})
	}
}

// addMessageRow gives a message a row where it arrives, or where it is stopped.
func (t *Transcript) addMessageRow(p world.Packet) {
	if p.Fate == world.Sent || p.Fate == world.Copied {
		t.sent[p.ID] = t.events
		return
	}
	label := p.Message.Label()
	t.AddRow(label.Content.WithText(label.Point.String()).WithText(p.From).WithText(p.To).WithText(string(p.Fate)))
	if t.begun {
		t.Rows[len(t.Rows)-1].SentIndex = t.sent[p.ID]
	}
	if p.Fate != world.Intercepted {
		delete(t.sent, p.ID)
	}
}

// placeChanges ties the board's latest changes to the rows of the event in hand, and adds a row if that has none to keep.
func (t *Transcript) placeChanges(firstRow, firstChange int) {
	changes := len(t.Board.Changes)
	if t.begun && changes > firstChange && len(t.Rows) == firstRow {
		t.Rows = push(t.Rows, Row{At: t.now, EventIndex: t.events})
	}
	for i := firstRow; i < len(t.Rows); i++ {
		t.Rows[i].Changes = changes
	}
}

// runEnded is the event of a transcript's last row.
type runEnded struct{}

func (runEnded) String() string { return "the run ends" }

// closeRows takes out the rows of dropped notes, unless the board changed there, and adds the last row.
func (t *Transcript) closeRows() {
	kept := t.Rows[:0]
	changes := 0
	for _, row := range t.Rows {
		if row.Note != nil && row.Note.Text == "" {
			if row.Changes == changes {
				continue
			}
			row.Note = nil
		}
		if row.Note != nil {
			row.Note.Row = len(kept)
		}
		changes = row.Changes
		kept = append(kept, row)
	}
	end := t.now
	for _, v := range t.Result.Violations {
		end = max(end, v.At-t.Began) // A wait for progress can run out long after the last event.
	}
	kept = append(kept, Row{At: end, EventIndex: t.events + 1, Event: runEnded{}, Changes: len(t.Board.Changes)})
	t.Rows = kept
}

// Draw words a row.
func (t *Transcript) Draw(row int) Drawing {
	r := t.Rows[row]
	switch {
	case r.Note != nil:
		return t.drawNote(r.Note)
	case r.Event == nil:
		return t.Board.draw(r.Changes - 1)
	}
	d := Drawing{Style: StyleTrace, Level: LevelDetail}
	switch e := r.Event.(type) {
	case world.Packet:
		return t.drawMessage(e)
	case harness.ScriptBegan:
		return Drawing{Style: noteStyles[Cluster], Level: LevelMessages, Text: "The script begins."}
	case runEnded:
		return Drawing{Style: noteStyles[Cluster], Level: LevelMessages, Text: "The run ends."}
	case sim.Reached:
		d.Lane = e.At
		d.Text = fmt.Sprintf("probe %s: %s [%s]", e.Point, e.Point.Summary(), r.source)
	}
	t.narrator.Draw(r.Event, &d)
	if d.Text == "" {
		d.Text = r.Event.String()
	}
	return d
}

func (t *Transcript) drawNote(n *Note) Drawing {
	d := Drawing{
		Style: noteStyles[n.Kind], Level: LevelMessages, Lane: n.Where, Text: n.Text,
		Client: n.Client, Keys: n.Keys, Range: n.Range, Txns: n.Txns,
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
