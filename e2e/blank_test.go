package e2e

import (
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// grownFromOne returns three voters that all have only the first in their --join.
func grownFromOne(t *testing.T) (c *testcluster.Cluster, issued highestIDs) {
	t.Helper()
	c, issued = testcluster.New(t, 3, brisk), highestIDs{}
	first := c.Nodes[0]
	first.Join = nil
	issued.rise(t, first.Start().Client(), "INCR orders")
	first.Stop()
	for _, node := range c.Nodes {
		node.Join = []string{first.PeerAddr}
		node.Start()
	}
	awaitVoters(t, c.Nodes...)
	return c, issued
}

func TestWipedSeedJoinsThroughTheMembersThatCallIt(t *testing.T) {
	t.Parallel()
	c, issued := grownFromOne(t)
	seed := c.Nodes[0]
	before := awaitVoters(t, c.Nodes...)
	for _, initAtOnce := range []bool{true, false} {
		seed.Kill()
		seed.Wipe()
		seed.Start()
		if initAtOnce {
			do(t, seed.Client(), "RAFT.INIT") // it fails unless the others already have a leader
			if info, _ := seed.Info(); info["raft_cluster_id"] != "" && info["raft_cluster_id"] != before.Cluster {
				t.Fatalf("A SECOND CLUSTER WAS FOUNDED: INCR gives %s", do(t, seed.Client(), "INCR orders"))
			}
		}
		if after := awaitVoters(t, c.Nodes...); after.Cluster != before.Cluster {
			t.Fatalf("it is in cluster %s, not %s", after.Cluster, before.Cluster)
		}
		issued.rise(t, seed.Client(), "INCR orders")
	}
}

func TestWipedSeedFoundsNothingWhileAMemberWithoutALeaderCallsIt(t *testing.T) {
	t.Parallel()
	c, issued := grownFromOne(t)
	seed, survivor, absent := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	absent.Kill()
	seed.Kill()
	survivor.AwaitInfo("raft_leader", "")
	seed.Wipe()
	logged := len(seed.Log.String())
	client := seed.Start().Client()
	reply := do(t, client, "RAFT.INIT")
	if reply == "OK" {
		t.Fatalf("A SECOND CLUSTER WAS FOUNDED: INCR gives %s", do(t, client, "INCR orders"))
	}
	mentions(t, reply, "would repeat its IDs", "incrd restore")

	// Nor can another node's init claim it.
	founder := testcluster.NewNode(t, "n4", brisk)
	founder.Join = []string{seed.PeerAddr}
	failsInOneLine(t, []string{"init", "--addr", founder.Start().Addr}, survivor.PeerAddr, "would repeat its IDs")
	founder.Kill()

	loading := do(t, client, "INCR orders")
	mentions(t, loading, "LOADING")
	seed.AwaitLog("no leader; start a majority")
	hints := loading + mustFailStatus(t, seed) + seed.Log.String()[logged:]
	if strings.Contains(hints, "incrd init") {
		t.Fatalf("it points to init:\n%s", hints)
	}

	// It remembers a member that has fallen silent, and says how to make it forget.
	survivor.Kill()
	failsInOneLine(t, []string{"init", "--addr", seed.Addr}, survivor.PeerAddr, "would repeat its IDs", "restart n1")

	survivor.Start()
	absent.Start()
	awaitVoters(t, c.Nodes...)
	issued.rise(t, client, "INCR orders")
}
