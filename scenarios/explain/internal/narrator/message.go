package narrator

import (
	"cmp"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness/story/transcript"
	raftstore "github.com/txnsim/txnsim/node/store"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// messages is what the narrator knows of the requests and replies that are under way.
type messages struct {
	inFlight map[world.PacketID]flight
	// told has the replies that were told when their command finished.
	told map[*txn.Response]bool
	// final is what the final read saw, in order.
	final []txn.Pair

	lastRelease     *transcript.Note
	lastRefusal     *transcript.Note
	lastRefusalCode txn.Code
}

type flight struct {
	sent         time.Duration
	copied, held bool
}

func newMessages() messages {
	return messages{inFlight: map[world.PacketID]flight{}, told: map[*txn.Response]bool{}}
}

func (n *Narrator) packet(p world.Packet) {
	switch m := p.Message.(type) {
	case *raftstore.RaftMessage:
		from, index := m.Acknowledges()
		if p.Fate == world.Sent && index != 0 {
			n.acknowledged[peerID{from, m.RegionID}] = index
		}
	case *txn.PDReply:
		isTimestamp := m.Request.Op == txn.BeginTxn || m.Request.Op == txn.GetTimestamp
		if isTimestamp && p.Fate == world.Sent {
			n.timestampIssued(p, m)
		}
		if isTimestamp && p.Fate == world.Delivered {
			n.lastTimestamp[p.To] = m.TS
		}
	case *txn.Request:
		if p.Fate == world.Sent {
			n.noticeBegin(m)
		}
		n.travelled(p, m, false)
		if p.Fate == world.Delivered {
			n.lookForLocks(p.To, m)
		}
	case *txn.Response:
		if p.Fate == world.Sent && !n.told[m] {
			n.replied(p.From, m)
		}
		delete(n.told, m)
		n.travelled(p, m.Request, true)
	}
}

// travelled tells of a request, or of the reply to it, that is lost, copied or late.
func (n *Narrator) travelled(p world.Packet, r *txn.Request, isReply bool) {
	f := n.inFlight[p.ID]
	tell := func(weight transcript.Weight, what, format string) {
		message := n.command(r)
		if isReply {
			message = "the reply to " + message
		}
		n.concerning(weight, what, p.To, r).Word(format, message, p.To).Disturbance = true
	}
	switch p.Fate {
	case world.Sent, world.Copied:
		n.inFlight[p.ID] = flight{sent: n.t.Now(), copied: p.Fate == world.Copied}
	case world.Intercepted:
		f.held = true
		n.inFlight[p.ID] = f
	case world.Lost:
		delete(n.inFlight, p.ID)
		weight := minor
		if isReply {
			weight = notable
		}
		tell(weight, "lost", "%s is lost on its way to %s")
	case world.Delivered:
		delete(n.inFlight, p.ID)
		if f.copied && !isReply {
			tell(notable, "duplicate", "a duplicate of %s reaches %s")
		} else if f.held || n.t.Now()-f.sent > transcript.SlowMessage {
			tell(notable, "late", "%s reaches %s at last")
			if n.lastRelease != nil && n.lastRelease.At == n.t.Now() {
				n.lastRelease.Weight = minor // This note says as much.
			}
		}
	}
}

// subject returns a request's keys, and the transaction that it acts on.
func subject(r *txn.Request) ([]txn.Key, txn.Timestamp) {
	keys, ts := r.Command.Subject()
	switch r.Command.(type) {
	case *txn.ScanLock, *txn.GC, *txn.DeleteRange:
		return keys, 0
	}
	return keys, ts
}

// scanned returns the range of a scan, or nil for any other request.
func scanned(r *txn.Request) *transcript.Range {
	if read, ok := r.Command.(*txn.Read); ok && len(read.Keys) == 0 {
		return rangeOf(read.Range)
	}
	return nil
}

// concerning adds a note about a request.
func (n *Narrator) concerning(weight transcript.Weight, what, where string, r *txn.Request) *transcript.Note {
	return n.tieToRequest(n.t.Say(transcript.Work, weight, what, where), r)
}

func (n *Narrator) tieToRequest(note *transcript.Note, r *txn.Request) *transcript.Note {
	keys, start := subject(r)
	note.Kind = transcript.Work
	note.Keys = keyStrings(keys)
	note.Range = scanned(r)
	note.Txns = nil
	n.t.Assign(note.With(r.Command.Name().String()), r.By)
	return n.onBehalf(note, start)
}

// onBehalf says which transaction a note's work was for. An earlier one of the same client is no part of its step under way.
func (n *Narrator) onBehalf(note *transcript.Note, start txn.Timestamp) *transcript.Note {
	if note.Client != "" && n.owner(start) == note.Client && n.current(note.Client) != start {
		note.Txns = nil
		note.Step = nil
	}
	return note.About(id(start))
}

// caught rewords a rule's catch of a request. Of its catches of anything else, such as Raft's messages, only the first is kept.
func (n *Narrator) caught(e faults.Caught, note *transcript.Note) {
	r, isRequest := e.Site.Subject.(*txn.Request)
	if !isRequest {
		if note.Weight == minor {
			note.Drop()
		}
		return
	}
	at := e.Site.At
	points := r.Command.Name().Points()
	places := map[sim.Point]string{
		points.Request:  "on its way to " + at,
		points.Reply:    "on its way back",
		points.Snapshot: "on " + at + ", latched, before it reads",
		points.Execute:  "on " + at + ", before it runs",
		points.Propose:  "on " + at + ", after it has run and before it writes",
	}
	place := cmp.Or(places[e.Site.Point], "at the "+e.Site.Point.String()+" stage on "+at)
	what := n.command(r)
	if e.Site.Point == points.Reply {
		what = "the reply to " + what
	}
	effect, rule := transcript.RuleEffect(e.Rule)
	n.tieToRequest(note, r).Word("%s is %s %s %s", what, effect, place, rule)
}
