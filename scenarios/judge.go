package scenarios

import (
	"slices"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/invariant"
	"github.com/txnsim/txnsim/checker/snapshot"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/workload"
	"github.com/txnsim/txnsim/txn"
)

// Check implements harness.Instance.
func (c *cluster) Check() (unchecked string) {
	if c.gateway != nil {
		c.gateway.finish()
	}
	c.checkSettled()
	if c.env.Result.CheckersOff {
		return "the run checked nothing: it has no expectation, and " + harness.CheckersOffText
	}
	if c.invariants != nil {
		c.report(c.invariants.Violations())
		defer c.reportCauses()
	}
	if c.app != nil {
		return c.checkApp()
	}
	objected := c.checkTimestamps()
	c.checkWorkloads()
	c.checkValues(objected)
	tooShort := c.config.TimeoutTooShort()
	switch {
	case tooShort != "" && c.env.Result.Committed == 0:
		return "no transaction committed: " + tooShort
	case !c.sawAnything():
		return "the run checked nothing: it has no expectation, and no client read or wrote"
	}
	return ""
}

// sawAnything reports whether the history has more in it than a final read of an empty cluster.
func (c *cluster) sawAnything() bool {
	history := &c.recorder.history
	didSomething := func(x snapshot.Txn) bool { return x.Client != script.Inspector && len(x.Ops) > 0 }
	return len(history.Latest) > 0 || slices.ContainsFunc(history.Txns, didSomething)
}

func txnIDs(starts []txn.Timestamp) (ids []harness.TxnID) {
	for _, start := range starts {
		ids = append(ids, harness.TxnID(start))
	}
	return ids
}

// reportCauses comes after every other checker. Where a cause has done harm, the harm says more.
func (c *cluster) reportCauses() {
	if !c.env.Objected() {
		c.report(c.invariants.Causes())
	}
}

func (c *cluster) report(violations []invariant.Violation) {
	for _, v := range violations {
		c.env.Violate(Violation{Kind: string(v.Kind), Message: v.Message, Checker: ByInvariant, At: v.At, Key: string(v.Key), Txns: txnIDs(v.Txns)})
	}
}

// checkTimestamps reports whether it found an anomaly.
func (c *cluster) checkTimestamps() bool {
	history := c.recorder.history
	anomalies := snapshot.Check(history, c.env.Options.Allow...)
	for _, a := range anomalies {
		v := Violation{Kind: string(a.Kind), Message: a.Message, Checker: ByTimestamps, At: c.recorder.timeOf(a.At), Key: a.Key}
		for _, i := range a.Txns {
			v.Txns = append(v.Txns, harness.TxnID(history.Txns[i].Start))
		}
		c.env.Violate(v)
	}
	return len(anomalies) > 0
}

// checkSettled tests the scenario's expectations on its data.
func (c *cluster) checkSettled() {
	for _, t := range c.tests {
		if c.finalRead {
			c.env.Tested(t.step, t.test(script.Settled{Final: c.final, Timeline: c.timeline}))
		} else {
			c.env.Inconclusive(c.env.Where(t.step) + ": it was not tested, because the run never came to its final read")
		}
	}
}

// checkWorkloads judges by values alone, trusting no timestamp.
func (c *cluster) checkWorkloads() {
	result := &c.env.Result
	for i, l := range c.loads {
		if !l.pool.Started() {
			continue
		}
		if c.finalRead {
			l.run.ObserveFinal(c.final)
		}
		history, model := l.run.History()
		if model == "" || c.scriptWrites(l.run) {
			continue
		}
		if i == 0 && c.env.Options.History {
			result.History = shiftBalances(history)
		}
		verdict, err := checker.Options{AllowNegative: true}.Check(history, model)
		if err != nil {
			c.env.Violate(Violation{Kind: harness.KindPanic, Checker: harness.ByHistory, Message: "the workload's history is malformed: " + err.Error()})
		}
		for _, a := range verdict.Anomalies {
			c.env.Violate(Violation{Kind: string(a.Kind), Checker: harness.ByHistory, Message: a.Message})
		}
		if verdict.Verdict == checker.Unknown {
			c.env.Inconclusive(verdict.Reason)
		}
	}
}

// scriptWrites reports whether the script itself changes a workload's keys, which the workload's own history cannot show.
func (c *cluster) scriptWrites(run *workload.Run) bool {
	uses := func(key txn.Key) bool { return run.Overlaps(txn.Range{Start: key, End: key + "\x00"}) }
	for _, drop := range harness.ActionsOf[script.DeleteRange](c.env.Plan) {
		if run.Overlaps(drop.Range) {
			return true
		}
	}
	for _, step := range c.env.Plan.Steps {
		if key, writes := script.WrittenKey(step); writes && uses(key) {
			return true
		}
	}
	return slices.ContainsFunc(c.layout.Load, func(row txn.Pair) bool { return uses(row.Key) })
}
