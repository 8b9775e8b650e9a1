// Package transcript records one run for a reader: as sentences, as the rows of a diagram, and as the state of each server.
//
// It words what every system has: steps, faults, rules, crashes, probes and messages. A system that implements [Narrated]
// adds its own words and its state. A transcript never looks at which defects are on.
package transcript

import (
	"context"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// Narrated is a system that words its own events.
type Narrated interface {
	harness.System
	// Narrator returns the narrator of one run, which writes to that transcript.
	Narrator(*Transcript) Narrator
}

// A Narrator adds one system's knowledge to a transcript.
type Narrator interface {
	// Read is shown each event in order, with the note that the transcript has made of it, or nil.
	// It may reword or drop any note until the run is over, add notes and rows, and change the board.
	// But it must not keep the note of a probe that it drops at once, which is used again.
	Read(sim.Event, *Note)
	// Draw may change how the page shows a message, or an event for which Read has added a row.
	// If it gives no text, the row has the String of its event or message.
	Draw(sim.Event, *Drawing)
	// Summary is called once the run is over.
	Summary() Summary
	// Violation returns a violation's message in the story's names, and the time of the last thing that led to it.
	Violation(harness.Violation) (message string, until time.Duration)
}

// A Summary is what a story says around its events.
type Summary struct {
	// SetUp and Outcome are whole sentences.
	SetUp   []string
	Outcome string
	// Servers have a lane and a card on the page. Services, such as a timestamp oracle, have a lane after them.
	Servers, Services []string
	// Cards are the services that have a card too.
	Cards []string
	// Background names the servers' own traffic, if Draw gives any row LevelBackground.
	Background string
	// Repair, if set, is a setting that closes a known hole which the run has met. A story compares with the run that has it.
	Repair *harness.Setting
	// Keys are those that had a value from the start.
	Keys []string
}

// A Transcript is one run, and what there is to say about it.
type Transcript struct {
	Plan    *harness.Plan
	Result  *harness.Result
	Purpose Purpose
	Summary

	Notes []*Note
	Board *Board
	Bands Bands
	// Began is the simulated time of the script's first step.
	Began sim.Time
	// End is the note of the script's end, if the run got so far.
	End *Note

	narrator Narrator
	// newNotes are where notes come from, unless one has been freed.
	newNotes slab.Of[Note]
	freed    *Note
	rows     list[storedRow]
	// kept has the events that have rows, by their count.
	kept list[sim.Event]
	// These are of the event in hand. Events count from 1.
	event, previous sim.Event
	events          int
	now             time.Duration

	begun    bool
	machines []string // in the order that they first started
	sent     map[world.PacketID]int
	sourceLog
	clientLog
	stepLog
	faultLog
}

// A Purpose says what a transcript must keep.
type Purpose uint8

// The purposes. Each has the same notes, and keeps less than the one before.
const (
	ForPage Purpose = iota
	// ForText has the same rows and board, but cannot Draw them, and so lets the run's events go.
	ForText
	// ForNotes has no rows for events, and need have no board. So it cannot be compared with another run.
	ForNotes
)

// Of runs a plan. It returns an error only if the system cannot boot, or ctx is done.
func Of(ctx context.Context, plan *harness.Plan, purpose Purpose) (*Transcript, error) {
	t := &Transcript{
		Plan: plan, Purpose: purpose, Board: newBoard(), sent: map[world.PacketID]int{}, sourceLog: sourceLog{sources: map[callers]string{}},
		clientLog: newClientLog(plan), stepLog: newStepLog(plan), faultLog: newFaultLog(),
	}
	if system, ok := plan.System.(Narrated); ok {
		t.narrator = system.Narrator(t)
	} else {
		t.narrator = newPlainNarrator(t)
	}
	result, err := harness.Run(ctx, plan, harness.Options{Trace: t.read})
	if err != nil {
		return nil, err
	}
	t.Result = result
	t.Summary = t.narrator.Summary()
	t.closeRows()
	t.Bands.close(t.events)
	return t, nil
}

func (t *Transcript) read(at sim.Time, e sim.Event) {
	if !t.begun {
		t.Began = at
	}
	t.previous = t.event
	t.event = e
	t.events++
	t.now = at - t.Began
	t.Bands.now = t.events

	firstRow := t.rows.len
	firstChange := t.Board.Changes()
	note := t.noteOf(e)
	t.narrator.Read(e, note)
	if reached, isProbe := e.(sim.Reached); isProbe {
		t.settleProbe(reached, note)
	}
	t.placeChanges(firstRow, firstChange)
}

// noteOf records an event that any system can have, and returns its note if it has one.
func (t *Transcript) noteOf(e sim.Event) *Note {
	switch e := e.(type) {
	case harness.ScriptBegan:
		t.begun = true
		t.AddRow(0)
	case harness.ScriptEnded:
		t.Bands.Set("", BandNetwork, "")
		t.End = t.Say(Cluster, Minor, "script-ended", "").Word("the script ends, and so do all faults and holds")
		t.End.Late = true
		return t.End
	case harness.StepBegan:
		return t.stepBegan(e.Step)
	case harness.StepEnded:
		return t.stepEnded(e)
	case world.Packet:
		t.addMessageRow(e)
	case world.Changed:
		return t.machineChanged(e)
	case faults.Injected:
		return t.faultInjected(e.Fault)
	case faults.Caught:
		return t.ruleCaught(e)
	case sim.Reached:
		return t.probeReached(e)
	}
	return nil
}

// Now returns the time of the event in hand, since the script's first step.
func (t *Transcript) Now() time.Duration { return t.now }

// Previous returns the event before the one in hand.
func (t *Transcript) Previous() sim.Event { return t.previous }

// Say adds a note, with no text yet, about the event in hand. What happens before the script begins is left out.
func (t *Transcript) Say(kind Kind, weight Weight, what, where string) *Note {
	note := t.newNote()
	note.Row = t.rows.len
	note.At = t.now
	note.Kind = kind
	note.Weight = weight
	note.What = what
	note.Where = where
	note.Late = t.End != nil
	if t.begun {
		t.addRow(len(t.Notes), 0)
		t.Notes = append(t.Notes, note)
	}
	return note
}

func (t *Transcript) newNote() *Note {
	note := t.freed
	if note == nil {
		return t.newNotes.New()
	}
	t.freed = nil
	*note = Note{}
	return note
}

// Violation returns a violation's message in the story's names, and the time of the last thing that led to it.
func (t *Transcript) Violation(v harness.Violation) (message string, until time.Duration) {
	return t.narrator.Violation(v)
}
