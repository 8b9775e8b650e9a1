package transcript

import "github.com/txnsim/txnsim/sim"

// A probe is one that was passed, with its file and line.
type probe struct {
	sim.Reached
	source string
}

func (t *Transcript) probeReached(e sim.Reached) *Note {
	t.AddRow(identityOf(e.Point).WithText(e.At))
	if t.Purpose == ForPage {
		t.keep(probe{e, t.Source(e.Caller)})
	}
	note := t.Say(Cluster, Notable, e.Point.String(), e.At)
	if !t.IsClient(e.At) {
		note.Text = "on " + e.At + ", " + e.Point.Summary()
		return note
	}
	note.Kind = Work
	note.Text = "on " + t.Actor(e.At) + "'s side, " + e.Point.Summary()
	return t.Assign(note, e.At)
}

// settleProbe gives the note of a probe its source, or frees it if the narrator has dropped it at once.
// That is so for most, which other notes imply.
func (t *Transcript) settleProbe(e sim.Reached, note *Note) {
	last := len(t.Notes) - 1
	switch {
	case note.Text != "" && note.Source == "":
		note.Source = t.Source(e.Caller)
	case note.Text == "" && t.begun && t.Notes[last] == note && note.Row == t.rows.len-1:
		t.Notes = t.Notes[:last]
		t.rows.len--
		t.freed = note
	}
}
