package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/operation"
	"github.com/txnsim/txnsim/sim"
)

// byProtocol is the checker of a Spec's own Checks.
const byProtocol = "protocol"

// A Check is a rule on what the clients asked and were told. Its Name is the kind of its violations.
type Check struct {
	Name, Summary string
	// Holds is given a run's operations in the order of their calls. It returns an error that says what is wrong, or nil.
	Holds func([]Record) error
}

// A Record is one operation of a run.
type Record struct {
	Client, Name string
	Args         Args
	// Outcome is history.OK, history.Fail after ErrRefused, or history.Info if nobody knows.
	Outcome history.Outcome
	Result  string
	// Call and Return order the starts and ends of all operations in real time. An unknown outcome has no Return.
	Call, Return int

	id    harness.TxnID
	ended sim.Time
	label string
}

// String names the operation as reports and stories do: c1, or c1#2 if its client has several.
func (r Record) String() string { return cmp.Or(r.label, r.Client) }

// OK reports whether the operation succeeded.
func (r Record) OK() bool { return r.Outcome == history.OK }

// Before reports whether r had ended when other was called.
func (r Record) Before(other Record) bool { return r.Return != 0 && r.Return < other.Call }

// Blame returns err with the operations that it is about, on which the story of the failure then centres.
// It returns nil if err is.
func Blame(err error, records ...Record) error {
	if err == nil {
		return nil
	}
	return &blame{err, records}
}

type blame struct {
	error
	records []Record
}

func (b *blame) Unwrap() error { return b.error }

func (in *instance[C]) Check() (unchecked string) {
	in.count()
	in.checkPoints()
	for i, name := range namesOf(in.records) {
		in.records[i].label = name
	}
	for _, check := range in.spec.Checks {
		v, err := harness.ApplyRule(byProtocol, check.Name, func() error { return check.Holds(slices.Clone(in.records)) })
		if err != nil {
			in.violate(v, blamed(err))
		}
	}
	if !slices.ContainsFunc(in.records, Record.OK) {
		return "the run checked nothing: no operation succeeded"
	}
	if in.spec.History != "" {
		in.checkHistory()
	}
	// The final operation by itself shows only that the protocol recovers, and for that it needs a fault.
	if len(in.env.Result.Operations) == 0 && in.env.Injector.Faults() == 0 {
		return "the run checked nothing: it has no operation and no fault"
	}
	return ""
}

// count leaves out the final operation, which is no part of the scenario.
func (in *instance[C]) count() {
	result := &in.env.Result
	for _, record := range in.records {
		if record.Client != operation.FinalClient {
			result.CountCall(record.Name, record.OK())
			result.CountOutcome(record.Outcome)
		}
	}
}

func blamed(err error) []Record {
	if b, ok := errors.AsType[*blame](err); ok {
		return b.records
	}
	return nil
}

// violate dates a violation by the last answer that it rests on.
func (in *instance[C]) violate(v harness.Violation, records []Record) {
	for _, record := range records {
		v.Txns = append(v.Txns, record.id)
		v.At = max(v.At, record.ended)
	}
	in.env.Violate(v)
}

// checkPoints keeps a forgotten point from making every search weaker without anybody's knowing.
func (in *instance[C]) checkPoints() {
	listed := in.catalog.Points.Points()
	for _, point := range sim.AllPoints().Points() {
		if in.env.Sim.Hits(point) > 0 && !slices.Contains(listed, point) {
			in.env.Inconclusive(fmt.Sprintf("the run passed the point %s, which is not among the Spec's Points, so no fault could aim at it", point))
		}
	}
}

func (in *instance[C]) checkHistory() {
	var h history.History
	panicked, err := harness.ApplyRule(harness.ByHistory, "Steps", func() error {
		h = in.history()
		return nil
	})
	if err != nil {
		in.env.Violate(panicked)
		return
	}
	if in.env.Options.History {
		in.env.Result.History = h
	}
	result, err := checker.Check(h, in.spec.Model)
	if err != nil {
		in.env.Violate(harness.Violation{Kind: harness.KindPanic, Checker: harness.ByHistory, Message: "the history is malformed: " + err.Error()})
	}
	for _, anomaly := range result.Anomalies {
		var records []Record
		for _, op := range anomaly.Ops {
			records = append(records, in.records[op.Position])
		}
		in.violate(harness.Violation{Kind: string(anomaly.Kind), Checker: harness.ByHistory, Message: anomaly.Message}, records)
	}
	if result.Verdict == checker.Unknown {
		in.env.Inconclusive(result.Reason)
	}
}

// history gives a client a new process after each unknown outcome, as Jepsen does, since that operation stays open for ever.
func (in *instance[C]) history() history.History {
	h := history.History{Workload: in.spec.History, Names: namesOf(in.records)}
	processes := map[string]int{}
	next := 0
	for _, record := range in.records {
		process, known := processes[record.Client]
		if !known {
			process = next
			processes[record.Client] = process
			next++
		}
		if record.Outcome == history.Info {
			delete(processes, record.Client)
		}
		steps := in.spec.Operations[in.kindNamed(record.Name)].Steps(record.Args, record.Result)
		h.Ops = append(h.Ops, history.Op{Process: process, Outcome: record.Outcome, Call: int64(record.Call), Return: int64(record.Return), Steps: steps})
	}
	return h
}

// namesOf calls each operation after its client, as a story does: c1, or c1#2 if that client has several.
func namesOf(records []Record) []string {
	total, begun := map[string]int{}, map[string]int{}
	for _, record := range records {
		total[record.Client]++
	}
	names := make([]string, len(records))
	for i, record := range records {
		begun[record.Client]++
		names[i] = record.Client
		if total[record.Client] > 1 {
			names[i] += "#" + strconv.Itoa(begun[record.Client])
		}
	}
	return names
}
