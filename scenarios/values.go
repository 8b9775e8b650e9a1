package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/registers"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// checkModel validates the model setting.
func checkModel(name string) error {
	model, err := checker.ParseModel(name)
	if fitting := checker.ModelsFor(history.RWRegister); err == nil && !slices.Contains(fitting, model) {
		return fmt.Errorf("model %s does not apply to transactions; use one of %v", model, fitting)
	}
	return err
}

// checkValues holds every transaction to the scenario's model by what it read and wrote, trusting no timestamp.
//
// Up to snapshot isolation this is a second opinion. If the timestamp checker has objected, it would
// only tell of the same harm again in other words, so it stays silent.
func (c *cluster) checkValues(timestampsObjected bool) {
	model, _ := checker.ParseModel(c.config.Model) // The plan has passed checkModel.
	result := &c.env.Result
	if c.env.Options.History && result.History.Workload == "" {
		result.History = registers.From(c.recorder.history, model.Serial()).History
		result.History.Times = append([]sim.Time{0}, c.recorder.times...) // Moments count from 1.
	}
	if timestampsObjected && !model.Serial() || isLegal(registers.Numbered(c.recorder.history, model.Serial()), model) {
		return
	}
	// Only a report needs the run's own keys and values.
	translated := registers.From(c.recorder.history, model.Serial())
	verdict, err := checker.Check(translated.History, model)
	if err != nil {
		c.env.Violate(Violation{Kind: harness.KindPanic, Checker: harness.ByHistory, Message: "the run's history is malformed: " + err.Error()})
	}
	for _, anomaly := range verdict.Anomalies {
		c.env.Violate(c.violationOf(anomaly, translated))
	}
	if verdict.Verdict == checker.Unknown {
		c.env.Inconclusive(verdict.Reason)
	}
}

// isLegal reports whether a history passes, or has nothing to check.
func isLegal(h registers.History, model checker.Model) bool {
	if !slices.ContainsFunc(h.Ops, func(op history.Op) bool { return op.Outcome == history.OK }) {
		return true
	}
	verdict, err := checker.Check(h.History, model)
	return err == nil && verdict.Verdict == checker.Pass
}

// violationOf says which clients an anomaly's operations stand for, and dates it to the last of their answers.
func (c *cluster) violationOf(anomaly checker.Anomaly, translated registers.History) Violation {
	v := Violation{Kind: string(anomaly.Kind), Checker: harness.ByHistory}
	var legend []string
	var last snapshot.Moment
	for _, op := range anomaly.Ops {
		x := &c.recorder.history.Txns[translated.Txns[op.Position]]
		legend = append(legend, op.Name+" is "+c.recorder.name(txn.Timestamp(x.Start)))
		if id := harness.TxnID(x.Start); !slices.Contains(v.Txns, id) {
			v.Txns = append(v.Txns, id)
		}
		last = max(last, x.CommitCalled, snapshot.Moment(translated.Ops[op.Position].Return))
	}
	v.At = c.recorder.timeOf(last)
	v.Message = anomaly.Message + "\n  " + strings.Join(legend, ", ") + "."
	return v
}
