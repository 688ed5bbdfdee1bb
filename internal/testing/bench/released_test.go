package bench

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// onceCase has no counterpart in Redis, so only the release is compared with it.
var onceCase = throughputCase{
	label: label{"once", "SEQ.NEXT ONCE, gapless, depth 16"}, load: load{onceCommand, 16, 200_000, 0}, releasedGoal: 2, gapless: true,
}

// BenchmarkReleased runs the throughput cases and onceCase against the working tree
// and the latest release. It is apart from BenchmarkThroughput because the heartbeats of
// a second cluster would take processor time from the peers.
func BenchmarkReleased(b *testing.B) {
	cases := chosenCases(b, append(slices.Clone(throughputCases), onceCase))
	released, err := testcluster.BuildReleased(b)
	if err != nil {
		// go test shows the reason for a skip only with -v.
		fmt.Printf("\nThe comparison with the latest release is left out, since %v\n", err)
		b.SkipNow()
	}
	unreleased := testcluster.BuildUnreleased(b)
	fmt.Printf("\nThe working tree against the latest release; the median of %d rounds; above 1 is faster\n\n", *rounds)
	fmt.Println("| Case | Now/s | Released/s | Ratio | Least and most | Goal | CPU ns per ID (released) |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	for _, c := range cases {
		runs := inTurns(b, c, func(s *scope) []contender {
			return []contender{{c.startCluster(s, unreleased), c.load}, {c.startCluster(s, released), c.load}}
		})
		now, then := medianOf(runs[0]), medianOf(runs[1])
		fmt.Printf("| %s | %.0f | %.0f | %s | %g | %.0f (%.0f) |\n", c.name, now.perSecond, then.perSecond,
			ratiosOf(runs[0], runs[1]).cells(), cmp.Or(c.releasedGoal, 1), now.cpuNs, then.cpuNs)
	}
}
