package jepsen

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker/history"
)

// A stepReader turns the :f, :key and :value of a record into steps.
type stepReader struct {
	shape
	// lists holds each key's longest read so far. Reads that agree with it share its memory.
	lists map[history.Value][]history.Value
	// elements is room for one read of a list, used again for the next.
	elements []history.Value
	register registerUse
}

// A request is what an invocation asks for, apart from its value. A completion need not repeat it.
type request struct {
	f   string
	key history.Value
}

func missingField(name string) error { return fmt.Errorf("the operation has no %s", name) }

// read appends an operation's steps to steps. What its reads saw is ignored unless they were answered.
func (s *stepReader) read(steps []history.Step, req request, value datum, answered bool) ([]history.Step, error) {
	if s.transactional() {
		return s.transaction(steps, req.f, value, answered)
	}
	if req.f == "" {
		return nil, missingField(":f")
	}
	verb, err := verbOf(s.workload, req.f)
	if err != nil {
		return nil, err
	}
	isRead := verb == history.Reads || verb == history.ReadsList
	switch {
	case value == nil && (answered || !isRead):
		return nil, missingField(":value")
	case verb == history.Transfers:
		return transfer(steps, value)
	case verb == history.Increments && !value.is(mapForm):
		key, err := value.value()
		return append(steps, history.Increment(key, history.Value{})), err
	case s.workload == history.Bank || s.workload == history.Monotonic:
		if isRead && !answered {
			return steps, nil
		}
		return s.stepPerEntry(steps, verb, value)
	}
	key := req.key
	if s.keyed {
		if !value.isTuple(2) {
			return nil, fmt.Errorf("expected [key value], as in the rest of the history, but found %v", value)
		}
		key, err = value.item(0).value()
		if err != nil {
			return nil, err
		}
		value = value.item(1)
	}
	if s.workload == history.Register {
		s.register.note(verb, value, answered)
	}
	step, err := s.step(verb, key, value, answered)
	return append(steps, step), err
}

func (s *stepReader) transaction(steps []history.Step, f string, value datum, answered bool) ([]history.Step, error) {
	_, isForeign := foreignWorkloads[f]
	switch {
	case f != "" && f != "txn" && !value.is(listForm), isForeign && !isTransaction(value):
		return nil, unknownFunction(f, s.expectedFunctions(f))
	case value == nil:
		return nil, missingField(":value")
	case value.isNil():
		return steps, nil
	case !value.is(listForm) && f == "":
		return nil, fmt.Errorf("the operation has no :f, and its value %v is not a transaction such as [[:r 1 nil]]", value)
	case !value.is(listForm):
		return nil, fmt.Errorf("expected a transaction such as [[:r 1 nil]], but found %v", value)
	}
	steps = slices.Grow(steps, value.size())
	for _, microOp := range value.items() {
		if !isMicroOp(microOp) && (answered || !isBareRead(microOp)) {
			return nil, notAStep(f, microOp)
		}
		verb, err := verbOf(s.workload, microOp.item(0).name())
		if err != nil {
			return nil, err
		}
		key, err := microOp.item(1).value()
		if err != nil {
			return nil, err
		}
		step, err := s.step(verb, key, microOp.item(2), answered)
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// expectedFunctions returns what could stand in place of f. A history whose functions are all unknown
// is read as one of transactions, so any workload's function may have been meant.
func (s *stepReader) expectedFunctions(f string) []string {
	if slices.Contains(allFunctions, f) {
		return []string{"txn"}
	}
	return allFunctions
}

func notAStep(f string, d datum) error {
	if d.is(listForm) && foreignWorkloads[d.item(0).name()] != "" {
		return unknownFunction(d.item(0).name(), allFunctions)
	}
	if f != "" && !slices.Contains(allFunctions, f) {
		return unknownFunction(f, allFunctions)
	}
	return fmt.Errorf("expected a step such as [:r 1 nil], with a function, a key and a value, but found %v", d)
}

func (s *stepReader) step(verb history.Verb, key history.Value, value datum, answered bool) (history.Step, error) {
	step := history.Step{Verb: verb, Key: key}
	var err error
	switch {
	case step.IsRead() && !answered:
	case verb == history.ReadsList:
		step.List, err = s.list(key, value)
	case verb == history.Swaps:
		if !value.isTuple(2) {
			return step, fmt.Errorf("a cas should have the value [old new], but has %v", value)
		}
		step.Other, err = value.item(0).value()
		if err == nil {
			step.Value, err = value.item(1).value()
		}
	default:
		step.Value, err = value.value()
	}
	return step, err
}

// list returns the elements that a read of key saw.
func (s *stepReader) list(key history.Value, value datum) ([]history.Value, error) {
	switch {
	case value.isNil():
		return nil, nil
	case s.workload == history.Set && !value.isSequence():
		return nil, fmt.Errorf("a read of a set should be a set, a list or nil, but is %v", value)
	case s.workload != history.Set && !value.is(listForm):
		return nil, fmt.Errorf("a read of key %v should be a list or nil, but is %v", key, value)
	}
	s.elements = s.elements[:0]
	for _, item := range value.items() {
		element, err := item.value()
		if err != nil {
			return nil, err
		}
		s.elements = append(s.elements, element)
	}
	longest := s.lists[key]
	common := min(len(longest), len(s.elements))
	if !slices.Equal(longest[:common], s.elements[:common]) {
		return slices.Clone(s.elements), nil
	}
	if len(s.elements) > common {
		longest = append(longest, s.elements[common:]...)
		s.lists[key] = longest
	}
	return slices.Clip(longest[:len(s.elements)]), nil
}

// stepPerEntry appends a step for each key of a map. Nil stands for an empty map.
func (s *stepReader) stepPerEntry(steps []history.Step, verb history.Verb, value datum) ([]history.Step, error) {
	if value.isNil() {
		return steps, nil
	}
	if !value.is(mapForm) {
		return nil, fmt.Errorf("a read in a %s history should be a map, but is %v", s.workload, value)
	}
	entries, err := value.entries()
	steps = slices.Grow(steps, len(entries))
	for _, e := range entries {
		steps = append(steps, history.Step{Verb: verb, Key: e.key, Value: e.value})
	}
	return steps, err
}

func transfer(steps []history.Step, value datum) ([]history.Step, error) {
	if !value.is(mapForm) {
		return nil, fmt.Errorf("a transfer should be a map, but is %v", value)
	}
	entries, err := value.entries()
	if err != nil {
		return nil, err
	}
	step := history.Step{Verb: history.Transfers}
	for _, e := range entries {
		switch strings.ToLower(strings.TrimPrefix(e.key.Text(), ":")) {
		case "from":
			step.Key = e.value
		case "to":
			step.Other = e.value
		case "amount":
			step.Value = e.value
		}
	}
	if _, isNumber := step.Value.Number(); !isNumber || step.Key.IsNil() || step.Other.IsNil() {
		return nil, errors.New("a transfer needs :from, :to and a number as its :amount")
	}
	return append(steps, step), nil
}
