package snapshot

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
)

// transfers returns n bank transfers, each of which locks, reads and writes two accounts.
// Starts run ahead of commits by up to 16 transactions, as when clients wait for locks.
func transfers(n, accounts int) History {
	r := rand.New(rand.NewPCG(1, 2))
	names, balances := make([]string, accounts), make([]int, accounts)
	load := make([]Op, accounts)
	for i := range names {
		names[i], balances[i] = fmt.Sprintf("account/%05d", i), 1000
		load[i] = write(names[i], "1000")
	}
	h := History{Txns: append(make([]Txn, 0, n+1), txn(1, 2, load...))}
	for i := range Timestamp(n) {
		from := r.IntN(accounts)
		to := (from + 1 + r.IntN(accounts-1)) % accounts
		now, wait := 32*(i+20), Timestamp(r.IntN(16))
		h.Txns = append(h.Txns, txn(now-32*wait+wait, now+22,
			lockingRead(names[from], strconv.Itoa(balances[from]), now+20),
			lockingRead(names[to], strconv.Itoa(balances[to]), now+21),
			write(names[from], strconv.Itoa(balances[from]-1)),
			write(names[to], strconv.Itoa(balances[to]+1))))
		balances[from]--
		balances[to]++
	}
	return h
}

func BenchmarkCheck(b *testing.B) {
	for _, size := range []struct{ txns, keys int }{{50, 3}, {1_000_000, 3}, {1_000_000, 5000}} {
		b.Run(fmt.Sprintf("txns=%d/keys=%d", size.txns, size.keys), func(b *testing.B) {
			h := transfers(size.txns, size.keys)
			b.ReportAllocs()
			for b.Loop() {
				if got := Check(h); len(got) > 0 {
					b.Fatal(got[0].Message)
				}
			}
			b.ReportMetric(float64(size.txns*b.N)/b.Elapsed().Seconds(), "txns/s")
		})
	}
}
