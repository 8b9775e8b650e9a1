package jepsen

import (
	"slices"

	"github.com/txnsim/txnsim/checker/history"
)

// receive holds records back until one comes that only one workload could hold.
// Until then, each improves a guess.
func (r *reader) receive(rec *record) error {
	r.waiting = append(r.waiting, rec)
	if !r.recognised && !fromNemesis(rec) {
		// A value that cannot be read is reported later, if it turns out to matter.
		value, err := r.decode(rec, rec.load)
		kind := word(rec.kind)
		r.recognised = err == nil && kind != "info" && r.steps.guess(word(rec.f), value, kind)
	}
	if !r.recognised {
		return nil
	}
	return r.addWaiting()
}

func (r *reader) addWaiting() error {
	for _, rec := range r.waiting {
		if err := r.add(rec); err != nil {
			return err
		}
	}
	r.waiting = r.waiting[:0]
	return nil
}

// guess reports whether it is now certain.
func (s *stepReader) guess(f string, value datum, kind string) bool {
	if list, _ := value.([]datum); len(list) > 0 && !slices.ContainsFunc(list, notMicroOp) {
		return s.guessTransactions(list)
	}
	if kind == "fail" {
		return false
	}
	pair := tuple(value, 2)
	switch f {
	case "get", "put", "append":
		s.workload = history.KeyValue
		return true
	case "transfer":
		s.workload = history.Bank
		return true
	case "cas":
		s.workload, s.keyed = history.Register, pair != nil && tuple(pair[1], 2) != nil && !s.unkeyedRead
		return !s.keyed
	case "write":
		s.workload, s.keyed = history.Register, pair != nil && !s.unkeyedRead
		return pair == nil || s.unkeyedRead
	case "read":
		if _, isMap := entriesOf(value); isMap && kind == "ok" {
			s.workload = history.Bank
			return false // a register may hold maps too
		}
		s.unkeyedRead = s.unkeyedRead || pair == nil
		if s.workload != history.Bank {
			s.workload, s.keyed = history.Register, !s.unkeyedRead
		}
		return s.keyed && kind == "invoke"
	}
	return false
}

func (s *stepReader) guessTransactions(microOps []datum) bool {
	for _, d := range microOps {
		microOp := tuple(d, 3)
		switch nameIn(microOp[0]) {
		case "append":
			s.workload = history.ListAppend
			return true
		case "w", "write":
			s.workload = history.RWRegister
			return true
		}
		if _, isList := microOp[2].([]datum); isList {
			s.workload = history.ListAppend
		}
	}
	return false
}

func notMicroOp(d datum) bool {
	microOp := tuple(d, 3)
	return microOp == nil || nameIn(microOp[0]) == ""
}
