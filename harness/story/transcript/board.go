package transcript

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A Board is the servers' state, as cells in panels, with every change that it has been through.
type Board struct {
	// Sections are what a server's card shows, in order.
	Sections []*Section

	history list[record]
	// contents are by panel. machines has the same by machine, in the order of their first use.
	contents map[Panel]*contents
	machines map[string][]*contents
}

// contents are the cells of a panel that are not empty.
type contents struct {
	Panel
	keys map[string][]orderedValue
}

// An orderedValue is a cell that is not empty, with the position of its last change. Those of a key are kept in order.
type orderedValue struct {
	order  uint64
	change int32
}

// A record is a Change in half the room.
type record struct {
	panel *contents
	key   string
	order uint64
	Value
	// previous is the position of the change that gave the cell its old value, or noChange.
	previous int32
}

const noChange = -1

func search(values []orderedValue, order uint64) (position int, found bool) {
	return slices.BinarySearchFunc(values, order, func(v orderedValue, order uint64) int { return cmp.Compare(v.order, order) })
}

// A Section is one kind of state that a server has.
type Section struct {
	// Name is as a sentence has it, such as "lock table".
	Name   string `json:"name"`
	Layout Layout `json:"layout"`
	// Volatile is set if a crash empties it.
	Volatile bool `json:"-"`
	// Incidental is set if its changes only show how work is done, as a log's do, and not what the work comes to.
	Incidental bool `json:"-"`
}

// A Layout is how a card shows a section.
type Layout string

// The layouts.
const (
	// LayoutBadges puts the cells beside the server's name, and LayoutChips on one line of its card.
	LayoutBadges Layout = "badges"
	LayoutChips  Layout = "chips"
	// LayoutList gives each cell a line, by key.
	LayoutList Layout = "list"
	// LayoutLog gives each panel a line, with its last cells in order.
	LayoutLog Layout = "log"
)

// condition says whether a machine is down or paused.
var condition = &Section{Name: "condition", Layout: LayoutBadges, Incidental: true}

// A Panel is a section on one machine. Part tells several apart, such as one for each shard.
type Panel struct {
	Machine string
	Section *Section
	Part    string
}

// A Cell is a place in a panel. Order tells apart the cells of one key, such as its versions.
type Cell struct {
	Panel
	Key   string
	Order uint64
}

// A Value is what a cell shows. One with no text is an empty cell.
type Value struct {
	Text string
	Mark Mark
}

// A Mark is a class of the page's style sheet.
type Mark string

// The marks.
const (
	MarkGood    Mark = "good"
	MarkWarning Mark = "warn"
	// MarkPending is for a log's entry that has not been applied, and MarkSpecial for one that should stand out.
	MarkPending        Mark = "pending"
	MarkSpecial        Mark = "special"
	MarkPendingSpecial Mark = "pending special"
)

// A Change is a cell's getting a new value.
type Change struct {
	Cell
	Value
	// Old is the value that it had. The board fills it in.
	Old Value
}

func newBoard() *Board {
	return &Board{Sections: []*Section{condition}, contents: map[Panel]*contents{}, machines: map[string][]*contents{}}
}

// Changes returns how many changes there have been.
func (b *Board) Changes() int { return b.history.len }

// Change returns one of them.
func (b *Board) Change(i int) Change {
	r := b.history.at(i)
	return Change{Cell{r.panel.Panel, r.key, r.order}, r.Value, b.valueAfter(r.previous)}
}

func (b *Board) valueAfter(change int32) Value {
	if change == noChange {
		return Value{}
	}
	return b.history.at(int(change)).Value
}

