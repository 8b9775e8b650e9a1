// Package heap tunes the garbage collector of a process that runs simulations.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// ballast is never touched, so it takes no real memory.
var ballast []byte

var (
	oneCore bool
	putOff  sync.Once
)

// Pace lets the heap grow by some tens of megabytes a core between collections, however little of it is live.
//
// A run allocates much and keeps little, so by default the collector would start every few megabytes.
// A high GOGC would cure that, but multiply the heap of a large run.
func Pace() {
	const perCore, mostCores = 48 << 20, 4
	if os.Getenv("GOGC") == "" {
		oneCore = runtime.GOMAXPROCS(0) == 1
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
	marked, grown := measure()
	room := int64(len(ballast))
	if kept := marked - room; grown > room/4+kept {
		runtime.GC()
	}
}

// CollectWithinRun collects garbage now, if the heap has doubled and there is only one core. Without Pace it does nothing.
//
// On one core, a collection that starts by itself gets only a quarter of the time. So it lasts long, the run pays for each pointer
// that it writes meanwhile, and all that it allocates counts as live. That one is therefore put off, and this one comes first.
func CollectWithinRun() {
	const backstopPercent = 200
	if ballast == nil || !oneCore {
		return
	}
	putOff.Do(func() { debug.SetGCPercent(backstopPercent) })
	if marked, grown := measure(); grown > marked {
		runtime.GC()
	}
}

// measure returns the bytes that the last collection found live, and by how many the heap has grown since.
func measure() (marked, grown int64) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	marked = int64(samples[1].Value.Uint64())
	return marked, int64(samples[0].Value.Uint64()) - marked
}
