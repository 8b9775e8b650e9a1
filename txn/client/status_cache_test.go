package client

import (
	"testing"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/txn"
)

func TestOnlyTheLatestFinalStatusesAreCached(t *testing.T) {
	c := &Client{shared: &shared{rules: txn.NewRules(txn.Variants{}, defect.Set{})}}
	for start := txn.Timestamp(1); start <= 2049; start++ {
		c.cacheStatus(start, &txn.Response{Status: txn.StatusRolledBack})
	}
	for _, status := range []txn.Status{txn.StatusAlive, txn.StatusExpiredPessimistic, txn.StatusMissing} {
		c.cacheStatus(5000, &txn.Response{Status: status})
	}
	for start, want := range map[txn.Timestamp]bool{1: false, 2: true, 2049: true, 5000: false} {
		if _, got := c.statuses.commits[start]; got != want {
			t.Errorf("transaction %d: cached is %t", start, got)
		}
	}
}
