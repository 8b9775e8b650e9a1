package scenarios

import (
	"github.com/txnsim/txnsim/checker/invariant"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/txn"
)

// intent returns what a statement asks of the client, from the script alone.
func (s *session) intent(step *script.Client) invariant.Intent {
	options := &s.ledger.options
	intent := invariant.Intent{Timeout: step.Timeout, Fair: options.Fair, Mode: options.Commit, MayKnowValue: len(s.ledger.inserts) > 0}
	switch statement := step.Statement.(type) {
	case script.Get:
		intent.ReadTS, intent.Stale = s.ledger.readTS(), options.Stale != 0
		if statement.Latest {
			intent.ReadTS, intent.Stale = txn.MaxTimestamp, false
		}
		intent.Replica, intent.Sequential = statement.Replica, len(statement.Keys) == 1
	case script.Scan:
		intent.ReadTS, intent.Stale = s.ledger.readTS(), options.Stale != 0
		intent.Replica, intent.Sequential = statement.Replica, true
	case script.Lock:
		intent.NoWait, intent.Sequential = statement.NoWait, len(statement.Keys) == 1 && !statement.ReadFirst
	case script.Write:
		intent.Sequential = true
		if statement.Op == txn.OpInsert {
			intent.MayKnowValue = intent.MayKnowValue || s.ledger.keys.Get(statement.Key).touched
		}
	case script.Commit:
		intent.Commits, intent.FitsAsync = true, options.Commit == txn.AsyncCommit && s.ledger.fitsAsync()
	}
	return intent
}

// fitsAsync reports whether the transaction is far within the limits of async commit, and has no key that it may only check.
func (l *ledger) fitsAsync() bool {
	const mostKeys, longestKey = 32, 64
	for key := range l.keys.Keys() {
		if len(key) > longestKey {
			return false
		}
	}
	return l.keys.Len() <= mostKeys && len(l.inserts) == 0
}
