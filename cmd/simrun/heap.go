package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// paceCollector lets the heap grow by some tens of megabytes between collections, however little of it is live.
//
// A run allocates much and keeps little, so by default the collector would start every few megabytes.
// A high GOGC would cure that, but multiply the heap of a large run. So the percentage follows the
// live heap, and is Go's default once that is larger than the allowance.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const (
		perCore, mostCores = 48 << 20, 2
		leastHeap          = 4 << 20 // Go applies the percentage to at least this
	)
	allowance := perCore * uint64(min(runtime.GOMAXPROCS(0), mostCores))
	live, percent := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, uint64(100)
	adjust := func(live uint64) {
		if wanted := max(100, 100*allowance/max(live, leastHeap)); wanted != percent {
			percent = wanted
			debug.SetGCPercent(int(percent))
		}
	}
	adjust(0)
	// A cleanup could signal each collection, but on a busy core it runs too late to hold the heap down.
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			metrics.Read(live)
			adjust(live[0].Value.Uint64())
		}
	}()
}
