package page

import (
	"slices"

	"github.com/txnsim/txnsim/harness/story/transcript"
)

// A state is a board as run.js reads it. The page makes its changes, or undoes them, to reach any row.
type state struct {
	Sections []*transcript.Section `json:"sections"`
	Panels   []panel               `json:"panels"`
	Cells    [][3]uint64           `json:"cells"`   // panel, key and order
	Values   [][2]int              `json:"values"`  // text and mark
	Changes  [][2]int              `json:"changes"` // cell and value
}

type panel struct {
	Machine string `json:"machine"`
	Section int    `json:"section"`
	Part    string `json:"part"`
}

func stateOf(board *transcript.Board, texts *table[string]) state {
	panels := newTable[panel]()
	cells := newTable[[3]uint64]()
	values := newTable[[2]int]()
	changes := make([][2]int, board.Changes())
	for i := range changes {
		c := board.Change(i)
		p := panels.number(panel{c.Machine, slices.Index(board.Sections, c.Section), c.Part})
		cell := cells.number([3]uint64{uint64(p), uint64(texts.number(c.Key)), c.Order})
		value := values.number([2]int{texts.number(c.Text), texts.number(c.Mark.String())})
		changes[i] = [2]int{cell, value}
	}
	return state{Sections: board.Sections, Panels: panels.items, Cells: cells.items, Values: values.items, Changes: changes}
}
