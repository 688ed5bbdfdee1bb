package client_test

import (
	"testing"
	"time"

	"github.com/incrd/incrd/client"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/snowflake"
)

func clusterClient(b *testing.B) *client.Client {
	var opts client.Options
	cluster := testcluster.Start(b, 3, testcluster.Options{})
	makePool(b, cluster.Leader(), "events")
	for _, node := range cluster.Nodes {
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

// BenchmarkGenerator first spends the burst that may run ahead of the clock. So
// it measures the lasting rate, of which the layout allows 4,096,000 a second.
func BenchmarkGenerator(b *testing.B) {
	g := clusterClient(b).NewGenerator("events")
	var last int64
	for limit := time.Now().Add(5 * time.Second); time.Now().Before(limit); {
		for range 1000 {
			last = generate(b, g)
		}
		if parts, _ := snowflake.Presets()["twitter"].Decode(last); time.Until(time.UnixMilli(parts.TimestampMs)) >= snowflake.MaxLead*98/100 {
			break
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		id := generate(b, g)
		if id <= last {
			b.Fatalf("after %d came %d", last, id)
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
