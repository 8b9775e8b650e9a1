package page

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness/story/transcript"
)

// A layout is one run as run.js reads it.
type layout struct {
	Label        string   `json:"label"`
	Inconclusive bool     `json:"inconclusive"`
	Lanes        []string `json:"lanes"`
	// Cast has the story's clients, which keep their lanes where there are too many.
	Cast       []string          `json:"cast"`
	Servers    []string          `json:"servers"`
	Cards      []string          `json:"cards"`
	Services   []string          `json:"services"`
	Rows       columns           `json:"rows"`
	Topics     []topic           `json:"topics"`
	Bands      []transcript.Band `json:"bands"`
	Story      []Line            `json:"story"`
	Violations []Violation       `json:"violations"`
	Parting    *Parting          `json:"parting"`
	Evidence   []string          `json:"evidence"`
	Otherwise  string            `json:"otherwise"`
	Closing    []string          `json:"closing"`
	State      state             `json:"state"`
	Texts      []string          `json:"texts"`

	transcript             *transcript.Transcript
	texts, lanes, topicIDs *table[string]
	last                   transcript.Row
	lastTopic              transcript.Topic
}

// A long run has so many rows that they go by column. The three that only grow hold each row's increase.
type columns struct {
	Event   []int   `json:"event"`
	Micros  []int64 `json:"micros"`
	Changes []int   `json:"changes"`
	Kind    []int   `json:"kind"`
	Level   []int   `json:"level"`
	Lane    []int   `json:"lane"`
	// From is a message's sender, and Flight how many events ago it was sent.
	From   []int `json:"from"`
	Flight []int `json:"flight"`
	Label  []int `json:"label"`
	Text   []int `json:"text"`
	Topic  []int `json:"topic"`
}

// A topic is what a filter can pick a row by. Its keys and names are numbers of texts.
type topic struct {
	Keys  []int             `json:"keys,omitempty"`
	Range *transcript.Range `json:"range,omitempty"`
	// Txns has the row's transactions, its own first, and Clients has their clients and its own.
	Txns    []int `json:"txns,omitempty"`
	Clients []int `json:"clients,omitempty"`
}

func layOut(run Run) *layout {
	t := run.Transcript
	l := &layout{
		Label: run.Label, Inconclusive: t.Result.Verdict == checker.Unknown, Otherwise: run.Otherwise, Closing: run.Closing,
		Cards:   append([]string{}, t.Cards...),
		Servers: append([]string{}, t.Servers...), Services: append([]string{}, t.Services...), Bands: append([]transcript.Band{}, t.Bands.All...),
		Evidence: append([]string{}, run.Evidence...), Cast: []string{}, Story: []Line{}, Violations: []Violation{}, Topics: []topic{{}},
		transcript: t, texts: newTable[string](), lanes: newTable[string](), topicIDs: newTable[string](),
	}
	// The violations and a gap have rows of their own, so a row's place on the page is not that in the transcript.
	places := make([]int, t.Rows())
	waiting := slices.Clone(run.Violations)
	for i := range t.Rows() {
		waiting = l.addViolationsBefore(i, waiting)
		places[i] = l.addRow(i, run.Parting)
	}
	for _, line := range run.Story {
		if (line.LeadsUp || len(run.Violations) == 0) && !slices.Contains(l.Cast, line.Client) {
			l.Cast = append(l.Cast, line.Client)
		}
		line.Row = places[line.Row]
		l.Story = append(l.Story, line)
	}
	l.State = stateOf(t.Board, l.texts)
	l.Lanes = l.lanes.items
	l.Texts = l.texts.items
	return l
}

// addRow adds a row of the transcript, and the parting if that is there. It returns the row's place.
func (l *layout) addRow(row int, parting *Parting) int {
	if parting != nil && parting.Row == row {
		placed := *parting
		placed.Row = len(l.Rows.Event)
		l.Parting = &placed
		if parting.Gap {
			l.addBetween(parting.At, transcript.Drawing{Style: "gap", Level: transcript.LevelMessages, Text: parting.Text})
		}
	}
	d := l.transcript.Draw(row)
	if l.answeredAtOnce(row) {
		d.Level = transcript.LevelDetail
	}
	return l.add(l.transcript.Row(row), d)
}

