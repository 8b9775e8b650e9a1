package narrator

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// The sections of a store's card.
var (
	roleSection     = &transcript.Section{Name: "role", Layout: transcript.LayoutBadges, Volatile: true}
	detectorSection = &transcript.Section{Name: "part in detecting deadlocks", Layout: transcript.LayoutBadges, Volatile: true}
	statusSection   = &transcript.Section{Name: "table status", Layout: transcript.LayoutChips, Volatile: true}
	safeTSSection   = &transcript.Section{Name: "safe timestamp", Layout: transcript.LayoutChips, Volatile: true, Incidental: true}
	tableSection    = &transcript.Section{Name: "lock table", Layout: transcript.LayoutList, Volatile: true}
	latchSection    = &transcript.Section{Name: "latches", Layout: transcript.LayoutList, Volatile: true, Incidental: true}
	waiterSection   = &transcript.Section{Name: "waiters", Layout: transcript.LayoutList, Volatile: true}
	graphSection    = &transcript.Section{Name: "wait-for graph", Layout: transcript.LayoutList, Volatile: true}
	lockSection     = &transcript.Section{Name: "lock CF", Layout: transcript.LayoutList}
	writeSection    = &transcript.Section{Name: "write CF", Layout: transcript.LayoutList}
	defaultSection  = &transcript.Section{Name: "default CF", Layout: transcript.LayoutList}
	logSection      = &transcript.Section{Name: "Raft log", Layout: transcript.LayoutLog, Incidental: true}
)

// cards keeps the board, and the bands of leadership, up with the events.
type cards struct {
	board *transcript.Board
	bands *transcript.Bands
	name  func(txn.Timestamp) string
	// leading has the Regions that each store takes itself to lead.
	leading map[string]map[txn.RegionID]bool
	// logEnds and applied have the last entry of each log, and the last that has been applied.
	logEnds, applied map[transcript.Panel]txn.Index
	// lockTexts and recordTexts word each lock and record once, however many replicas have it.
	lockTexts   recentTexts[shownLock]
	recordTexts recentTexts[txn.Write]
}

func newCards(t *transcript.Transcript, name func(txn.Timestamp) string) *cards {
	t.Board.Sections = append(t.Board.Sections, roleSection, detectorSection, logSection, statusSection, safeTSSection, windowSection, tableSection,
		latchSection, waiterSection, graphSection, lockSection, writeSection, defaultSection)
	return &cards{
		board: t.Board, bands: &t.Bands, name: name, leading: map[string]map[txn.RegionID]bool{},
		logEnds: map[transcript.Panel]txn.Index{}, applied: map[transcript.Panel]txn.Index{},
		lockTexts: recentTexts[shownLock]{}, recordTexts: recentTexts[txn.Write]{},
	}
}

func peerPanel(p event.Peer, section *transcript.Section) transcript.Panel {
	return transcript.Panel{Machine: p.Store.String(), Section: section, Part: p.Region.ID.String()}
}

func storePanel(store txn.StoreID, section *transcript.Section) transcript.Panel {
	return transcript.Panel{Machine: store.String(), Section: section}
}

func cell[T ~uint64](p transcript.Panel, key txn.Key, order T) transcript.Cell {
	return transcript.Cell{Panel: p, Key: string(key), Order: uint64(order)}
}

// only returns the one cell that a key has in a panel.
func only(p transcript.Panel, key txn.Key) transcript.Cell {
	return transcript.Cell{Panel: p, Key: string(key)}
}

func (c *cards) set(at transcript.Cell, text string) { c.board.Set(at, transcript.Value{Text: text}) }

