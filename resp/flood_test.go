package resp

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/resp/internal/wire"
)

// floodCeilingMiB leaves room for garbage beyond the cap on clients' buffers.
const floodCeilingMiB = 5 * wire.MaxBufferedBytes >> 20

// BenchmarkFlood reports the peak memory of a server whose clients all send
// something costly and never read, and fails if it is unbounded. Run it with -benchtime 1x.
func BenchmarkFlood(b *testing.B) {
	defer testcluster.RemoveBuilds()
	const clients = 100
	unfinished := resptest.Encode(slices.Repeat([]string{strings.Repeat("x", wire.MaxArgBytes)}, 127)...)
	for _, flood := range []struct{ name, request string }{
		{"replies", strings.Repeat(resptest.Encode("COMMAND", "DOCS"), 1000)},
		{"echoes", strings.Repeat(resptest.Encode("ECHO", strings.Repeat("x", wire.MaxArgBytes)), 256)},
		{"unfinished", unfinished[:len(unfinished)-1]},
		{"transactions", "MULTI\r\n" + strings.Repeat("GET a\r\n", wire.MaxArgs/2)},
		{"arguments", resptest.Encode(append([]string{"MGET"}, slices.Repeat([]string{"a"}, wire.MaxArgs-1)...)...)},
	} {
		b.Run(flood.name, func(b *testing.B) {
			for b.Loop() {
				node := testcluster.Alone(b, testcluster.Options{})
				var senders sync.WaitGroup
				for range clients {
					c := resptest.Dial(b, node.Addr)
					senders.Go(func() { _ = c.Offer(flood.request) }) // the server may close it
				}
				senders.Wait()
				awaitRest(b, node)
				resptest.Dial(b, node.Addr).Expect("INCR survivor", ":1")
				peak := float64(usageOf(b, node).PeakResident) / (1 << 20)
				b.ReportMetric(peak, "peak-MiB")
				if peak > floodCeilingMiB {
					b.Errorf("the process grew to %.0f MiB", peak)
				}
				node.Kill()
			}
		})
	}
}

func usageOf(t testing.TB, node *testcluster.Node) testcluster.Usage {
	usage, err := node.Usage()
	if runtime.GOOS != "linux" {
		t.Skip("this needs Linux")
	} else if err != nil {
		t.Fatalf("the server has ended: %v", err)
	}
	return usage
}

// awaitRest waits until a node has all but stopped using the processor. A member's heartbeats never stop.
// The bound is on the node's own time, since a flood may be seconds of work for a machine that has other work too.
func awaitRest(t testing.TB, node *testcluster.Node) {
	const polls, pause, idle = 20, 20 * time.Millisecond, 35 * time.Millisecond
	for samples := []time.Duration{usageOf(t, node).CPU}; ; time.Sleep(pause) {
		used := usageOf(t, node).CPU
		if len(samples) >= polls && used-samples[len(samples)-polls] < idle {
			return
		}
		if worked := used - samples[0]; worked > testcluster.Patience {
			t.Fatalf("the server has worked for %v, and does not rest", worked)
		}
		samples = append(samples, used)
	}
}
