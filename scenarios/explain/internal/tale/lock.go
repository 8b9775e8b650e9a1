package tale

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/engine"
	"github.com/txnsim/txnsim/txn/event"
)

// locks is what the narrator knows of where each lock is, and of who believes that it has one.
type locks struct {
	replicas   map[string]map[txn.RegionID]*replica
	claims     map[txn.Key][]txn.Timestamp // granted, and neither released nor ended
	claimed    map[txn.Timestamp][]txn.Key
	unlocked   map[claim]bool                  // prewrites that came for a lock that was not there
	committers map[txn.Timestamp]txn.Timestamp // by commit timestamp
	latches    map[latch]*txn.Request
	given      map[claim]bool // pessimistic locks that a write has removed or prewritten
	amended    map[claim]bool
	lastWrite  *Note
	lastRecord string // what lastWrite says of rollback records
	lastGrant  *Note
	lastDrop   *Note
	dropped    []txn.KeyLock // by lastDrop
}

type claim struct {
	key   txn.Key
	start txn.Timestamp
}

type latch struct {
	store string
	key   txn.Key
}

type replica struct {
	engine engine.Engine
	table  []event.TableEntry
	status string
}

func newLocks() locks {
	return locks{
		replicas: map[string]map[txn.RegionID]*replica{}, claims: map[txn.Key][]txn.Timestamp{}, claimed: map[txn.Timestamp][]txn.Key{},
		unlocked: map[claim]bool{}, amended: map[claim]bool{}, given: map[claim]bool{},
		latches: map[latch]*txn.Request{}, committers: map[txn.Timestamp]txn.Timestamp{},
	}
}

func (l *locks) replica(store string, region txn.RegionID) *replica {
	if l.replicas[store] == nil {
		l.replicas[store] = map[txn.RegionID]*replica{}
	}
	if l.replicas[store][region] == nil {
		l.replicas[store][region] = &replica{}
	}
	return l.replicas[store][region]
}

func (r *replica) stores(key txn.Key, start txn.Timestamp) bool {
	l := r.engine.Row(key).Lock
	return l != nil && l.Start == start
}

func listed(table []event.TableEntry, key txn.Key, start txn.Timestamp) bool {
	i, found := slices.BinarySearchFunc(table, key, func(e event.TableEntry, key txn.Key) int { return cmp.Compare(e.Key, key) })
	return found && table[i].Start == start
}

func (l *locks) release(key txn.Key, start txn.Timestamp) {
	l.claims[key] = slices.DeleteFunc(l.claims[key], func(other txn.Timestamp) bool { return other == start })
}

func (l *locks) forgetClaims(start txn.Timestamp) {
	for _, key := range l.claimed[start] {
		l.release(key, start)
	}
	delete(l.claimed, start)
}

func (n *narrator) load(e event.Loaded) {
	r := n.replica(e.Store.String(), e.Region.ID)
	switch id := (logID{e.Store, e.Region.ID}); {
	case e.Last >= n.logs[id]:
	case e.Last < n.acked[id]:
		n.onPeer(Notable, e.Peer, "%s has lost entry %d of %s's log, which it had told its leader was on its disk", e.Store, e.Last+1, e.Region.ID)
	case e.Last < n.applied[e.Region.ID]:
		n.onPeer(Notable, e.Peer, "%s has lost entry %d of %s's log, which it had received and Raft has committed", e.Store, e.Last+1, e.Region.ID)
	}
	n.logs[logID{e.Store, e.Region.ID}] = e.Last
	r.engine = engine.Engine{}
	r.engine.Apply(e.Contents)
}

func (n *narrator) latch(e event.Latches) {
	store := e.Store.String()
	for _, key := range e.Keys {
		if n.latches[latch{store, key}] = e.Request; e.Released {
			delete(n.latches, latch{store, key})
		}
	}
	if !e.Released {
		n.inspect(store, e.Request)
	}
}

