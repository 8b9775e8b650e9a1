package gauge

import (
	"maps"
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
	"github.com/txnsim/txnsim/world"
)

// locks follows each granted lock until Raft has it, or a new leader turns out not to.
// A table that is emptied at a step-down proves nothing: its locks may be in the log.
type locks struct {
	*Gauge
	held    map[txn.Key]*heldLock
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
		if old := l.held[e.Key]; old == nil || old.start != e.Start {
			l.held[e.Key] = &heldLock{e.Start, e.Mode == txn.Persistent, e.Region, e.Stamp.Term}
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
			if old := l.held[m.Key]; old != nil && old.start == m.Write.Start {
				delete(l.held, m.Key)
			}
		case txn.PutLock:
			if batch.Cause == txn.CmdFlushLocks {
				l.LocksFlushed++
			}
			l.held[m.Key] = &heldLock{start: m.Lock.Start, durable: true}
		default:
		}
	}
}

// audit runs when a leader has applied all that it inherited. An older lock that is neither applied nor in its table is gone.
func (l *locks) audit(leader event.Peer) {
	var gone []txn.Key
	table := l.tables[replica{leader.Store, leader.Region.ID}]
	for key, lock := range l.held {
		switch {
		case lock.durable || !leader.Region.Contains(key) || lock.region == leader.Region.ID && lock.term >= leader.Term:
		case table[key] == lock.start:
			lock.region, lock.term = leader.Region.ID, leader.Term
		default:
			gone = append(gone, key)
		}
	}
	slices.Sort(gone)
	for _, key := range gone {
		l.lose(key)
	}
}

func (l *locks) lose(key txn.Key) {
	start := l.held[key].start
	delete(l.held, key)
	l.waits.release(key, start)
	if x := l.txns[start]; x != nil {
		l.LocksLost++
		if !x.bereft {
			x.bereft = true
			l.Bereft++
		}
	}
}
