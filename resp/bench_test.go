package resp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/resp/internal/wire"
)

// BenchmarkPipeline measures a whole pipeline over loopback, from the client's
// write to its last reply. The client allocates nothing, so what is reported is the server's.
func BenchmarkPipeline(b *testing.B) {
	for _, tc := range []struct {
		name     string
		commands []string
	}{
		{"INCR", []string{"INCR order"}},
		{"INCRBY", []string{"INCRBY order 1"}},
		{"SNOWFLAKE", []string{"SNOWFLAKE"}},
		{"INCR+EXPIRE", []string{"INCR order", "EXPIRE order 86400"}},
	} {
		for _, depth := range []int{1, 16, 256} {
			b.Run(fmt.Sprintf("%s/depth=%d", tc.name, depth), func(b *testing.B) {
				listener := loopback(b)
				stopAtEnd(b, Serve(listener, nodeConfig(b)))
				c := resptest.Dial(b, listener.Addr().String())
				c.Expect("INCR order", ":1")
				var round string
				for _, command := range tc.commands {
					round += resptest.Encode(resptest.Words(command)...)
				}
				request, replies := []byte(strings.Repeat(round, depth)), make([]byte, wire.ChunkBytes)
				b.ReportAllocs()
				for b.Loop() {
					exchange(b, c, request, replies, depth*len(tc.commands))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*depth), "ns/ID")
			})
		}
	}
}

// exchange sends a request and reads count integer replies.
func exchange(b *testing.B, c *resptest.Conn, request, buffer []byte, count int) {
	if _, err := c.Write(request); err != nil {
		b.Fatal(err)
	}
	for count > 0 {
		n, err := c.Read(buffer)
		if err != nil {
			b.Fatal(err)
		}
		for _, char := range buffer[:n] {
			switch char {
			case '\n':
				count--
			case '-':
				b.Fatalf("got %q", buffer[:n])
			}
		}
	}
}
