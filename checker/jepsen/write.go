package jepsen

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker/history"
)

// Write writes h as EDN, one invocation or completion a line, in the order of their event numbers.
//
// Jepsen retires a process after an unknown outcome, so such a client goes on under a new number.
// A register history with keys has values of the form [key value], as jepsen.independent expects.
func Write(w io.Writer, h history.History) error {
	if err := h.Validate(); err != nil {
		return err
	}
	keyed := h.Workload == history.Register &&
		slices.ContainsFunc(h.Ops, func(op history.Op) bool { return !op.Steps[0].Key.IsNil() })
	events := eventsOf(h)
	processes := numberProcesses(h, events)
	out := bufio.NewWriter(w)
	for index, e := range events {
		op := &h.Ops[e.op]
		kind := "invoke"
		if e.completes {
			kind = op.Outcome.String()
		}
		body := fields(h.Workload, op.Steps, e.completes && op.Outcome == history.OK, keyed)
		if _, err := fmt.Fprintf(out, "{:index %d, :time %d, :type :%s, :process %d, %s}\n",
			index, e.at, kind, processes[e.op], body); err != nil {
			return err
		}
	}
	return out.Flush()
}

// An event is an operation's invocation or its completion.
type event struct {
	at        int64
	op        int
	completes bool
}

// eventsOf puts invocations first among equal event numbers, which keeps those operations concurrent.
func eventsOf(h history.History) []event {
	events := make([]event, 0, 2*len(h.Ops))
	for i := range h.Ops {
		events = append(events, event{h.Ops[i].Call, i, false})
	}
	for i := range h.Ops {
		events = append(events, event{max(h.Ops[i].Call, h.Ops[i].Return), i, true})
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	return events
}

// numberProcesses gives each operation a process that has nothing else in flight.
func numberProcesses(h history.History, events []event) []int {
	fresh := 0
	for i := range h.Ops {
		fresh = max(fresh, h.Ops[i].Process+1)
	}
	numbers := make([]int, len(h.Ops))
	current := map[int]int{}
	busy := map[int]bool{}
	for _, e := range events {
		op := &h.Ops[e.op]
		if e.completes {
			busy[numbers[e.op]] = op.Outcome == history.Info
			continue
		}
		n, renamed := current[op.Process]
		if !renamed {
			n = op.Process
		}
		if n < 0 || busy[n] || op.Process == history.NoProcess {
			n, current[op.Process] = fresh, fresh
			fresh++
		}
		numbers[e.op], busy[n] = n, true
	}
	return numbers
}

// fields returns an operation's :f and :value, and for the key-value workload its :key.
func fields(w history.Workload, steps []history.Step, answered, keyed bool) string {
	switch w {
	case history.Register:
		s := steps[0]
		value := operand(s, answered)
		if keyed {
			value = fmt.Sprintf("[%v %s]", s.Key, value)
		}
		return fmt.Sprintf(":f :%s, :value %s", nameOf(w, s.Verb), value)
	case history.KeyValue:
		s := steps[0]
		return fmt.Sprintf(":f :%s, :key %v, :value %s", nameOf(w, s.Verb), s.Key, operand(s, answered))
	case history.Bank:
		return bankFields(steps, answered)
	}
	parts := make([]string, len(steps))
	for i, s := range steps {
		parts[i] = fmt.Sprintf("[:%s %v %s]", nameOf(w, s.Verb), s.Key, operand(s, answered))
	}
	return ":f :txn, :value [" + strings.Join(parts, " ") + "]"
}

func bankFields(steps []history.Step, answered bool) string {
	switch {
	case len(steps) == 1 && steps[0].Verb == history.Transfers:
		return fmt.Sprintf(":f :transfer, :value {:from %v, :to %v, :amount %v}", steps[0].Key, steps[0].Other, steps[0].Value)
	case !answered:
		return ":f :read, :value nil"
	}
	balances := make([]string, len(steps))
	for i, s := range steps {
		balances[i] = fmt.Sprintf("%v %v", s.Key, s.Value)
	}
	return ":f :read, :value {" + strings.Join(balances, ", ") + "}"
}

func operand(s history.Step, answered bool) string {
	switch {
	case s.IsRead() && !answered:
		return "nil"
	case s.Verb == history.ReadsList:
		return fmt.Sprint(s.List)
	case s.Verb == history.Swaps:
		return fmt.Sprintf("[%v %v]", s.Other, s.Value)
	}
	return s.Value.String()
}
