package narrator

import (
	"fmt"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

var windowSection = &transcript.Section{Name: "timestamp window", Layout: transcript.LayoutChips, Volatile: true, Incidental: true}

// drivers is what the narrator knows of the placement drivers. A lone one has no elections to tell of, and no card.
type drivers struct {
	pdNames []string
	// pdLeader is the latest to be elected.
	pdLeader string
	// highestIssued is the highest timestamp that any has issued.
	highestIssued txn.Timestamp
	pdCards       map[string]*driverCard
}

type driverCard struct{ role, window transcript.Contents }

func newDrivers(t *transcript.Transcript) drivers {
	names := script.LayoutOf(t.Plan).PDNames()
	d := drivers{pdNames: names, pdLeader: names[0], pdCards: map[string]*driverCard{}}
	for _, name := range names {
		panel := panelsOn(t.Board, name, "")
		d.pdCards[name] = &driverCard{role: panel(roleSection), window: panel(windowSection)}
	}
	return d
}

func (d *drivers) severalDrivers() bool { return len(d.pdNames) > 1 }

func (n *Narrator) readDrivers(e sim.Event) {
	if !n.severalDrivers() {
		return
	}
	switch e := e.(type) {
	case event.PDElected:
		n.pdLeader = e.Driver
		n.showRole(e.Driver, "leads")
		n.t.Say(transcript.Cluster, notable, "pd-elected", e.Driver).
			Word("%s now leads the placement drivers, and issues timestamps from %s on, where the last window ends", e.Driver, e.Ceiling)
	case event.PDSteppedDown:
		n.showRole(e.Driver, "")
		n.showWindow(e.Driver, "")
		n.t.Say(transcript.Cluster, notable, "pd-stepped-down", e.Driver).With(string(e.Why)).Word("%s stops issuing timestamps: %s", e.Driver, e.Why)
	case event.WindowSaved:
		n.showWindow(e.Driver, fmt.Sprint("below ", e.Ceiling))
		n.t.Say(transcript.Cluster, minor, "window-saved", e.Driver).Word("%s has saved a window of timestamps up to %s", e.Driver, e.Ceiling)
	}
}

func (n *Narrator) showRole(driver, role string) {
	n.t.Bands.Set(driver, transcript.BandLeader, role)
	show(&n.pdCards[driver].role, good(role))
}

func (n *Narrator) showWindow(driver, window string) {
	show(&n.pdCards[driver].window, plain(window))
}

// timestampIssued points out a timestamp from a driver that another has replaced, or one that is not the highest so far.
func (n *Narrator) timestampIssued(p world.Packet, reply *txn.PDReply) {
	switch {
	case p.From != n.pdLeader:
		n.t.Say(transcript.Cluster, notable, "deposed-issue", p.From).
			Word("%s issues the timestamp %s to %s, although %s has been elected in its place", p.From, reply.TS, p.To, n.pdLeader).Surprising = true
	case reply.TS != 0 && reply.TS <= n.highestIssued:
		n.t.Say(transcript.Cluster, notable, "low-issue", p.From).
			Remark("%s issues the timestamp %s to %s, although %s has already been issued", p.From, reply.TS, p.To, n.highestIssued)
	}
	n.highestIssued = max(n.highestIssued, reply.TS)
}
