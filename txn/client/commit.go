package client

import (
	"slices"
	"time"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var (
	probePrewritten       = sim.NewProbe("client.prewritten", "every prewrite is acknowledged, and no Commit has been sent")
	probePrimaryCommitted = sim.NewProbe("client.primary-committed", "the primary is committed, and no secondary yet")
)

// maxTxnAge is the age past which a commit is refused.
const maxTxnAge = 24 * time.Hour

// A committer is one commit in progress.
type committer struct {
	*Txn
	plainAction
	// template is what every prewrite has in common. Its Async and OnePC are the protocol that is tried first.
	template txn.Prewrite
	size     int

	// async and onePC are the protocol now. Both are cleared when it falls back to two phases.
	async, onePC bool

	// These sum up the replies to the prewrites.
	minCommit   txn.Timestamp
	onePCCommit txn.Timestamp
	floor       txn.Timestamp

	// secondaries are the keys that are left for the background. Refusal is a store's answer to the primary's Commit, if that failed.
	secondaries []txn.Key
	refusal     *txn.Response
	// commitSent says that the primary's Commit has left the client. Until then its failure leaves nothing in doubt.
	commitSent bool

	// failedKeys are those of the first batch that failed, and failedHistory what was sent for them.
	failedKeys    []txn.Key
	failedHistory sendHistory
	// onePCHistory is that of a 1PC prewrite whose keys were regrouped before a store had accepted it.
	onePCHistory sendHistory
}

// Commit ends the transaction. After ResultUndetermined it may or may not have committed. Any other error
// means that it has not, except through the known holes that failure.go describes.
func (x *Txn) Commit(t *sim.Task) error {
	defer x.end()
	if len(x.keys) == 0 {
		return nil
	}
	slices.Sort(x.keys)
	m := &committer{Txn: x}
	if err := m.prepare(t); err != nil {
		return m.abort(err)
	}
	if err := m.prewrite(t); err != nil {
		return m.prewriteFailed(t, err)
	}
	x.hit(probePrewritten)
	switch {
	case m.primary == "":
		return nil // Every key was only checked, so there is nothing to commit.
	case m.onePC:
		x.CommitTS = m.onePCCommit
		return nil
	case m.async:
		return m.finishAsyncCommit()
	}
	return m.commitPrimary(t)
}

func (m *committer) tooOld() bool { return m.age() > maxTxnAge }

// finishAsyncCommit only tidies up, because the prewrites have committed the transaction.
func (m *committer) finishAsyncCommit() error {
	if m.tooOld() && !m.client.rules.AgeLimitPrecedesPrewrite {
		m.meetHole(defect.AgeLimitFailsAsyncCommit)
		return m.abort(txn.Fail(txn.TxnTooOld))
	}
	m.CommitTS = m.minCommit
	m.commitInBackground(m.keysWithLocks())
	return nil
}

// commitPrimary commits the primary's batch, which commits the transaction, and the rest in the background.
func (m *committer) commitPrimary(t *sim.Task) error {
	c := m.client
	err := m.getCommitTS(t)
	if err == nil && m.tooOld() {
		err = txn.Fail(txn.TxnTooOld)
	}
	if err != nil {
		return m.failBeforeCommit(err)
	}
	keys := m.keysWithLocks()
	if !c.rules.PrimaryCommitsFirst {
		m.commitInBackground(without(keys, m.primary))
	}

	err = c.doOnKeys(t, c.newBackoffer(commitShare), keys, commitAction{m})
	if err != nil && !m.commitSent {
		return m.failBeforeCommit(err)
	}
	if err != nil {
		return m.commitFailed(err, m.refusal)
	}
	m.hit(probePrimaryCommitted)
	m.commitInBackground(sortedSet(m.secondaries))
	return nil
}

// A commitAction commits the primary's batch, and no other.
type commitAction struct{ *committer }

func (m commitAction) first() txn.Key { return m.primary }

func (m commitAction) postpones(keys []txn.Key, done batch) bool {
	for _, key := range keys {
		if !done.has(key) {
			m.secondaries = append(m.secondaries, key)
		}
	}
	return true
}

func (m commitAction) do(t *sim.Task, b *backoffer, each batch) error {
	response, err := m.commitBatch(t, b, each)
	if err == nil && response.Err != nil {
		m.refusal = response
	}
	return anyError(response, err)
}

// getCommitTS takes a timestamp from the oracle. A floor can be just ahead of the oracle, which soon passes it.
func (m *committer) getCommitTS(t *sim.Task) error {
	for {
		ts, err := m.client.Timestamp(t)
		if err != nil {
			return err
		}
		if ts >= m.floor {
			m.CommitTS = ts
			return nil
		}
	}
}

// commitBatch sends the primary's Commit, and takes a new timestamp whenever a reader has pushed the lock past it.
func (m *committer) commitBatch(t *sim.Task, b *backoffer, each batch) (*txn.Response, error) {
	for {
		response, err := m.client.send(t, b, each.route, &txn.Commit{Keys: each.keys, Start: m.Start, Commit: m.CommitTS})
		m.commitSent = m.commitSent || response != nil || b.history.failedIn != nil
		if err != nil || response.Err == nil || response.Err.Code != txn.CommitTsExpired {
			return response, err
		}
		b.history = sendHistory{} // The lock is still there, and refuses every earlier Commit too.
		if err := m.getCommitTS(t); err != nil {
			return nil, err
		}
	}
}

func (m *committer) commitInBackground(keys []txn.Key) {
	if len(keys) == 0 {
		return
	}
	start := m.Start
	commit := m.CommitTS
	m.client.inBackground(func(t *sim.Task, c *Client) error {
		return c.sendToAll(t, secondaryShare, keys, "", func(keys []txn.Key) txn.Command {
			return &txn.Commit{Keys: keys, Start: start, Commit: commit}
		})
	})
}

// keysWithLocks returns the keys that a prewrite locks, which leaves out those that it only checks.
func (m *committer) keysWithLocks() []txn.Key {
	if !m.Optimistic {
		return m.keys
	}
	return slices.DeleteFunc(slices.Clone(m.keys), m.onlyChecks)
}
