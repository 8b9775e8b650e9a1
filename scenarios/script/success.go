package script

// This file has the forms that the results of steps take, beside ok and a value for each key.

import (
	"math/big"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/txn"
)

// wholeNumber is the result that is one number, as a run prints it. What says which number.
func wholeNumber(what string) harness.Success {
	return harness.Success{Form: what + " in plain digits", Fits: func(want []harness.ResultWord) bool {
		number, ok := new(big.Int).SetString(want[0].Text, 10)
		return len(want) == 1 && ok && number.String() == want[0].Text
	}}
}

// rows is the result of a scan.
func rows(keysOnly bool) harness.Success {
	form := "a KEY=VALUE for each row"
	noRow := func(w harness.ResultWord) bool { return !strings.Contains(w.Text, "=") }
	if keysOnly {
		form = "a key for each row"
		noRow = harness.ResultWord.IsNone
	}
	return harness.Success{Form: form + ", or none", Fits: func(want []harness.ResultWord) bool {
		return len(want) == 1 && want[0].IsNone() || !slices.ContainsFunc(want, noRow)
	}}
}

// valueAndCommit is the result of a read that asks for the commit timestamp.
func valueAndCommit() harness.Success {
	return harness.Success{Form: "a value and its commit timestamp, or none", Fits: func(want []harness.ResultWord) bool {
		if want[0].IsNone() {
			return len(want) == 1
		}
		return len(want) == 2 && isTimestamp(want[1])
	}}
}

// statusAmong is the result that is one of those statuses, or a commit with its timestamp.
func statusAmong(statuses ...txn.Status) harness.Success {
	var names []string
	for _, status := range statuses {
		names = append(names, status.String())
	}
	committed := txn.StatusCommitted.String()
	return harness.Success{Form: strings.Join(names, ", ") + " or " + committed + " TS", Fits: func(want []harness.ResultWord) bool {
		if want[0].Is(committed) {
			return len(want) == 2 && isTimestamp(want[1])
		}
		return len(want) == 1 && slices.ContainsFunc(names, want[0].Is)
	}}
}

func isTimestamp(w harness.ResultWord) bool {
	_, err := txn.ParseTimestamp(w.Text)
	return err == nil
}
