package resp

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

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
				awaitRest(b, node.Pid())
				resptest.Dial(b, node.Addr).Expect("INCR survivor", ":1")
				peak := peakMiB(b, node.Pid())
				b.ReportMetric(peak, "peak-MiB")
				if peak > floodCeilingMiB {
					b.Errorf("the process grew to %.0f MiB", peak)
				}
				node.Kill()
			}
		})
	}
}

func procFile(b *testing.B, pid int, name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	if err != nil {
		b.Skipf("this needs Linux: %v", err)
	}
	return string(text)
}

// awaitRest waits until a process has stopped using the processor.
func awaitRest(b *testing.B, pid int) {
	var last []string
	quiet := 0
	testcluster.Eventually(b, "the server to rest", func() error {
		times := strings.Fields(procFile(b, pid, "stat"))[13:15]
		quiet++
		if !slices.Equal(times, last) {
			last, quiet = times, 0
		}
		if quiet < 10 {
			return fmt.Errorf("its user and system times are %v", times)
		}
		return nil
	})
}

func peakMiB(b *testing.B, pid int) float64 {
	_, rest, _ := strings.Cut(procFile(b, pid, "status"), "VmHWM:")
	kib, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	if err != nil {
		b.Fatal(err)
	}
	return kib / 1024
}
