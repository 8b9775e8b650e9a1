package etcd

// The leader key has a lease. Its holder counts the lease from before it asked for the key, or for a renewal, and a
// quorum confirms each of these while the holder's member is Raft's leader. So any later leader of Raft is elected after
// the lease began. That leader knows nothing of renewals, and gives the key a whole TTL from its own election, and an
// election timeout more, as etcd does. The extra time covers clocks that run at different rates.

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/txnsim/txnsim/sim"
)

var probeExpired = sim.NewProbe("failover.key-expired", "the lease of a silent placement driver has run out, and another deletes its leader key")

// A renewal waits for a quorum to confirm that the member still leads.
type renewal struct {
	context []byte
	done    func()
}

// CreateKey asks for the leader key, and calls done once that has succeeded or failed. The member must lead, and done
// is dropped if that ends first.
func (m *Member) CreateKey(done func()) {
	m.propose(command{createKey, State{Key: LeaderKey{Holder: m.id}}}, done)
}

// Renew calls done once a quorum has confirmed that the member leads. It must, and done is dropped if that ends first.
// No two renewals may have the same start.
func (m *Member) Renew(start time.Duration, done func()) {
	context := binary.LittleEndian.AppendUint64(nil, uint64(start))
	m.renewals = append(m.renewals, renewal{context, done})
	m.raft.ReadIndex(context)
	m.scheduleReady()
}

func (m *Member) onConfirmed(state raft.ReadState) {
	i := slices.IndexFunc(m.renewals, func(r renewal) bool { return bytes.Equal(r.context, state.RequestCtx) })
	if i >= 0 {
		done := m.renewals[i].done
		m.renewals = m.renewals[i+1:]
		done()
	}
}

// Revoke gives up the member's own key, so that the next leader need not wait for its lease. Call it until the key has gone.
func (m *Member) Revoke() {
	switch key := m.state.Key; {
	case m.role == raft.StateLeader:
		m.deleteKey(key)
	case m.lead != 0 && m.revoked != key:
		m.revoked = key
		m.send(m.lead, &Message{resigned: key})
	}
}

// deleteKey proposes the deletion of a key, once, if the member is in a position to.
func (m *Member) deleteKey(key LeaderKey) {
	if m.Leads() && m.state.Key == key && m.revoked != key {
		m.revoked = key
		m.propose(command{deleteKey, State{Key: key}}, func() {})
	}
}

func (m *Member) expireKey() {
	key := m.state.Key
	overdue := m.host.Now() >= m.electedAt+m.config.LeaseTTL+m.electionTimeout()
	if m.Leads() && overdue && key.Holder != 0 && key.Holder != m.id && m.revoked != key {
		m.deleteKey(key)
		m.host.Hit(probeExpired, nil)
	}
}
