package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

const (
	gaplessRule = "MODE gapless"
	ledgerRule  = "MODE gapless LEDGER yes"
	onceCommand = "SEQ.NEXT invoice ONCE __rand_int__"
)

// clusterWith starts three nodes whose keys all have a rule.
func clusterWith(s *scope, rule string) (*testcluster.Cluster, target) {
	cluster := testcluster.Start(s, 3, testcluster.Options{})
	leader := cluster.Leader()
	admin := leader.Client()
	var args []any
	for word := range strings.FieldsSeq("SEQ.RULE SET * " + rule) {
		args = append(args, word)
	}
	testcluster.Eventually(s, "the rule", func() error { return admin.Do(s.Context(), args...).Err() })
	return cluster, clusterTarget(cluster, leader)
}

// printRatio measures two contenders in turns, and prints a row that compares the first with the second.
func printRatio(b *testing.B, name string, goal float64, start func(*scope) []contender) {
	runs := inTurns(b, throughputCase{}, start)
	ours, theirs := medianOf(runs[0]), medianOf(runs[1])
	fmt.Printf("| %s | %.0f | %.0f | %.2f | %g | %.0f (%.0f) |\n",
		name, ours.perSecond, theirs.perSecond, ours.perSecond/theirs.perSecond, goal, ours.cpuNs, theirs.cpuNs)
}

func printRatioHeader(ours, theirs string) {
	fmt.Printf("\n50 clients; the median of %d runs, in turns\n\n", *rounds)
	fmt.Printf("| Case | %s/s | %s/s | Ratio | Goal | CPU ns per ID (the other's) |\n|---|--:|--:|--:|--:|--:|\n", ours, theirs)
}

func BenchmarkLedgerSpeed(b *testing.B) {
	cases := chosenCases(b, []throughputCase{
		{label: label{"ledger-1", "INCR, depth 1"}, load: load{"INCR invoice", 1, 50_000, 0}},
		{label: label{"ledger-16", "INCR, depth 16"}, load: load{"INCR invoice", 16, 400_000, 0}},
		{label: label{"ledger-once-1", "SEQ.NEXT ONCE, depth 1"}, load: load{onceCommand, 1, 30_000, 0}},
		{label: label{"ledger-once-16", "SEQ.NEXT ONCE, depth 16"}, load: load{onceCommand, 16, 150_000, 0}},
	})
	printRatioHeader("With a ledger", "Plain gapless")
	for _, c := range cases {
		printRatio(b, c.name, 0.5, func(s *scope) []contender {
			_, with := clusterWith(s, ledgerRule)
			_, without := clusterWith(s, gaplessRule)
			return []contender{{with, c.load}, {without, c.load}}
		})
	}
}

// BenchmarkLedgerHeap gives each entry a request ID, which costs the most.
func BenchmarkLedgerHeap(b *testing.B) {
	within(b, func(s *scope) {
		cluster, t := clusterWith(s, ledgerRule)
		leader, l := cluster.Leader(), load{onceCommand, 16, scaled(2_010_000), 0}
		term := raftTerm(b, leader)
		var m measurement
		heap := peakHeapMB(func() { m = l.run(b, t) }, cluster.Nodes...)
		entries := l.issued(b, t.addr)
		if last, err := leader.Client().Do(b.Context(), "SEQ.LEDGER", "invoice", "FROM", entries).Slice(); len(last) != 1 {
			b.Fatalf("from position %d, the ledger has %v, %v", entries, last, err)
		}
		fmt.Println("\n| Ledger entries | Seconds to issue | Peak heap of any node, MB | Goal | Elections |\n|--:|--:|--:|--:|--:|")
		fmt.Printf("| %d | %.1f | %.0f | 512 | %d |\n", entries, float64(l.requests)/m.perSecond, heap, raftTerm(b, leader)-term)
	})
}

func BenchmarkCodes(b *testing.B) {
	peer := needProgram(b, "redis-server")
	printRatioHeader("incrd", describePeer(peer)+" INCR")
	printRatio(b, "SEQ.NEXT of {code:10}, depth 128", 0.4, func(s *scope) []contender {
		_, ours := clusterWith(s, "FORMAT {code:10}")
		return []contender{
			{ours, load{"SEQ.NEXT coupon", 128, scaled(4_000_000), 0}},
			{peerTarget(s, peer), load{"INCR coupon", 128, scaled(4_000_000), 0}},
		}
	})
}
