package scenarios

import (
	"cmp"

	"github.com/txnsim/txnsim/checker/invariant"
	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/scenarios/driver"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// A session is one client machine. It hands statements to its client, and records what they saw. It implements script.Session.
type session struct {
	cluster  *cluster
	recorder *recorder
	name     string
	machine  *world.Machine
	client   driver.Client // of the machine's latest life

	// unfinishedReader says that the script left open a transaction that only read. Closing it aborts nothing.
	unfinishedReader bool

	// These are of the open transaction.
	txn     driver.Txn
	record  int // its position in the recorder's history
	began   sim.Time
	lastErr txn.Code
	ledger  ledger
}

var (
	errNoTxn    = &txn.Error{Code: txn.InvalidTxn, Reason: "no transaction is open"}
	errOpenTxn  = &txn.Error{Code: txn.InvalidTxn, Reason: "a transaction is open"}
	errReadOnly = txn.Fail(txn.ReadOnlyTxn)
)

// addSession adds a client machine, and starts it.
func (c *cluster) addSession(name string) {
	s := &session{cluster: c, recorder: &c.recorder, name: name}
	s.machine = c.env.AddClient(name, func(h *world.Host) world.Receiver {
		s.client = c.parts.Driver(h, &c.config, driver.Cluster{LastStore: c.nodes.LastStore(), Witness: &c.recorder})
		return nil
	})
	c.sessions[name] = s
	c.byAddr = append(c.byAddr, make([]*session, int(s.machine.Addr)-len(c.byAddr))...)
	c.byAddr = append(c.byAddr, s)
	c.clients = append(c.clients, s)
}

// Execute implements script.Session.
func (s *session) Execute(t *sim.Task, step script.Client) script.Result {
	if step.Timeout > 0 {
		s.client.SetTimeout(step.Timeout)
		defer s.client.SetTimeout(0)
	}
	var statement invariant.Statement
	judged := s.cluster.checksInvariants()
	if judged {
		statement = s.cluster.invariants.StatementBegan(s.machine.Addr)
		s.cluster.invariants.Intend(s.machine.Addr, s.intent(&step))
	}
	result := step.Statement.Execute(t, s)
	if judged && result.Err != nil {
		s.cluster.invariants.StatementFailed(statement, txn.CodeOf(result.Err), step.Timeout)
	}
	if judged {
		s.cluster.invariants.StatementEnded(s.machine.Addr)
	}
	if result.Err != nil && result.Err != errOpenTxn { //nolint:errorlint // It is returned as it is.
		s.lastErr = txn.CodeOf(result.Err)
	}
	return result
}

// SetReplica implements script.Session.
func (s *session) SetReplica(store txn.StoreID) { s.client.SetReplica(store) }

// Optimistic implements script.Session.
func (s *session) Optimistic() bool { return s.ledger.options.Optimistic }

func (s *session) now() sim.Time { return s.cluster.env.Sim.Now() }

func (s *session) saw(kind snapshot.OpKind, key txn.Key, value txn.Value, ts txn.Timestamp) {
	s.recorder.add(s.record, snapshot.Op{Kind: kind, Key: string(key), Value: snapshot.Value(value), TS: snapshot.Timestamp(ts)})
}

// Begin implements script.Session.
func (s *session) Begin(t *sim.Task, options txn.Options) error {
	if s.txn != nil {
		return errOpenTxn
	}
	began, asked := s.now(), s.recorder.moment()
	opened, err := s.client.Begin(t, options)
	if err != nil {
		return err
	}
	s.txn = opened
	s.began = began
	s.lastErr = ""
	s.record = s.recorder.openRecord(s.name, opened.StartTS(), asked)
	s.recorder.history.Txns[s.record].Pessimistic = !options.Optimistic
	s.recorder.history.Txns[s.record].ReadsPast = options.ReadOnly()
	s.ledger.reset(options, opened.StartTS())
	return nil
}

// Get implements script.Session.
func (s *session) Get(t *sim.Task, keys []txn.Key) ([]txn.Value, error) {
	if s.txn == nil {
		return nil, errNoTxn
	}
	values, err := s.txn.Get(t, keys...)
	for i, value := range values {
		s.saw(snapshot.Read, keys[i], value, s.ledger.readTS())
	}
	return values, err
}

// GetLatest implements script.Session.
func (s *session) GetLatest(t *sim.Task, key txn.Key) (txn.Value, error) {
	call := s.recorder.moment()
	value, err := s.client.GetLatest(t, key)
	if err == nil {
		read := snapshot.LatestRead{Client: s.name, Key: string(key), Value: snapshot.Value(value), Call: call, Return: s.recorder.moment()}
		s.recorder.history.Latest = append(s.recorder.history.Latest, read)
	}
	return value, err
}

// Scan implements script.Session.
func (s *session) Scan(t *sim.Task, scan txn.Scan) ([]txn.Pair, error) {
	if s.txn == nil {
		return nil, errNoTxn
	}
	pairs, err := s.txn.Scan(t, scan)
	if err == nil {
		s.recorder.add(s.record, scanOp(scan, pairs, s.ledger.readTS()))
	}
	return pairs, err
}

// Lock implements script.Session.
func (s *session) Lock(t *sim.Task, options driver.LockOptions, keys []txn.Key) ([]txn.Value, error) {
	if s.txn == nil {
		return nil, errNoTxn
	}
	if s.ledger.options.ReadOnly() {
		return nil, errReadOnly
	}
	began := s.now()
	values, err := s.txn.Lock(t, options, keys...)
	for i, value := range values {
		s.saw(snapshot.LockingRead, keys[i], value, s.locked(keys[i]))
	}
	s.timeLock(began, err)
	return values, err
}

// locked follows a successful statement that had to lock key, and returns the timestamp from which no other
// commit may land on it. If no store acknowledged a lock, the key is held to the transaction's start.
func (s *session) locked(key txn.Key) txn.Timestamp {
	ts := s.ledger.lock(key)
	if s.cluster.checksInvariants() && !s.Optimistic() {
		s.cluster.invariants.StatementLocked(s.ledger.start, key, ts)
	}
	return cmp.Or(ts, s.ledger.start)
}

func (s *session) timeLock(began sim.Time, err error) {
	env := s.cluster.env
	if !env.Over() && err == nil && !s.Optimistic() && s.now() > began {
		env.Result.Measures.LockLatencies = append(env.Result.Measures.LockLatencies, s.now()-began)
	}
}

// Write implements script.Session.
func (s *session) Write(t *sim.Task, w script.Write) error {
	if s.txn == nil {
		return errNoTxn
	}
	if s.ledger.options.ReadOnly() {
		return errReadOnly
	}
	began, before := s.now(), s.ledger.keys.Get(w.Key)
	err := s.txn.Write(t, w.Op, w.Key, w.Value, w.Unlocked)
	s.timeLock(began, err)
	if err != nil {
		return err
	}
	pessimistic := !s.Optimistic()
	locks := pessimistic && !w.Unlocked
	mustNotExist := w.Op == txn.OpInsert && !before.touched
	kind := snapshot.Write
	switch {
	case before.lockedAt != 0:
	case locks && mustNotExist:
		s.saw(snapshot.LockingRead, w.Key, txn.Value{}, s.locked(w.Key))
	case locks:
		s.saw(snapshot.Lock, w.Key, txn.Value{}, s.locked(w.Key))
	case pessimistic:
		kind = snapshot.UnlockedWrite
	}
	if mustNotExist && !locks {
		s.ledger.inserts = append(s.ledger.inserts, w.Key)
	}
	s.ledger.write(w.Key, w.Op)
	s.saw(kind, w.Key, txn.Value{Data: w.Value, Present: w.Op != txn.OpDelete}, 0)
	return nil
}

// Commit implements script.Session.
func (s *session) Commit(t *sim.Task) error {
	if s.txn == nil {
		return errNoTxn
	}
	checked, unwritten := s.ledger.deferredChecks()
	s.recorder.commitCalled(s.record, s.ledger.mayCalculate(), unwritten)
	if s.cluster.checksInvariants() {
		s.cluster.invariants.CommitCalled(s.machine.Addr, s.ledger.start)
	}
	err := s.txn.Commit(t)
	switch code := txn.CodeOf(err); {
	case err == nil:
		commit, calculated := s.commitTS()
		s.recorder.committed(s.record, commit, calculated, checked)
		if env := s.cluster.env; !env.Over() {
			env.Result.Measures.TxnLatencies = append(env.Result.Measures.TxnLatencies, s.now()-s.began)
		}
		s.close(snapshot.Committed)
	case code == txn.ResultUndetermined:
		s.close(snapshot.Unknown)
	default:
		s.lastErr = code
		s.close(snapshot.Aborted)
	}
	return err
}

// commitTS returns the timestamp of a commit that has succeeded, and whether the stores may have calculated it.
//
// A 1PC prewrite can commit without its client hearing of it. If a split then makes the client go on in two phases,
// its requests all succeed and write nothing, and it reports a timestamp that no record has.
func (s *session) commitTS() (commit txn.Timestamp, calculated bool) {
	commit = s.txn.CommitTS()
	applied := s.recorder.firstCommit(s.ledger.start)
	if s.ledger.options.Commit == txn.OnePC && applied != 0 && applied != commit {
		return applied, true
	}
	return commit, s.ledger.mayCalculate()
}

// Rollback implements script.Session.
func (s *session) Rollback(t *sim.Task) error {
	if s.txn == nil {
		return errNoTxn
	}
	s.txn.Rollback(t)
	s.close(snapshot.Aborted)
	return nil
}

// close ends the open transaction, and counts it unless it is the inspector's.
func (s *session) close(outcome snapshot.Outcome) {
	s.txn = nil
	s.recorder.closeRecord(s.record, outcome)
	if outcome != snapshot.Unknown && s.cluster.checksInvariants() {
		s.cluster.invariants.TxnEnded(s.ledger.start)
	}
	result := &s.cluster.env.Result
	switch {
	case s.name == script.Inspector, s.unfinishedReader:
	case outcome == snapshot.Committed:
		result.Committed++
	case outcome == snapshot.Unknown:
		result.Unknown++
	default:
		result.Aborted++
		if result.Measures.Aborts == nil {
			result.Measures.Aborts = map[string]int{}
		}
		result.Measures.Aborts[string(s.lastErr)]++
	}
}

// onCrash ends the open transaction as the recorder has it: aborted, or unknown once its commit was called.
func (s *session) onCrash() {
	if s.txn != nil {
		s.close(s.recorder.history.Txns[s.record].Outcome)
	}
}
