package server

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestTheCollectorsPaceFollowsTheHeap(t *testing.T) {
	awaitPercent := func(fits func(uint64) bool) {
		t.Helper()
		testcluster.Eventually(t, "a new pace", func() error {
			runtime.GC()
			pace := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(pace)
			if !fits(pace[0].Value.Uint64()) {
				return fmt.Errorf("it is %d%%", pace[0].Value.Uint64())
			}
			return nil
		})
	}
	t.Setenv("GOGC", "")
	paceCollector()
	held := make([]byte, 2*leastGrowthBytes)
	awaitPercent(func(percent uint64) bool { return percent == leastGrowthPercent })
	runtime.KeepAlive(held)
	awaitPercent(func(percent uint64) bool { return percent > 100 })
}

func TestALargeHeapGrowsByLess(t *testing.T) {
	for live, want := range map[uint64]int{16 << 20: 200, 256 << 20: 60, 512 << 20: 50, 8 << 30: 25} {
		if got := growthPercent(live); got != want {
			t.Errorf("%d bytes grow by %d%%, not %d%%", live, got, want)
		}
	}
}
