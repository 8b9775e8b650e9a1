package linear

import (
	"fmt"
	"html"
	"io"

	"github.com/anishathalye/porcupine"

	"github.com/txnsim/txnsim/checker/history"
)

// maxDrawn is about as many operations as a browser draws without a long wait.
const maxDrawn = 5000

// Visualize writes Porcupine's page for a valid register or key-value history. It shows the pieces
// that are not linearizable or, if there are none, the first that are. A piece on which the budget
// runs out is not shown.
func Visualize(w io.Writer, h history.History, budget int64) error {
	parts := timeLines(h, piecesToDraw(h, budget))
	m := model()
	m.Partition = func([]porcupine.Operation) [][]porcupine.Operation { return parts }
	m.DescribeOperation = func(input, _ any) string {
		if o := input.(*move).op; o != nil {
			return fmt.Sprintf("%s %v", h.Name(o.position), &h.Ops[o.position])
		}
		return "end"
	}
	m.DescribeState = func(s any) string { return describe(s.(*state).content) }
	_, info := porcupine.CheckOperationsVerbose(m, nil, 0)
	return porcupine.Visualize(m, info, w)
}

func piecesToDraw(h history.History, budget int64) []piece {
	var passed, failed []piece
	for _, key := range byKey(h) {
		for _, p := range piecesOf(h, key) {
			s := judge(h, p, budget)
			if s == nil {
				passed = append(passed, p)
			} else if !s.exhausted() {
				failed = append(failed, s.piece)
			}
		}
	}
	if len(failed) == 0 {
		return passed
	}
	return failed
}

// timeLines returns the operations of the first pieces, with a lane for each process.
func timeLines(h history.History, pieces []piece) [][]porcupine.Operation {
	var parts [][]porcupine.Operation
	lanes := map[int]int{}
	drawn := 0
	for _, p := range pieces {
		if drawn >= maxDrawn {
			break
		}
		// Porcupine searches again to draw the page. That needs no budget, since this piece's search has ended once.
		s := newSearch(p, never)
		ops := s.operations()
		for i, o := range s.ops {
			process := h.Ops[o.position].Process
			if _, known := lanes[process]; !known {
				lanes[process] = len(lanes)
			}
			ops[i].ClientId = lanes[process]
			ops[i].Metadata = fmt.Sprintf("process %d", process)
		}
		parts = append(parts, ops)
		drawn += len(ops)
	}
	return parts
}

// describe returns HTML, which is how the page takes a state.
func describe(c content) string {
	switch c.phase {
	case unreadable:
		return "a string that no read starts with"
	case over:
		return "the end: what comes here never happened"
	}
	return html.EscapeString(c.value)
}
