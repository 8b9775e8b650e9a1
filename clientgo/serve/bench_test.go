package serve_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/internal/heap"
)

// BenchmarkTransfer has sixteen clients, in the server's process, each read and write two keys of its own.
func BenchmarkTransfer(b *testing.B) {
	const connections = 16
	heap.Pace() // for the clients, which share the heap and allocate the most
	s := start(b, "set network-latency=1us disk-latency=1us stage-latency=0 raft-tick=1s", roomy)
	var begun atomic.Int64
	var clients sync.WaitGroup
	connected := make(chan struct{})
	for i := range connections {
		client := s.client()
		clients.Go(func() {
			<-connected
			for begun.Add(1) <= int64(b.N) {
				txn := must(client.Begin())
				for _, key := range [][]byte{fmt.Append(nil, "a", i), fmt.Append(nil, "b", i)} {
					_, _ = txn.Get(b.Context(), key) // The first read finds nothing.
					check(txn.Set(key, fmt.Append(nil, txn.StartTS())))
				}
				check(txn.Commit(b.Context()))
			}
		})
	}
	b.ResetTimer()
	close(connected)
	clients.Wait()
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "txns/s")
	s.stop(checker.Pass)
}
