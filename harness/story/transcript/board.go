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
	Changes  []Change

	values map[Panel]map[string][]orderedValue // by key
	panels map[string][]Panel                  // by machine
}

// An orderedValue is a cell that is not empty. Those of a key are kept in order.
type orderedValue struct {
	order uint64
	Value
}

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
	return &Board{Sections: []*Section{condition}, values: map[Panel]map[string][]orderedValue{}, panels: map[string][]Panel{}}
}

// Get returns what a cell holds now.
func (b *Board) Get(c Cell) Value {
	values := b.values[c.Panel][c.Key]
	if i, found := search(values, c.Order); found {
		return values[i].Value
	}
	return Value{}
}

// Set gives a cell a value.
func (b *Board) Set(c Cell, v Value) {
	if v.Text == "" {
		v = Value{}
	}
	keys := b.values[c.Panel]
	values := keys[c.Key]
	i, found := search(values, c.Order)
	var old Value
	if found {
		old = values[i].Value
	}
	if old == v {
		return
	}
	b.Changes = push(b.Changes, Change{c, v, old})
	if keys == nil {
		keys = map[string][]orderedValue{}
		b.values[c.Panel] = keys
		b.panels[c.Machine] = append(b.panels[c.Machine], c.Panel)
	}
	switch {
	case !found:
		keys[c.Key] = slices.Insert(values, i, orderedValue{c.Order, v})
	case v.Text != "":
		values[i].Value = v
	case len(values) == 1:
		delete(keys, c.Key)
	case i == 0:
		keys[c.Key] = values[1:] // A long log is emptied from its start, which must not move the rest each time.
	default:
		keys[c.Key] = slices.Delete(values, i, i+1)
	}
}

// CellsOf returns the cells of one key in a panel, in order.
func (b *Board) CellsOf(p Panel, key string) (cells []Cell) {
	for _, v := range b.values[p][key] {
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
	for _, key := range slices.Sorted(maps.Keys(b.values[p])) {
		for _, c := range b.CellsOf(p, key) {
			if !kept[c] {
				b.Set(c, Value{})
			}
		}
	}
}

// Wipe empties the panels of a machine that are picked.
func (b *Board) Wipe(machine string, picked func(Panel) bool) {
	for _, p := range b.panels[machine] {
		if picked(p) {
			b.Replace(p, nil)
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
	c := b.Changes[change]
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
