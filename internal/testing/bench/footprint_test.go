package bench

import (
	"bufio"
	"fmt"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// peakHeapMB samples the heaps of some nodes, garbage included, while work runs. It returns the largest.
func peakHeapMB(work func(), nodes ...*testcluster.Node) float64 {
	var peak float64
	stop := repeat(50*time.Millisecond, func() {
		for _, n := range nodes {
			info, _ := n.Info()
			heap, _ := strconv.ParseFloat(info["used_memory"], 64)
			peak = max(peak, heap/1e6)
		}
	})
	defer stop()
	work()
	stop()
	return peak
}

func BenchmarkIdle(b *testing.B) {
	const clients, settling, watched = 10_000, 10 * time.Second, 10 * time.Second
	cluster := testcluster.Start(b, 3, testcluster.Options{Flags: []string{"--max-clients", strconv.Itoa(clients + 100)}})
	leader := cluster.Leader()
	residentMB := func(u testcluster.Usage) float64 { return float64(u.Resident) / 1e6 }
	before := used(residentMB, leader.Process)
	for range clients {
		conn, err := net.Dial("tcp", leader.Addr)
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { _ = conn.Close() })
		_, _ = conn.Write([]byte("*2\r\n$4\r\nINCR\r\n$1\r\nk\r\n")) // the read reports any failure
		if reply, err := bufio.NewReaderSize(conn, 16).ReadString('\n'); err != nil || reply[0] != ':' {
			b.Fatal(reply, err)
		}
	}
	fmt.Printf("\n%d idle connections, after one INCR each: %.0f MB\n", clients, used(residentMB, leader.Process)-before)

	written := func(u testcluster.Usage) float64 { return float64(u.Written) }
	time.Sleep(settling)
	processes := clusterTarget(cluster, leader).processes
	bytes, cpu := used(written, processes...), cpuSeconds(processes)
	time.Sleep(watched)
	fmt.Printf("an idle cluster, over %v: %.0f bytes written, %.1f%% of a core\n",
		watched, used(written, processes...)-bytes, 100*(cpuSeconds(processes)-cpu)/watched.Seconds())
}
