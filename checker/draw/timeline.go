package draw

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/report"
)

const (
	// mostNeighbours is how many operations that take no part in an anomaly are shown around it.
	mostNeighbours = 8
	// mostOpening is how many operations are shown of a history that has no anomaly.
	mostOpening = 40
)

// A row is one operation on a time line.
type row struct {
	report.Op
	// Anchor is set if the operation takes part in the anomaly. Lead marks the one that the anomaly names first.
	Anchor string
	Lead   bool
	// Left and Width place the bar, in percent. Width is 0 if the page has no history to take times from.
	Left, Width float64
}

// anomalyRows returns an anomaly's operations and their neighbours, in the order of their calls.
func anomalyRows(h history.History, anomaly report.Anomaly, sectionID string) []row {
	var rows []row
	involved := map[int]bool{}
	for i, op := range anomaly.Ops {
		if !involved[op.Position] {
			rows = append(rows, row{Op: op, Anchor: sectionID + "-" + op.Name, Lead: i == 0})
		}
		involved[op.Position] = true
	}
	if len(h.Ops) == 0 || len(rows) == 0 {
		return rows
	}
	for _, position := range neighbours(h, anomaly.Ops[0].Position, involved) {
		rows = append(rows, row{Op: report.OpAt(h, position)})
	}
	layOut(h, rows)
	return rows
}

// neighbours returns the operations on the lead's keys that it is most likely to have been affected by:
// those that ended last, of all that began before it returned. A failed write counts, since a read may have
// seen it, but a read with no answer shows nothing.
func neighbours(h history.History, lead int, involved map[int]bool) []int {
	keys := map[history.Value]bool{}
	for _, step := range h.Ops[lead].Steps {
		keys[step.Key] = true
	}
	sharesKey := func(step history.Step) bool { return keys[step.Key] }
	changesKey := func(step history.Step) bool { return !step.IsRead() }
	var candidates []int
	for i := range h.Ops {
		op := &h.Ops[i]
		isTelling := op.Outcome == history.OK || slices.ContainsFunc(op.Steps, changesKey)
		if isTelling && !involved[i] && op.Call <= h.Ops[lead].Return && slices.ContainsFunc(op.Steps, sharesKey) {
			candidates = append(candidates, i)
		}
	}
	slices.SortStableFunc(candidates, func(i, j int) int { return cmp.Compare(h.Ops[j].Return, h.Ops[i].Return) })
	return candidates[:min(len(candidates), mostNeighbours)]
}

func openingRows(h history.History) []row {
	rows := make([]row, min(len(h.Ops), mostOpening))
	for position := range rows {
		rows[position] = row{Op: report.OpAt(h, position)}
	}
	layOut(h, rows)
	return rows
}

// layOut sorts rows by their calls and places their bars. Each call and return that is shown gets a
// column of the same width, so that two bars overlap only if their operations did.
func layOut(h history.History, rows []row) {
	slices.SortFunc(rows, func(a, b row) int { return h.ByCall(a.Position, b.Position) })
	var events []int64
	for _, r := range rows {
		events = append(events, h.Ops[r.Position].Call, h.Ops[r.Position].Deadline())
	}
	slices.Sort(events)
	events = slices.Compact(events)
	columnWidth := 100 / float64(max(len(events), 1))
	for i := range rows {
		op := &h.Ops[rows[i].Position]
		first, _ := slices.BinarySearch(events, op.Call)
		last, _ := slices.BinarySearch(events, op.Deadline())
		rows[i].Left = float64(first) * columnWidth
		rows[i].Width = float64(last-first+1) * columnWidth
	}
}
