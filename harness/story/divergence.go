package story

import (
	"fmt"
	"time"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/sim"
)

// A divergence is the very first difference between two runs: in a note, a message, a probe or a server's state.
// Time alone is no difference.
type divergence struct {
	// row is the first that differs, so it is the same in both runs. It is noRow if they never differ.
	row int
	// at is the earlier of its two times.
	at time.Duration
	// own and other are each run's first row from there on that the other lacks, or noRow if it only leaves something out.
	own, other int
}

const noRow = -1

func diverge(own, other *transcript.Transcript) divergence {
	for row := range min(own.Rows(), other.Rows()) {
		if own.RowIdentity(row) == other.RowIdentity(row) {
			continue
		}
		d := divergence{row: row, at: min(own.Row(row).At, other.Row(row).At)}
		d.own = d.firstLacking(own, other)
		d.other = d.firstLacking(other, own)
		if d.own != row && d.other != row { // Both do the same next, but in another order.
			d.own = d.rowIfPrompt(own)
			d.other = d.rowIfPrompt(other)
		}
		return d
	}
	return divergence{row: noRow, own: noRow, other: noRow}
}

func (d divergence) rowIfPrompt(t *transcript.Transcript) int {
	if t.Row(d.row).At > d.at+sameWork {
		return noRow
	}
	return d.row
}

// firstLacking returns the first row of a, just after the divergence, that b does not have. It passes over what was already under way,
// and so comes at the same time in both. If a next does what b only does at another time, it has left something out.
func (d divergence) firstLacking(a, b *transcript.Transcript) int {
	type timedRow struct {
		identity sim.Digest
		at       time.Duration
	}
	atSameTime := map[timedRow]int{}
	atAnyTime := map[sim.Digest]int{}
	for row := d.row; row < b.Rows() && b.Row(row).At <= d.at+together; row++ {
		id := b.RowIdentity(row)
		atSameTime[timedRow{id, b.Row(row).At}]++
		atAnyTime[id]++
	}
	for row := d.row; row < a.Rows() && a.Row(row).At <= d.at+sameWork; row++ {
		own := timedRow{a.RowIdentity(row), a.Row(row).At}
		switch {
		case atSameTime[own] > 0:
			atSameTime[own]--
			atAnyTime[own.identity]--
		case atAnyTime[own.identity] > 0:
			return noRow
		default:
			return row
		}
	}
	return noRow
}

// A stateDifference is a cell that holds one thing in the story's run and another in the other.
type stateDifference struct {
	transcript.Cell
	was, own, other transcript.Value
}

// stateDifference returns the first cell that differs once the instant of the divergence is over.
// Where the two runs' rows are not of one instant, one run is merely ahead of the other.
func (d divergence) stateDifference(own, other *transcript.Transcript) (stateDifference, bool) {
	if d.row == noRow || own.Row(d.row).At != other.Row(d.row).At {
		return stateDifference{}, false
	}
	ownChanges := d.changesOfInstant(own)
	otherChanges := d.changesOfInstant(other)
	ownValues := lastValues(ownChanges)
	otherValues := lastValues(otherChanges)
	for _, changes := range [][]transcript.Change{ownChanges, otherChanges} {
		for _, c := range changes {
			difference := stateDifference{c.Cell, c.Old, valueOr(ownValues, c), valueOr(otherValues, c)}
			if !c.Section.Incidental && difference.own != difference.other {
				return difference, true
			}
		}
	}
	return stateDifference{}, false
}

func (d divergence) changesOfInstant(t *transcript.Transcript) []transcript.Change {
	end := d.row
	for end < t.Rows() && t.Row(end).At == d.at {
		end++
	}
	return t.NetChanges(d.row, end)
}

func lastValues(changes []transcript.Change) map[transcript.Cell]transcript.Value {
	values := map[transcript.Cell]transcript.Value{}
	for _, c := range changes {
		values[c.Cell] = c.Value
	}
	return values
}

// valueOr returns what a run has made of a cell that one of the two has changed. If it has not, it still has the old value.
func valueOr(values map[transcript.Cell]transcript.Value, c transcript.Change) transcript.Value {
	if value, changed := values[c.Cell]; changed {
		return value
	}
	return c.Old
}

// sentence says what one of the runs has in the cell.
func (s stateDifference) sentence(value transcript.Value) string {
	entry := func(v transcript.Value) string {
		if s.Key == "" {
			return "(" + v.Text + ")"
		}
		return fmt.Sprintf("%s (%s)", transcript.Word(s.Key), v.Text)
	}
	switch {
	case value.Text == "" && s.was.Text == "" && s.Key == "":
		return fmt.Sprintf("%s stays empty", s.Panel)
	case value.Text == "" && s.was.Text == "":
		return fmt.Sprintf("%s gets nothing for %s", s.Panel, transcript.Word(s.Key))
	case value.Text == "":
		return fmt.Sprintf("%s loses %s", s.Panel, entry(s.was))
	case value == s.was && s.Key == "":
		return fmt.Sprintf("%s stays %s", s.Panel, value.Text)
	case value == s.was:
		return fmt.Sprintf("%s keeps %s", s.Panel, entry(value))
	}
	return fmt.Sprintf("%s now has %s", s.Panel, entry(value))
}

// note returns a sentence of one run about the cell, for a story that has none.
func (s stateDifference) note(d divergence, value transcript.Value) *transcript.Note {
	n := &transcript.Note{Row: d.row, At: d.at, Kind: transcript.Cluster, Weight: transcript.Notable, What: "state", Where: s.Machine}
	if s.Key != "" {
		n.Keys = []string{s.Key}
	}
	return n.With(value.Text).Word("%s", s.sentence(value))
}
