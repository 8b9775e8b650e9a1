package script

import (
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/node/store"
	"github.com/txnsim/txnsim/txn"
)

var expectation = harness.Traits{Expects: true}

// testLeader tests an expectation against the leader of a key's Region. Test returns what is so instead, or "".
func testLeader(e *harness.Env, step harness.Step, key txn.Key, test func(leader store.View) string) *harness.Activity {
	instead := "the key's Region has no leader"
	if leader, found := clusterOf(e).Nodes().Leader(key); found {
		instead = test(leader)
	}
	e.Tested(step, instead)
	return nil
}

// is reports whether a field has the value that an expectation names, if it names one.
func is[T comparable](want *T, got T) bool { return want == nil || *want == got }

// copyOf gives an optional field a value of its own.
func copyOf[T any](field *T) *T {
	if field == nil {
		return nil
	}
	return new(*field)
}

// ExpectLock tests the lock that a key's leader sees. A nil or empty field is not tested.
type ExpectLock struct {
	Key                           txn.Key
	None                          bool
	InMemory, Pessimistic         *bool
	Client                        string
	StartTS, ForUpdate, MinCommit *txn.Timestamp
	TTL                           *txn.Millis
}

// flags come before the client's name, and values after it.
func (a *ExpectLock) flags() []syntax.Option {
	return []syntax.Option{
		syntax.Flag("none", &a.None),
		syntax.OptionalChoice("place", "memory", &a.InMemory, true),
		syntax.OptionalChoice("place", "durable", &a.InMemory, false),
		syntax.OptionalChoice("type", "pessimistic", &a.Pessimistic, true),
		syntax.OptionalChoice("type", "prewritten", &a.Pessimistic, false),
	}
}

func (a *ExpectLock) values() []syntax.Option {
	return []syntax.Option{
		syntax.Optional("start", &a.StartTS, timestamp),
		syntax.Optional("for-update", &a.ForUpdate, timestamp),
		syntax.Optional("ttl", &a.TTL, millis),
		syntax.Optional("min-commit", &a.MinCommit, timestamp),
	}
}

var lockFlags = syntax.NewOptionSet(new(ExpectLock).flags()...).Names()

func parseExpectLock(l *harness.Line) harness.Action {
	a := ExpectLock{Key: readKey(l)}
	set := syntax.NewOptionSet(append(a.flags(), a.values()...)...)
	for l.More() {
		word := l.Next("an option")
		switch {
		case word.HasValue() || slices.Contains(lockFlags, word.Keyword()):
			l.Fail(set.Read(word))
		case a.Client == "" && word.Text != "":
			a.Client = word.Text
		// Of two names, one is a misspelt flag.
		case spelling.Distance(a.Client, lockFlags) < spelling.Distance(word.Text, lockFlags):
			l.Fail(spelling.Unknown("option", a.Client, lockFlags))
		default:
			l.Fail(spelling.Unknown("option", word.Text, set.Names()))
		}
	}
	return a
}

func (a ExpectLock) String() string {
	text := "expect lock " + quoteKey(a.Key) + syntax.Print(a.flags()...)
	if a.Client != "" {
		text += " " + syntax.Quote(a.Client, lockFlags...)
	}
	return text + syntax.Print(a.values()...)
}

// Traits implements harness.Action.
func (ExpectLock) Traits() harness.Traits { return expectation }

// Validate implements harness.Action.
func (a ExpectLock) Validate(s *harness.Scope) {
	validateKeys(s, a.Key)
	if s.Err() == nil && a.Client != "" && !s.Anywhere(harness.DeclaredClient, a.Client) {
		s.Fail(spelling.Unknown("client or option", a.Client, append(s.Names(harness.DeclaredClient), lockFlags...)))
	}
	if a.None && a != (ExpectLock{Key: a.Key, None: true}) {
		s.Failf("none says that there is no lock, so nothing can describe it")
	}
}

// Start implements harness.Action.
func (a ExpectLock) Start(e *harness.Env, step harness.Step) *harness.Activity {
	return testLeader(e, step, a.Key, func(leader store.View) string { return a.test(leader, clusterOf(e)) })
}

func (a ExpectLock) test(leader store.View, cluster Cluster) string {
	// A lock can be in both places. Then either word fits.
	lock, place := leader.Table.Get(a.Key), "memory"
	durable := leader.Engine.Row(a.Key).Lock
	if lock == nil || durable != nil && !is(a.InMemory, true) {
		lock = durable
		place = "durable"
	}
	if lock == nil && a.None {
		return ""
	}
	if lock == nil {
		return "there is no lock"
	}
	owner := cluster.Owner(lock.Start)
	rightKind := is(a.InMemory, place == "memory") && is(a.Pessimistic, lock.Pessimistic())
	rightOwner := a.Client == "" || a.Client == owner
	rightNumbers := is(a.StartTS, lock.Start) && is(a.ForUpdate, lock.ForUpdate) && is(a.MinCommit, lock.MinCommit) && is(a.TTL, lock.TTL)
	switch {
	case !a.None && rightKind && rightOwner && rightNumbers:
		return ""
	case owner == "":
		return fmt.Sprintf("found a %s %s", place, lock)
	}
	return fmt.Sprintf("found a %s %s, of %s", place, lock, owner)
}

