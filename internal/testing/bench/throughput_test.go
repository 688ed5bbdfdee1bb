package bench

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

type throughputCase struct {
	label
	load
	// goal is the least ratio to the faster peer that incrd should reach.
	goal float64
	// releasedGoal is the least ratio to the latest release, if a tie is not enough.
	releasedGoal float64
	// peerCommand is what the peers run, if they lack the command.
	peerCommand          string
	viaFollower, gapless bool
}

var throughputCases = []throughputCase{
	{label: label{"depth-1", "INCR, depth 1"}, load: load{"INCR userId", 1, 200_000, 0}, goal: 0.95},
	{label: label{"depth-16", "INCR, depth 16"}, load: load{"INCR userId", 16, 2_000_000, 0}, goal: 0.85},
	{label: label{"one-key", "INCR, depth 128"}, load: load{"INCR userId", 128, 8_000_000, 0}, goal: 2.4},
	{label: label{"incrby", "INCRBY k 1, depth 128"}, load: load{"INCRBY userId 1", 128, 8_000_000, 0}, goal: 2},
	{label: label{"10k-active", "10,000 active keys, depth 128"}, load: load{"INCR k:__rand_int__", 128, 8_000_000, 10_000}, goal: 2},
	{label: label{"200k-active", "200,000 active keys, depth 128"}, load: load{"INCR k:__rand_int__", 128, 6_000_000, 200_000}, goal: 1},
	{label: label{"million-active", "a million active keys, depth 128"}, load: load{"INCR k:__rand_int__", 128, 6_000_000, 1_000_000}, goal: 1.2},
	{label: label{"follower", "via a follower, depth 128"}, load: load{"INCR userId", 128, 8_000_000, 0}, goal: 1.5, viaFollower: true},
	{label: label{"snowflake", "SNOWFLAKE, depth 128"}, load: load{"SNOWFLAKE", 128, 8_000_000, 0}, goal: 1, peerCommand: "INCR userId"},
	{label: label{"uuid", "UUID, depth 128"}, load: load{"UUID", 128, 8_000_000, 0}, goal: 1, peerCommand: "INCR userId"},
	{label: label{"script", "INCR and EXPIRE in a script, depth 16"}, load: load{"EVALSHA userId", 16, 800_000, 0}, goal: 0.7},
	{label: label{"gapless-1", "gapless, depth 1"}, load: load{"INCR userId", 1, 50_000, 0}, goal: 0.35, gapless: true},
	{label: label{"gapless-16", "gapless, depth 16"}, load: load{"INCR userId", 16, 600_000, 0}, goal: 0.7, gapless: true},
	{label: label{"million-gapless", "a million gapless keys, depth 16"}, load: load{"INCR k:__rand_int__", 16, 2_000_000, 1_000_000}, goal: 0.5, gapless: true},
	{label: label{"new-keys", "a million new keys, depth 16"}, load: load{"INCR k:__rand_int__", 16, 1_000_000, anyKey}, goal: 0.3},
}

// chosenCases applies -case and -scale.
func chosenCases(b *testing.B, all []throughputCase) (cases []throughputCase) {
	for _, c := range chosen(b, all) {
		c.requests = scaled(c.requests)
		cases = append(cases, c)
	}
	return cases
}

// startCluster starts three nodes of a binary, set up for the case.
func (c throughputCase) startCluster(s *scope, binary string) target {
	cluster := testcluster.Start(s, 3, testcluster.Options{Binary: binary})
	via := cluster.Leader()
	if c.viaFollower {
		via = cluster.Follower()
	}
	if c.gapless {
		if err := via.Client().Do(s.Context(), "SEQ.RULE", "SET", "*", "MODE", "gapless").Err(); err != nil {
			s.Fatal(err)
		}
	}
	t := clusterTarget(cluster, via)
	t.leases = !c.gapless
	return t
}

type comparison struct {
	throughputCase
	ours, theirs measurement
	peer         string
	ratios       ratios
}

func (c comparison) ratio() float64 { return median(c.ratios) }

func BenchmarkThroughput(b *testing.B) {
	cases := chosenCases(b, throughputCases)
	peers := []string{needProgram(b, "redis-server")}
	if valkey := findProgram("valkey-server"); valkey != "" {
		peers = append(peers, valkey)
	}
	fmt.Printf("\n50 clients; the median of %d runs, in turns; CPU is that of all three nodes\n\n", *rounds)
	fmt.Println("| Case | incrd/s | Faster peer | Peer/s | Ratio | Least and most | Goal | p99 ms (peer's) | CPU ns per ID (peer's) |")
	fmt.Println("|---|--:|---|--:|--:|--:|--:|--:|--:|")
	var all []comparison
	for _, c := range cases {
		r := compare(b, c, peers)
		fmt.Printf("| %s | %.0f | %s | %.0f | %s | %g | %.1f (%.1f) | %.0f (%.0f) |\n", c.name, r.ours.perSecond, r.peer,
			r.theirs.perSecond, r.ratios.cells(), c.goal, r.ours.p99Ms, r.theirs.p99Ms, r.ours.cpuNs, r.theirs.cpuNs)
		all = append(all, r)
	}
	if *plotFile != "" {
		writePlot(b, all)
	}
}

// compare runs a case against incrd and each peer in turns.
func compare(b *testing.B, c throughputCase, peers []string) comparison {
	theirLoad := c.load
	theirLoad.command = cmp.Or(c.peerCommand, c.command)
	var flags []string
	if c.gapless {
		flags = []string{"--appendonly", "yes", "--appendfsync", "always"}
	}
	runs := inTurns(b, c, func(s *scope) []contender {
		all := []contender{{c.startCluster(s, testcluster.Incrd(s)), c.load}}
		for _, peer := range peers {
			all = append(all, contender{peerTarget(s, peer, flags...), theirLoad})
		}
		return all
	})
	result := comparison{throughputCase: c, ours: medianOf(runs[0])}
	for i, peer := range peers {
		if m := medianOf(runs[1+i]); m.perSecond > result.theirs.perSecond {
			result.theirs, result.peer, result.ratios = m, describePeer(peer), ratiosOf(runs[0], runs[1+i])
		}
	}
	if c.gapless {
		result.peer += ", fsync always"
	}
	return result
}

func describePeer(binary string) string {
	out, _ := exec.Command(binary, "--version").Output()
	name, _, _ := strings.Cut(filepath.Base(binary), "-")
	return name + " " + regexp.MustCompile(`\d+\.\d+`).FindString(string(out))
}
