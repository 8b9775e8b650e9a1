package transcript

import (
	"cmp"
	"maps"
	"slices"
)

// Contents are the cells of one panel as they are now. A narrator keeps them, and changes the board through them.
type Contents struct {
	Panel

	board *Board
	// keys has the cells that are not empty, in order. It is nil until the first change.
	keys map[string][]filledCell
}

// A filledCell is one that is not empty, with the position of its last change.
type filledCell struct {
	order  uint64
	change int32
}

// NewContents returns those of a panel that has none yet. They must not be copied once they have changed.
func (b *Board) NewContents(p Panel) Contents { return Contents{Panel: p, board: b} }

// search finds a cell among those of its key.
func search(cells []filledCell, order uint64) (position int, found bool) {
	return slices.BinarySearchFunc(cells, order, func(c filledCell, order uint64) int { return cmp.Compare(c.order, order) })
}

// Get returns what a cell holds.
func (c *Contents) Get(key string, order uint64) Value {
	cells := c.keys[key]
	if i, found := search(cells, order); found {
		return c.board.valueAfter(cells[i].change)
	}
	return Value{}
}

// Set gives a cell a value.
func (c *Contents) Set(key string, order uint64, v Value) {
	if v.Text == "" {
		v = Value{}
	}
	b := c.board
	cells := c.keys[key]
	i, found := search(cells, order)
	previous := int32(noChange)
	if found {
		previous = cells[i].change
	}
	if b.valueAfter(previous) == v {
		return
	}
	change := int32(b.history.len)
	b.history.push(record{place: place{c, key, order}, text: v.Text, mark: v.Mark, previous: previous})
	if c.keys == nil {
		c.keys = map[string][]filledCell{}
		b.machines[c.Machine] = append(b.machines[c.Machine], c)
	}
	switch {
	case !found:
		c.keys[key] = slices.Insert(cells, i, filledCell{order, change})
	case v.Text != "":
		cells[i].change = change
	case len(cells) == 1:
		delete(c.keys, key)
	case i == 0:
		c.keys[key] = cells[1:] // A long log is emptied from its start, which must not move the rest each time.
	default:
		c.keys[key] = slices.Delete(cells, i, i+1)
	}
}

// Orders returns those of a key's cells that are not empty, lowest first.
func (c *Contents) Orders(key string) (orders []uint64) {
	for _, cell := range c.keys[key] {
		orders = append(orders, cell.order)
	}
	return orders
}

// An Entry is a cell of some panel, with its value.
type Entry struct {
	Key   string
	Order uint64
	Value
}

// Replace makes the panel hold only those entries, and leaves alone the cells that stay as they are.
func (c *Contents) Replace(entries []Entry) {
	kept := map[place]bool{}
	for _, e := range entries {
		kept[place{c, e.Key, e.Order}] = true
		c.Set(e.Key, e.Order, e.Value)
	}
	for _, key := range slices.Sorted(maps.Keys(c.keys)) {
		for _, order := range c.Orders(key) {
			if !kept[place{c, key, order}] {
				c.Set(key, order, Value{})
			}
		}
	}
}
