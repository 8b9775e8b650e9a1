package narrator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// locks is what the narrator knows of where each lock is, and of who has been told that it has one.
type locks struct {
	replicas replicas
	// claimants has the transactions that were granted each key, and have neither released it nor ended.
	claimants map[txn.Key][]txn.Timestamp
	// claimed has every key that an open transaction has been granted.
	claimed map[txn.Timestamp]map[txn.Key]bool
	// missing has the locks that a prewrite came for and that were not there. amended has those that it then went on without.
	missing, amended map[claim]bool
	// replaced has the pessimistic locks that a write has removed or prewritten.
	replaced map[claim]bool
	latches  map[latch]*txn.Request

	lastAmender *txn.Request
	lastGrant   *transcript.Note
	// lastDrop tells of the locks in dropped.
	lastDrop *transcript.Note
	dropped  []txn.KeyLock
}

// A claim is a transaction's hold on a key.
type claim struct {
	key   txn.Key
	start txn.Timestamp
}

type latch struct {
	store string
	key   txn.Key
}

func newLocks() locks {
	return locks{
		replicas: replicas{}, claimants: map[txn.Key][]txn.Timestamp{}, claimed: map[txn.Timestamp]map[txn.Key]bool{},
		missing: map[claim]bool{}, amended: map[claim]bool{}, replaced: map[claim]bool{}, latches: map[latch]*txn.Request{},
	}
}

func (l *locks) addClaim(key txn.Key, start txn.Timestamp) {
	if !slices.Contains(l.claimants[key], start) {
		l.claimants[key] = append(l.claimants[key], start)
	}
	if l.claimed[start] == nil {
		l.claimed[start] = map[txn.Key]bool{}
	}
	l.claimed[start][key] = true
}

func (l *locks) release(key txn.Key, start txn.Timestamp) {
	l.claimants[key] = slices.DeleteFunc(l.claimants[key], func(other txn.Timestamp) bool { return other == start })
}

func (l *locks) forgetClaims(start txn.Timestamp) {
	for key := range l.claimed[start] {
		l.release(key, start)
	}
	delete(l.claimed, start)
}

// forgetStore empties a crashed store's tables, and returns the locks that are gone with them.
func (l *locks) forgetStore(store string) (lost []txn.KeyLock) {
	for _, region := range slices.Sorted(maps.Keys(l.replicas[store])) {
		lost = append(lost, l.replicas[store][region].onlyInMemory()...)
	}
	delete(l.replicas, store)
	maps.DeleteFunc(l.latches, func(held latch, _ *txn.Request) bool { return held.store == store })
	return lost
}

func aboutLocks(note *transcript.Note, locks []txn.KeyLock) *transcript.Note {
	for _, l := range locks {
		note.About(id(l.Start))
		note.Keys = append(note.Keys, string(l.Key))
	}
	return note
}

func (n *Narrator) latched(e event.Latches) {
	store := e.Store.String()
	n.t.AddRow(e.Request.Label().Content.WithText(store).WithText(e.Request.Command.Name().String()).WithText(strconv.FormatBool(e.Released)))
	for _, key := range e.Keys {
		if e.Released {
			delete(n.latches, latch{store, key})
		} else {
			n.latches[latch{store, key}] = e.Request
		}
	}
	if !e.Released {
		n.lookForLocks(store, e.Request)
	}
}

// lookForLocks notes whether the locks that a prewrite relies on are there as it starts.
func (n *Narrator) lookForLocks(store string, request *txn.Request) {
	prewrite, ok := request.Command.(*txn.Prewrite)
	if !ok {
		return
	}
	n.lastAmender = nil // The same request may come again, and find other locks missing.
	r := n.replicas.get(store, request.Region)
	for i, key := range prewrite.Keys {
		c := claim{key, prewrite.Start}
		if r.holds(key, c.start) {
			delete(n.missing, c)
		} else if prewrite.Mutations[i].Action == txn.DoPessimisticCheck {
			n.missing[c] = true
		}
	}
}

// lockPlaces say where a lock is: in its own sentence, and in its step's.
var lockPlaces = map[txn.LockMode]struct{ long, short string }{
	txn.InMemory:   {"in memory only", "the lock is only in %s's memory"},
	txn.Pipelined:  {"before Raft has stored it", "%s answers before Raft has stored the lock"},
	txn.Persistent: {"stored through Raft", "%s has stored the lock through Raft"},
}

