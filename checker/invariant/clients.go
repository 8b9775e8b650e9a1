package invariant

// A client must play its part in ways that the stores cannot enforce:
//
//   - It rolls back another's transaction only once that has expired, unless GC or a store has told it to.
//   - It commits above every timestamp that was issued before it was asked to, and in two phases, before its last prewrite.
//   - It releases every lock that it was granted, unless a call has failed. Expiry would hide that it does not.
//   - It fails a statement only for a reason that the wire shows.

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/internal/small"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

type conduct struct {
	// transactions has those that are open, or have a lock to release. The others go to spare.
	transactions  small.Map[txn.Timestamp, *transaction]
	spare         slab.Spares[transaction]
	highestIssued txn.Timestamp
}

// A transaction is what the wire has shown of one.
type transaction struct {
	start txn.Timestamp
	owner world.Addr
	// leastTTL is the shortest that it has asked for. A lock can be lost, and a late request can bring an older one back.
	leastTTL txn.Millis
	// doomed is set once a store has shown its lock with no TTL, which asks the reader to roll it back.
	doomed bool
	// commitCalledAt and prewrittenAt are the highest timestamps issued by then. The latter is zero unless it needs two phases.
	commitCalledAt, prewrittenAt txn.Timestamp

	// unreleased has the keys that it has been granted, and has not asked to release since.
	unreleased keySet
	// setbacks is its client's count at its first grant. Any later one excuses it.
	setbacks                int
	granted, ended, excused bool
}

type keySet struct{ small.Map[txn.Key, struct{}] }

func (s *keySet) add(keys ...txn.Key) {
	for _, key := range keys {
		s.Edit(key)
	}
}

func (s *keySet) remove(keys []txn.Key) {
	for _, key := range keys {
		s.Delete(key)
	}
}

// A clientRecord is how all the calls of one machine have fared.
type clientRecord struct {
	calls int // under way
	// setbacks counts the calls that got no answer or a Region error, and refusals those that got a key error.
	setbacks, refusals int
}

func (c *Checker) noteTransaction(owner world.Addr, start txn.Timestamp, ttl txn.Millis) *transaction {
	x := c.transactions.Get(start)
	if x == nil {
		x = c.spare.Take()
		*x = transaction{start: start, leastTTL: ttl, unreleased: x.unreleased}
		*c.transactions.Edit(start) = x
	}
	x.owner = owner
	x.leastTTL = min(x.leastTTL, ttl)
	return x
}

func (c *Checker) retireIfDone(x *transaction) {
	if x.ended && x.unreleased.Len() == 0 {
		c.transactions.Delete(x.start)
		c.spare.Return(x)
	}
}

// mayHaveExpired reports whether any lock of a transaction can have outlived its TTL at a timestamp.
func (c *Checker) mayHaveExpired(start, now txn.Timestamp) bool {
	x := c.transactions.Get(start)
	return x == nil || now.Physical() > start.Physical()+x.leastTTL
}

func (c *Checker) onRequestSent(client world.Addr, command txn.Command) {
	switch command := command.(type) {
	case *txn.AcquirePessimisticLock:
		c.noteTransaction(client, command.Start, command.TTL)
	case *txn.Prewrite:
		c.noteTransaction(client, command.Start, command.TTL)
		if command.Async || command.OnePC {
			c.checkCommitsAbove(command, command.MinCommit)
		}
	case *txn.Commit:
		c.checkCommitsAbove(command, command.Commit)
		c.noteRelease(client, command)
	case *txn.Rollback, *txn.PessimisticRollback:
		c.noteRelease(client, command)
	case *txn.CheckTxnStatus:
		if command.RollbackIfMissing || command.Now > c.highestIssued {
			c.checkMayEnd(client, command)
		}
	case *txn.CheckSecondaryLocks:
		c.checkMayEnd(client, command)
	}
}

