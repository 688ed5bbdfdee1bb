package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// Between collections the heap may grow by leastGrowthBytes, or by leastGrowthPercent of itself. A heap so large
	// that this exceeds ampleGrowthBytes is mostly the store's layers, which cost a collection next to nothing. The
	// memory then serves better for the store's file, so the percentage falls, as far as largeHeapPercent.
	leastGrowthBytes, ampleGrowthBytes   = 32 << 20, 256 << 20
	leastGrowthPercent, largeHeapPercent = 60, 25
	// Go's pacer treats a smaller heap as having this size.
	smallestHeapBytes = 4 << 20
)

// LimitMemory sets Go's memory limit to nine tenths of the container's or the machine's memory, unless GOMEMLIMIT is
// set. The sizes that the manual recommends allow for:
//
//   - the store's latest changes: up to a fifth of the limit, and as much again during a snapshot or a backup
//   - the leader's cache: up to a sixth, at 170 bytes a key, and a sixteenth for names of over 22 bytes
//   - clients' buffers at their limit on one port, with their garbage: 640 MiB
//   - each of thousands of connections that send long pipelines: 80 KiB
//   - the store's mapped file, outside the heap: 105 bytes a key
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
	percentOf := func(bytes uint64) int { return int(100 * bytes / max(liveBytes, smallestHeapBytes)) }
	return max(percentOf(leastGrowthBytes), min(leastGrowthPercent, percentOf(ampleGrowthBytes)), largeHeapPercent)
}
