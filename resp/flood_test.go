package resp

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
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
				awaitRest(b, node.Pid())
				resptest.Dial(b, node.Addr).Expect("INCR survivor", ":1")
				peak := statusMiB(b, node.Pid(), "VmHWM")
				b.ReportMetric(peak, "peak-MiB")
				if peak > floodCeilingMiB {
					b.Errorf("the process grew to %.0f MiB", peak)
				}
				node.Kill()
			}
		})
	}
}

func procFile(t testing.TB, pid int, name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	if runtime.GOOS != "linux" {
		t.Skip("this needs Linux")
	} else if err != nil {
		t.Fatalf("the server has ended: %v", err)
	}
	return string(text)
}

// awaitRest waits until a process has all but stopped using the processor. A member's heartbeats never stop.
// The bound is on the process's own time, since a flood may be seconds of work for a machine that has other work too.
func awaitRest(t testing.TB, pid int) {
	const polls, idleTicks, tick = 20, 3, 10 * time.Millisecond
	for ticks := []int{usedTicks(t, pid)}; ; time.Sleep(2 * tick) {
		used := usedTicks(t, pid)
		if len(ticks) >= polls && used-ticks[len(ticks)-polls] <= idleTicks {
			return
		}
		if worked := time.Duration(used-ticks[0]) * tick; worked > testcluster.Patience {
			t.Fatalf("the server has worked for %v, and does not rest", worked)
		}
		ticks = append(ticks, used)
	}
}

// usedTicks is the processor time of a process.
func usedTicks(t testing.TB, pid int) int {
	times := strings.Fields(procFile(t, pid, "stat"))
	user, _ := strconv.Atoi(times[13])
	system, _ := strconv.Atoi(times[14])
	return user + system
}

// statusMiB reads a size from a process's status.
func statusMiB(t testing.TB, pid int, field string) float64 {
	_, rest, _ := strings.Cut(procFile(t, pid, "status"), field+":")
	kib, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	if err != nil {
		t.Fatal(err)
	}
	return kib / 1024
}
