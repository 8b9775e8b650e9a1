// Package bank checks that transfers between accounts neither make nor lose money.
package bank

import (
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/report"
)

// Check holds every read of a valid bank history to the total of the first that returned.
func Check(h history.History, allowNegative bool) report.Result {
	found := report.NewBuilder(h)
	var reads []int
	for i := range h.Ops {
		if op := &h.Ops[i]; op.Outcome == history.OK && (len(op.Steps) == 0 || op.Steps[0].IsRead()) {
			reads = append(reads, i)
		}
	}
	if len(reads) == 0 {
		found.Inconclusive("no read of the accounts succeeded")
		return found.Result()
	}
	first := slices.MinFunc(reads, h.ByReturn)
	want := total(&h.Ops[first])
	for _, i := range reads {
		if got := total(&h.Ops[i]); got != want {
			found.Add(report.WrongTotal, []int{i, first},
				fmt.Sprintf("%s read a total of %d, but the first read, %s, found %d.", h.Name(i), got, h.Name(first), want))
		}
		for _, s := range h.Ops[i].Steps {
			kind := report.NegativeBalance
			if balance, isInt := s.Value.Int(); !isInt {
				kind = report.MissingBalance
			} else if balance >= 0 || allowNegative {
				continue
			}
			found.Add(kind, []int{i}, fmt.Sprintf("%s read a balance of %v in account %v.", h.Name(i), s.Value, s.Key))
		}
	}
	return found.Result()
}

func total(read *history.Op) (sum int64) {
	for _, s := range read.Steps {
		balance, _ := s.Value.Int()
		sum += balance
	}
	return sum
}