// net returns the changes from first up to end, with one for each cell that ends up different.
func (b *Board) net(first, end int) []Change {
	if end-first == 1 {
		return []Change{b.Change(first)}
	}
	net := make([]Change, 0, end-first)
	positions := make(map[Cell]int, end-first)
	for i := first; i < end; i++ {
		c := b.Change(i)
		if earlier, seen := positions[c.Cell]; seen {
			net[earlier].Value = c.Value
			continue
		}
		positions[c.Cell] = len(net)
		net = append(net, c)
	}
	return slices.DeleteFunc(net, func(c Change) bool { return c.Value == c.Old })
}

func (b *Board) contentsOf(p Panel) *contents {
	panel := b.contents[p]
	if panel == nil {
		panel = &contents{Panel: p}
		b.contents[p] = panel
	}
	return panel
}

// Get returns what a cell holds now.
func (b *Board) Get(c Cell) Value {
	values := b.contentsOf(c.Panel).keys[c.Key]
	if i, found := search(values, c.Order); found {
		return b.valueAfter(values[i].change)
	}
	return Value{}
}

// Set gives a cell a value.
func (b *Board) Set(c Cell, v Value) {
	if v.Text == "" {
		v = Value{}
	}
	panel := b.contentsOf(c.Panel)
	values := panel.keys[c.Key]
	i, found := search(values, c.Order)
	previous := int32(noChange)
	if found {
		previous = values[i].change
	}
	if b.valueAfter(previous) == v {
		return
	}
	change := int32(b.history.len)
	b.history.push(record{panel, c.Key, c.Order, v, previous})
	if panel.keys == nil {
		panel.keys = map[string][]orderedValue{}
		b.machines[c.Machine] = append(b.machines[c.Machine], panel)
	}
	switch {
	case !found:
		panel.keys[c.Key] = slices.Insert(values, i, orderedValue{c.Order, change})
	case v.Text != "":
		values[i].change = change
	case len(values) == 1:
		delete(panel.keys, c.Key)
	case i == 0:
		panel.keys[c.Key] = values[1:] // A long log is emptied from its start, which must not move the rest each time.
	default:
		panel.keys[c.Key] = slices.Delete(values, i, i+1)
	}
}

// CellsOf returns the cells of one key in a panel, in order.
func (b *Board) CellsOf(p Panel, key string) (cells []Cell) {
	for _, v := range b.contentsOf(p).keys[key] {
		cells = append(cells, Cell{p, key, v.order})
	}
	return cells
}

// Replace makes a panel hold only those cells, and leaves alone the ones that stay as they are.
func (b *Board) Replace(p Panel, cells []Change) {
	kept := map[Cell]bool{}
	for _, c := range cells {
		kept[c.Cell] = true
		b.Set(c.Cell, c.Value)
	}
	for _, key := range slices.Sorted(maps.Keys(b.contentsOf(p).keys)) {
		for _, c := range b.CellsOf(p, key) {
			if !kept[c] {
				b.Set(c, Value{})
			}
		}
	}
}

// Wipe empties the panels of a machine that are picked.
func (b *Board) Wipe(machine string, picked func(Panel) bool) {
	for _, panel := range b.machines[machine] {
		if picked(panel.Panel) {
			b.Replace(panel.Panel, nil)
		}
	}
}

func (p Panel) String() string {
	if p.Part == "" {
		return fmt.Sprintf("%s's %s", p.Machine, p.Section.Name)
	}
	return fmt.Sprintf("%s's %s for %s", p.Machine, p.Section.Name, p.Part)
}

// draw words the row that stands for a change.
func (b *Board) draw(change int) Drawing {
	c := b.Change(change)
	d := Drawing{Style: StyleTrace, Level: LevelDetail, Lane: c.Machine, Text: c.Panel.String() + " changes"}
	if c.Key == "" {
		return d
	}
	d.Keys = []string{c.Key}
	if c.Text == "" {
		d.Text = fmt.Sprintf("%s loses %s", c.Panel, Word(c.Key))
	} else {
		d.Text = fmt.Sprintf("%s has %s: %s", c.Panel, Word(c.Key), c.Text)
	}
	return d
}
