package bench

import (
	"fmt"
	"testing"
)

type growthCase struct {
	label
	rule, command string
	keys          int
}

var growthCases = []growthCase{
	{label{"new-keys", "New keys"}, "MODE ordered", "INCR k:__rand_int__", anyKey},
	{label{"ledger-once", "Ledger entries with request IDs"}, ledgerRule, onceCommand, 0},
	{label{"ledger", "Ledger entries by INCR"}, ledgerRule, "INCR invoice", 0},
	{label{"once", "ONCE records without a ledger"}, gaplessRule, onceCommand, 0},
}

// BenchmarkGrowth shows whether a stored row costs more as the store grows.
func BenchmarkGrowth(b *testing.B) {
	const factor, goal = 10, 15
	cases, few := chosen(b, growthCases), scaled(200_000)
	fmt.Printf("\nCPU seconds of three new nodes, with a final snapshot and flush; 50 clients, depth 16\n\n")
	fmt.Printf("| Case | For %d | For %d | Ratio | Goal, at most |\n|---|--:|--:|--:|--:|\n", few, factor*few)
	for _, c := range cases {
		small, large := c.cpuSecondsFor(b, few), c.cpuSecondsFor(b, factor*few)
		fmt.Printf("| %s | %.2f | %.2f | %.1f | %d |\n", c.name, small, large, large/small, goal)
	}
}

func (c growthCase) cpuSecondsFor(b *testing.B, requests int) (seconds float64) {
	within(b, func(s *scope) {
		cluster, t := clusterWith(s, c.rule)
		before := cpuSeconds(t.processes)
		load{c.command, 16, requests, c.keys}.run(b, t)
		// A snapshot ends with a flush, so no work is left for later.
		for _, n := range cluster.Nodes {
			must(b, n.Client().Do(b.Context(), "RAFT.SNAPSHOT").Err())
		}
		seconds = cpuSeconds(t.processes) - before
	})
	return seconds
}
