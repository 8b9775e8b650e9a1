package script

import (
	"math"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/scenarios/driver"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// The flags that stand among keys.
const (
	flagLatest    = "latest"
	flagNoWait    = "nowait"
	flagReadFirst = "read-first"
)

// Get reads keys in the snapshot. With Latest it reads one key at the largest timestamp.
type Get struct {
	Keys   []txn.Key
	Latest bool
	// Replica, unless zero, is the store to read on.
	Replica txn.StoreID
}

func parseGet(l *harness.Line, timeout syntax.Option) Statement {
	var g Get
	keys := readKeys(l, syntax.Flag(flagLatest, &g.Latest), replicaOption(&g.Replica), timeout)
	g.Keys = keys
	return g
}

func (g Get) String() string {
	return "get" + quoteKeys(g.Keys) + syntax.Print(syntax.Flag(flagLatest, &g.Latest), replicaOption(&g.Replica))
}

// Reads implements Statement.
func (Get) Reads() bool { return true }

// Gives implements Statement.
func (g Get) Gives() harness.Success { return harness.Values(len(g.Keys)) }

// Operands implements Statement.
func (g Get) Operands() ([]txn.Key, *txn.Range) { return g.Keys, nil }

// Validate implements Statement.
func (g Get) Validate(s *harness.Scope) {
	validateKeys(s, g.Keys...)
	validateReplica(s, g.Replica)
	if g.Latest && len(g.Keys) > 1 {
		s.Failf("latest reads only one key")
	}
}

// Execute implements Statement.
func (g Get) Execute(t *sim.Task, s Session) Result {
	s.SetReplica(g.Replica)
	defer s.SetReplica(0)
	if !g.Latest {
		values, err := s.Get(t, g.Keys)
		return Result{Values: values, Err: err}
	}
	value, err := s.GetLatest(t, g.Keys[0])
	if err != nil {
		return Result{Err: err}
	}
	return Result{Values: []txn.Value{value}}
}

// Rename implements Statement.
func (g Get) Rename(r faults.Renamer) Statement {
	g.Keys = renameKeys(r, g.Keys)
	g.Replica = renameReplica(r, g.Replica)
	return g
}

// Simpler implements Statement.
func (g Get) Simpler([]string) (simpler []Statement) {
	if g.Latest {
		simpler = append(simpler, Get{Keys: g.Keys, Replica: g.Replica})
	}
	if g.Replica != 0 {
		simpler = append(simpler, Get{Keys: g.Keys, Latest: g.Latest})
	}
	for _, keys := range faults.Fewer(g.Keys) {
		g.Keys = keys
		simpler = append(simpler, g)
	}
	return simpler
}

// Scan reads a range in the snapshot.
type Scan struct {
	txn.Range
	Reverse bool
	// Limit is the most pairs to return. Zero is no limit.
	Limit    int
	KeysOnly bool
	// Replica, unless zero, is the store to read on.
	Replica txn.StoreID
}

func parseScan(l *harness.Line, timeout syntax.Option) Statement {
	scan := Scan{Range: readRange(l)}
	given := l.Options(append(scan.options(), timeout)...)
	if given.Given("limit") && scan.Limit < 1 {
		l.Failf("limit must be at least 1; leave it out for no limit")
	}
	return scan
}

func (s *Scan) options() []syntax.Option {
	return []syntax.Option{
		syntax.Flag("reverse", &s.Reverse), syntax.Value("limit", &s.Limit, syntax.Int), syntax.Flag("keys-only", &s.KeysOnly), replicaOption(&s.Replica),
	}
}

func (s Scan) String() string { return "scan " + quoteRange(s.Range) + syntax.Print(s.options()...) }

// Reads implements Statement.
func (Scan) Reads() bool { return true }

// Gives implements Statement. The range and the limit are left out, since keeping to them is what a run tests.
func (s Scan) Gives() harness.Success { return rows(s.KeysOnly) }

// Operands implements Statement.
func (s Scan) Operands() ([]txn.Key, *txn.Range) { return nil, &s.Range }

// Validate implements Statement.
func (s Scan) Validate(scope *harness.Scope) {
	validateRange(scope, s.Range)
	validateReplica(scope, s.Replica)
	scope.Fail(syntax.InRange("limit", s.Limit, 0, math.MaxInt32))
}

// Execute implements Statement.
func (s Scan) Execute(t *sim.Task, session Session) Result {
	session.SetReplica(s.Replica)
	defer session.SetReplica(0)
	pairs, err := session.Scan(t, txn.Scan{Range: s.Range, Reverse: s.Reverse, Limit: s.Limit, KeysOnly: s.KeysOnly})
	return Result{Pairs: pairs, KeysOnly: s.KeysOnly, Err: err}
}

// Rename implements Statement.
func (s Scan) Rename(r faults.Renamer) Statement {
	s.Range = renameRange(r, s.Range)
	s.Replica = renameReplica(r, s.Replica)
	return s
}

// Simpler implements Statement.
func (s Scan) Simpler(keys []string) (simpler []Statement) {
	for _, key := range keys {
		if s.Contains(txn.Key(key)) {
			simpler = append(simpler, Get{Keys: []txn.Key{txn.Key(key)}, Replica: s.Replica})
		}
	}
	whole, forward, unlimited, onLeader, withValues := s, s, s, s, s
	withValues.KeysOnly = false
	onLeader.Replica = 0
	whole.Range = txn.Range{}
	forward.Reverse = false
	unlimited.Limit = 0
	for _, other := range []Scan{whole, forward, unlimited, onLeader, withValues} {
		if other != s {
			simpler = append(simpler, other)
		}
	}
	return simpler
}

// Lock is SELECT FOR UPDATE. With ReadFirst, it reads the keys and then locks them, as a statement over a range does.
type Lock struct {
	Keys              []txn.Key
	NoWait, ReadFirst bool
}

func parseLock(l *harness.Line, timeout syntax.Option) Statement {
	var lock Lock
	keys := readKeys(l, append(lock.options(), timeout)...)
	lock.Keys = keys
	return lock
}

func (l *Lock) options() []syntax.Option {
	return []syntax.Option{syntax.Flag(flagNoWait, &l.NoWait), syntax.Flag(flagReadFirst, &l.ReadFirst)}
}

func (l Lock) String() string { return "lock" + quoteKeys(l.Keys) + syntax.Print(l.options()...) }

// Reads implements Statement.
func (Lock) Reads() bool { return true }

// Gives implements Statement.
func (l Lock) Gives() harness.Success { return harness.Values(len(l.Keys)) }

// Operands implements Statement.
func (l Lock) Operands() ([]txn.Key, *txn.Range) { return l.Keys, nil }

// Validate implements Statement.
func (l Lock) Validate(s *harness.Scope) { validateKeys(s, l.Keys...) }

// Execute implements Statement.
func (l Lock) Execute(t *sim.Task, s Session) Result {
	values, err := s.Lock(t, driver.LockOptions{NoWait: l.NoWait, ReadFirst: l.ReadFirst}, l.Keys)
	return Result{Values: values, Err: err}
}

// Rename implements Statement.
func (l Lock) Rename(r faults.Renamer) Statement {
	l.Keys = renameKeys(r, l.Keys)
	return l
}

// Simpler implements Statement.
func (l Lock) Simpler([]string) (simpler []Statement) {
	if l.NoWait {
		simpler = append(simpler, Lock{Keys: l.Keys, ReadFirst: l.ReadFirst})
	}
	if l.ReadFirst {
		simpler = append(simpler, Lock{Keys: l.Keys, NoWait: l.NoWait})
	}
	for _, keys := range faults.Fewer(l.Keys) {
		l.Keys = keys
		simpler = append(simpler, l)
	}
	return simpler
}
