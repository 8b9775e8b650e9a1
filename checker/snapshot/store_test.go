package snapshot

import (
	"math/rand/v2"
	"slices"
	"strconv"
)

// A store is a correct multi-version store with interleaved clients. One counter is both
// its oracle and its clock, and conflicts are found at commit.
type store struct {
	rand *rand.Rand
	now  Moment
	keys []string
	data map[string][]stored
	h    History
}

type stored struct {
	commit Timestamp
	value  Value
}

type session struct {
	Txn
	writes map[string]Value
	guards map[string]Timestamp
}

func simulate(seed uint64, keys, clients, txns int) History {
	s := &store{rand: rand.New(rand.NewPCG(seed, 0)), data: map[string][]stored{}}
	for i := range keys {
		s.keys = append(s.keys, string(rune('a'+i)))
	}
	sessions := make([]*session, clients)
	for len(s.h.Txns) < txns {
		i := s.rand.IntN(clients)
		switch t := sessions[i]; {
		case t == nil:
			sessions[i] = &session{
				Txn:    Txn{Client: "T" + strconv.Itoa(i), Began: s.tick(), Start: Timestamp(s.tick())},
				writes: map[string]Value{}, guards: map[string]Timestamp{},
			}
		case s.rand.IntN(4) > 0:
			s.operate(t)
		default:
			s.commit(t)
			sessions[i] = nil
		}
	}
	return s.h
}

func (s *store) tick() Moment { s.now++; return s.now }

func (s *store) newest(k string, ts Timestamp) stored {
	for _, v := range slices.Backward(s.data[k]) {
		if v.commit <= ts {
			return v
		}
	}
	return stored{}
}

func (s *store) get(t *session, k string, ts Timestamp) Value {
	if v, ok := t.writes[k]; ok {
		return v
	}
	return s.newest(k, ts).value
}

func (s *store) operate(t *session) {
	k := s.keys[s.rand.IntN(len(s.keys))]
	op := Op{Kind: OpKind(s.rand.IntN(int(UnlockedWrite))), Key: k, TS: t.Start}
	switch op.Kind {
	case Read:
		op.Value = s.get(t, k, op.TS)
	case Scan:
		op.Range = &Range{}
		for _, k := range s.keys[slices.Index(s.keys, k):] {
			if v := s.get(t, k, op.TS); v.Present {
				op.Range.Pairs = append(op.Range.Pairs, Pair{k, v.Data})
			}
		}
	case Lock, LockingRead:
		op.TS = Timestamp(s.tick())
		op.Value = s.get(t, k, op.TS)
		if t.guards[k] <= t.Start {
			t.guards[k] = op.TS
		}
	case Write, UnlockedWrite:
		op.Value = val([]string{"", "1", "2", "3"}[s.rand.IntN(4)])
		t.writes[k] = op.Value
		t.guards[k] = max(t.guards[k], t.Start)
	}
	op.At = s.tick()
	t.Ops = append(t.Ops, op)
}

func (s *store) commit(t *session) {
	t.CommitCalled, t.Commit, t.Outcome = s.tick(), Timestamp(s.tick()), Committed
	for _, k := range s.keys {
		if from, ok := t.guards[k]; ok && s.newest(k, t.Commit).commit > from {
			t.Outcome = Aborted
		}
	}
	if s.rand.IntN(5) == 0 {
		t.Outcome = Aborted
	}
	for _, k := range s.keys {
		if v, ok := t.writes[k]; ok && t.Outcome == Committed {
			s.data[k] = append(s.data[k], stored{t.Commit, v})
		}
	}
	if s.rand.IntN(3) == 0 {
		t.Outcome = Unknown
	}
	t.Ended = s.tick()
	s.h.Txns = append(s.h.Txns, t.Txn)

	k := s.keys[s.rand.IntN(len(s.keys))]
	s.h.Latest = append(s.h.Latest, LatestRead{
		Client: t.Client, Key: k, Value: s.newest(k, t.Commit).value,
		Call: s.now - min(s.now-1, Moment(s.rand.IntN(10))), Return: s.now + Moment(s.rand.IntN(10)),
	})
}
