package page

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/explain/internal/tale"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// A layout is one run as run.js reads it. A long run has so many rows that they go by column, with each text as its number.
type layout struct {
	Label      string        `json:"label"`
	Lanes      []string      `json:"lanes"`
	Stores     []string      `json:"stores"`
	Rows       columns       `json:"rows"`
	Topics     []topic       `json:"topics"`
	Bands      []band        `json:"bands"`
	Story      []storyLine   `json:"story"`
	Violations []violationAt `json:"violations"`
	Parting    int           `json:"parting"` // a row, or -1
	Closing    []string      `json:"closing"`
	Unknown    bool          `json:"inconclusive"`
	State      history       `json:"state"`
}

type columns struct {
	Event   []int   `json:"event"`
	Micros  []int64 `json:"micros"`
	Kind    []int   `json:"kind"`
	Level   []level `json:"level"`
	Lane    []int   `json:"lane"`
	From    []int   `json:"from"` // a message's sender,
	Sent    []int   `json:"sent"` // and the event of its sending
	Label   []int   `json:"label"`
	Text    []int   `json:"text"`
	Topic   []int   `json:"topic"`
	Changes []int   `json:"changes"` // how many of the state's changes have been made
}

// A level is how much detail a reader must ask for to see a row.
type level int

const (
	always level = iota + 1 // though the story may have folded it away
	detail
	raft
)

