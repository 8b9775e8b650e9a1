package pd

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// An operator's patience, in election timeouts. It is enough to sit out one election.
const (
	transferPatience = 3
	reshapePatience  = 6
)

// An operator works towards a goal from the reports alone. Leaders resend nothing, so it asks again.
// Its methods must run in a task of the placement driver's own host.
type operator struct {
	*PD
	task            *sim.Task
	began, deadline time.Duration
	asked           Order // the last order, and when it may be repeated
	askedAt         txn.StoreID
	again           time.Duration
}

func (pd *PD) operator(t *sim.Task, patience time.Duration) *operator {
	now := pd.host.Now()
	return &operator{PD: pd, task: t, began: now, deadline: now + patience*pd.config.ElectionTimeout()}
}

func refuse(reason string) error { return &txn.Error{Code: txn.OperatorFailed, Reason: reason} }

// until calls step with the latest report of key's Region, after each heartbeat, until it is done.
func (o *operator) until(key txn.Key, step func(*entry) (done bool, err error)) error {
	o.watchers = append(o.watchers, o.task)
	defer func() {
		o.watchers = slices.DeleteFunc(o.watchers, func(t *sim.Task) bool { return t == o.task })
		maps.DeleteFunc(o.arrangers, func(_ txn.RegionID, owner *operator) bool { return owner == o })
	}()
	for o.host.Now() < o.deadline {
		if e := o.find(key); e != nil {
			if done, err := step(e); done || err != nil {
				return err
			}
		}
		o.task.ParkFor(config.HeartbeatTicks * o.config.RaftTick)
	}
	return refuse("timed out")
}

// due reports whether an order of that kind is new, or old enough to repeat.
func (o *operator) due(e *entry, kind event.EntryKind) bool {
	same := o.asked.Kind == kind && o.asked.Region == e.ID && o.asked.Epoch == e.Epoch && o.askedAt == e.Leader
	return !same || o.host.Now() >= o.again
}

func (o *operator) ask(e *entry, order Order) {
	if o.due(e, order.Kind) {
		o.order(e.Route, order)
		o.asked, o.askedAt, o.again = Order{Kind: order.Kind, Region: e.ID, Epoch: e.Epoch}, e.Leader, o.host.Now()+o.config.RaftTick
	}
}

// allocate returns the first of n new IDs, once they can never be given out again.
func (o *operator) allocate(n int) uint64 {
	first, saved := o.lastID+1, false
	o.lastID += uint64(n)
	o.save(func() {
		saved = true
		o.task.Wake()
	})
	for !saved {
		o.task.Park()
	}
	return first
}

// Transfer returns once store leads key's Region and serves it. If it has no replica, it first takes over a follower's.
func (pd *PD) Transfer(t *sim.Task, key txn.Key, store txn.StoreID) error {
	o := pd.operator(t, transferPatience)
	var wanted []txn.StoreID
	return o.until(key, func(e *entry) (bool, error) {
		target := e.PeerOn(store)
		if wanted == nil && (target.ID == 0 || target.Learner) {
			wanted = stores(e.Region)
			wanted[max(slices.IndexFunc(wanted, func(id txn.StoreID) bool { return id != e.Leader }), 0)] = store
		}
		switch {
		case wanted != nil && !o.arrange(e, wanted):
			return false, nil
		case e.Leader == store && e.Term != 0 && e.heard > o.began:
			return true, nil
		}
		o.ask(e, Order{Kind: event.EntryFence, Peer: target})
		return false, nil
	})
}

// Split returns once a Region that starts at key has a leader.
func (pd *PD) Split(t *sim.Task, key txn.Key) error {
	o := pd.operator(t, reshapePatience)
	return o.until(key, func(e *entry) (bool, error) {
		if e.Start != key && o.due(e, event.EntrySplit) {
			id := o.allocate(2)
			child := &txn.Region{ID: txn.RegionID(id), Range: txn.Range{Start: key}}
			for _, p := range e.Peers {
				twin := txn.NewPeer(id+1, p.Store)
				twin.Learner = p.Learner
				child.Peers = append(child.Peers, twin)
			}
			o.ask(e, Order{Kind: event.EntrySplit, Child: child})
		}
		return e.Start == key && e.Term != 0, nil
	})
}

