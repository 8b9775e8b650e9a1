package generate

import (
	"slices"
	"strconv"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/workload"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A transaction is one of an interleaving's, while its steps are being written.
type transaction struct {
	client string
	// id is unique in the script. The transaction's values and index entries are made from it.
	id      string
	options txn.Options
	// awaited makes the script wait for each statement that is not suspended.
	awaited bool
	// hasDeadlines lets its statements have a timeout. Only those that meet traps would ever reach one.
	hasDeadlines bool

	remaining []script.Statement
	// suspendAt has the statements at which it is suspended, each as the number of statements after it.
	suspendAt []int
	// commitKeys are those that it has locked or written so far.
	commitKeys []txn.Key
	// strayKeys are those that a failed statement may have left locked.
	strayKeys []txn.Key
}

// begin starts a transaction about key, or returns nil if every client has one.
func (s *interleaving) begin(key txn.Key, readOnly bool) *transaction {
	// The script cannot know whose last statement is still waiting, so it mostly takes the client that has been idle longest.
	const anyClientPercent = 10
	if len(s.idleClients) == 0 {
		return nil
	}
	i := 0
	if s.chance(anyClientPercent) {
		i = s.IntN(len(s.idleClients))
	} else if s.chance(s.percent.reuseClient) {
		i = max(slices.Index(s.idleClients, s.warmClient), 0)
	}
	s.txnCount++
	t := &transaction{client: s.idleClients[i], id: strconv.Itoa(s.txnCount), options: workload.DrawOptions(s, &s.txnOptions)}
	s.idleClients = slices.Delete(s.idleClients, i, i+1)
	s.addStatement(t, script.Begin{Options: t.options}, false)
	s.introduce(t.client)
	s.misroute(t.client, key, readOnly)
	return t
}

// runOneStatement runs a statement and commits.
func (s *interleaving) runOneStatement(t *transaction, statement script.Statement) {
	t.remaining = []script.Statement{statement, script.Commit{}}
	s.resume(t)
}

// transaction runs a transaction of up to n statements, until it ends or is suspended.
func (s *interleaving) transaction(keys []txn.Key, n int, readOnly, suspend bool) {
	const (
		retryPercent        = 60 // An application usually tries a failed statement's work again.
		suspendRetryPercent = 20 // A retry is always suspended at its commit, and seldom needs more.
		rollbackPercent     = 4  // A rollback ends every race that the transaction was in.
		suspendTwicePercent = 40 // Some races need two windows in one transaction.
		useAgainPercent     = 30 // A later statement on an inserted row has to take its check over.
	)
	t := s.begin(keys[0], readOnly)
	if t == nil {
		return
	}
	d := s.drawerFor(t)
	if !readOnly && s.chance(s.percent.lockNothing) {
		rows := s.mostlyNewRows(t, keys[:sim.Between(s, 1, len(keys))])
		t.remaining = d.DeferredInserts(rows)
		if s.chance(useAgainPercent) {
			t.remaining = append(t.remaining, d.Statements(rows, n, false)...)
		}
	} else {
		if suspend && !readOnly && s.chance(s.percent.failFirstLock) {
			keys = s.failFirstLock(t, keys)
		}
		t.remaining = d.Statements(keys, n, readOnly)
	}
	t.remaining = append(t.remaining, script.Commit{})
	t.awaited = s.chance(s.percent.await)
	if t.strayKeys != nil && s.chance(retryPercent) {
		t.remaining = nil
		for _, key := range sim.Shuffled(s, keys) {
			t.remaining = append(t.remaining, script.Write{Op: txn.OpPut, Key: key, Value: d.Value()})
		}
		t.remaining = append(t.remaining, script.Commit{})
		t.suspendAt = []int{0}
		suspend = s.chance(suspendRetryPercent)
	}
	last := len(t.remaining) - 1
	if s.chance(rollbackPercent) {
		t.remaining[last] = script.Rollback{}
	}
	for more := suspend; more; more = len(t.suspendAt) < 2 && s.chance(suspendTwicePercent) {
		// The commit is one statement, but half of the protocol. Of the rest, the first takes the primary.
		t.suspendAt = append(t.suspendAt, sim.Pick(s, 0, 0, last, sim.Between(s, 1, last)))
	}
	t.hasDeadlines = t.suspendAt != nil
	s.resume(t)
}

func (s *interleaving) drawerFor(t *transaction) workload.Drawer {
	writes := 0
	return workload.Drawer{
		Choices: s, Style: s.style, Wide: true,
		Value: func() string {
			writes++
			return t.id + "." + strconv.Itoa(writes)
		},
		// A script cannot react to a lock that fails, so no two of its transactions share an index entry.
		Index: func(txn.Key) txn.Key { return s.indexKey(t) },
	}
}

func (s *interleaving) indexKey(t *transaction) txn.Key { return s.indexPrefix + txn.Key(t.id) }

// mostlyNewRows replaces most keys by a neighbour that nobody has written, since an insert of an old row seldom commits.
func (s *interleaving) mostlyNewRows(t *transaction, keys []txn.Key) []txn.Key {
	const newPercent = 75
	rows := slices.Clone(keys)
	for i := range rows {
		if s.chance(newPercent) {
			rows[i] += txn.Key(t.id)
		}
	}
	return rows
}

func (s *interleaving) addStatement(t *transaction, statement script.Statement, wait bool) {
	action := script.Client{Name: t.client, Statement: statement}
	if t.hasDeadlines {
		action.Timeout = s.drawDeadline(statement)
	}
	s.scenario.Steps = append(s.scenario.Steps, harness.Step{Action: action, Background: !wait})
}

// resume adds a transaction's statements, until it ends or is suspended again.
func (s *interleaving) resume(t *transaction) {
	for len(t.remaining) > 0 {
		statement := t.remaining[0]
		t.remaining = t.remaining[1:]
		keys := t.keysSentBy(statement)
		if s.duplicatesRequests && len(keys) > 0 && len(t.suspendAt) > 0 && len(t.remaining) >= slices.Min(t.suspendAt) {
			s.duplicateRequest(t, statement)
		}
		if slices.Contains(t.suspendAt, len(t.remaining)) {
			s.suspend(t, statement, keys)
			return
		}
		s.addStatement(t, statement, t.awaited && len(keys) > 0)
	}
	s.idleClients = append(s.idleClients, t.client)
	if t.suspendAt == nil {
		s.warmClient = t.client
	}
}

// suspend adds a statement with traps in its way, and leaves the rest of the transaction for the end of the round.
func (s *interleaving) suspend(t *transaction, statement script.Statement, keys []txn.Key) {
	const (
		mostTraps        = 3
		firstTrapPercent = 60 // It halves for each further trap, since one often keeps the statement from the next.
		awaitPercent     = 15 // Waiting lets the statement run into its timeouts, with nothing else going on.
		strayKeysPercent = 60 // A stray lock matters only if somebody meets it.
	)
	// Before its commit, a transaction is suspended even with no trap: it just stands still.
	needsTrap := len(t.remaining) == 0
	for n := 0; len(keys) > 0 && n < mostTraps; n++ {
		if (n > 0 || !needsTrap) && !s.chance(firstTrapPercent>>n) {
			break
		}
		s.trap(t, statement, keys)
	}
	s.addStatement(t, statement, t.awaited && s.chance(awaitPercent))
	rows := slices.DeleteFunc(slices.Concat(keys, t.commitKeys), s.isIndexEntry)
	if len(rows) > 0 {
		s.hotKeys = rows
	}
	if t.strayKeys != nil && s.chance(strayKeysPercent) {
		s.hotKeys = t.strayKeys
	}
	s.meanwhile(t, t.usedKeys(), s.percent.move)
	s.later(func() { s.resume(t) })
}

// usedKeys returns the keys that the transaction has written or may have locked, in order.
func (t *transaction) usedKeys() []txn.Key {
	keys := slices.Concat(t.commitKeys, t.strayKeys)
	slices.Sort(keys)
	return slices.Compact(keys)
}

// keysSentBy returns the keys that a statement is about to send requests for, and notes those that the commit will have.
func (t *transaction) keysSentBy(statement script.Statement) []txn.Key {
	switch statement := statement.(type) {
	case script.Get:
		return statement.Keys
	case script.Scan:
		return []txn.Key{statement.Start}
	case script.Lock:
		t.commitKeys = append(t.commitKeys, statement.Keys...)
		return statement.Keys
	case script.Write:
		locks := !t.options.Optimistic && !statement.Unlocked && !slices.Contains(t.commitKeys, statement.Key)
		t.commitKeys = append(t.commitKeys, statement.Key)
		if locks {
			return []txn.Key{statement.Key}
		}
		return nil
	}
	return t.commitKeys
}