// checkMayEnd follows a request that can roll a transaction back, whatever the TTL of its primary.
func (c *Checker) checkMayEnd(client world.Addr, command txn.Command) {
	keys, start := command.Subject()
	x := c.transactions.Get(start)
	if !c.JudgeClients || x == nil || x.doomed || start <= c.safePoint {
		return
	}
	check, asksPrimary := command.(*txn.CheckTxnStatus)
	switch {
	case !asksPrimary && x.owner == client:
		x.excused = true // It doubts its own failure, and may leave the rest to resolvers.
	case !c.mayHaveExpired(start, c.highestIssued), asksPrimary && check.Now > c.highestIssued && x.leastTTL > 0:
		c.noteCause(LiveTxnEnded, on(keys[0], start), "a client has sent a %s that would roll %s back, whether or not its TTL is up", command.Name(), c.Name(start))
	}
}

// CommitCalled tells the checker that a transaction has been asked to commit.
func (c *Checker) CommitCalled(client world.Addr, start txn.Timestamp) {
	x := c.noteTransaction(client, start, txn.MaxTimestamp.Physical())
	x.commitCalledAt = c.highestIssued
}

func (c *Checker) checkCommitsAbove(command txn.Command, commit txn.Timestamp) {
	_, start := command.Subject()
	x := c.transactions.Get(start)
	if !c.JudgeClients || x == nil {
		return
	}
	floor := x.commitCalledAt
	// A prewrite that is resent after another has fallen back keeps its old minimum, which then decides nothing.
	if command.Name() == txn.CmdCommit {
		floor = max(floor, x.prewrittenAt)
	}
	if commit <= floor {
		c.noteCause(CommitTSStale, on("", start), "%s asks to commit at %s, but a reader may already have missed it at %s", c.Name(start), commit, floor)
	}
}

func (c *Checker) noteRelease(client world.Addr, command txn.Command) {
	keys, start := command.Subject()
	if x := c.transactions.Get(start); x != nil && x.owner == client {
		x.unreleased.remove(keys)
		c.retireIfDone(x)
	}
}

func (c *Checker) onCallEnded(e world.Exchange) {
	caller := c.caller(e.From)
	client := &caller.clientRecord
	client.calls--
	switch reply := e.Reply.(type) {
	case *txn.Response:
		c.onStoreAnswered(client, reply)
		c.noteLearnt(&caller.statement, txn.StoreID(e.To), reply)
	case *txn.PDReply:
		if reply.Request.Op == txn.BeginTxn {
			caller.snapshot = heldSnapshot{reply.TS, c.Now(), client.setbacks}
		}
		if reply.Request.Op == txn.GetRegion && reply.Route.Region == nil {
			client.setbacks++
		}
	default:
		client.setbacks++
	}
}

func (c *Checker) onStoreAnswered(client *clientRecord, response *txn.Response) {
	command := response.Request.Command
	switch err := response.Err; {
	case err == nil:
		c.noteGranted(client, response)
	case err.Code.IsRegionError(), command.Name() == txn.CmdCommit, command.Name() == txn.CmdRollback:
		client.setbacks++
	default:
		client.refusals++
		for _, l := range err.Locks {
			if x := c.transactions.Get(l.Start); x != nil && l.TTL == 0 {
				x.doomed = true
			}
		}
	}
}

func (c *Checker) noteGranted(client *clientRecord, response *txn.Response) {
	var x *transaction
	switch command := response.Request.Command.(type) {
	case *txn.AcquirePessimisticLock:
		x = c.transactions.Get(command.Start)
		if x != nil {
			x.unreleased.add(command.Keys...)
		}
	case *txn.Prewrite:
		x = c.transactions.Get(command.Start)
		if x != nil {
			x.notePrewritten(command, response, c.highestIssued)
		}
	}
	if x != nil && !x.granted {
		x.granted, x.setbacks = true, client.setbacks
	}
}

func (x *transaction) notePrewritten(command *txn.Prewrite, response *txn.Response, highestIssued txn.Timestamp) {
	if response.Commit != 0 {
		x.unreleased.remove(command.Keys)
		return
	}
	if response.MinCommit == 0 || x.prewrittenAt != 0 {
		x.prewrittenAt = highestIssued
	}
	for i, key := range command.Keys {
		if command.Mutations[i].Op != txn.OpCheckNotExists {
			x.unreleased.add(key)
		}
	}
}

