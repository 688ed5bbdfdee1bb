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
	name string
	load
	// goal is the least ratio to the faster peer that incrd should reach.
	goal float64
	// peerCommand is what the peers run, if they lack the command.
	peerCommand          string
	viaFollower, gapless bool
}

var throughputCases = []throughputCase{
	{name: "INCR, depth 1", load: load{"INCR userId", 1, 200_000, 0}, goal: 0.95},
	{name: "INCR, depth 16", load: load{"INCR userId", 16, 2_000_000, 0}, goal: 0.85},
	{name: "INCR, depth 128", load: load{"INCR userId", 128, 8_000_000, 0}, goal: 2.4},
	{name: "INCRBY k 1, depth 128", load: load{"INCRBY userId 1", 128, 8_000_000, 0}, goal: 2},
	{name: "10,000 active keys, depth 128", load: load{"INCR k:__rand_int__", 128, 8_000_000, 10_000}, goal: 2},
	{name: "200,000 active keys, depth 128", load: load{"INCR k:__rand_int__", 128, 6_000_000, 200_000}, goal: 1},
	{name: "a million active keys, depth 128", load: load{"INCR k:__rand_int__", 128, 6_000_000, 1_000_000}, goal: 0.5},
	{name: "via a follower, depth 128", load: load{"INCR userId", 128, 8_000_000, 0}, goal: 1.5, viaFollower: true},
	{name: "SNOWFLAKE, depth 128", load: load{"SNOWFLAKE", 128, 8_000_000, 0}, goal: 1, peerCommand: "INCR userId"},
	{name: "UUID, depth 128", load: load{"UUID", 128, 8_000_000, 0}, goal: 1, peerCommand: "INCR userId"},
	{name: "INCR and EXPIRE in a script, depth 16", load: load{"EVALSHA userId", 16, 800_000, 0}, goal: 0.7},
	{name: "gapless, depth 1", load: load{"INCR userId", 1, 50_000, 0}, goal: 0.35, gapless: true},
	{name: "gapless, depth 16", load: load{"INCR userId", 16, 600_000, 0}, goal: 0.7, gapless: true},
	{name: "a million new keys, depth 16", load: load{"INCR k:__rand_int__", 16, 1_000_000, anyKey}, goal: 0.15},
}

// chosenCases applies -case and -scale.
func chosenCases() (cases []throughputCase) {
	for _, c := range throughputCases {
		if strings.Contains(c.name, *only) {
			c.requests = scaled(c.requests)
			cases = append(cases, c)
		}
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
}

func (c comparison) ratio() float64 { return c.ours.perSecond / c.theirs.perSecond }

func BenchmarkThroughput(b *testing.B) {
	peers := []string{needProgram(b, "redis-server")}
	if valkey := findProgram("valkey-server"); valkey != "" {
		peers = append(peers, valkey)
	}
	fmt.Printf("\n50 clients; the median of %d runs, in turns; CPU is that of all three nodes\n\n", *rounds)
	fmt.Println("| Case | incrd/s | Faster peer | Peer/s | Ratio | Goal | p99 ms (peer's) | CPU ns per ID (peer's) |")
	fmt.Println("|---|--:|---|--:|--:|--:|--:|--:|")
	var all []comparison
	for _, c := range chosenCases() {
		r := compare(b, c, peers)
		fmt.Printf("| %s | %.0f | %s | %.0f | %.2f | %g | %.1f (%.1f) | %.0f (%.0f) |\n", c.name, r.ours.perSecond, r.peer,
			r.theirs.perSecond, r.ratio(), c.goal, r.ours.p99Ms, r.theirs.p99Ms, r.ours.cpuNs, r.theirs.cpuNs)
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
			result.theirs, result.peer = m, describePeer(peer)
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
