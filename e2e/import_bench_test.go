package e2e

import (
	"os/exec"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// BenchmarkImportMillionKeys times the whole command, through a follower of a new
// three-node cluster. Run it with -benchtime 1x.
func BenchmarkImportMillionKeys(b *testing.B) {
	const keys = 1_000_000
	b.StopTimer()
	export := largeExport(b, keys)
	for range b.N {
		cluster := testcluster.Start(b, 3, testcluster.Options{})
		follower := cluster.Follower()
		cmd := exec.CommandContext(b.Context(), testcluster.Incrd(b), importArgs(follower, export)...)
		cmd.Env = testcluster.Env()

		b.StartTimer()
		out, err := cmd.CombinedOutput()
		b.StopTimer()

		if err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
		if n, err := follower.Client().DBSize(b.Context()).Result(); n != keys {
			b.Fatalf("the cluster has %d keys: %v", n, err)
		}
		for _, node := range cluster.Nodes {
			node.Kill()
		}
	}
	b.ReportMetric(keys*float64(b.N)/b.Elapsed().Seconds(), "keys/s")
}