// TxnEnded tells the checker that a transaction's client knows it to have committed or aborted.
// A real client may still send requests for it, so its TTL is then kept.
func (c *Checker) TxnEnded(start txn.Timestamp) {
	if x := c.transactions.Get(start); x != nil && c.JudgeClients {
		x.ended = true
		c.retireIfDone(x)
	}
}

// CheckReleases is for a run that has come to rest.
func (c *Checker) CheckReleases() {
	for _, start := range slices.Sorted(c.transactions.Keys()) {
		x := c.transactions.Get(start)
		client := c.caller(x.owner)
		if x.ended && !x.excused && client.calls == 0 && client.setbacks == x.setbacks {
			key := slices.Sorted(x.unreleased.Keys())[0]
			c.noteCause(LockAbandoned, on(key, start), "%s has ended with no failed call, but its client never asked to release %q", c.Name(start), key)
		}
	}
}

const (
	// No operation has less than one part in leastBudgetShare of the retry budget.
	leastBudgetShare = 3
	// oldestCommit is the age up to which a transaction may commit.
	oldestCommit = 24 * time.Hour
)

// A Statement is one that a client has begun.
type Statement struct {
	client             world.Addr
	began              sim.Time
	setbacks, refusals int
}

// StatementBegan returns what StatementFailed needs.
func (c *Checker) StatementBegan(client world.Addr) Statement {
	record := c.caller(client)
	return Statement{client, c.Now(), record.setbacks, record.refusals}
}

// StatementFailed tells the checker of a statement's error. Timeout is the statement's own, or zero.
func (c *Checker) StatementFailed(s Statement, code txn.Code, timeout time.Duration) {
	record := c.caller(s.client)
	asked := &record.statement
	took := c.Now() - s.began
	setBack, refused := record.setbacks > s.setbacks, record.refusals > s.refusals
	timedOut := timeout > 0 && took >= timeout
	spentBudget := took >= c.shortest(c.Client.RetryBudget/leastBudgetShare)
	var founded bool
	switch code {
	case txn.Other, txn.InvalidTxn, txn.ReadOnlyTxn, txn.FutureTSRead:
		founded = true // A client can tell these by itself.
	case "", txn.NotLeader, txn.StaleCommand, txn.EpochNotMatch, txn.RegionNotFound, txn.DataIsNotReady, txn.TxnNotFound, txn.CommitTsExpired:
		// A client deals with these by itself.
	case txn.AlreadyExist:
		founded = refused || !asked.active || asked.MayKnowValue
	case txn.WriteConflict:
		founded = refused && (!asked.active || asked.conflicted)
	case txn.TxnTooOld:
		founded = c.Now() >= c.shortest(oldestCommit)
	case txn.DeadlineExceeded:
		founded = timedOut
	case txn.LockWaitTimeout:
		founded = refused && took >= c.shortest(c.Client.LockWaitTimeout)
	case txn.KeyIsLocked:
		founded = refused && (!asked.active || asked.NoWait || asked.Commits)
	case txn.ResultUndetermined:
		founded = (setBack || refused || timedOut) && c.mayBeInDoubt(asked, setBack || timedOut)
	case txn.RegionUnavailable, txn.TiKVServerTimeout, txn.PDServerTimeout, txn.ServerIsBusy, txn.MaxTimestampNotSynced:
		founded = setBack && spentBudget
	case txn.ResolveLockTimeout:
		founded = refused && spentBudget
	default:
		founded = setBack || refused || timedOut
	}
	if asked.active && c.Sound && code != txn.ResultUndetermined && asked.mayYetCommit() {
		c.noteCause(FalseError, on("", asked.start), "the commit of %s has failed with %s, though no store has ruled out that it succeeds", c.Name(asked.start), code)
	}
	if c.JudgeClients && !founded {
		c.noteCause(FalseError, about{}, "a statement has failed with %s after %s, and none of its calls gives a reason for that", code, took.Round(time.Microsecond))
	}
}
