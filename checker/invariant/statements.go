package invariant

// A client's requests must be those that its statement asks for. One that ignores an option still gives right answers,
// but it waits, fails or loads the leader where its user has said that it must not.
//
// And what it reports of a commit must follow from its calls. An error says that the transaction can never commit, which
// only a store can know once a deciding request has been sent. An undetermined result needs something to be in doubt.

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// An Intent is what a statement asks of its client.
type Intent struct {
	Timeout time.Duration
	// ReadTS is zero unless the statement is a get or a scan. Replica and Stale say where that reads.
	ReadTS  txn.Timestamp
	Replica txn.StoreID
	Stale   bool
	// Sequential is set if it has one request at a time: it names one key and does not read before it locks, or it is a scan.
	Sequential   bool
	NoWait, Fair bool
	// MayKnowValue is set if the client can tell without a refusal that an inserted key exists.
	MayKnowValue bool
	// Commits is set for a commit, and FitsAsync if its transaction is sure to be within the limits of async commit.
	Commits, FitsAsync bool
	Mode               txn.CommitMode
}

// A running statement is an intent, and what the wire has shown since it began.
type running struct {
	Intent
	active, sent bool
	began        sim.Time
	// passable are the transactions whose locks a read has been told that it may go past.
	passable []txn.Timestamp
	// mustGiveUp is set once a locking statement has met a live holder or a conflict, and has no time left to wait.
	mustGiveUp bool
	// conflicted is set once a store has shown a conflict, or an optimistic prewrite has met a younger transaction's lock.
	conflicted bool
	redirected redirection
	commitCalls
}

// A redirection is a store's answer that another leads.
type redirection struct {
	command txn.Command
	from    txn.StoreID
	at      sim.Time
}

// commitCalls sums up the calls of one commit.
type commitCalls struct {
	// These say that a request which could commit the transaction has been sent, and that a store has since ruled that out.
	prewriteDecides, prewriteBarred bool
	commitSent, commitBarred        bool
	// foundAlive is set if the client has looked for its own locks, and found them.
	foundAlive bool
	start      txn.Timestamp
}

// heldSnapshot is a client's open transaction, as its messages to the placement driver show it.
type heldSnapshot struct {
	start     txn.Timestamp
	renewedAt sim.Time
	setbacks  int
}

// Intend tells the checker what a client's next requests are for, until StatementEnded.
func (c *Checker) Intend(client world.Addr, intent Intent) {
	s := &c.caller(client).statement
	*s = running{Intent: intent, active: c.JudgeClients, began: c.Now(), passable: s.passable[:0]}
}

// StatementEnded follows StatementFailed, if the statement has failed.
func (c *Checker) StatementEnded(client world.Addr) { c.caller(client).statement.active = false }

func (c *Checker) checkAsAsked(client *caller, to txn.StoreID, request *txn.Request) {
	s := &client.statement
	fault := ""
	switch command := request.Command.(type) {
	case *txn.TxnHeartBeat:
		if c.JudgeClients && (command.MinCommit != 0) != c.Variants.HeartbeatPushes {
			c.noteCause(NotAsAsked, about{}, "%s's %s does not do as heartbeat-pushes says", request.By, request)
		}
		return
	case *txn.Commit:
		s.commitSent = s.commitSent || command.Start == s.start
		return
	case *txn.CheckTxnStatus:
		if s.ReadTS != 0 && (command.Caller == s.ReadTS) != c.Variants.ReadersPush {
			fault = "does not do as readers-push says"
		}
	case *txn.Read:
		fault = s.faultOfRead(to, request, command)
	case *txn.AcquirePessimisticLock:
		fault = c.faultOfLocking(s, command)
	case *txn.Prewrite:
		fault = s.faultOfProtocol(command)
	default:
		return // The others are sent in the background too.
	}
	s.sent = true
	if s.redirected == (redirection{request.Command, to, c.Now()}) {
		fault = "goes straight back to the store that has named another leader"
	}
	if s.Timeout > 0 && c.Now() >= s.began+s.Timeout {
		fault = "is sent after the statement's deadline"
	}
	if s.active && fault != "" {
		c.noteCause(NotAsAsked, about{}, "%s's %s %s", request.By, request, fault)
	}
}

func (s *running) faultOfRead(to txn.StoreID, request *txn.Request, read *txn.Read) string {
	known := func(start txn.Timestamp) bool {
		return slices.Contains(read.Bypass, start) || slices.Contains(read.Committed, start)
	}
	switch {
	case s.ReadTS == 0:
	case read.TS != s.ReadTS:
		return "is not at the statement's timestamp"
	case request.StaleRead && !s.Stale, request.ReplicaRead && s.Replica == 0:
		return "lets a follower answer, which the statement does not"
	case !s.sent && (s.Stale && !request.StaleRead || s.Replica != 0 && (to != s.Replica || !s.Stale && !request.ReplicaRead)):
		return "does not try the replica that the statement asks for"
	case slices.ContainsFunc(s.passable, func(start txn.Timestamp) bool { return !known(start) }):
		return "would stop at a lock that the client has been told it may pass"
	}
	return ""
}

