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
	var good, bad []piece
	for _, ops := range byKey(h) {
		for _, p := range cut(wholeKey(h, ops)) {
			if s := judge(h, p, budget); s == nil {
				good = append(good, p)
			} else if !s.exhausted() {
				bad = append(bad, s.piece)
			}
		}
	}
	if len(bad) == 0 {
		bad = good
	}
	var parts [][]porcupine.Operation
	lanes := map[int]int{}
	for drawn := 0; len(parts) < len(bad) && drawn < maxDrawn; {
		// These searches are known to end, and the page repeats their steps.
		s := newSearch(bad[len(parts)], never)
		ops := s.operations()
		for i, o := range s.ops {
			process := h.Ops[o.position].Process
			if _, known := lanes[process]; !known {
				lanes[process] = len(lanes)
			}
			ops[i].ClientId, ops[i].Metadata = lanes[process], fmt.Sprintf("process %d", process)
		}
		parts, drawn = append(parts, ops), drawn+len(ops)
	}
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
