package transcript

import (
	"fmt"
	"slices"
)

// A Board is the servers' state, as cells in panels, with every change that it has been through.
type Board struct {
	// Sections are what a server's card shows, in order.
	Sections []*Section

	history list[record]
	// machines has each machine's panels, in the order of their first change.
	machines map[string][]*Contents
}

// A record is a Change in less than half the room.
type record struct {
	place
	text string
	// previous is the position of the change that gave the cell its old value, or noChange.
	previous int32
	mark     Mark
}

const noChange = -1

// A place is a Cell of one board.
type place struct {
	panel *Contents
	key   string
	order uint64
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

func (p Panel) String() string {
	if p.Part == "" {
		return fmt.Sprintf("%s's %s", p.Machine, p.Section.Name)
	}
	return fmt.Sprintf("%s's %s for %s", p.Machine, p.Section.Name, p.Part)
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

// A Mark sets a value apart. The zero Mark is none.
type Mark uint8

// The marks.
const (
	MarkGood Mark = iota + 1
	MarkWarning
	// MarkPending is for a log's entry that has not been applied, and MarkSpecial for one that should stand out.
	MarkPending
	MarkSpecial
	MarkPendingSpecial
)

var markClasses = [...]string{
	MarkGood: "good", MarkWarning: "warn", MarkPending: "pending", MarkSpecial: "special", MarkPendingSpecial: "pending special",
}

// String returns its classes in the page's style sheet.
func (m Mark) String() string { return markClasses[m] }

// A Change is a cell's getting a new value.
type Change struct {
	Cell
	Value
	// Old is the value that it had. The board fills it in.
	Old Value
}

func newBoard() *Board {
	return &Board{Sections: []*Section{condition}, machines: map[string][]*Contents{}}
}

// Changes returns how many changes there have been.
func (b *Board) Changes() int { return b.history.len }

// Change returns one of them.
func (b *Board) Change(i int) Change {
	r := b.history.at(i)
	return Change{Cell{r.panel.Panel, r.key, r.order}, Value{r.text, r.mark}, b.valueAfter(r.previous)}
}

func (b *Board) valueAfter(change int32) Value {
	if change == noChange {
		return Value{}
	}
	r := b.history.at(int(change))
	return Value{r.text, r.mark}
}

// net returns the changes from first up to end, with one for each cell that ends up different.
func (b *Board) net(first, end int) []Change {
	net := make([]Change, 0, end-first)
	positions := map[place]int{}
	for i := first; i < end; i++ {
		c := b.Change(i)
		place := b.history.at(i).place
		if earlier, seen := positions[place]; seen {
			net[earlier].Value = c.Value
			continue
		}
		positions[place] = len(net)
		net = append(net, c)
	}
	return slices.DeleteFunc(net, func(c Change) bool { return c.Value == c.Old })
}

// Wipe empties the panels of a machine that are picked.
func (b *Board) Wipe(machine string, picked func(Panel) bool) {
	for _, panel := range b.machines[machine] {
		if picked(panel.Panel) {
			panel.Replace(nil)
		}
	}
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