// addBetween adds a row that has no event of its own, and returns its place.
func (l *layout) addBetween(at time.Duration, d transcript.Drawing) int {
	row := l.last
	row.At = at
	return l.add(row, d)
}

// answeredAtOnce reports whether a row is the start of a step that the next row answers, so that one row will do for both.
func (l *layout) answeredAtOnce(row int) bool {
	note := l.transcript.Row(row).Note
	if note == nil {
		return false
	}
	next := l.transcript.Row(row + 1).Note // The last row has no note.
	return next != nil && next.Kind == transcript.Answer && next.Step == note
}

// addViolationsBefore adds the violations that come before a row, and returns the rest.
func (l *layout) addViolationsBefore(row int, waiting []Violation) []Violation {
	next := l.transcript.Row(row)
	last := row == l.transcript.Rows()-1
	// The winding down can start in the very instant of the answer that breaks a rule.
	scriptEnds := next.Note != nil && next.Note == l.transcript.End
	return slices.DeleteFunc(waiting, func(v Violation) bool {
		due := last || v.At < next.At || scriptEnds && v.At == next.At
		if due {
			v.Row = l.addBetween(v.At, transcript.Drawing{Style: "violation", Level: transcript.LevelMessages, Text: v.Kind + ": " + v.Detail})
			l.Violations = append(l.Violations, v)
		}
		return due
	})
}

// add returns the row's place.
func (l *layout) add(row transcript.Row, d transcript.Drawing) int {
	c := &l.Rows
	flight := 0
	if d.From != "" {
		flight = row.EventIndex - row.SentIndex
	}
	c.Event = append(c.Event, row.EventIndex-l.last.EventIndex)
	c.Micros = append(c.Micros, row.At.Microseconds()-l.last.At.Microseconds())
	c.Changes = append(c.Changes, row.Changes-l.last.Changes)
	c.Kind = append(c.Kind, l.texts.number(string(d.Style)))
	c.Level = append(c.Level, int(d.Level))
	c.Lane = append(c.Lane, l.lanes.number(d.Lane))
	c.From = append(c.From, l.lanes.number(d.From))
	c.Flight = append(c.Flight, flight)
	c.Label = append(c.Label, l.texts.number(d.Label))
	c.Text = append(c.Text, l.texts.number(d.Text))
	c.Topic = append(c.Topic, l.topicOf(d.Topic))
	l.last = row
	l.lastTopic = d.Topic
	return len(c.Event) - 1
}

// topicOf returns the number of the next row's topic. Many rows on end can have the same one, with a whole batch of keys.
func (l *layout) topicOf(d transcript.Topic) int {
	if rows := len(l.Rows.Topic); rows > 0 && d.Equal(l.lastTopic) {
		return l.Rows.Topic[rows-1]
	}
	t := topic{Range: d.Range}
	for _, key := range d.Keys {
		t.Keys = append(t.Keys, l.texts.number(key))
	}
	if d.Client != "" {
		t.Clients = append(t.Clients, l.texts.number(d.Client))
	}
	for _, id := range d.Txns {
		if name := l.transcript.TxnName(id); name != "" {
			t.Txns = append(t.Txns, l.texts.number(name))
			t.Clients = append(t.Clients, l.texts.number(l.transcript.Owner(id)))
		}
	}
	t.Clients = slices.Compact(t.Clients)
	var bounds []int
	if d.Range != nil {
		bounds = []int{l.texts.number(d.Range.Start), l.texts.number(d.Range.End)}
	}
	var id []byte
	for _, numbers := range [][]int{t.Keys, t.Txns, t.Clients, bounds} {
		id = binary.AppendUvarint(id, uint64(len(numbers)))
		for _, n := range numbers {
			id = binary.AppendUvarint(id, uint64(n))
		}
	}
	n := l.topicIDs.number(string(id))
	if n == len(l.Topics) {
		l.Topics = append(l.Topics, t)
	}
	return n
}
