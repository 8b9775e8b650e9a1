package transcript

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/operation"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// SlowMessage is how long a message must take for its arrival to be notable.
const SlowMessage = 500 * time.Millisecond

// A plainNarrator serves a system that has no narrator. It numbers the clients' operations from 1, in the order that they begin,
// and follows each through the messages that it causes.
type plainNarrator struct {
	*Transcript
	operations harness.TxnID
	inFlight   map[world.PacketID]flight
	// causes has the operation of every message, for the page.
	causes map[world.PacketID]*Note
	// serving has the operation whose message each server received last, with the time of that.
	serving map[string]flight
	used    map[string]bool // the machines that have sent or received
}

// A flight is a message on its way.
type flight struct {
	at           time.Duration
	operation    *Note // its Ask, or nil
	held, copied bool
}

func newPlainNarrator(t *Transcript) *plainNarrator {
	return &plainNarrator{
		Transcript: t, inFlight: map[world.PacketID]flight{}, causes: map[world.PacketID]*Note{},
		serving: map[string]flight{}, used: map[string]bool{},
	}
}

// Read implements Narrator.
func (n *plainNarrator) Read(e sim.Event, note *Note) {
	switch e := e.(type) {
	case harness.StepBegan:
		if traits := e.Step.Traits(); traits.Begins {
			n.operations++
			n.BeginTxn(traits.Client, n.operations)
			if traits.Client == operation.FinalClient {
				n.RenameTxn(n.operations, traits.Client)
			}
			n.quoteStart(note.About(n.operations), e.Step.Action.String())
		}
	case world.Packet:
		n.packet(e)
	case sim.Reached:
		if !n.IsClient(e.At) {
			n.tie(note, n.operationOn(e.At))
		}
	case harness.StepEnded, harness.ScriptBegan, harness.ScriptEnded, world.Changed, faults.Injected, faults.Caught:
		// The transcript has said all that there is to say.
	default:
		// The system's own event has no known parts, so its text is all that identifies it.
		n.Say(Cluster, Routine, fmt.Sprintf("%T", e), "").With(e.String()).Word("%s", e)
	}
}

// operationOn returns the Ask of the operation that a machine works for now, or nil.
// A server is known to do so only in the instant in which that operation's message arrives.
func (n *plainNarrator) operationOn(machine string) *Note {
	if n.IsClient(machine) {
		return n.Client(machine).Step
	}
	if last := n.serving[machine]; last.at == n.Now() {
		return last.operation
	}
	return nil
}

// tie makes a note part of an operation, if there is one.
func (n *plainNarrator) tie(note, ask *Note) *Note {
	if ask == nil {
		return note
	}
	note.Kind = Work
	note.Client = ask.Client
	note.Keys = ask.Keys
	note.Scripted = ask.Scripted
	if n.Client(ask.Client).Step == ask {
		note.Step = ask
	}
	return note.About(ask.Txns...)
}

func (n *plainNarrator) packet(p world.Packet) {
	f := n.inFlight[p.ID]
	switch p.Fate {
	case world.Sent, world.Copied:
		n.used[p.From] = true
		n.used[p.To] = true
		f = flight{at: n.Now(), operation: n.causeOf(p), copied: p.Fate == world.Copied}
		n.inFlight[p.ID] = f
		n.causes[p.ID] = f.operation
	case world.Intercepted:
		f.held = true
		n.inFlight[p.ID] = f
	case world.Lost:
		delete(n.inFlight, p.ID)
		note := n.message(p, f, Notable)
		n.group(note, fmt.Sprintf("%s from %s never reaches ", Clip(messageText(p.Message)), p.From), p.To)
	case world.Delivered:
		delete(n.inFlight, p.ID)
		n.serving[p.To] = flight{at: n.Now(), operation: f.operation}
		n.delivered(p, f)
	}
}

// causeOf returns the operation for which a message is sent. A message to a client that a server sends later,
// such as after a sync, belongs to the operation that the client waits in.
func (n *plainNarrator) causeOf(p world.Packet) *Note {
	ask := n.operationOn(p.From)
	if n.IsClient(p.To) && (ask == nil || ask.Client != p.To) {
		return n.Client(p.To).Step
	}
	return ask
}

func (n *plainNarrator) delivered(p world.Packet, f flight) {
	text := Clip(messageText(p.Message))
	switch {
	case f.copied:
		n.message(p, f, Notable).Word("a duplicate of %s from %s reaches %s", text, p.From, p.To)
	case f.held || n.Now()-f.at > SlowMessage:
		n.message(p, f, Notable).Word("%s from %s reaches %s at last", text, p.From, p.To)
	case n.IsClient(p.To):
		note := n.message(p, f, Routine)
		n.group(note, fmt.Sprintf("%s gets %s from ", p.To, text), p.From)
		if note.Step == nil {
			note.Weight = Minor // The operation has ended without it.
		}
	default:
		n.group(n.message(p, f, Routine), fmt.Sprintf("%s from %s reaches ", text, p.From), p.To)
	}
}

// message adds the note of a message's fate. One that belongs to no operation, such as a heartbeat, is minor.
func (n *plainNarrator) message(p world.Packet, f flight, weight Weight) *Note {
	if f.operation == nil {
		weight = Minor
	}
	label := p.Message.Label()
	note := n.Say(Work, weight, label.Point.String(), p.To).With(p.From, string(p.Fate))
	note.Outcome = note.Outcome.With(uint64(label.Content))
	note.Phase = weight == Routine
	note.Disturbance = weight == Notable
	return n.tie(note, f.operation)
}

func (n *plainNarrator) group(note *Note, before, machine string) {
	note.Group = &Group{before, machine}
	note.Text = before + machine
}

// Draw implements Narrator.
func (n *plainNarrator) Draw(e sim.Event, d *Drawing) {
	p, isMessage := e.(world.Packet)
	if !isMessage {
		return
	}
	if ask := n.causes[p.ID]; ask != nil {
		d.Level = LevelMessages
		d.Client = ask.Client
		d.Keys = ask.Keys
		d.Txns = ask.Txns
	}
}

// Summary implements Narrator.
func (n *plainNarrator) Summary() Summary {
	r := n.Result
	s := Summary{Outcome: fmt.Sprintf("Operations: %d succeeded, %d refused", r.Committed, r.Aborted)}
	if r.Unknown > 0 {
		s.Outcome += fmt.Sprintf(", %d of unknown outcome", r.Unknown)
	}
	s.Outcome += "."
	for _, name := range n.machines {
		if n.used[name] && !n.IsClient(name) {
			s.Servers = append(s.Servers, name)
		}
	}
	return s
}

// Violation implements Narrator. A protocol's own check may not name the operations that it blames, so it adds their names.
func (n *plainNarrator) Violation(v harness.Violation) (message string, until time.Duration) {
	message = v.Message
	if len(v.Txns) > 0 && v.Checker != harness.ByHistory {
		message = strings.TrimSuffix(message, ".") + ". In the story, that is about " + List(slices.Sorted(slices.Values(v.Txns)), n.TxnName)
	}
	return message, v.At - n.Began
}
