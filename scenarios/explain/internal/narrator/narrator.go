// Package narrator puts the events of TiKV into plain sentences, and keeps each store's state for the page.
//
// It learns from the steps, the wire and the stores. The model client's own events only make it more exact, so it serves
// any client. It says that one thing led to another only where the events show it.
package narrator

import (
	"fmt"
	"slices"
	"time"

	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/scenarios/app"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// The weights, which nearly every rule of this package names.
const (
	minor   = transcript.Minor
	routine = transcript.Routine
	notable = transcript.Notable
)

const rawClient = script.RawClient

// A Narrator reads the events of one run, in order. It implements transcript.Narrator.
type Narrator struct {
	t     *transcript.Transcript
	cards *cards
	// metHole is set once the run has passed a known hole.
	metHole bool
	// sawCall and sawStatement say whether an application has run an operation, and a statement inside one.
	sawCall, sawStatement bool

	transactions
	locks
	writes
	messages
	regions
	decisions
	drivers
	drawing
}

// New returns the narrator that writes to a transcript.
func New(t *transcript.Transcript) *Narrator {
	n := &Narrator{
		t: t, transactions: newTransactions(), locks: newLocks(), writes: newWrites(), messages: newMessages(), regions: newRegions(),
		decisions: newDecisions(), drivers: newDrivers(t),
	}
	n.cards = newCards(t, n.name)
	t.Client(rawClient).Scripted = true
	return n
}

// Read implements transcript.Narrator.
func (n *Narrator) Read(e sim.Event, note *transcript.Note) {
	if n.t.Purpose != transcript.ForNotes {
		n.cards.read(e)
	}
	switch e := e.(type) {
	case harness.ScriptBegan:
		n.noteFirstLeaders()
	case harness.ScriptEnded:
		note.Word("the script ends: faults and holds stop, open transactions roll back, and the checker reads every key")
	case harness.StepBegan:
		n.stepBegan(e.Step, note)
	case harness.StepEnded:
		n.stepEnded(e, note)
	case app.StatementBegan:
		n.sawStatement = true
	case event.Txn:
		n.phaseChanged(e)
	case world.Packet:
		n.packet(e)
	case world.Changed:
		n.machineChanged(e, note)
	case faults.Injected:
		if _, releases := e.Fault.(faults.Release); releases {
			n.lastRelease = note
		}
	case faults.Caught:
		n.caught(e, note)
	case sim.Reached:
		n.probeReached(e, note)
	case event.SnapshotTaken:
		n.snapshotTaken(e)
	case event.Hole:
		n.metHole = true
	case event.Latches:
		n.latched(e)
	case event.LockGranted:
		n.granted(e)
	case event.Table:
		n.tableChanged(e)
	case event.Loaded:
		n.loaded(e)
	case *event.Finished:
		n.finished(e)
	case *event.Appended:
		n.appended(e)
	case *event.Applied:
		n.applied(e)
	default:
		n.readWaits(e)
		n.readRegions(e)
		n.readGC(e)
		n.readDrivers(e)
	}
}

// work adds a note of what a machine did to some keys for a client.
func (n *Narrator) work(weight transcript.Weight, what, where, client string, keys []txn.Key) *transcript.Note {
	note := n.t.Work(weight, what, where, client)
	note.Keys = keyStrings(keys)
	return note
}

// Summary implements transcript.Narrator.
func (n *Narrator) Summary() transcript.Summary {
	layout := script.LayoutOf(n.t.Plan)
	s := transcript.Summary{Outcome: n.outcome(), Servers: layout.StoreNames(), Services: slices.Concat(n.pdNames, []string{script.GCWorker, script.Inspector})}
	if n.severalDrivers() {
		s.Cards = n.pdNames
		s.SetUp = append(s.SetUp, fmt.Sprintf("%s leads the %d placement drivers.", n.pdNames[0], len(n.pdNames)))
	}
	s.Background = "Raft"
	if n.metHole {
		s.Repair = &harness.Setting{Name: "rules", Value: "repaired"}
	}
	if len(n.firstLeaders) > 0 {
		s.SetUp = append(s.SetUp, transcript.List(n.firstLeaders, func(p event.Peer) string {
			return fmt.Sprintf("%s leads Region %s (%s)", p.Store, p.Region.ID, span(p.Region.Range))
		})+".")
	}
	rows := layout.Load
	if system, ok := n.t.Plan.System.(app.System); ok && system.App() != nil {
		rows = system.App().Load(rows)
	}
	if len(rows) > 0 {
		s.SetUp = append(s.SetUp, "At first, "+transcript.List(rows, pair)+".")
	}
	for _, row := range rows {
		s.Keys = append(s.Keys, string(row.Key))
	}
	return s
}

func (n *Narrator) outcome() string {
	r := n.t.Result
	text := fmt.Sprintf("Transactions: %d committed, %d aborted", r.Committed, r.Aborted)
	if n.sawCall && !n.sawStatement { // no session saw their transactions, so the run has counted operations
		text = fmt.Sprintf("Operations: %d succeeded, %d failed", r.Committed, r.Aborted)
	}
	if r.Unknown > 0 {
		text += fmt.Sprintf(", %d of unknown outcome", r.Unknown)
	}
	if len(n.final) > 0 {
		text += ". In the end, " + transcript.List(n.final, pair)
	}
	return text + "."
}

// Violation implements transcript.Narrator. A read can turn out wrong only later, when a commit lands below it,
// so an anomaly of snapshots is not complete until its transactions have committed.
func (n *Narrator) Violation(v harness.Violation) (message string, until time.Duration) {
	until = v.At - n.t.Began
	ofSnapshots := slices.ContainsFunc(snapshot.Kinds(), func(k snapshot.KindInfo) bool { return string(k.Kind) == v.Kind })
	if ofSnapshots {
		for _, start := range v.Txns {
			until = max(until, n.committedAt[claim{txn.Key(v.Key), txn.Timestamp(start)}])
		}
	}
	return n.withNames(v.Message), until
}

// name returns what the story calls the transaction that started at a timestamp.
func (n *Narrator) name(start txn.Timestamp) string {
	if name := n.t.TxnName(id(start)); name != "" {
		return name
	}
	return "txn " + start.String()
}

// actor names a client by its latest transaction.
func (n *Narrator) actor(client string) string {
	if client == rawClient {
		return "the script"
	}
	return n.t.Actor(client)
}