func (c *cards) read(e sim.Event) {
	switch e := e.(type) {
	case world.Changed:
		if e.Change == world.Crashed {
			delete(c.leading, e.Machine)
		}
	case event.Elected:
		text := fmt.Sprintf("leads %s, term %d", e.Region.ID, e.Term)
		c.board.Set(only(peerPanel(e.Peer, roleSection), ""), transcript.Value{Text: text, Mark: transcript.MarkGood})
		c.setLeading(e.Store, e.Region.ID, true)
	case event.SteppedDown:
		c.set(only(peerPanel(e.Peer, roleSection), ""), "")
		c.setLeading(e.Store, e.Region.ID, false)
	case event.Destroyed:
		region := e.Region.String()
		c.board.Wipe(e.Store.String(), func(p transcript.Panel) bool { return p.Part == region })
		c.setLeading(e.Store, e.Region, false)
	case event.Loaded:
		c.loaded(e)
	case *event.Appended:
		c.appended(e)
	case *event.Applied:
		c.markApplied(peerPanel(e.Peer, logSection), e.Index)
		if e.Batch != nil && !e.Refused {
			c.modify(e.Peer, e.Batch.Modifies, c.board.Set)
		}
	case event.SafeTS:
		text := ""
		if e.TS != 0 {
			text = fmt.Sprint(e.Region.ID, " ", e.TS)
		}
		c.set(only(peerPanel(e.Peer, safeTSSection), ""), text)
	case event.Table:
		c.tableChanged(e)
	case event.Latches:
		c.latched(e)
	case event.Waiting:
		c.set(cell(storePanel(e.Store, waiterSection), e.Key, e.ID), c.wait(e.WaitFor))
	case event.WaitEnded:
		c.set(cell(storePanel(e.Store, waiterSection), e.Key, e.ID), "")
	case event.Detector:
		c.detectorChanged(e)
	case event.Graph:
		c.graphChanged(e)
	}
}

func (c *cards) setLeading(store txn.StoreID, region txn.RegionID, leads bool) {
	const mostNamed = 3
	lane := store.String()
	if c.leading[lane] == nil {
		c.leading[lane] = map[txn.RegionID]bool{}
	}
	led := c.leading[lane]
	if led[region] == leads {
		return
	}
	if leads {
		led[region] = true
	} else {
		delete(led, region)
	}
	if len(led) > mostNamed {
		c.bands.Set(lane, transcript.BandLeader, fmt.Sprint(len(led), " Regions"))
		return
	}
	var names []string
	for _, region := range slices.Sorted(maps.Keys(led)) {
		names = append(names, region.String())
	}
	c.bands.Set(lane, transcript.BandLeader, strings.Join(names, " "))
}

func (c *cards) wait(w txn.WaitFor) string { return c.name(w.Waiter) + " → " + c.name(w.Holder) }

func (c *cards) detectorChanged(e event.Detector) {
	text := ""
	if e.Active {
		text = "deadlock detector"
	}
	c.set(only(storePanel(e.Store, detectorSection), ""), text)
	c.board.Replace(storePanel(e.Store, graphSection), nil)
}

func (c *cards) graphChanged(e event.Graph) {
	const spareBits = 16 // A browser's numbers have only 53 bits.
	p := storePanel(e.Store, graphSection)
	var edges []transcript.Change
	for _, edge := range e.Edges {
		order := sim.Digest(edge.Waiter).With(uint64(edge.Holder)) >> spareBits
		edges = append(edges, transcript.Change{Cell: cell(p, edge.Key, order), Value: transcript.Value{Text: c.wait(edge)}})
	}
	c.board.Replace(p, edges)
}

func (c *cards) latched(e event.Latches) {
	holder := ""
	if !e.Released {
		holder = e.Request.By + "'s " + e.Request.Command.Name().String()
	}
	for _, key := range e.Keys {
		c.set(only(storePanel(e.Store, latchSection), key), holder)
	}
}

// tableChanged leaves out the status of a follower's table, which is always closed.
func (c *cards) tableChanged(e event.Table) {
	status := transcript.Value{Text: e.Region.ID.String() + " " + e.Status, Mark: transcript.MarkWarning}
	switch e.Status {
	case tableOpen:
		status.Mark = transcript.MarkGood
	case tableClosed:
		status.Text = ""
	}
	c.board.Set(only(peerPanel(e.Peer, statusSection), ""), status)
	p := peerPanel(e.Peer, tableSection)
	for _, key := range e.Removed {
		c.set(only(p, key), "")
	}
	for _, entry := range e.Changed {
		if entry.Flagged {
			c.board.Set(only(p, entry.Key), transcript.Value{Text: c.name(entry.Start) + ", flagged for removal", Mark: transcript.MarkWarning})
		} else {
			c.set(only(p, entry.Key), c.lock(entry.Lock))
		}
	}
}
