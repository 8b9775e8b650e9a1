package jepsen

import (
	"errors"
	"slices"

	"github.com/txnsim/txnsim/checker/history"
)

var errRecognised = errors.New("no more records are needed")

// recognise sets the workload from the first record that only one workload could hold.
// Until then, each record improves a guess.
func (r *reader) recognise(text []byte) error {
	r.steps = stepReader{workload: history.RWRegister, lists: map[history.Value][]history.Value{}}
	err := records(text, func(rec *record) error {
		kind := word(rec.kind)
		if fromNemesis(rec) || kind != "invoke" && kind != "ok" && kind != "fail" {
			return nil
		}
		// A value that cannot be read is reported later, if it turns out to matter.
		if value, err := r.decode(rec, rec.load); err == nil && r.steps.guess(word(rec.f), value, kind) {
			return errRecognised
		}
		return nil
	})
	r.Workload = r.steps.workload
	if errors.Is(err, errRecognised) {
		return nil
	}
	return err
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