func (c *Checker) faultOfLocking(s *running, acquire *txn.AcquirePessimisticLock) string {
	switch {
	case s.NoWait && acquire.Wait != 0:
		return "would wait, though the statement says nowait"
	case !s.NoWait && acquire.Wait == 0 && !c.Variants.ResolveBeforeWait:
		return "would not wait for a lock, though the statement does"
	case acquire.Force && !s.Fair, !acquire.Force && s.Fair && s.Sequential:
		return "is not fair as its transaction is"
	case s.mustGiveUp:
		return "tries again, though the statement has no time left to wait"
	}
	return ""
}

func (s *running) faultOfProtocol(prewrite *txn.Prewrite) string {
	first := s.start == 0
	s.start = prewrite.Start
	// A transaction with no primary only checks its keys, and has nothing to commit.
	s.prewriteDecides = s.prewriteDecides || (prewrite.Async || prewrite.OnePC) && prewrite.Primary != ""
	whole := len(prewrite.Keys) == int(prewrite.TxnSize)
	switch {
	case prewrite.Async && s.Mode != txn.AsyncCommit, prewrite.OnePC && s.Mode != txn.OnePC,
		first && s.Mode == txn.AsyncCommit && s.FitsAsync && !prewrite.Async,
		first && s.Mode == txn.OnePC && whole && !prewrite.OnePC:
		return "is not of the protocol that its transaction asks for"
	}
	return ""
}

// noteLearnt follows a store's answer to a client.
func (c *Checker) noteLearnt(s *running, store txn.StoreID, response *txn.Response) {
	if err := response.Err; err != nil && err.Code.IsRegionError() {
		if err.Code == txn.NotLeader && err.Leader != 0 && err.Leader != store && !response.Request.ReplicaRead && !response.Request.StaleRead {
			s.redirected = redirection{response.Request.Command, store, c.Now()}
		}
		return
	}
	overdue := c.Now()-s.began > c.longest(c.Client.LockWaitTimeout)
	conflict := response.Err != nil && response.Err.Code == txn.WriteConflict
	s.conflicted = s.conflicted || conflict
	switch command := response.Request.Command.(type) {
	case *txn.AcquirePessimisticLock:
		s.mustGiveUp = s.mustGiveUp || s.Sequential && conflict && overdue
	case *txn.CheckTxnStatus:
		if !s.Sequential {
			return
		}
		if s.ReadTS != 0 && (response.Pushed || response.Status.Final()) {
			s.passable = append(s.passable, command.Start)
		}
		alive := response.Status == txn.StatusAlive && len(response.Locks) > 0 && !response.Locks[0].Async
		s.mustGiveUp = s.mustGiveUp || alive && (s.NoWait || overdue)
	case *txn.Prewrite:
		if response.Err != nil && command.ForUpdate == 0 {
			s.conflicted = s.conflicted || slices.ContainsFunc(response.Err.Locks, func(l txn.KeyLock) bool { return l.Start > command.Start })
		}
		fellBack := response.Err == nil && response.MinCommit == 0 && response.Commit == 0
		s.prewriteBarred = s.prewriteBarred || fellBack
	case *txn.CheckSecondaryLocks:
		if command.Start == s.start && response.Err == nil {
			alive := response.Status == txn.StatusAlive
			s.foundAlive = s.foundAlive || alive
			s.prewriteBarred = s.prewriteBarred || !alive || s.Mode == txn.OnePC // A 1PC that has left locks has fallen back.
		}
	case *txn.Commit:
		refused := response.Err != nil && response.Err.Code != txn.CommitTsExpired
		s.commitBarred = s.commitBarred || refused && command.Start == s.start
	}
}

// mayYetCommit reports whether a deciding request has been sent, and no store has ruled its success out.
func (s *running) mayYetCommit() bool {
	if s.commitSent {
		return !s.commitBarred
	}
	return s.prewriteDecides && !s.prewriteBarred
}

// mayBeInDoubt reports whether a commit can be undetermined. Hindered is set if a call has failed, or the deadline has passed.
func (c *Checker) mayBeInDoubt(s *running, hindered bool) bool {
	if !s.active || !c.Sound {
		return true
	}
	if s.Mode == txn.TwoPC && !s.commitSent {
		return false
	}
	return hindered || s.foundAlive && s.Mode == txn.AsyncCommit || s.start < c.safePoint
}

// checkHolding follows a client's message to the placement driver. A transaction holds the safe point back until it ends, and no longer.
func (c *Checker) checkHolding(client *caller, request *txn.PDRequest) {
	held := &client.snapshot
	switch {
	case !c.JudgeClients:
	case request.TS != held.start:
		if request.Op == txn.HoldSafePoint {
			c.noteCause(GCWorkUndone, on("", request.TS), "%s has ended, but its client still holds the safe point back", c.Name(request.TS))
		}
	case c.Punctual && client.setbacks == held.setbacks && c.Now()-held.renewedAt > holdLifetime:
		c.noteCause(SafePointTooHigh, on("", held.start), "%s has let its hold on the safe point lapse while it was open", c.Name(held.start))
	case request.Op == txn.DropHold:
		held.start = 0
	default:
		held.renewedAt = c.Now()
	}
}
