package script

// This file has the expectations on a run's data as a whole. They are tested once the cluster has settled.

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/txn"
)

var expectationAtEnd = harness.Traits{Expects: true, AtEnd: true}

const absent = "none"

// ExpectFinal tests the values that some keys end with.
type ExpectFinal struct{ Rows []Row }

// A Row is a key, and its value if it has one.
type Row struct {
	Key   txn.Key
	Value txn.Value
}

func (r Row) String() string {
	if !r.Value.Present {
		return quoteKey(r.Key) + "=" + absent
	}
	if strings.EqualFold(r.Value.Data, absent) {
		return quoteKey(r.Key) + "=" + syntax.Quote(r.Value.Data, absent)
	}
	return syntax.QuotePair(string(r.Key), r.Value.Data)
}

func parseExpectFinal(l *harness.Line) harness.Action {
	var a ExpectFinal
	for _, word := range l.Rest("KEY=VALUE") {
		key, data, ok := word.Cut()
		if !ok {
			l.Failf("%.64q is not KEY=VALUE", word.Text)
		}
		row := Row{Key: txn.Key(key)}
		if word.ValueQuoted() || !strings.EqualFold(data, absent) {
			row.Value = txn.Some(data)
		}
		a.Rows = append(a.Rows, row)
	}
	return a
}

func (a ExpectFinal) String() string { return "expect final " + joinRows(a.Rows) }

func joinRows(rows []Row) string {
	var words []string
	for _, row := range rows {
		words = append(words, row.String())
	}
	return strings.Join(words, " ")
}

// Traits implements harness.Action.
func (ExpectFinal) Traits() harness.Traits { return expectationAtEnd }

// Validate implements harness.Action.
func (a ExpectFinal) Validate(s *harness.Scope) {
	var keys []txn.Key
	for _, row := range a.Rows {
		keys = append(keys, row.Key)
		s.Text(row.Value.Data)
	}
	validateDistinctKeys(s, keys)
}

func validateDistinctKeys(s *harness.Scope, keys []txn.Key) {
	validateKeys(s, keys...)
	seen := map[txn.Key]bool{}
	for _, key := range keys {
		if seen[key] {
			s.Failf("%.64q is named twice", key)
		}
		seen[key] = true
	}
}

// Start implements harness.Action.
func (a ExpectFinal) Start(e *harness.Env, step harness.Step) *harness.Activity {
	clusterOf(e).WhenSettled(step, a.test)
	return nil
}

func (a ExpectFinal) test(settled Settled) string {
	var wrong []Row
	for _, row := range a.Rows {
		if got := txn.Lookup(settled.Final, row.Key); got != row.Value {
			wrong = append(wrong, Row{row.Key, got})
		}
	}
	if wrong == nil {
		return ""
	}
	return "found " + joinRows(wrong)
}

// Rename implements harness.Action.
func (a ExpectFinal) Rename(r faults.Renamer) harness.Action {
	rows := slices.Clone(a.Rows)
	for i := range rows {
		rows[i].Key = renameKey(r, rows[i].Key)
		rows[i].Value.Data = r.Name(faults.RoleValue, rows[i].Value.Data)
	}
	return ExpectFinal{rows}
}

// ExpectTotal tests that some keys add up to Total at every commit timestamp. An absent key holds zero.
type ExpectTotal struct {
	Total int
	Keys  []txn.Key
}

func parseExpectTotal(l *harness.Line) harness.Action {
	return ExpectTotal{l.Int("the total"), readKeys(l)}
}

func (a ExpectTotal) String() string { return fmt.Sprint("expect total ", a.Total, quoteKeys(a.Keys)) }

// Traits implements harness.Action.
func (ExpectTotal) Traits() harness.Traits { return expectationAtEnd }

// Validate implements harness.Action.
func (a ExpectTotal) Validate(s *harness.Scope) { validateDistinctKeys(s, a.Keys) }

// Start implements harness.Action.
func (a ExpectTotal) Start(e *harness.Env, step harness.Step) *harness.Activity {
	for _, drop := range harness.ActionsOf[DeleteRange](e.Plan) {
		if slices.ContainsFunc(a.Keys, drop.Contains) {
			e.Inconclusive(e.Where(step) + ": a delete-range covers one of its keys, and removes data at no commit timestamp")
		}
	}
	cluster := clusterOf(e)
	cluster.WhenSettled(step, func(settled Settled) string {
		wrong, written := a.test(settled, cluster)
		switch {
		case written:
			return wrong
		case a.Total != 0:
			return neverWritten
		}
		e.Note("%s: %s", e.Where(step), neverWritten)
		return ""
	})
	return nil
}

const neverWritten = "none of them was ever written"

// test starts at the first commit that touches one of the keys, so that a transaction may open the accounts.
func (a ExpectTotal) test(settled Settled, cluster Cluster) (wrong string, written bool) {
	watched := map[txn.Key]bool{}
	for _, key := range a.Keys {
		watched[key] = true
	}
	total, want := new(big.Int), big.NewInt(int64(a.Total))
	for snapshot := range settled.Timeline.Snapshots() {
		for _, change := range snapshot.Changes {
			if !watched[change.Key] {
				continue
			}
			written = true
			before, _ := numberIn(change.Old)
			after, isNumber := numberIn(change.New)
			if !isNumber {
				return fmt.Sprintf("at %s, %s is no whole number", snapshot.TS, Row{change.Key, change.New}), true
			}
			total.Add(total, after.Sub(after, before))
		}
		if written && total.Cmp(want) != 0 {
			return fmt.Sprintf("they add up to %s once %s has committed, at %s", total, cluster.Owner(snapshot.Txns[0]), snapshot.TS), true
		}
	}
	return "", written
}

// Rename implements harness.Action.
func (a ExpectTotal) Rename(r faults.Renamer) harness.Action {
	return ExpectTotal{a.Total, renameKeys(r, a.Keys)}
}
