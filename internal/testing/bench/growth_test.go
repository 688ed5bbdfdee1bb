package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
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
	fmt.Printf("\nCPU seconds of three new nodes, until they are quiet again; 50 clients, depth 16\n\n")
	fmt.Printf("| Case | For %d | For %d | Ratio | Goal, at most |\n|---|--:|--:|--:|--:|\n", few, factor*few)
	for _, c := range cases {
		small, large := c.cpuSecondsFor(b, few), c.cpuSecondsFor(b, factor*few)
		fmt.Printf("| %s | %.2f | %.2f | %.1f | %d |\n", c.name, small, large, large/small, goal)
	}
}

func (c growthCase) cpuSecondsFor(b *testing.B, requests int) (seconds float64) {
	within(b, func(s *scope) {
		_, t := clusterWith(s, c.rule)
		before := cpuSeconds(t.processes)
		load{c.command, 16, requests, c.keys}.run(b, t)
		after := awaitQuiet(b, t.processes, longTime)
		// The wait ended with an idle window. A second one shows how much of the CPU time that added.
		idle := awaitQuiet(b, t.processes, longTime) - after
		seconds = after - before - idle
	})
	return seconds
}

// awaitQuiet waits until some nodes have finished what a load left them to do, such as flushes and
// snapshots. It returns their cpuSeconds at the end of the wait.
func awaitQuiet(b *testing.B, processes []*testcluster.Process, patience time.Duration) float64 {
	const (
		// window must outlast the store's delay before a flush.
		window = 2 * time.Second
		// idleSeconds is the most CPU time that idle nodes use in a window. Heartbeats take about half of it.
		idleSeconds = 0.14
	)
	type sample struct {
		at  time.Time
		cpu float64
	}
	// recent reaches back to the earliest sample since which the nodes have used no more than idleSeconds.
	var recent []sample
	await(b, "the nodes to fall quiet", patience, func() error {
		cpu := cpuSeconds(processes)
		recent = append(recent, sample{time.Now(), cpu})
		for cpu-recent[0].cpu > idleSeconds {
			recent = recent[1:]
		}
		if time.Since(recent[0].at) < window {
			return fmt.Errorf("they have used %.0f CPU seconds, and go on", cpu)
		}
		return nil
	})
	return recent[len(recent)-1].cpu
}
