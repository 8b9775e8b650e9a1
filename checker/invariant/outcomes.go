package invariant

import (
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// outcomes holds that a transaction has one outcome, and changes only its own locks. It keeps its own copy of the lock
// CF, from each entry as the first replica applies it.
type outcomes struct {
	commitTS map[txn.Timestamp]txn.Timestamp // of each transaction that has ended, or zero if it was rolled back
	// forgottenUpTo is the last transaction whose outcome Forget has dropped.
	forgottenUpTo txn.Timestamp
	// rolledBackPrimary has the primaries of the transactions that a status check rolled back.
	rolledBackPrimary map[txn.Timestamp]txn.Key
}

type durableLock struct {
	start      txn.Timestamp
	prewritten bool
	since      sim.Time
	// decidedBy is the primary of a prewritten lock, unless its commit is async and so decided by all its keys.
	decidedBy txn.Key
}

func (c *Checker) onBatch(b *txn.Batch) {
	for i := range b.Modifies {
		m := &b.Modifies[i]
		w := &m.Write
		switch {
		case m.Kind == txn.PutLock:
			c.onPutLock(b, m.Key, m.Lock)
		case m.Kind == txn.DeleteLock:
			committed := i > 0 && commits(&b.Modifies[i-1]) && b.Modifies[i-1].Key == m.Key
			c.onDeleteLock(b, m.Key, w.Start, committed)
		case commits(m):
			c.onCommitRecord(b, m.Key, w)
		case w.TS <= c.safePoint:
			// GC may have dropped the commit record, so a rollback record here proves nothing.
		case m.Kind == txn.PutWrite, m.Kind == txn.FlagWrite:
			c.noteOutcome(m.Key, w.TS, 0)
		case m.Kind == txn.DeleteWrite && c.rolledBackPrimary[w.TS] == m.Key:
			c.violate(DecisionErased, on(m.Key, w.TS), "a status check rolled %s back, but %s's %s has erased the only record of that, on its primary %q",
				c.Name(w.TS), b.By, b.Cause, m.Key)
		}
	}
}

func commits(m *txn.Modify) bool { return m.Kind == txn.PutWrite && m.Write.Type != txn.WriteRollback }

func (c *Checker) onPutLock(b *txn.Batch, key txn.Key, l *txn.Lock) {
	if b.Cause == txn.CmdFlushLocks {
		c.checkStillHeld(key, l.Start, b.By+" has flushed it to the lock CF")
	}
	k := c.edit(key)
	c.checkReplacesOwn(b, k, l.Start)
	if !l.Pessimistic() {
		k.release(l.Start)
		if c.rolledBackPrimary[l.Start] == key && l.Start > c.safePoint {
			c.violate(DecisionErased, on(key, l.Start), "a status check rolled %s back, but it has since prewritten its primary %q", c.Name(l.Start), key)
		}
	}
	if k.durable.start == 0 || k.durable.prewritten == l.Pessimistic() {
		k.durable = durableLock{start: l.Start, prewritten: !l.Pessimistic(), since: c.Now()}
		if !l.Pessimistic() && !l.Async {
			k.durable.decidedBy = l.Primary
		}
	}
}

func (c *Checker) onDeleteLock(b *txn.Batch, key txn.Key, start txn.Timestamp, committed bool) {
	k := c.edit(key)
	c.checkReplacesOwn(b, k, start)
	if k.durable.prewritten && !committed {
		if b.Cause == txn.CmdResolveLock {
			c.checkPrimaryFirst(b, key, k.durable)
		}
		c.noteOutcome(key, start, 0)
	}
	k.durable = durableLock{}
	if b.Cause == txn.CmdPessimisticRollback {
		k.unlocked = k.held
	}
	k.release(start)
	c.tidy(k)
}

// checkReplacesOwn holds that the lock which a transaction's write is about to replace is its own.
func (c *Checker) checkReplacesOwn(b *txn.Batch, k *keyLocks, start txn.Timestamp) {
	if old := k.durable; old.start != 0 && old.start != start {
		c.violate(LockOverwritten, on(k.key, old.start, start),
			"a %s for %s has overwritten the lock that %s had on %q", b.Cause, c.Name(start), c.Name(old.start), k.key)
	}
}

func (c *Checker) onCommitRecord(b *txn.Batch, key txn.Key, w *txn.Write) {
	l := c.locksOn(key).durable
	if l.start == w.Start {
		c.checkPrimaryFirst(b, key, l)
	}
	c.noteOutcome(key, w.Start, w.TS)
	if b.Cause != txn.CmdPrewrite && (l.start != w.Start || !l.prewritten) {
		c.violate(UnpreparedCommit, on(key, w.Start), "%s's %s has committed %q for %s, which has no prewritten lock there", b.By, b.Cause, key, c.Name(w.Start))
	}
}

// checkPrimaryFirst follows the end of a lock by a commit or a resolver. Two outcomes need a race as well, and this does not.
func (c *Checker) checkPrimaryFirst(b *txn.Batch, key txn.Key, l durableLock) {
	if l.decidedBy == "" || l.start <= max(c.safePoint, c.forgottenUpTo) {
		return
	}
	// The batch is searched last, since that is done for each of its keys.
	if _, decided := c.commitTS[l.start]; !decided && !b.Touches(string(l.decidedBy)) {
		c.noteCause(PrimaryNotFirst, on(key, l.start), "%s's %s has ended the lock of %s on %q, while its primary %q has no outcome",
			b.By, b.Cause, c.Name(l.start), key, l.decidedBy)
	}
}

func (c *Checker) noteOutcome(key txn.Key, start, commit txn.Timestamp) {
	describe := func(commit txn.Timestamp) string {
		if commit == 0 {
			return "rolled back"
		}
		return "committed at " + commit.String()
	}
	earlier, known := c.commitTS[start]
	switch {
	case !known:
		c.commitTS[start] = commit
	case earlier != commit:
		c.violate(TwoOutcomes, on(key, start), "%s was %s, and is now %s on %q", c.Name(start), describe(earlier), describe(commit), key)
	}
}

func (c *Checker) onStatus(check *txn.CheckTxnStatus, status txn.Status) {
	if (status == txn.StatusExpired || status == txn.StatusMissingRolledBack) && check.Start > c.safePoint {
		c.rolledBackPrimary[check.Start] = check.Primary
	}
}
