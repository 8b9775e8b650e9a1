package transcript

import (
	"fmt"
	"slices"
	"time"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
)

// A Kind says what a Note is about.
type Kind uint8

// The kinds.
const (
	Comment Kind = iota // a comment of the script
	Ask                 // the start of a step
	Answer              // its end
	Work                // what a machine did for a client
	Cluster             // what the servers did among themselves, such as an election
	Fault
)

// A Weight says how much a reader would miss a Note.
type Weight uint8

// The weights.
const (
	Minor   Weight = iota // retries, redirects and repeats on other replicas
	Routine               // what the step's answer implies
	Notable
)

// A Note is one sentence about one event.
type Note struct {
	// Row is its position among the rows of the transcript.
	Row int
	// At counts from the script's first step.
	At     time.Duration
	Kind   Kind
	Weight Weight

	// Scripted is set if it follows from a step of the script, and not from a workload or a random fault.
	Scripted bool
	// Late is set if it came after the script had ended.
	Late bool
	// Unworded is set while a step's note only quotes the step.
	Unworded bool
	// Surprising is set by Remark. Disturbance is set if the note only tells what a fault or a rule did to a piece of work.
	Surprising, Disturbance bool
	// Phase is set on a routine part of a step that is worth its own line where there is room, such as a prewrite.
	Phase bool
	// Spare is set on what a story that is short of room can do without.
	Spare bool

	// What names the kind of happening, such as "prewrite". Outcome is a hash of the data that tell two of that kind apart,
	// such as an error's code or the values read. Timestamp is kept out of Outcome, because any change to a run shifts it.
	// Runs are compared by these and by who and what the note is about, and never by its words.
	What      string
	Outcome   sim.Digest
	Timestamp uint64

	// Text has no full stop. A note that has none when the run ends is dropped.
	Text string
	// Short is a Routine note's clause in its step's answer, or an Answer's text when it stands for the whole step.
	Short string
	// Evidence, if set, says exactly how a read or a write was served, and by what code. It is called only for those in a violation.
	Evidence func() (text, source string)
	// Source is the file and line of the probe that the deciding code passed, if it passed one.
	Source string
	// Group, if set, lets a story tell several such notes of one step in one sentence.
	Group *Group

	// Where is the machine on which it happened, and Client the one for which it did.
	Where, Client string
	Keys          []string
	Range         *Range
	Txns          []harness.TxnID

	// Step is the Ask that it belongs to.
	Step *Note
}

// A Group is the start of a sentence that ends in a list of machines, and the one that a note adds to that list.
type Group struct{ Start, Machine string }

// A Range is the keys from Start up to End. An empty End is no end.
type Range struct{ Start, End string }

// Contains reports whether key is in the range.
func (r Range) Contains(key string) bool { return key >= r.Start && (r.End == "" || key < r.End) }

// Word sets the note's text.
func (n *Note) Word(format string, args ...any) *Note {
	n.Text = fmt.Sprintf(format, args...)
	n.Unworded = false
	return n
}

// Remark adds something surprising to the text. It must be a fact that the events show, and no guess at a cause.
func (n *Note) Remark(format string, args ...any) {
	n.Text += fmt.Sprintf(format, args...)
	n.Weight = Notable
	n.Surprising = true
}

// Drop takes the note out of the transcript.
func (n *Note) Drop() { n.Text = "" }

// With adds data to the note's Outcome.
func (n *Note) With(data ...string) *Note {
	for _, item := range data {
		n.Outcome = n.Outcome.WithText(item)
	}
	return n
}

// About adds transactions that the note concerns. Zero is none.
func (n *Note) About(txns ...harness.TxnID) *Note {
	for _, id := range txns {
		if id != 0 && !slices.Contains(n.Txns, id) {
			n.Txns = append(n.Txns, id)
		}
	}
	return n
}

// Touches reports whether the note concerns a key.
func (n *Note) Touches(key string) bool {
	return slices.Contains(n.Keys, key) || n.Range != nil && n.Range.Contains(key)
}

// Keyless reports whether the note is about no keys in particular, as a begin or a crash is.
func (n *Note) Keyless() bool { return len(n.Keys) == 0 && n.Range == nil }

// Identity is the same for two notes, of one run or of two, that say that the same thing happened. It leaves out Timestamp.
func (n *Note) Identity() sim.Digest {
	id := n.Outcome.With(uint64(n.Kind)).WithText(n.What).WithText(n.Where).WithText(n.Client)
	if n.Surprising {
		id = id.With(1)
	}
	for _, key := range n.Keys {
		id = id.WithText(key)
	}
	if n.Range != nil {
		id = id.WithText(n.Range.Start).WithText(n.Range.End)
	}
	return id
}
