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

	peers  map[peerID]*peerCard
	stores map[txn.StoreID]*storeCard
	// leading has the Regions that each store takes itself to lead.
	leading map[string]map[txn.RegionID]bool
	// These word each lock, record and entry once, however many replicas have it.
	lockTexts   recentTexts[shownLock]
	recordTexts recentTexts[txn.Write]
	entryTexts  recentTexts[request]
	latchTexts  recentTexts[request]
}

// A storeCard has the panels of a whole store.
type storeCard struct{ detector, latches, waiters, graph transcript.Contents }

// A peerCard has those of one of its Regions.
type peerCard struct {
	role, status, safeTS, table transcript.Contents
	locks, records, values      transcript.Contents
	log                         shownLog
}

func newCards(t *transcript.Transcript, name func(txn.Timestamp) string) *cards {
	t.Board.Sections = append(t.Board.Sections, roleSection, detectorSection, logSection, statusSection, safeTSSection, windowSection, tableSection,
		latchSection, waiterSection, graphSection, lockSection, writeSection, defaultSection)
	return &cards{
		board: t.Board, bands: &t.Bands, name: name,
		peers: map[peerID]*peerCard{}, stores: map[txn.StoreID]*storeCard{}, leading: map[string]map[txn.RegionID]bool{},
		lockTexts: recentTexts[shownLock]{}, recordTexts: recentTexts[txn.Write]{}, entryTexts: recentTexts[request]{}, latchTexts: recentTexts[request]{},
	}
}

// panelsOn returns the maker of a machine's panels, or of those for one part of it.
func panelsOn(board *transcript.Board, machine, part string) func(*transcript.Section) transcript.Contents {
	return func(section *transcript.Section) transcript.Contents {
		return board.NewContents(transcript.Panel{Machine: machine, Section: section, Part: part})
	}
}

func (c *cards) store(id txn.StoreID) *storeCard {
	card := c.stores[id]
	if card == nil {
		panel := panelsOn(c.board, id.String(), "")
		card = &storeCard{detector: panel(detectorSection), latches: panel(latchSection), waiters: panel(waiterSection), graph: panel(graphSection)}
		c.stores[id] = card
	}
	return card
}

func (c *cards) peer(p event.Peer) *peerCard {
	id := peerID{p.Store, p.Region.ID}
	card := c.peers[id]
	if card == nil {
		panel := panelsOn(c.board, p.Store.String(), p.Region.ID.String())
		card = &peerCard{
			role: panel(roleSection), status: panel(statusSection), safeTS: panel(safeTSSection), table: panel(tableSection),
			locks: panel(lockSection), records: panel(writeSection), values: panel(defaultSection), log: shownLog{entries: panel(logSection)},
		}
		c.peers[id] = card
	}
	return card
}

// plain returns a value with no mark.
func plain(text string) transcript.Value { return transcript.Value{Text: text} }

// good and warning return values with those marks.
func good(text string) transcript.Value {
	return transcript.Value{Text: text, Mark: transcript.MarkGood}
}

func warning(text string) transcript.Value {
	return transcript.Value{Text: text, Mark: transcript.MarkWarning}
}

// show fills a panel that has a single cell.
func show(panel *transcript.Contents, v transcript.Value) { panel.Set("", 0, v) }

func (c *cards) read(e sim.Event) {
	switch e := e.(type) {
	case world.Changed:
		if e.Change == world.Crashed {
			delete(c.leading, e.Machine)
		}
	case event.Elected:
		show(&c.peer(e.Peer).role, good(fmt.Sprintf("leads %s, term %d", e.Region.ID, e.Term)))
		c.setLeading(e.Store, e.Region.ID, true)
	case event.SteppedDown:
		show(&c.peer(e.Peer).role, plain(""))
		c.setLeading(e.Store, e.Region.ID, false)
	case event.Destroyed:
		region := e.Region.String()
		c.board.Wipe(e.Store.String(), func(p transcript.Panel) bool { return p.Part == region })
		c.setLeading(e.Store, e.Region, false)
	case event.Loaded:
		card := c.peer(e.Peer)
		c.load(card, e.Contents)
		card.log.load(e.Index, e.Last)
	case *event.Appended:
		c.peer(e.Peer).log.append(e.Index, c.entryName(&e.Entry))
	case *event.Applied:
		card := c.peer(e.Peer)
		card.log.markApplied(e.Index)
		if e.Batch != nil && !e.Refused {
			c.modify(card, e.Batch.Modifies, (*transcript.Contents).Set)
		}
	case event.SafeTS:
		text := ""
		if e.TS != 0 {
			text = fmt.Sprint(e.Region.ID, " ", e.TS)
		}
		show(&c.peer(e.Peer).safeTS, plain(text))
	case event.Table:
		c.tableChanged(e)
	case event.Latches:
		c.latched(e)
	case event.Waiting:
		c.store(e.Store).waiters.Set(string(e.Key), uint64(e.ID), plain(c.wait(e.WaitFor)))
	case event.WaitEnded:
		c.store(e.Store).waiters.Set(string(e.Key), uint64(e.ID), plain(""))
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
	card := c.store(e.Store)
	show(&card.detector, plain(text))
	card.graph.Replace(nil)
}

func (c *cards) graphChanged(e event.Graph) {
	const spareBits = 16 // A browser's numbers have only 53 bits.
	var edges []transcript.Entry
	for _, edge := range e.Edges {
		order := sim.Digest(edge.Waiter).With(uint64(edge.Holder)) >> spareBits
		edges = append(edges, transcript.Entry{Key: string(edge.Key), Order: uint64(order), Value: plain(c.wait(edge))})
	}
	c.store(e.Store).graph.Replace(edges)
}

// A request is as much of one as a card shows.
type request struct {
	by      string
	command txn.CommandName
}

func (c *cards) latched(e event.Latches) {
	holder := ""
	if !e.Released {
		holder = c.latchTexts.of(request{e.Request.By, e.Request.Command.Name()}, func(r request) string { return r.by + "'s " + r.command.String() })
	}
	latches := &c.store(e.Store).latches
	for _, key := range e.Keys {
		latches.Set(string(key), 0, plain(holder))
	}
}

// tableChanged leaves out the status of a follower's table, which is always closed.
func (c *cards) tableChanged(e event.Table) {
	card := c.peer(e.Peer)
	switch e.Status {
	case tableClosed:
		show(&card.status, plain(""))
	case tableOpen:
		show(&card.status, good(card.status.Part+" "+e.Status))
	default:
		show(&card.status, warning(card.status.Part+" "+e.Status))
	}
	for _, key := range e.Removed {
		card.table.Set(string(key), 0, plain(""))
	}
	for _, entry := range e.Changed {
		if entry.Flagged {
			card.table.Set(string(entry.Key), 0, warning(c.name(entry.Start)+", flagged for removal"))
		} else {
			card.table.Set(string(entry.Key), 0, plain(c.lock(entry.Lock)))
		}
	}
}