// inspect notes whether the locks that a prewrite relies on are there as it starts.
func (n *narrator) inspect(store string, request *txn.Request) {
	prewrite, ok := request.Command.(*txn.Prewrite)
	if !ok {
		return
	}
	r := n.replica(store, request.Region)
	for i, key := range prewrite.Keys {
		if c := (claim{key, prewrite.Start}); r.stores(key, c.start) || listed(r.table, key, c.start) {
			delete(n.unlocked, c)
		} else if prewrite.Mutations[i].Action == txn.DoPessimisticCheck {
			n.unlocked[c] = true
		}
	}
}

var places = map[txn.LockMode]struct{ long, short string }{
	txn.InMemory:   {"in memory only", "the lock is only in %s's memory"},
	txn.Pipelined:  {"before Raft has stored it", "%s answers before Raft has stored the lock"},
	txn.Persistent: {"stored through Raft", "%s has stored the lock through Raft"},
}

func (n *narrator) granted(e event.LockGranted) {
	store, place := e.Store.String(), places[e.Mode]
	client, ok := n.owner[e.Start]
	if !ok {
		client = rawClient
	}
	// The keys of one request are granted in consecutive events.
	note := n.lastGrant
	if previous, ok := n.previous.(event.LockGranted); ok && previous.Start == e.Start && note.Weight == Routine {
		note.Keys = append(note.Keys, e.Key)
	} else {
		note = n.onBehalf(n.work(Routine, store, client, []txn.Key{e.Key}, ""), e.Start)
	}
	if last := n.lastWrite; e.Mode == txn.Persistent && last != nil && last.At == note.At && last.Client == client {
		last.Text = ""
	}
	delete(n.given, claim{e.Key, e.Start})
	n.lastGrant, n.locking[client] = note, note.Step
	note.Text = fmt.Sprintf("%s gives %s the lock on %s, %s", store, n.Names.Of(e.Start), keyList(note.Keys), place.long)
	note.Short = fmt.Sprintf(place.short, store)
	n.remarkOnDeposed(note, store, e.Region)
	if e.WithConflict {
		note.remark(", over a newer commit")
	}
	if e.Mode == txn.Persistent && listed(n.replica(store, e.Region).table, e.Key, e.Start) {
		note.remark(", and keeps an older copy for %s in its table", Word(e.Key))
	}
	for _, rival := range n.claims[e.Key] {
		if rival != e.Start && client != rawClient {
			note.about(rival).remark(", while %s still believes that it holds %s", n.Names.Of(rival), Word(e.Key))
			break
		}
	}
	if !slices.Contains(n.claims[e.Key], e.Start) {
		n.claims[e.Key], n.claimed[e.Start] = append(n.claims[e.Key], e.Start), append(n.claimed[e.Start], e.Key)
	}
}

// onlyInMemory returns the entries of a replica's table that have no stored copy and are not on their way out, less those of kept.
func (r *replica) onlyInMemory(kept []event.TableEntry) (lost []txn.KeyLock) {
	for _, old := range r.table {
		if !old.Flagged && !listed(kept, old.Key, old.Start) && !r.stores(old.Key, old.Start) {
			lost = append(lost, old.KeyLock)
		}
	}
	return lost
}

func (n *narrator) lockList(locks []txn.KeyLock) string {
	return List(locks, func(l txn.KeyLock) string { return n.Names.Of(l.Start) + "'s lock on " + Word(l.Key) })
}

func (note *Note) aboutLocks(locks []txn.KeyLock) *Note {
	for _, l := range locks {
		note.about(l.Start)
		note.Keys = append(note.Keys, l.Key)
	}
	return note
}

// forget empties a crashed store's tables, and returns the locks that are gone with them.
func (l *locks) forget(store string) (lost []txn.KeyLock) {
	for _, region := range slices.Sorted(maps.Keys(l.replicas[store])) {
		lost = append(lost, l.replicas[store][region].onlyInMemory(nil)...)
	}
	delete(l.replicas, store)
	maps.DeleteFunc(l.latches, func(held latch, _ *txn.Request) bool { return held.store == store })
	return lost
}

