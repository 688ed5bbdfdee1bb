package client_test

import (
	"testing"

	"github.com/incrd/incrd/client"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func clusterClient(b *testing.B) *client.Client {
	var opts client.Options
	for _, node := range testcluster.Start(b, 3, testcluster.Options{}).Nodes {
		opts.Addrs = append(opts.Addrs, node.Addr)
	}
	return connect(b, opts)
}

// BenchmarkNext starts cold, so its time includes every wait for a range.
func BenchmarkNext(b *testing.B) {
	counter, ctx := clusterClient(b).NewCounter("orders"), b.Context()
	b.ReportAllocs()
	var last int64
	for b.Loop() {
		id, err := counter.Next(ctx)
		if err != nil || id <= last {
			b.Fatalf("after %d came %d, %v", last, id, err)
		}
		last = id
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "IDs/s")
}

func BenchmarkSnowflakes(b *testing.B) {
	const batch = 1000
	c := clusterClient(b)
	for b.Loop() {
		if ids, err := c.Snowflakes(b.Context(), "", batch); len(ids) != batch {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N)*batch/b.Elapsed().Seconds(), "IDs/s")
}
