package bench

import (
	"bytes"
	"fmt"
	"net"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

const (
	httpClients  = 50
	httpRequests = 200_000
	httpGoal     = 0.7
	httpSecret   = "the-benchmark's-token"
)

type httpCase struct {
	label
	headers string
}

var httpCases = []httpCase{
	{label{"http", "POST /v1/counters/k/next"}, ""},
	{label{"http-token", "The same with a token"}, "Authorization: Bearer " + httpSecret + "\r\n"},
}

// BenchmarkHTTP sends the same requests to a cluster's leader and to a bare net/http handler, in turns.
func BenchmarkHTTP(b *testing.B) {
	cases, requests := chosen(b, httpCases), max(scaled(httpRequests), 1)
	cluster := testcluster.Start(b, 3, testcluster.Options{})
	leader := cluster.Leader()
	client := leader.Client()
	must(b, client.Do(b.Context(), "SEQ.TOKEN", "ADD", httpSecret, "k", "NAME", "bench").Err())
	ours := clusterTarget(cluster, leader)
	ours.addr = leader.HTTPAddr
	targets := []target{ours, bareHTTPTarget(b)}

	fmt.Printf("\n%d clients; the median of %d runs, in turns; CPU is that of all three nodes\n\n", httpClients, *rounds)
	fmt.Println("| Case | incrd/s | Bare net/http/s | Ratio | Least and most | Goal | CPU ns per request (bare) |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	for _, c := range cases {
		must(b, client.Do(b.Context(), "SEQ.RAISE", "k", 0).Err())
		before, err := client.Get(b.Context(), "k").Int()
		must(b, err)
		var runs [2][]measurement
		for round := range *rounds + 1 { // the first round does not count
			for turn := range targets {
				i := (round + turn) % len(targets)
				if m := c.measure(b, targets[i], requests); round > 0 {
					runs[i] = append(runs[i], m)
				}
			}
		}
		if after, err := client.Get(b.Context(), "k").Int(); err != nil || after-before < requests*(*rounds+1) {
			b.Fatalf("the counter went from %d to %d: %v", before, after, err)
		}
		incrd, bare := medianOf(runs[0]), medianOf(runs[1])
		fmt.Printf("| %s | %.0f | %.0f | %s | %g | %.0f (%.0f) |\n",
			c.name, incrd.perSecond, bare.perSecond, ratiosOf(runs[0], runs[1]).cells(), httpGoal, incrd.cpuNs, bare.cpuNs)
	}
}

func bareHTTPTarget(b *testing.B) target {
	addr := testcluster.FreeAddr(b)
	process := testcluster.Spawn(b, exec.Command(testcluster.Build(b, "internal/testing/bench/barehttp"), addr), new(testcluster.Log))
	testcluster.Eventually(b, "the bare handler", func() error {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return target{addr: addr, processes: []*testcluster.Process{process}}
}

// measure sends requests one at a time on each connection. It uses wires, since net/http's client costs more than the
// server and would hide the difference.
func (c httpCase) measure(b *testing.B, t target, requests int) measurement {
	request := []byte("POST /v1/counters/k/next HTTP/1.1\r\nHost: " + t.addr + "\r\nContent-Length: 0\r\n" + c.headers + "\r\n")
	var sent atomic.Int64
	cpu, began := cpuSeconds(t.processes), time.Now()
	must(b, overWires(t.addr, httpClients, func(w *wire) error {
		err := w.conn.SetDeadline(time.Now().Add(longTime))
		for err == nil && sent.Add(1) <= int64(requests) {
			err = w.post(request)
		}
		return err
	}))
	return measurement{perSecond: float64(requests) / time.Since(began).Seconds(), cpuNs: (cpuSeconds(t.processes) - cpu) * 1e9 / float64(requests)}
}

// post sends a request, and fails unless the reply is a success. A reply ends with its first } and a newline.
func (w *wire) post(request []byte) error {
	if _, err := w.conn.Write(request); err != nil {
		return err
	}
	if reply, err := w.replies.ReadSlice('}'); err != nil {
		return err
	} else if !bytes.HasPrefix(reply, []byte("HTTP/1.1 200 ")) {
		return fmt.Errorf("the reply is %q", reply)
	}
	_, err := w.replies.Discard(1)
	return err
}
