package pd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/txn/event"
)

// How long an operator keeps trying, in election timeouts. Each is long enough to outlast one election.
const (
	transferTimeout       = 3
	regionChangeTimeout   = 6
	leaderTransferTimeout = 1 // among the placement drivers, whose elections are shorter
)

// An operator carries out a transfer, a split, a merge or a move. It sees its progress only in the leaders' reports,
// and sends a command again until they show that it has taken effect. Its methods must run in a task of the placement
// driver's own host.
type operator struct {
	*PD
	change          *Change
	under           *tenure // in which it began, or nil while it waits for one
	task            *sim.Task
	began, deadline time.Duration
	lastCmd         AdminCmd // the last command that it sent
	lastLeader      txn.StoreID
	resendAt        time.Duration
}

// A Change is what an operator was asked to bring about.
type Change struct {
	Name string
	run  func(*sim.Task) error
}

// Retry starts a new operator for the change, and reports whether that ended other than by timing out.
func (c *Change) Retry(t *sim.Task) bool { return !errors.Is(c.run(t), errTimedOut) }

// LastTimedOut returns the change of the last operator that timed out since the placement driver started, or nil.
func (pd *PD) LastTimedOut() *Change { return pd.lastTimedOut }

func (pd *PD) operator(t *sim.Task, electionTimeouts time.Duration, change *Change) *operator {
	now := pd.host.Now()
	return &operator{PD: pd, change: change, task: t, began: now, deadline: now + electionTimeouts*pd.config.ElectionTimeout()}
}

var (
	errTimedOut  = refuse("timed out")
	errNotLeader = refuse("the placement driver does not lead")
)

func refuse(reason string) error { return &txn.Error{Code: txn.OperatorFailed, Reason: reason} }

// wait has the operator woken by each report and each change of leader, and returns what ends that.
func (o *operator) wait() (end func()) {
	o.waitingOperators = append(o.waitingOperators, o.task)
	return func() {
		o.waitingOperators = slices.DeleteFunc(o.waitingOperators, func(t *sim.Task) bool { return t == o.task })
		maps.DeleteFunc(o.peerMovers, func(_ txn.RegionID, owner *operator) bool { return owner == o })
	}
}

func (pd *PD) wakeOperators() {
	for _, t := range pd.waitingOperators {
		t.Wake()
	}
}

// awaitTenure waits for a driver that is about to lead, as a lone one is when it has just restarted.
func (o *operator) awaitTenure() error {
	for o.tenure == nil && (o.etcd.Alone() || o.leadsSoon()) && o.host.Now() < o.deadline {
		o.task.ParkFor(o.config.RaftTick)
	}
	o.under = o.tenure
	if !o.inTenure() {
		return errNotLeader
	}
	return nil
}

// inTenure reports whether the operator may still act. As in PD, it does not outlive its leader's tenure.
func (o *operator) inTenure() bool { return o.hasLease() && o.tenure == o.under }

// until calls step with the latest report of key's Region, after each heartbeat, until it is done.
func (o *operator) until(key txn.Key, step func(*regionInfo) (done bool, err error)) error {
	defer o.wait()()
	if err := o.awaitTenure(); err != nil {
		return err
	}
	for o.host.Now() < o.deadline {
		if !o.inTenure() {
			return errNotLeader
		}
		if region := o.find(key); region != nil {
			if done, err := step(region); done || err != nil {
				return err
			}
		}
		o.task.ParkFor(config.HeartbeatTicks * o.config.RaftTick)
	}
	o.lastTimedOut = o.change
	return errTimedOut
}

// due reports whether a command of that kind differs from the last one, or the last one may be sent again.
func (o *operator) due(region *regionInfo, kind event.EntryKind) bool {
	same := o.lastCmd.Kind == kind && o.lastCmd.Region == region.ID && o.lastCmd.Epoch == region.Epoch && o.lastLeader == region.Leader
	return !same || o.host.Now() >= o.resendAt
}

func (o *operator) send(region *regionInfo, cmd AdminCmd) {
	if !o.inTenure() || !o.due(region, cmd.Kind) {
		return
	}
	o.sendAdminCmd(region.Route, cmd)
	o.lastCmd = AdminCmd{Kind: cmd.Kind, Region: region.ID, Epoch: region.Epoch}
	o.lastLeader = region.Leader
	o.resendAt = o.host.Now() + o.config.RaftTick
}

// allocate returns the first of n new IDs. It waits until they are saved, so that no other leader gives them out again.
// If the tenure ends first they are void, and send sends nothing.
func (o *operator) allocate(n int) uint64 {
	if !o.inTenure() {
		return 0
	}
	first, saved := o.tenure.lastID+1, false
	o.tenure.lastID += uint64(n)
	o.save(func() {
		saved = true
		o.task.Wake()
	})
	for !saved && o.inTenure() {
		o.task.Park()
	}
	return first
}