func (n *Narrator) granted(e event.LockGranted) {
	store := e.Store.String()
	client := cmp.Or(n.owner(e.Start), rawClient)
	// The keys of one request are granted in consecutive events.
	note := n.lastGrant
	previous, follows := n.t.Previous().(event.LockGranted)
	if follows && previous.Start == e.Start && note.Weight == routine {
		note.Keys = append(note.Keys, string(e.Key))
	} else {
		note = n.onBehalf(n.work(routine, "lock-granted", store, client, []txn.Key{e.Key}), e.Start)
		note.Outcome = sim.Digest(e.Mode)
		note.Timestamp = uint64(e.ForUpdate)
		note.Source = n.probeSources[commandID{store, client, e.Region, txn.CmdAcquirePessimisticLock}]
		n.giveLockEvidence(note, e)
	}
	if last := n.lastWrite; e.Mode == txn.Persistent && last != nil && last.At == note.At && last.Client == client {
		last.Drop()
	}
	n.lastGrant = note
	n.transactionOf(client).lockingStep = note.Step
	delete(n.replaced, claim{e.Key, e.Start})

	place := lockPlaces[e.Mode]
	note.Word("%s gives %s the lock on %s, %s", store, n.name(e.Start), keyList(note.Keys), place.long)
	note.Short = fmt.Sprintf(place.short, store)
	n.remarkOnLeader(note, store, e.Region)
	if e.WithConflict {
		note.With("conflict").Text += ", over a newer commit"
		note.Weight = notable
	}
	if e.Mode == txn.Persistent && n.replicas.get(store, e.Region).hasInTable(e.Key, e.Start) {
		note.With("copy kept").Remark(", and keeps an older copy for %s in its table", word(e.Key))
	}
	rival := slices.IndexFunc(n.claimants[e.Key], func(other txn.Timestamp) bool { return other != e.Start })
	if rival >= 0 && client != rawClient {
		start := n.claimants[e.Key][rival]
		note.About(id(start)).Remark(", while %s still believes that it holds %s", n.name(start), word(e.Key))
	}
	n.addClaim(e.Key, e.Start)
}

// The statuses of a lock table that are not a freeze.
const tableOpen, tableClosed = "Normal", "NotLeader"

func (n *Narrator) tableChanged(e event.Table) {
	store := e.Store.String()
	r := n.replicas.get(store, e.Region.ID)
	gone := r.updateTable(e)

	// A split takes locks out of one table just before it puts them into another.
	if last := n.lastDrop; last != nil && last.Where == store && last.At == n.t.Now() {
		n.dropped = slices.DeleteFunc(n.dropped, func(l txn.KeyLock) bool { return r.hasInTable(l.Key, l.Start) })
		n.wordDrop()
	}
	var lost []txn.KeyLock
	for _, entry := range gone {
		if r.isOnlyCopy(entry) && !n.replicas.holdElsewhere(store, r, entry.KeyLock) {
			lost = append(lost, entry.KeyLock)
		}
	}
	if lost != nil {
		n.dropped = lost
		n.lastDrop = aboutLocks(n.t.Say(transcript.Work, notable, "locks-dropped", store), lost)
		n.lastDrop.Scripted = n.t.Client(cmp.Or(n.owner(lost[0].Start), rawClient)).Scripted
		n.wordDrop()
	}

	switch {
	case e.Status == r.status || e.Status == tableClosed:
	case e.Status != tableOpen:
		n.onPeer(routine, "table-frozen", e.Peer).With(e.Status).Word("%s freezes its lock table for %s (%s)", store, e.Region.ID, e.Status)
	case r.status != tableClosed && r.status != "":
		n.onPeer(notable, "table-reopened", e.Peer).Word("%s reopens its lock table for %s", store, e.Region.ID)
	}
	r.status = e.Status
}

func (n *Narrator) wordDrop() {
	n.lastDrop.Drop()
	if len(n.dropped) > 0 {
		n.lastDrop.Remark("%s drops %s from its memory, and has no stored copy", n.lastDrop.Where, n.lockList(n.dropped))
	}
}
