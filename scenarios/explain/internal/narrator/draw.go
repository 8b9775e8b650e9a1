package narrator

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/node/etcd"
	raftstore "github.com/txnsim/txnsim/node/store"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// drawing is what the narrator keeps from one row of the page to the next.
type drawing struct {
	lastDrawn *txn.Request
	lastTopic transcript.Topic // of lastDrawn
}

// Draw implements transcript.Narrator.
func (n *Narrator) Draw(e sim.Event, d *transcript.Drawing) {
	switch e := e.(type) {
	case world.Packet:
		n.drawMessage(e.Message, d)
	case sim.Reached:
		if r, ok := e.Subject.(*txn.Request); ok {
			n.setTopic(r, d)
		}
	case event.Latches:
		verb := "latches"
		if e.Released {
			verb = "unlatches"
		}
		d.Lane = e.Store.String()
		d.Text = fmt.Sprintf("%s %s %s for %s's %s", e.Store, verb, keyList(e.Keys), e.Request.By, e.Request.Command.Name())
		n.setTopic(e.Request, d)
	case *event.Appended:
		n.drawEntry(&e.Entry, "appends", d)
	case *event.Applied:
		verb := "applies"
		if e.Refused {
			verb = "skips"
		}
		n.drawEntry(&e.Entry, verb, d)
	}
}

func (n *Narrator) drawEntry(e *event.Entry, verb string, d *transcript.Drawing) {
	d.Level = transcript.LevelBackground
	d.Lane = e.Store.String()
	d.Text = fmt.Sprintf("%s %s %s entry %d: %s", e.Store, verb, e.Region.ID, e.Index, n.cards.entryName(e))
	d.Range = rangeOf(e.Region.Range)
}

// setTopic makes one topic for a request's consecutive rows, since it may pass a probe for each of its keys.
func (n *Narrator) setTopic(r *txn.Request, d *transcript.Drawing) {
	if n.lastDrawn != r {
		keys, start := subject(r)
		n.lastDrawn = r
		n.lastTopic = transcript.Topic{Client: r.By, Keys: keyStrings(keys), Range: scanned(r), Txns: []harness.TxnID{id(start)}}
	}
	d.Topic = n.lastTopic
}

func (n *Narrator) drawMessage(message world.Message, d *transcript.Drawing) {
	switch m := message.(type) {
	case *txn.Request:
		n.setTopic(m, d)
		d.Level = levelOf(m)
		d.Label = m.Command.Name().String()
		d.Text = strings.TrimSpace(d.Label + " " + keyList(d.Keys))
	case *txn.Response:
		n.setTopic(m.Request, d)
		d.Level = levelOf(m.Request)
		d.Label = cmp.Or(m.Status.String(), "ok")
		if m.Err != nil {
			d.Style = transcript.StyleRefusal
			d.Label = string(m.Err.Code)
		}
	case *txn.PDRequest:
		d.Label = m.Op.String()
		d.Client = m.By
	case *txn.PDReply:
		d.Label = ""
		d.Client = m.Request.By
	case *txn.NotPDLeader:
		d.Style = transcript.StyleRefusal
		d.Label = "not leader"
		d.Client = m.Request.By
	case *etcd.Message:
		d.Style = transcript.StyleBackground
		d.Level = transcript.LevelBackground
	case *raftstore.RaftMessage:
		d.Style = transcript.StyleBackground
		d.Level = transcript.LevelBackground
		d.Label = strings.TrimPrefix(strings.TrimPrefix(d.Label, "raft."), "Msg")
	}
}

// levelOf keeps the final checks, and GC's searches, out of the way.
func levelOf(r *txn.Request) transcript.Level {
	housekeeping := r.By == script.Inspector || r.By == script.GCWorker
	if housekeeping && r.Command.Name() != txn.CmdResolveLock {
		return transcript.LevelDetail
	}
	return transcript.LevelMessages
}
