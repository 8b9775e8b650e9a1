package event

import (
	"fmt"

	"github.com/txnsim/txnsim/txn"
)

// Latches gives the latches that a command has just got all of, or just released. Trace only.
type Latches struct {
	Store    txn.StoreID
	Request  *txn.Request
	Keys     []txn.Key
	Released bool
}

func (e Latches) String() string {
	verb := "latches"
	if e.Released {
		verb = "unlatches"
	}
	return fmt.Sprintf("%s %s %q for %s's %s", e.Store, verb, e.Keys, e.Request.By, e.Request.Command.Name())
}

// Finished is emitted when a store is done with a command other than a read. Unless the run is traced, the event is
// reused, so a listener must not keep it.
type Finished struct {
	Store    txn.StoreID
	Response *txn.Response // what the command decided
	Modifies []txn.Modify  // what it meant to write
	Failure  *txn.Error    // why Raft did not apply that
}

func (e *Finished) String() string {
	if e.Failure != nil {
		return fmt.Sprintf("%s fails to write %s: %s", e.Store, e.Response.Request, e.Failure)
	}
	return fmt.Sprintf("%s finishes %s", e.Store, e.Response.Request)
}

// LockGranted is emitted when a store is about to tell a client that it has a new pessimistic lock.
type LockGranted struct {
	Store  txn.StoreID
	Region txn.RegionID
	Stamp  txn.Stamp
	txn.KeyLock
	Mode txn.LockMode // where the lock is
}

func (e LockGranted) String() string {
	return fmt.Sprintf("%s grants %q to %s (%s)", e.Store, e.Key, e.Start, e.Mode)
}

// A WaitID names one wait for a lock on one store.
type WaitID uint64

// Waiting is emitted when a request joins the queue of a locked key.
type Waiting struct {
	Store   txn.StoreID
	ID      WaitID
	Request *txn.Request
	txn.WaitFor
}

func (e Waiting) String() string { return fmt.Sprintf("%s: %s", e.Store, e.WaitFor) }

// Two of the reasons for a WaitEnded. The others are wake-ups.
const (
	WaitTimedOut   = "timed out"
	WaitDeadlocked = "deadlock"
)

// WaitEnded is emitted when a request leaves that queue.
type WaitEnded struct {
	Waiting
	Why string
}

func (e WaitEnded) String() string {
	return fmt.Sprintf("%s: %s stops waiting on %q: %s", e.Store, e.Waiter, e.Key, e.Why)
}

// Released is emitted when a command deletes the lock of a key that has waiters, before the WaitEnded of Woken.
type Released struct {
	Store txn.StoreID
	Key   txn.Key
	Woken WaitID // zero if nobody is
}

func (e Released) String() string { return fmt.Sprintf("%s releases %q", e.Store, e.Key) }

// Detector is emitted when a store becomes the deadlock detector or stops being it. Either way its graph is emptied.
type Detector struct {
	Store  txn.StoreID
	Active bool
}

func (e Detector) String() string {
	if e.Active {
		return e.Store.String() + " runs the deadlock detector"
	}
	return e.Store.String() + " stops its deadlock detector"
}

// Graph gives the detector's whole wait-for graph after a change. Trace only.
type Graph struct {
	Store txn.StoreID
	Edges []txn.WaitFor
}

func (e Graph) String() string { return fmt.Sprintf("%s's wait-for graph is %v", e.Store, e.Edges) }

// Deadlock is emitted when the detector finds a cycle. The last edge is the victim's.
type Deadlock struct {
	Store txn.StoreID
	Chain []txn.WaitFor
}

func (e Deadlock) String() string { return fmt.Sprintf("%s finds a deadlock: %v", e.Store, e.Chain) }

// A Phase is a stage of a transaction on its client.
type Phase uint8

// The phases.
const (
	Began Phase = iota
	PrimaryLocked
	PrimaryDropped // its first locking statement failed
	HeartbeatDue
	Ended
)

// Txn is emitted when a transaction of the model's client reaches a Phase. It is the client's own account, for stories
// and measurements: no checker may rely on it.
type Txn struct {
	Client string
	Start  txn.Timestamp
	Phase  Phase
}

func (e Txn) String() string {
	what := [...]string{"begins", "has locked its primary", "gives up its primary", "sends a heartbeat", "ends"}[e.Phase]
	return fmt.Sprintf("%s (start %s) %s", e.Client, e.Start, what)
}

// GCRound is emitted when the model's client starts a round of GC or, if Resolved, ends its pass over the locks. Like
// Txn, it is not for checkers.
type GCRound struct {
	SafePoint txn.Timestamp
	Resolved  bool
}

func (e GCRound) String() string {
	if e.Resolved {
		return "GC is done with the locks at or below " + e.SafePoint.String()
	}
	return "GC starts a round at safe point " + e.SafePoint.String()
}

// RangeDrop is emitted when the placement driver schedules a range for destruction or, if Done, learns that it is
// destroyed.
type RangeDrop struct {
	txn.Drop
	Done bool
}

func (e RangeDrop) String() string {
	if e.Done {
		return fmt.Sprintf("%s has been dropped", e.Range)
	}
	return fmt.Sprintf("%s is to be dropped after %s", e.Range, e.TS)
}