// Transfer returns once store leads key's Region and serves it. If it has no replica, it first takes over a follower's.
func (pd *PD) Transfer(t *sim.Task, key txn.Key, store txn.StoreID) error {
	o := pd.operator(t, transferTimeout, &Change{
		Name: fmt.Sprintf("the transfer of %q to %s", key, store),
		run:  func(t *sim.Task) error { return pd.Transfer(t, key, store) },
	})
	var wanted []txn.StoreID
	return o.until(key, func(region *regionInfo) (bool, error) {
		target := region.PeerOn(store)
		if wanted == nil && (target.ID == 0 || target.Learner) {
			wanted = stores(region.Region)
			wanted[max(slices.IndexFunc(wanted, func(id txn.StoreID) bool { return id != region.Leader }), 0)] = store
		}
		switch {
		case wanted != nil && !o.movePeers(region, wanted):
			return false, nil
		case region.Leader == store && region.Term != 0 && region.reportedAt > o.began:
			return true, nil
		}
		o.send(region, AdminCmd{Kind: event.EntryTransferLeader, Peer: target})
		return false, nil
	})
}

// Split returns once a Region that starts at key has a leader.
func (pd *PD) Split(t *sim.Task, key txn.Key) error {
	o := pd.operator(t, regionChangeTimeout, &Change{
		Name: fmt.Sprintf("the split at %q", key),
		run:  func(t *sim.Task) error { return pd.Split(t, key) },
	})
	return o.until(key, func(region *regionInfo) (bool, error) {
		if region.Start != key && o.due(region, event.EntrySplit) {
			id := o.allocate(2)
			child := &txn.Region{ID: txn.RegionID(id), Range: txn.Range{Start: key}}
			for _, p := range region.Peers {
				childPeer := txn.NewPeer(id+1, p.Store)
				childPeer.Learner = p.Learner
				child.Peers = append(child.Peers, childPeer)
			}
			o.send(region, AdminCmd{Kind: event.EntrySplit, Child: child})
		}
		return region.Start == key && region.Term != 0, nil
	})
}

// Merge joins key's Region to its left neighbour, once it has moved its replicas to the same stores.
func (pd *PD) Merge(t *sim.Task, key txn.Key) error {
	o := pd.operator(t, regionChangeTimeout, &Change{
		Name: fmt.Sprintf("the merge of %q", key),
		run:  func(t *sim.Task) error { return pd.Merge(t, key) },
	})
	var source *txn.Region
	return o.until(key, func(region *regionInfo) (bool, error) {
		source = cmp.Or(source, region.Region)
		i := txn.Upto(o.regions, region.Start) - 2
		switch {
		case source.Start == "":
			return false, refuse("the first Region has no left neighbour")
		case slices.Contains(region.Absorbed, source.ID):
			return true, nil
		case region.ID != source.ID:
			return false, refuse("the Region has changed")
		case i < 0 || o.regions[i].End != region.Start || region.Merging.ID != 0:
		default:
			target := o.regions[i]
			if o.movePeers(region, stores(target.Region)) && o.movePeers(target, stores(target.Region)) {
				o.send(region, AdminCmd{Kind: event.EntryPrepareMerge, Target: MergeTarget{target.ID, target.Epoch}})
			}
		}
		return false, nil
	})
}

// Move takes a replica of key's Region from one store to another.
func (pd *PD) Move(t *sim.Task, key txn.Key, from, to txn.StoreID) error {
	o := pd.operator(t, regionChangeTimeout, &Change{
		Name: fmt.Sprintf("the move of %q from %s to %s", key, from, to),
		run:  func(t *sim.Task) error { return pd.Move(t, key, from, to) },
	})
	var wanted []txn.StoreID
	return o.until(key, func(region *regionInfo) (bool, error) {
		if wanted == nil {
			wanted = stores(region.Region)
			switch {
			case !slices.Contains(wanted, from):
				return false, refuse(from.String() + " has no voter of that Region")
			case slices.Contains(wanted, to):
				return false, refuse(to.String() + " has a voter of that Region already")
			}
			wanted[slices.Index(wanted, from)] = to
		}
		return o.movePeers(region, wanted), nil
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

// movePeers reports whether the Region has voters on exactly the wanted stores. If not, it takes the next step: add a
// learner, promote it, transfer the leadership if the leader is to go, and remove a peer.
func (o *operator) movePeers(region *regionInfo, wanted []txn.StoreID) bool {
	if len(region.Peers) == len(wanted) && !slices.ContainsFunc(region.Peers, func(p txn.Peer) bool { return p.Learner || !slices.Contains(wanted, p.Store) }) {
		return true
	}
	// Only one operator at a time may move a Region's peers, since two would undo each other's steps.
	o.peerMovers[region.ID] = cmp.Or(o.peerMovers[region.ID], o)
	if o.peerMovers[region.ID] == o {
		o.stepTowards(region, wanted)
	}
	return false
}

func (o *operator) stepTowards(region *regionInfo, wanted []txn.StoreID) {
	for _, store := range wanted {
		p := region.PeerOn(store)
		switch {
		case p.ID != 0 && !p.Learner:
			continue
		case p.ID != 0:
			p.Learner = false
		case !o.due(region, event.EntryChangePeer):
			return
		default:
			p = txn.NewPeer(o.allocate(1), store)
			p.Learner = true
		}
		o.send(region, AdminCmd{Kind: event.EntryChangePeer, Peer: p})
		return
	}
	i := slices.IndexFunc(region.Peers, func(p txn.Peer) bool { return !slices.Contains(wanted, p.Store) })
	if region.Peers[i].Store == region.Leader {
		o.send(region, AdminCmd{Kind: event.EntryTransferLeader, Peer: region.PeerOn(wanted[o.host.Choose(sim.Option, len(wanted))])})
	} else {
		o.send(region, AdminCmd{Kind: event.EntryChangePeer, Peer: region.Peers[i], Remove: true})
	}
}