// Merge joins key's Region to its left neighbour, once it has moved its replicas to the same stores.
func (pd *PD) Merge(t *sim.Task, key txn.Key) error {
	o := pd.operator(t, reshapePatience)
	var source *txn.Region
	return o.until(key, func(e *entry) (bool, error) {
		source = cmp.Or(source, e.Region)
		switch i := txn.Upto(o.regions, e.Start) - 2; {
		case source.Start == "":
			return false, refuse("the first Region has no left neighbour")
		case slices.Contains(e.Absorbed, source.ID):
			return true, nil
		case e.ID != source.ID:
			return false, refuse("the Region has changed")
		case i < 0 || o.regions[i].End != e.Start || e.Merging.ID != 0:
		default:
			target := o.regions[i]
			if o.arrange(e, stores(target.Region)) && o.arrange(target, stores(target.Region)) {
				o.ask(e, Order{Kind: event.EntryPrepareMerge, Target: MergeTarget{target.ID, target.Epoch}})
			}
		}
		return false, nil
	})
}

// Move takes a replica of key's Region from one store to another.
func (pd *PD) Move(t *sim.Task, key txn.Key, from, to txn.StoreID) error {
	o := pd.operator(t, reshapePatience)
	var wanted []txn.StoreID
	return o.until(key, func(e *entry) (bool, error) {
		if wanted == nil {
			switch wanted = stores(e.Region); {
			case !slices.Contains(wanted, from):
				return false, refuse(from.String() + " has no voter of that Region")
			case slices.Contains(wanted, to):
				return false, refuse(to.String() + " has a voter of that Region already")
			}
			wanted[slices.Index(wanted, from)] = to
		}
		return o.arrange(e, wanted), nil
	})
}

// stores returns where a Region's voters are.
func stores(region *txn.Region) []txn.StoreID {
	var ids []txn.StoreID
	for _, p := range region.Peers {
		if !p.Learner {
			ids = append(ids, p.Store)
		}
	}
	return ids
}

// arrange takes one step towards having voters on just those stores, and reports whether none is left:
// add a learner, promote it, hand over if the leader is to go, remove.
func (o *operator) arrange(e *entry, wanted []txn.StoreID) bool {
	if len(e.Peers) == len(wanted) && !slices.ContainsFunc(e.Peers, func(p txn.Peer) bool { return p.Learner || !slices.Contains(wanted, p.Store) }) {
		return true
	}
	// Two operators would undo each other's steps for ever.
	if o.arrangers[e.ID] = cmp.Or(o.arrangers[e.ID], o); o.arrangers[e.ID] == o {
		o.stepTowards(e, wanted)
	}
	return false
}

func (o *operator) stepTowards(e *entry, wanted []txn.StoreID) {
	for _, store := range wanted {
		p := e.PeerOn(store)
		switch {
		case p.ID != 0 && !p.Learner:
			continue
		case p.ID != 0:
			p.Learner = false
		case !o.due(e, event.EntryChangePeer):
			return
		default:
			p = txn.NewPeer(o.allocate(1), store)
			p.Learner = true
		}
		o.ask(e, Order{Kind: event.EntryChangePeer, Peer: p})
		return
	}
	i := slices.IndexFunc(e.Peers, func(p txn.Peer) bool { return !slices.Contains(wanted, p.Store) })
	if e.Peers[i].Store == e.Leader {
		o.ask(e, Order{Kind: event.EntryFence, Peer: e.PeerOn(wanted[o.host.Random().IntN(len(wanted))])})
	} else {
		o.ask(e, Order{Kind: event.EntryChangePeer, Peer: e.Peers[i], Remove: true})
	}
}
