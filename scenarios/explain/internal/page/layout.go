package page

import (
	"slices"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios/explain/internal/tale"
)

// A layout is one run as run.js reads it.
type layout struct {
	Label      string        `json:"label"`
	Unknown    bool          `json:"inconclusive"`
	Lanes      []string      `json:"lanes"`
	Cast       []string      `json:"cast"` // the story's clients, which keep their lanes where there are too many
	Stores     []string      `json:"stores"`
	Rows       columns       `json:"rows"`
	Topics     []topic       `json:"topics"`
	Bands      []band        `json:"bands"`
	Story      []storyLine   `json:"story"`
	Violations []violationAt `json:"violations"`
	Parting    int           `json:"parting"` // a row, or -1
	Otherwise  string        `json:"otherwise"`
	Closing    []string      `json:"closing"`
	State      history       `json:"state"`
	Texts      []string      `json:"texts"`
}

// A long run has so many rows that they go by column. The three that only grow hold each row's increase.
type columns struct {
	Event   []int32 `json:"event"`
	Micros  []int64 `json:"micros"`
	Changes []int32 `json:"changes"` // how many of the state's changes have been made
	Kind    []int32 `json:"kind"`
	Level   []level `json:"level"`
	Lane    []int32 `json:"lane"`
	From    []int32 `json:"from"`   // a message's sender,
	Flight  []int32 `json:"flight"` // and how many events ago it was sent
	Label   []int32 `json:"label"`
	Text    []int32 `json:"text"`
	Topic   []int32 `json:"topic"`

	last packedRow
}

type storyLine struct {
	Row   int    `json:"row"`
	Text  string `json:"text"`
	Cause bool   `json:"cause,omitempty"`
}

type violationAt struct {
	Row    int    `json:"row"`
	Kind   string `json:"kind"`
	Rule   string `json:"rule"`
	Detail string `json:"detail"`
}

var noteKinds = [...]string{
	tale.Narration: "narration", tale.Ask: "step", tale.Answer: "step", tale.Work: "work", tale.Cluster: "cluster", tale.Fault: "fault",
}

func layOut(run Run) *layout {
	rec := run.Recorder
	l := &layout{
		Label: run.Label, Unknown: run.Tale.Result.Verdict == checker.Unknown, Parting: -1, Otherwise: run.Otherwise, Closing: run.Closing,
		Cast: []string{}, Story: []storyLine{}, Violations: []violationAt{},
	}
	told := map[*tale.Note]Line{}
	for _, line := range run.Story {
		if told[line.Note] = line; line.Cause || len(run.Violations) == 0 {
			l.Cast = append(l.Cast, tale.Machine(line.Note.Client))
		}
	}
	rec.add(row{kind: "cluster", level: always, text: "The run ends."})
	waiting := slices.Clone(run.Violations)
	for i, r := range rec.rows {
		// The wind-down can start in the very instant of the answer that breaks a rule.
		closes := i == len(rec.rows)-1 || r.note != nil && r.note == run.Tale.End
		waiting = slices.DeleteFunc(waiting, func(v Violation) bool {
			due := v.At < r.at || closes && v.At == r.at || i == len(rec.rows)-1
			if due {
				place := l.Rows.last
				place.at = max(place.at, min(v.At, r.at))
				at := l.Rows.add(rec.pack(place, row{kind: "violation", level: always, text: v.Kind + ": " + v.Detail}))
				l.Violations = append(l.Violations, violationAt{at, v.Kind, v.Rule, v.Detail})
			}
			return due
		})
		switch n := r.note; {
		case n == nil:
			l.Rows.add(r)
		case n.Text != "":
			l.note(rec.pack(r, rowOf(n, run.Tale.Names)), n, told, n == run.Parting)
		}
	}
	l.Lanes, l.Topics, l.Stores = rec.lanes.items, rec.topics, rec.board.stores
	l.Bands, l.State = rec.bands.finish(rec.now.Index+1), rec.board.history()
	l.Texts = rec.texts.items
	return l
}

func (l *layout) note(r packedRow, n *tale.Note, told map[*tale.Note]Line, parts bool) {
	// A step that is answered at once needs only one row.
	if levels := l.Rows.Level; n.Kind == tale.Answer && n.Step != nil && levels != nil && int(l.Rows.last.event) == n.Step.Event {
		levels[len(levels)-1] = detail
	}
	at := l.Rows.add(r)
	if line, ok := told[n]; ok {
		l.Story = append(l.Story, storyLine{at, line.Text, line.Cause})
	}
	if parts {
		l.Parting = at
	}
}

func rowOf(n *tale.Note, names tale.Names) row {
	r := row{kind: noteKinds[n.Kind], level: always, lane: n.Where, text: tale.Punctuate(n.Text), topic: topic{Keys: n.Keys, Range: n.Range}}
	if n.Kind == tale.Narration {
		r.text = n.Text
	}
	if n.Weight == tale.Minor || n.Late && n.Weight == tale.Routine {
		r.level = detail
	}
	for _, start := range n.Txns {
		r.topic.Txns = append(r.topic.Txns, names.Of(start))
	}
	return r
}

// add returns the row's number.
func (c *columns) add(r packedRow) int {
	var flight int32
	if r.from != 0 {
		flight = r.event - r.sent
	}
	c.Event, c.Changes = append(c.Event, r.event-c.last.event), append(c.Changes, r.changes-c.last.changes)
	c.Micros = append(c.Micros, r.at.Microseconds()-c.last.at.Microseconds())
	c.Kind, c.Level, c.Topic = append(c.Kind, r.kind), append(c.Level, r.level), append(c.Topic, r.topic)
	c.Lane, c.From, c.Flight = append(c.Lane, r.lane), append(c.From, r.from), append(c.Flight, flight)
	c.Label, c.Text, c.last = append(c.Label, r.label), append(c.Text, r.text), r
	return len(c.Event) - 1
}
