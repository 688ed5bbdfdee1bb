package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// The heap may grow by the larger of these between collections.
	leastGrowthBytes   = 32 << 20
	leastGrowthPercent = 60
	// Go's pacer treats a smaller heap as having this size.
	smallestHeapBytes = 4 << 20
)

// LimitMemory sets Go's memory limit to nine tenths of the container's or the machine's memory, unless GOMEMLIMIT is
// set. The store sizes its batches by that limit.
func LimitMemory() error {
	_, err := memlimit.Set(memlimit.WithProvider(memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)))
	return err
}

// paceCollector adapts the garbage collector's target to the heap's size, unless GOGC is set. With Go's default, a
// small heap is collected every few commits, and a heap with a million changed keys doubles.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		repace(0)
	}
}

// repace sets the target for the present heap, and arranges to run again after the next collection. percent is the
// target in force.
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