func (n *narrator) tableChanged(e event.Table) {
	store := e.Store.String()
	r := n.replica(store, e.Region.ID)
	// A split takes locks out of one table just before it puts them into another.
	if last := n.lastDrop; last != nil && last.Where == store && last.At == n.now.At {
		n.dropped = slices.DeleteFunc(n.dropped, func(l txn.KeyLock) bool { return listed(e.Entries, l.Key, l.Start) })
		n.wordDrop()
	}
	if lost := slices.DeleteFunc(r.onlyInMemory(e.Entries), func(l txn.KeyLock) bool { return n.elsewhere(store, r, l) }); len(lost) > 0 {
		n.lastDrop, n.dropped = n.say(Work, Notable, store, "").aboutLocks(lost), lost
		n.lastDrop.Scripted = n.scripted[n.owner[lost[0].Start]]
		n.wordDrop()
	}
	const open, closed = "Normal", "NotLeader"
	switch {
	case e.Status == r.status || e.Status == closed:
	case e.Status != open:
		n.onPeer(Routine, e.Peer, "%s freezes its lock table for %s (%s)", store, e.Region.ID, e.Status)
	case r.status != closed && r.status != "":
		n.onPeer(Notable, e.Peer, "%s reopens its lock table for %s", store, e.Region.ID)
	}
	r.table, r.status = e.Entries, e.Status
}

// elsewhere reports whether another replica on the store has a lock that r had.
func (l *locks) elsewhere(store string, r *replica, lock txn.KeyLock) bool {
	for _, other := range l.replicas[store] {
		if other != r && (listed(other.table, lock.Key, lock.Start) || other.stores(lock.Key, lock.Start)) {
			return true
		}
	}
	return false
}

func (n *narrator) destroyed(e event.Destroyed) {
	store := e.Store.String()
	if lost := n.replica(store, e.Region).onlyInMemory(nil); lost != nil {
		note := n.say(Cluster, Notable, store, "%s destroys its peer of %s", store, e.Region)
		note.aboutLocks(lost).remark(", and with it %s, which it had only in memory", n.lockList(lost))
	}
	delete(n.replicas[store], e.Region)
}

func (n *narrator) wordDrop() {
	if n.lastDrop.Text = ""; len(n.dropped) > 0 {
		n.lastDrop.Text = fmt.Sprintf("%s drops %s from its memory, and has no stored copy", n.lastDrop.Where, n.lockList(n.dropped))
	}
}

// remarkOnDeposed points out, and reports, that a store acts for a Region that another now leads.
func (n *narrator) remarkOnDeposed(note *Note, store string, region txn.RegionID) bool {
	leader := n.leaders[region].Store
	deposed := leader != 0 && leader.String() != store
	if deposed {
		note.remark(", although %s has been elected in its place", leader)
	}
	return deposed
}

// remarkOnRead points out a read from a leader that is or may be deposed, or one that passes a lock which could commit below it.
func (n *narrator) remarkOnRead(note *Note, store string, region txn.RegionID, read *txn.Read) {
	if heir := n.handing[store][region]; !n.remarkOnDeposed(note, store, region) && heir != 0 {
		note.remark(" from its lease, although it has told %s to take over", heir)
	}
	for _, key := range read.Keys {
		if l := n.replica(store, region).engine.Row(key).Lock; l != nil && l.Type < txn.LockOnly && l.Start < read.TS && l.MinCommit <= read.TS {
			whose := n.Names.Of(l.Start) + "'s prewritten lock on " + Word(key)
			switch note.about(l.Start); {
			case slices.Contains(read.Committed, l.Start):
				note.Text, note.Short = note.Text+", out of "+whose, store+" takes the value from "+whose
			case slices.Contains(read.Bypass, l.Start):
				note.Text, note.Short = note.Text+", and skips "+whose+", as asked", store+" skips "+whose+", as asked"
			default:
				note.remark(", straight past %s", whose)
			}
			return
		}
	}
}
