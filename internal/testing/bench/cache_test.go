package bench

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// BenchmarkCacheLimit shows how speed falls once more keys are active than --cache-keys allows.
func BenchmarkCacheLimit(b *testing.B) {
	const limit = 50_000
	fmt.Printf("\n--cache-keys %d, depth 128, all keys equally busy; the median of %d runs\n\n", limit, *rounds)
	fmt.Println("| Active keys | incrd/s | CPU ns per ID |\n|--:|--:|--:|")
	for _, percent := range []int{100, 110, 150, 200, 400} {
		l := load{"INCR k:__rand_int__", 128, scaled(500_000), limit * percent / 100}
		runs := inTurns(b, throughputCase{}, func(s *scope) []contender {
			cluster := testcluster.Start(s, 3, testcluster.Options{Flags: []string{"--cache-keys", strconv.Itoa(limit)}})
			return []contender{{clusterTarget(cluster, cluster.Leader()), l}}
		})
		m := medianOf(runs[0])
		fmt.Printf("| %d | %.0f | %.0f |\n", l.keys, m.perSecond, m.cpuNs)
	}
}