// A topic is what a filter can pick a row by.
type topic struct {
	Keys  []txn.Key  `json:"keys,omitempty"`
	Range *txn.Range `json:"range,omitempty"`
	Txns  []string   `json:"txns,omitempty"`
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

// A row is one line of the diagram. Its kind is a class of diagram.css.
type row struct {
	kind, lane, from, label, text string
	level                         level
	sent                          int
	topic                         topic
}

type builder struct {
	layout
	*tale.Tale
	now                  int
	texts, lanes, topics *table[string]
	board                *board
	sent                 map[world.PacketID]int
}

var noteKinds = [...]string{
	tale.Narration: "narration", tale.Ask: "step", tale.Answer: "step", tale.Work: "work", tale.Cluster: "cluster", tale.Fault: "fault",
}

func layOut(run Run, texts *table[string]) *layout {
	b := &builder{Tale: run.Tale, texts: texts, lanes: newTable[string](), topics: newTable[string](), sent: map[world.PacketID]int{}}
	b.board = newBoard(b.Names, texts)
	b.layout = layout{Label: run.Label, Parting: -1, Closing: run.Closing, Topics: []topic{{}}, Story: []storyLine{}, Violations: []violationAt{}}
	b.Unknown = b.Result.Verdict == checker.Unknown
	told := map[*tale.Note]Line{}
	for _, l := range run.Story {
		told[l.Note] = l
		b.lanes.number(tale.Machine(l.Note.Client)) // where there are too many clients, the story's come first
	}
	bands, notes := newBander(), b.Notes
	for i, e := range b.Events {
		b.now = i
		b.board.observe(e.Event)
		bands.observe(i, e.Event)
		if e.At >= 0 {
			b.event(e.Event)
		}
		for ; len(notes) > 0 && notes[0].Event == i; notes = notes[1:] {
			at := b.note(notes[0])
			if l, ok := told[notes[0]]; ok {
				b.Story, b.Rows.Level[at] = append(b.Story, storyLine{at, l.Text, l.Cause}), always
			}
			if notes[0] == run.Parting {
				b.Parting, b.Rows.Level[at] = at, always
			}
		}
		for _, v := range run.Violations {
			if v.Event == i {
				at := b.add(row{kind: "violation", level: always, text: v.Kind + ": " + v.Detail})
				b.Violations = append(b.Violations, violationAt{at, v.Kind, v.Rule, v.Detail})
			}
		}
	}
	b.add(row{kind: "cluster", level: always, text: "The run ends."})
	b.Lanes, b.Stores, b.Bands, b.State = b.lanes.items, b.board.stores, bands.finish(len(b.Events)), b.board.history()
	return &b.layout
}

func (b *builder) add(r row) int {
	c := &b.Rows
	c.Event, c.Micros = append(c.Event, b.now), append(c.Micros, b.Events[b.now].At.Microseconds())
	c.Kind, c.Level = append(c.Kind, b.texts.number(r.kind)), append(c.Level, r.level)
	c.Lane, c.From = append(c.Lane, b.lanes.number(tale.Machine(r.lane))), append(c.From, b.lanes.number(tale.Machine(r.from)))
	c.Sent, c.Changes = append(c.Sent, r.sent), append(c.Changes, len(b.board.changes))
	c.Label, c.Text = append(c.Label, b.texts.number(r.label)), append(c.Text, b.texts.number(r.text))
	c.Topic = append(c.Topic, b.topicNumber(r.topic))
	return len(c.Event) - 1
}

func (b *builder) topicNumber(t topic) int {
	if t.Keys == nil && t.Range == nil && t.Txns == nil {
		return 0
	}
	text, _ := json.Marshal(t) //nolint:errchkjson // It has only strings.
	n := b.topics.number(string(text))
	if n == len(b.Topics) {
		b.Topics = append(b.Topics, t)
	}
	return n
}

func (b *builder) note(n *tale.Note) int {
	r := row{kind: noteKinds[n.Kind], level: always, lane: n.Where, text: tale.Punctuate(n.Text), topic: topic{Keys: n.Keys, Range: n.Range}}
	if n.Kind == tale.Narration {
		r.text = n.Text
	}
	if n.Weight == tale.Minor || n.Late && n.Weight == tale.Routine {
		r.level = detail
	}
	// A step that is answered at once needs only one row.
	if last := len(b.Rows.Event) - 1; n.Kind == tale.Answer && n.Step != nil && last >= 0 && b.Rows.Event[last] == n.Step.Event {
		b.Rows.Level[last] = detail
	}
	for _, start := range n.Txns {
		r.topic.Txns = append(r.topic.Txns, b.Names.Of(start))
	}
	return b.add(r)
}

// event adds the row of a message, or of something too small for a sentence.
func (b *builder) event(e sim.Event) {
	switch e := e.(type) {
	case world.Packet:
		b.packet(e)
	case event.Latches:
		b.add(row{kind: "trace", level: detail, lane: e.Store.String(), text: e.String(), topic: b.topicOf(e.Request)})
	case event.Table:
		b.add(row{kind: "trace", level: detail, lane: e.Store.String(), text: e.Store.String() + "'s lock table changes", topic: within(e.Region)})
	case sim.Reached:
		b.add(row{kind: "trace", level: detail, lane: e.At, text: "probe " + e.Point.String()})
	case faults.Injected:
		b.add(row{kind: "trace", level: detail, text: e.String()})
	case *event.Appended:
		b.entry(&e.Entry, "appends")
	case *event.Applied:
		b.entry(&e.Entry, map[bool]string{false: "applies", true: "skips"}[e.Refused])
	}
}

func within(r *txn.Region) topic { return topic{Range: &r.Range} }

func (b *builder) entry(e *event.Entry, verb string) {
	store := e.Store.String()
	text := strings.Join([]string{store, verb, e.Region.ID.String(), "entry", decimal(e.Index) + ":", entryName(e)}, " ")
	b.add(row{kind: "trace", level: raft, lane: store, text: text, topic: within(e.Region)})
}

func (b *builder) topicOf(r *txn.Request) topic {
	keys, start := r.Command.Subject()
	t := topic{Keys: keys, Txns: []string{tale.Machine(r.By)}}
	if name, ok := b.Names[start]; ok && name != t.Txns[0] {
		t.Txns = append(t.Txns, name)
	}
	if read, ok := r.Command.(*txn.Read); ok && len(keys) == 0 {
		t.Range = &read.Range
	}
	return t
}

func (b *builder) packet(p world.Packet) {
	if p.Fate == world.Sent || p.Fate == world.Copied {
		b.sent[p.ID] = b.now
		return
	}
	r := row{kind: "request", level: detail, lane: p.To, from: p.From, sent: b.sent[p.ID], label: p.Message.Label().Point.String()}
	if r.text = r.label; p.Fate != world.Intercepted {
		delete(b.sent, p.ID)
	}
	if text, ok := p.Message.(sim.Event); ok {
		r.text = text.String()
	}
	switch m := p.Message.(type) {
	case *txn.Request:
		r.label, r.topic, r.level = m.Command.Name().String(), b.topicOf(m), levelOf(m)
		r.text = strings.TrimSpace(r.label + " " + tale.List(r.topic.Keys, tale.Word))
	case *txn.Response:
		r.kind, r.label, r.topic, r.level = "reply", cmp.Or(m.Status.String(), "ok"), b.topicOf(m.Request), levelOf(m.Request)
		if m.Err != nil {
			r.kind, r.label = "refusal", string(m.Err.Code)
		}
	case *txn.PDRequest:
		r.label, r.topic.Txns = m.Op.String(), []string{tale.Machine(m.By)}
	case *txn.PDReply:
		r.kind, r.label, r.topic.Txns = "reply", "", []string{tale.Machine(m.Request.By)}
	default:
		if name, ok := strings.CutPrefix(r.label, "raft."); ok {
			r.kind, r.label, r.level = "raft", strings.TrimPrefix(name, "Msg"), raft
		}
	}
	if p.Fate != world.Delivered {
		r.kind, r.text = "lost", r.text+" ("+string(p.Fate)+")"
	}
	b.add(r)
}

// levelOf keeps the final checks, and GC's searches, out of the way.
func levelOf(r *txn.Request) level {
	if slices.Contains([]string{scenarios.Inspector, script.GCWorker}, r.By) && r.Command.Name() != txn.CmdResolveLock {
		return detail
	}
	return always
}
