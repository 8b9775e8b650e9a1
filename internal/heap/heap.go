// Package heap tunes the garbage collector of a process that runs simulations.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// ballast is never touched, so it takes no real memory.
var ballast []byte

// Pace lets the heap grow by some tens of megabytes a core between collections, however little of it is live.
//
// A run allocates much and keeps little, so by default the collector would start every few megabytes.
// A high GOGC would cure that, but multiply the heap of a large run.
func Pace() {
	const perCore, mostCores = 48 << 20, 4
	if os.Getenv("GOGC") == "" {
		ballast = make([]byte, perCore*min(runtime.GOMAXPROCS(0), mostCores))
		preferHugePages(len(ballast) * 3 / 2)
	}
}

// Tighten undoes Pace, and lets the heap grow by half of what is live. It suits a process that lives long, and
// allocates only as fast as its requests come. Without Pace it does nothing.
func Tighten() {
	const percent = 50
	if ballast != nil {
		ballast = nil
		debug.SetGCPercent(percent)
		runtime.GC() // The next one would otherwise be timed as if the ballast were still live.
	}
}

// CollectBetweenRuns collects garbage now, if that is cheap and frees enough. Without Pace it does nothing.
//
// Between runs almost nothing is live, and the caller waits, so a collection is over in a moment. One that starts by
// itself goes on beside a run for many milliseconds, and all that time the run pays for each pointer that it writes.
func CollectBetweenRuns() {
	if ballast == nil {
		return
	}
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	size, marked := int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
	room := int64(len(ballast))
	grown, kept := size-marked, marked-room
	if grown > room/4+kept {
		runtime.GC()
	}
}
