package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// The heap may grow by the larger of these between collections.
	leastGrowthBytes   = 32 << 20
	leastGrowthPercent = 60
	// Go takes every heap to be at least this large.
	smallestHeapBytes = 4 << 20
)

// paceCollector suits the garbage collector to the heap's size, unless GOGC is
// set. Go's default collects a small heap every few commits, and lets one with
// a million changed keys double.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		repace(0)
	}
}

// repace runs after each collection, and changes the pace if it is not the right one.
func repace(percent int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	wanted := growthPercent(live[0].Value.Uint64())
	if wanted != percent {
		debug.SetGCPercent(wanted)
	}
	runtime.AddCleanup(new(*byte), repace, wanted)
}

func growthPercent(liveBytes uint64) int {
	return max(leastGrowthPercent, int(100*leastGrowthBytes/max(liveBytes, smallestHeapBytes)))
}
