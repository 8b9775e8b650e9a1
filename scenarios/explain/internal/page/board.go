package page

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/txnsim/txnsim/scenarios/explain/internal/tale"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// A board is the state of the cluster as cells in panels, with every change that it has been through.
// The page makes the changes, or undoes them, to reach any moment.
type board struct {
	names   tale.Names
	texts   *table[string]
	panels  *table[panel]
	cells   *table[cell]
	values  *table[value]
	shown   map[panel]map[cell]int // the number of each cell's value
	owned   map[string][]panel     // by store
	changes [][2]int               // cell and value
	stores  []string

	tables map[panel][]event.TableEntry
	ends   map[panel]txn.Index // of the logs
}

// A panel is one section of a store's state, for one Region if it is not the whole store's.
type panel struct {
	Store   string       `json:"store"`
	Section string       `json:"section"`
	Region  txn.RegionID `json:"region"`
}

// A cell is a place in a panel. Order tells apart the cells of one key.
type cell struct {
	panel int
	key   txn.Key
	order uint64
}

// A value is a cell's text, and a class of state.css.
type value struct{ text, mark string }

// A history is a board as run.js reads it.
type history struct {
	Panels  []panel     `json:"panels"`
	Cells   [][3]uint64 `json:"cells"`  // panel, key and order
	Values  [][2]int    `json:"values"` // text and mark
	Changes [][2]int    `json:"changes"`
}

func newBoard(texts *table[string]) *board {
	return &board{
		texts: texts, panels: newTable[panel](), cells: newTable[cell](), values: newTable[value](),
		shown: map[panel]map[cell]int{}, owned: map[string][]panel{}, changes: [][2]int{}, stores: []string{},
		tables: map[panel][]event.TableEntry{}, ends: map[panel]txn.Index{},
	}
}

func (b *board) cell(p panel, key txn.Key, order uint64) cell {
	if b.shown[p] == nil {
		b.shown[p], b.owned[p.Store] = map[cell]int{}, append(b.owned[p.Store], p)
	}
	return cell{b.panels.number(p), key, order}
}

func (b *board) get(p panel, key txn.Key, order uint64) value {
	c := b.cell(p, key, order)
	return b.values.items[b.shown[p][c]]
}

// set gives a cell a value. The zero value removes it.
func (b *board) set(p panel, key txn.Key, order uint64, v value) {
	c, n := b.cell(p, key, order), b.values.number(v)
	if b.shown[p][c] == n {
		return
	}
	if b.shown[p][c] = n; n == 0 {
		delete(b.shown[p], c)
	}
	b.changes = append(b.changes, [2]int{b.cells.number(c), n})
}

// remove takes out the cells that are picked, in an order that does not depend on the map's.
func (b *board) remove(p panel, picked func(cell) bool) {
	var going []cell
	for c := range b.shown[p] {
		if picked(c) {
			going = append(going, c)
		}
	}
	slices.SortFunc(going, func(x, y cell) int { return cmp.Or(cmp.Compare(x.key, y.key), cmp.Compare(x.order, y.order)) })
	for _, c := range going {
		b.set(p, c.key, c.order, value{})
	}
}

func (b *board) clear(p panel) { b.remove(p, func(cell) bool { return true }) }

// replace makes some panels hold only what fill sets, and leaves alone the cells that stay as they are.
func (b *board) replace(panels []panel, fill func(set setter)) {
	kept := map[cell]bool{}
	fill(func(p panel, key txn.Key, order uint64, v value) {
		kept[b.cell(p, key, order)] = true
		b.set(p, key, order, v)
	})
	for _, p := range panels {
		b.remove(p, func(c cell) bool { return !kept[c] })
	}
}

type setter func(p panel, key txn.Key, order uint64, v value)

func (b *board) history() history {
	h := history{Panels: b.panels.items, Changes: b.changes}
	for _, c := range b.cells.items {
		h.Cells = append(h.Cells, [3]uint64{uint64(c.panel), uint64(b.texts.number(string(c.key))), c.order})
	}
	for _, v := range b.values.items {
		h.Values = append(h.Values, [2]int{b.texts.number(v.text), b.texts.number(v.mark)})
	}
	return h
}

func decimal[T ~uint64](n T) string { return strconv.FormatUint(uint64(n), 10) }
