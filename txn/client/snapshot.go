package client

import (
	"cmp"
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A snapshot reads at one timestamp.
type snapshot struct {
	client *Client
	ts     txn.Timestamp
	// stale lets any replica answer alone.
	stale bool
	// bypass are the transactions whose locks its reads may ignore, and committed those whose locks count as versions.
	bypass, committed []txn.Timestamp
}

// moveTo changes the timestamp. What was learnt about locks held only for the old one.
func (s *snapshot) moveTo(ts txn.Timestamp) {
	if ts == s.ts {
		return
	}
	s.ts = ts
	s.committed = nil
	if s.client.rules.NewReadTSClearsBypassList {
		s.bypass = nil
	}
}

// noteOutcome lets later reads past the locks of a transaction that has ended. A zero commit is a rollback.
func (s *snapshot) noteOutcome(start, commit txn.Timestamp) {
	if commit != 0 && commit <= s.ts {
		s.committed = append(s.committed, start)
	} else {
		s.bypass = append(s.bypass, start)
	}
}

// get returns the pairs of those sorted keys that have a value.
func (s *snapshot) get(t *sim.Task, keys []txn.Key) ([]txn.Pair, error) {
	var pairs []txn.Pair
	err := s.client.doOnKeys(t, s.client.newBackoffer(readShare), keys, funcAction{handle: func(t *sim.Task, b *backoffer, each batch) error {
		found, err := s.read(t, b, each.route, txn.Read{Keys: each.keys})
		pairs = append(pairs, found...)
		return err
	}})
	sortPairs(pairs)
	return pairs, err
}

func sortPairs(pairs []txn.Pair) {
	if len(pairs) > 1 {
		slices.SortFunc(pairs, func(a, b txn.Pair) int { return cmp.Compare(a.Key, b.Key) })
	}
}

// read sends a read to one Region until no lock is in its way.
func (s *snapshot) read(t *sim.Task, b *backoffer, route *txn.Route, read txn.Read) ([]txn.Pair, error) {
	c := s.client
	read.TS = s.ts
	read.CheckVisibility = true
	options := resolveOptions{reader: s}
	if c.rules.ReadersPush {
		options.caller = s.ts
	}
	for {
		read.Bypass = s.bypass
		read.Committed = s.committed
		response, err := s.send(t, b, route, new(read))
		switch {
		case err != nil:
			return nil, err
		case response.Err == nil:
			return response.Pairs, nil
		case response.Err.Code != txn.KeyIsLocked:
			return nil, response.Err
		}
		ttl, err := c.resolveLocks(t, b, response.Err.Locks, options)
		if err == nil && ttl > 0 {
			err = b.backoffAtMost(t, boTxnLockFast, ttl)
		}
		if err != nil {
			return nil, err
		}
	}
}

// GetLatest reads one key at the largest timestamp, outside any transaction.
func (c *Client) GetLatest(t *sim.Task, key txn.Key) (txn.Value, error) {
	latest := &snapshot{client: c, ts: txn.MaxTimestamp}
	pairs, err := latest.get(t, []txn.Key{key})
	return txn.Lookup(pairs, key), err
}