// Rename implements harness.Action.
func (a ExpectLock) Rename(r faults.Renamer) harness.Action {
	return ExpectLock{
		Key: renameKey(r, a.Key), None: a.None, Client: r.Name(faults.RoleMachine, a.Client),
		InMemory: copyOf(a.InMemory), Pessimistic: copyOf(a.Pessimistic),
		StartTS: copyOf(a.StartTS), ForUpdate: copyOf(a.ForUpdate), MinCommit: copyOf(a.MinCommit), TTL: copyOf(a.TTL),
	}
}

// ExpectRecord tests the write CF at exactly TS. A nil Type means that there is no record.
type ExpectRecord struct {
	Key        txn.Key
	TS         txn.Timestamp
	Type       *txn.WriteType
	StartTS    *txn.Timestamp
	Protected  *bool
	Overlapped bool
}

func (a *ExpectRecord) options() []syntax.Option {
	options := []syntax.Option{syntax.Value("ts", &a.TS, timestamp).Required(), syntax.Choice("type", "none", &a.Type, nil)}
	for t := txn.WritePut; t <= txn.WriteRollback; t++ {
		options = append(options, syntax.OptionalChoice("type", t.String(), &a.Type, t))
	}
	return append(options,
		syntax.Optional("start", &a.StartTS, timestamp),
		syntax.OptionalChoice("protection", "protected", &a.Protected, true),
		syntax.OptionalChoice("protection", "unprotected", &a.Protected, false),
		syntax.Flag("overlapped", &a.Overlapped),
	)
}

func parseExpectRecord(l *harness.Line) harness.Action {
	a := ExpectRecord{Key: readKey(l)}
	if !l.Options(a.options()...).Given("type") {
		l.Failf("the record's type is missing: none, put, delete, lock or rollback")
	}
	return a
}

func (a ExpectRecord) String() string {
	return "expect record " + quoteKey(a.Key) + syntax.Print(a.options()...)
}

// Traits implements harness.Action.
func (ExpectRecord) Traits() harness.Traits { return expectation }

// Validate implements harness.Action.
func (a ExpectRecord) Validate(s *harness.Scope) {
	validateKeys(s, a.Key)
	if a.Type == nil && a != (ExpectRecord{Key: a.Key, TS: a.TS}) {
		s.Failf("none says that there is no record, so nothing can describe it")
	}
}

// Start implements harness.Action.
func (a ExpectRecord) Start(e *harness.Env, step harness.Step) *harness.Activity {
	return testLeader(e, step, a.Key, a.test)
}

func (a ExpectRecord) test(leader store.View) string {
	record := leader.Engine.Row(a.Key).At(a.TS)
	switch {
	case record == nil && a.Type == nil:
		return ""
	case record == nil:
		return "there is no record"
	}
	rightType := a.Type != nil && *a.Type == record.Type
	rightFlags := is(a.Protected, record.Protected) && (record.Overlapped || !a.Overlapped)
	if rightType && rightFlags && is(a.StartTS, record.Start) {
		return ""
	}
	return "found " + record.String()
}

// Rename implements harness.Action.
func (a ExpectRecord) Rename(r faults.Renamer) harness.Action {
	return ExpectRecord{renameKey(r, a.Key), a.TS, copyOf(a.Type), copyOf(a.StartTS), copyOf(a.Protected), a.Overlapped}
}

// ExpectLeader tests who leads a key's Region.
type ExpectLeader Leader

func parseExpectLeader(l *harness.Line) harness.Action { return ExpectLeader{readKey(l), readStore(l)} }

func (a ExpectLeader) String() string {
	return fmt.Sprintf("expect leader %s %s", quoteKey(a.Key), a.Store)
}

// Traits implements harness.Action.
func (ExpectLeader) Traits() harness.Traits { return expectation }

// Validate implements harness.Action.
func (a ExpectLeader) Validate(s *harness.Scope) {
	validateKeys(s, a.Key)
	validateStore(s, a.Store)
}

// Start implements harness.Action.
func (a ExpectLeader) Start(e *harness.Env, step harness.Step) *harness.Activity {
	return testLeader(e, step, a.Key, func(leader store.View) string {
		if leader.Store == a.Store {
			return ""
		}
		return leader.Store.String() + " leads"
	})
}

// Rename implements harness.Action.
func (a ExpectLeader) Rename(r faults.Renamer) harness.Action {
	return ExpectLeader{renameKey(r, a.Key), renameStore(r, a.Store)}
}
