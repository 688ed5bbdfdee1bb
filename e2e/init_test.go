package e2e

import (
	"os/exec"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestInitFoundsOneClusterOnce(t *testing.T) {
	t.Parallel()
	c := testcluster.New(t, 3, unhurried)
	first, last := c.Nodes[0].Start(), c.Nodes[2]
	c.Nodes[1].Start()
	initArgs := []string{"init", "--addr", first.Addr}
	failsInOneLine(t, initArgs, "cannot reach "+last.PeerAddr, "start every node")
	failsInOneLine(t, []string{"status", "--addr", first.Addr}, "in no cluster yet", "incrd init")

	last.Name = first.Name
	last.Start()
	failsInOneLine(t, initArgs, `two nodes are named "n1"`, "--name")
	last.Stop()
	last.Name = "n3"
	last.Start()
	for _, node := range c.Nodes {
		node.AwaitInfo("raft_role", "waiting")
	}

	var logs [3]testcluster.Log
	var inits []*testcluster.Process
	for i, node := range c.Nodes {
		cmd := exec.Command(testcluster.Incrd(t), "init", "--addr", node.Addr)
		cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
		inits = append(inits, testcluster.Spawn(t, cmd, &logs[i]))
	}
	for i, process := range inits {
		if process.Wait() != 0 || logs[i].String() != logs[0].String() {
			t.Fatalf("inits at the same time disagree:\n%s%s", &logs[0], &logs[i])
		}
	}
	mentions(t, logs[0].String(), "is ready; voters: 3")
	expect(t, last.Client(), "INCR orders", "1")
	if again := testcluster.MustCLI(t, initArgs...); again != logs[0].String() {
		t.Fatalf("a rerun printed %q after %q", again, &logs[0])
	}
	expect(t, first.Client(), "INCR orders", "2")
}

func TestWipedMajorityNeverStartsAgainFromOne(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, brisk)
	survivor := c.Follower()
	number(t, survivor.Client(), "INCR orders")
	for _, node := range c.Others(survivor) {
		node.Kill()
		node.Wipe()
	}
	wiped := c.Others(survivor)
	for _, node := range wiped {
		node.Start()
	}
	survivor.AwaitInfo("raft_leader", "")
	for _, node := range c.Nodes {
		failsInOneLine(t, []string{"init", "--addr", node.Addr}, "only some nodes belong to a cluster", "incrd restore")
	}
	mentions(t, do(t, wiped[0].Client(), "INCR orders"), "LOADING")
	wiped[1].AwaitLog("run incrd restore if their data is lost")
	mentions(t, mustFailStatus(t, survivor), "unreachable", "has no leader")

	survivor.Stop()
	failsInOneLine(t, []string{"init", "--addr", wiped[0].Addr}, "cannot reach "+survivor.PeerAddr)
	for _, node := range wiped {
		node.AwaitInfo("raft_role", "waiting")
	}
	survivor.Join = nil
	refusesToStart(t, survivor, "member of a larger cluster", "--join")
}

func mustFailStatus(t *testing.T, node *testcluster.Node) string {
	t.Helper()
	out, ok := testcluster.CLI(t, "status", "--addr", node.Addr)
	if ok {
		t.Fatalf("status succeeded:\n%s", out)
	}
	return out
}

func TestJoinThatReachesAnotherClusterIsRefused(t *testing.T) {
	t.Parallel()
	other := testcluster.Start(t, 1, brisk).Nodes[0]
	node := testcluster.Alone(t, brisk)
	expect(t, node.Client(), "INCR orders", "1")
	node.Stop()
	node.Join = []string{node.PeerAddr, other.PeerAddr}
	refusesToStart(t, node, other.PeerAddr+" belongs to cluster", "correct --join")
	awaitVoters(t, other)

	// The same holds if the other cluster only shows up later.
	other.Stop()
	node.Start()
	other.Start()
	endsRefusing(t, node, other.PeerAddr+" belongs to cluster", "correct --join")

	node.Join = nil
	expect(t, node.Start().Client(), "INCR orders", "2")
}
