package bench

import (
	"fmt"
	"slices"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// BenchmarkReleased runs the throughput cases against the working tree and the
// latest release. It is apart from BenchmarkThroughput because the heartbeats of
// a second cluster would take processor time from the peers.
func BenchmarkReleased(b *testing.B) {
	released, err := testcluster.BuildReleased(b)
	if err != nil {
		// go test shows the reason for a skip only with -v.
		fmt.Printf("\nThe comparison with the latest release is left out, since %v\n", err)
		b.SkipNow()
	}
	unreleased := testcluster.BuildUnreleased(b)
	fmt.Printf("\nThe working tree against the latest release; the median of %d rounds; above 1 is faster\n\n", *rounds)
	fmt.Println("| Case | Now/s | Released/s | Ratio | Least and most | CPU ns per ID (released) |")
	fmt.Println("|---|--:|--:|--:|--:|--:|")
	for _, c := range chosenCases() {
		runs := inTurns(b, c, func(s *scope) []contender {
			return []contender{{c.startCluster(s, unreleased), c.load}, {c.startCluster(s, released), c.load}}
		})
		// The runs of one round are close in time, so their ratio is spared the machine's drift.
		var ratios []float64
		for round, m := range runs[0] {
			ratios = append(ratios, m.perSecond/runs[1][round].perSecond)
		}
		now, then := medianOf(runs[0]), medianOf(runs[1])
		fmt.Printf("| %s | %.0f | %.0f | %.2f | %.2f to %.2f | %.0f (%.0f) |\n", c.name, now.perSecond, then.perSecond,
			median(ratios), slices.Min(ratios), slices.Max(ratios), now.cpuNs, then.cpuNs)
	}
}
