package gauge

import (
	"maps"

	"github.com/tidwall/btree"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// locks follows each granted lock until Raft has it, or a new leader turns out not to.
// A table that is emptied at a step-down proves nothing: its locks may be in the log.
type locks struct {
	*Gauge
	held    btree.Map[txn.Key, *heldLock]
	applied map[txn.RegionID]txn.Index // by the furthest replica
	tables  map[replica]map[txn.Key]txn.Timestamp
}

type replica struct {
	store  txn.StoreID
	region txn.RegionID
}

type heldLock struct {
	start   txn.Timestamp
	durable bool
	region  txn.RegionID
	term    txn.Term
}

func (l *locks) observe(e sim.Event) {
	switch e := e.(type) {
	case event.LockGranted:
		l.LocksGranted++
		if old, found := l.held.Get(e.Key); !found || old.start != e.Start {
			l.held.Set(e.Key, &heldLock{e.Start, e.Mode == txn.Persistent, e.Region, e.Stamp.Term})
		}
	case *event.Applied:
		if e.Index > l.applied[e.Region.ID] {
			l.applied[e.Region.ID] = e.Index
			if e.Batch != nil && !e.Refused {
				l.apply(e.Batch)
			}
		}
	case event.Table:
		l.updateTable(e)
	case event.Destroyed:
		delete(l.tables, replica{e.Store, e.Region})
	case world.Changed:
		maps.DeleteFunc(l.tables, func(r replica, _ map[txn.Key]txn.Timestamp) bool { return crashes(e, r.store) })
	case event.Serving:
		l.audit(e.Peer)
	case event.RegionChanged:
		if e.Kind == event.EntryCommitMerge && l.leaders.of(e.Region.ID).store == e.Store {
			l.audit(e.Peer)
		}
	}
}

func (l *locks) updateTable(e event.Table) {
	id := replica{e.Store, e.Region.ID}
	if l.tables[id] == nil {
		l.tables[id] = map[txn.Key]txn.Timestamp{}
	}
	for _, key := range e.Removed {
		delete(l.tables[id], key)
	}
	for _, entry := range e.Changed {
		l.tables[id][entry.Key] = entry.Start
	}
}

func (l *locks) apply(batch *txn.Batch) {
	for i := range batch.Modifies {
		switch m := &batch.Modifies[i]; m.Kind {
		case txn.DeleteLock:
			if old, found := l.held.Get(m.Key); found && old.start == m.Write.Start {
				l.held.Delete(m.Key)
			}
		case txn.PutLock:
			if batch.Cause == txn.CmdFlushLocks {
				l.LocksFlushed++
			}
			l.held.Set(m.Key, &heldLock{start: m.Lock.Start, durable: true})
		default:
		}
	}
}

// audit runs when a leader has applied all that it inherited. An older lock that is neither applied nor in its table is gone.
func (l *locks) audit(leader event.Peer) {
	var gone []txn.Key
	table := l.tables[replica{leader.Store, leader.Region.ID}]
	l.held.Ascend(leader.Region.Start, func(key txn.Key, lock *heldLock) bool {
		switch {
		case !leader.Region.Contains(key):
			return false
		case lock.durable || lock.region == leader.Region.ID && lock.term >= leader.Term:
		case table[key] == lock.start:
			lock.region = leader.Region.ID
			lock.term = leader.Term
		default:
			gone = append(gone, key)
		}
		return true
	})
	for _, key := range gone {
		l.lose(key)
	}
}

func (l *locks) lose(key txn.Key) {
	lock, _ := l.held.Delete(key)
	l.waits.release(key, lock.start)
	if x := l.txns[lock.start]; x != nil {
		l.LocksLost++
		if !x.bereft {
			x.bereft = true
			l.Bereft++
		}
	}
}
