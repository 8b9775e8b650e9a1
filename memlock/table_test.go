package memlock_test

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/memlock"
	"github.com/txnsim/txnsim/sim/seeded"
	"github.com/txnsim/txnsim/txn"
)

func TestMain(m *testing.M) { seeded.Main(m, 1000) }

const peerLimit, storeLimit = 260, 420

// A peer is a table, and the plain map that it must agree with.
type peer struct {
	table   *memlock.Table
	status  memlock.Status
	stamp   txn.Stamp
	entries map[txn.Key]entry
}

type entry struct {
	lock    *txn.Lock
	flagged bool
	cost    int
}

func (p *peer) size() (size int) {
	for _, e := range p.entries {
		size += e.cost
	}
	return size
}

var (
	anyKey   = rapid.SampledFrom([]txn.Key{"a", "bb", "c", "dddd", "e"})
	someKeys = rapid.SliceOfNDistinct(anyKey, 1, 3, rapid.ID)
)

// stampNear is mostly the peer's own.
func (p *peer) stampNear(t *rapid.T) txn.Stamp {
	s := p.stamp
	return rapid.SampledFrom([]txn.Stamp{s, s, s, s, {Term: s.Term + 1, Version: s.Version}, {Term: s.Term, Version: s.Version + 1}}).Draw(t, "stamp")
}

func (p *peer) insert(t *rapid.T, usedByOthers int) {
	stamp, after := p.stampNear(t), &peer{entries: maps.Clone(p.entries)}
	var puts []txn.Modify
	for _, key := range someKeys.Draw(t, "keys") {
		lock := &txn.Lock{Primary: anyKey.Draw(t, "primary")}
		cost := len(key) + len(lock.Primary) + 80
		if old, overwrites := p.entries[key]; overwrites {
			cost = old.cost
		}
		puts, after.entries[key] = append(puts, txn.Modify{Key: key, Lock: lock}), entry{lock, false, cost}
	}
	want := p.status == memlock.Normal && stamp == p.stamp && after.size() <= peerLimit && usedByOthers+after.size() <= storeLimit
	if got := p.table.Insert(stamp, puts); got != want {
		t.Fatalf("Insert gave %t", got)
	}
	if want {
		p.entries = after.entries
	}
}

func (p *peer) write(t *rapid.T) {
	stamp, key, applied := p.stampNear(t), anyKey.Draw(t, "key"), rapid.Bool().Draw(t, "applied")
	kind := rapid.SampledFrom([]txn.ModifyKind{txn.PutLock, txn.DeleteLock, txn.PutWrite}).Draw(t, "kind")
	write := []txn.Modify{{Kind: kind, Key: key}}
	if p.table.Flag(stamp, write); applied {
		p.table.Remove(stamp, write)
	}
	switch e, found := p.entries[key]; {
	case !found, stamp != p.stamp, kind == txn.PutWrite:
	case applied:
		delete(p.entries, key)
	default:
		p.entries[key] = entry{e.lock, true, e.cost}
	}
}

func (p *peer) change(t *rapid.T) {
	statuses := []memlock.Status{memlock.Normal, memlock.Normal, memlock.TransferringLeader, memlock.MergingRegion, memlock.NotLeader}
	p.status, p.stamp = rapid.SampledFrom(statuses).Draw(t, "status"), p.stampNear(t)
	if p.table.Set(p.status, p.stamp); p.status == memlock.NotLeader {
		p.table.Clear()
		clear(p.entries)
	}
}

func (p *peer) split(t *rapid.T, child *peer) {
	at, inherits := anyKey.Draw(t, "split key"), rapid.Bool().Draw(t, "inherits")
	child.table.Clear()
	clear(child.entries)
	var heir *memlock.Table
	if inherits {
		heir = child.table
	}
	p.table.SplitOff(at, heir)
	maps.DeleteFunc(p.entries, func(key txn.Key, e entry) bool {
		if key >= at && inherits {
			child.entries[key] = entry{e.lock, false, e.cost}
		}
		return key >= at
	})
}

func (p *peer) check(t *rapid.T) {
	var all, live []txn.Modify
	for _, key := range slices.Sorted(maps.Keys(p.entries)) {
		e := p.entries[key]
		if all = append(all, txn.Modify{Key: key, Lock: e.lock}); !e.flagged {
			live = append(live, txn.Modify{Key: key, Lock: e.lock})
		}
		if p.table.Get(key) != e.lock {
			t.Fatalf("%q cannot be read in status %s", key, p.status)
		}
	}
	if !slices.Equal(p.table.Puts(true), all) || !slices.Equal(p.table.Puts(false), live) || p.table.Size() != txn.Bytes(p.size()) {
		t.Fatalf("the table has %v in %d bytes, want %v", p.table.Puts(true), p.table.Size(), p.entries)
	}
}

func TestTablesFollowPlainMaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		budget := &memlock.Budget{Rules: txn.NewRules(txn.Variants{}, defect.Set{}), PeerLimit: peerLimit, StoreLimit: storeLimit}
		var a, b peer
		for _, p := range []*peer{&a, &b} {
			*p = peer{table: memlock.New(budget), status: memlock.Normal, entries: map[txn.Key]entry{}}
			p.table.Set(p.status, p.stamp)
		}
		t.Repeat(map[string]func(*rapid.T){
			"insert":       func(t *rapid.T) { a.insert(t, b.size()) },
			"insert other": func(t *rapid.T) { b.insert(t, a.size()) },
			"write":        a.write,
			"change":       a.change,
			"split":        func(t *rapid.T) { a.split(t, &b) },
			"":             func(t *rapid.T) { a.check(t); b.check(t) },
		})
	})
}

func TestCheckNamesWhatChanged(t *testing.T) {
	table := memlock.New(&memlock.Budget{Rules: txn.NewRules(txn.Variants{}, defect.Set{})})
	table.Set(memlock.TransferringLeader, txn.Stamp{Term: 5, Version: 7})
	if err := table.Check(txn.Stamp{Term: 5, Version: 7}); err != nil {
		t.Errorf("a frozen table cannot be read: %v", err)
	}
	for stamp, want := range map[txn.Stamp]txn.Code{
		{Term: 4, Version: 7}: txn.StaleCommand, {Term: 4, Version: 6}: txn.StaleCommand, {Term: 5, Version: 6}: txn.EpochNotMatch,
	} {
		if err := table.Check(stamp); err == nil || err.Code != want {
			t.Errorf("%+v gave %v, want %s", stamp, err, want)
		}
	}
}
