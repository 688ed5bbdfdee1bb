package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/raftnode"
)

func TestRollingRestartSkipsNoNumber(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, unhurried)
	stream := streamOrders(t, c.Nodes...)
	leader := c.Leader()
	for _, node := range append(c.Others(leader), leader) {
		stream.flowsPastRestart(c, node)
	}
	// The worst order stops the leader every time.
	for range 3 {
		stream.flowsPastRestart(c, c.Leader())
	}
	stream.endsUnbroken()
}

func TestClusterGrowsAndShrinksUnderLoad(t *testing.T) {
	t.Parallel()
	c := testcluster.New(t, 3, unhurried)
	first, join := c.Nodes[0], c.Nodes[0].Join
	first.Join = nil
	stream := streamOrders(t, first.Start())
	first.Stop()
	first.Join = join
	for _, node := range c.Nodes {
		node.Start()
	}
	awaitVoters(t, c.Nodes...)
	stream.flowsThrough(first)

	fourth, fifth := enlist(t, c, "n4"), enlist(t, c, "n5")
	awaitVoters(t, c.Nodes...)
	stream.flowsThrough(first)

	// One of the two that leave is the leader, and is itself asked to remove itself.
	mentions(t, testcluster.MustCLI(t, "transfer", "n4", "--addr", first.Addr), "n4 leads")
	for _, node := range []*testcluster.Node{fourth, fifth} {
		mentions(t, testcluster.MustCLI(t, "remove", node.Name, "--addr", node.Addr), "removed "+node.Name)
		endsRefusing(t, node, "has been removed", "empty its data folder")
		c.Nodes = c.Others(node)
		awaitVoters(t, c.Nodes...)
		stream.flowsThrough(first)
	}
	stream.endsUnbroken()

	refusesToStart(t, fifth, "has been removed", "empty its data folder")
	fifth.Join = nil
	refusesToStart(t, fifth, "member of a larger cluster")
	awaitVoters(t, c.Nodes...)
	fourth.Wipe()
	awaitVoters(t, append(c.Nodes, fourth.Start())...)
}

func TestWipedLeaderIsReplacedBySnapshot(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, testcluster.Options{Flags: append([]string{"--snapshot-entries", "1000"}, unhurried.Flags...)})
	old := c.Leader()
	before := awaitVoters(t, old, c.Others(old)[0], c.Others(old)[1])
	// More entries than a snapshot leaves in the log.
	client := old.Client()
	for i := range 260 {
		expect(t, client, fmt.Sprintf("SET key%d %d", i, i), "OK")
	}
	for _, node := range c.Others(old) {
		expect(t, node.Client(), "RAFT.SNAPSHOT", "OK")
	}
	stream := streamOrders(t, c.Others(old)...)
	old.Kill()
	old.Wipe()
	old.Start()
	after := awaitVoters(t, old, c.Others(old)[0], c.Others(old)[1])
	if after.Cluster != before.Cluster || after.Node == before.Node {
		t.Fatalf("want a new node in the same cluster, got %+v after %+v", after, before)
	}
	if received, _ := os.ReadDir(filepath.Join(old.Dir, "snapshots")); len(received) == 0 {
		t.Fatal("it did not catch up from a snapshot")
	}
	// As leader it serves from its own copy.
	mentions(t, testcluster.MustCLI(t, "transfer", old.Name, "--addr", old.Addr), old.Name+" leads")
	expect(t, old.Client(), "MGET key0 key259", "[0 259]")
	stream.flowsThrough(c.Others(old)...)
	stream.endsUnique()
}

func TestStatusTransferAndRefusedChanges(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, unhurried)
	leader := c.Leader()
	up, down := c.Others(leader)[0], c.Others(leader)[1]
	row := func(table string, node *testcluster.Node, role string) {
		t.Helper()
		if !regexp.MustCompile(`(?m)^` + node.Name + ` +` + role + ` +yes .* ` + node.PeerAddr + ` `).MatchString(table) {
			t.Fatalf("%s is not shown as %s:\n%s", node.Name, role, table)
		}
	}
	table := testcluster.MustCLI(t, "status", "--addr", up.Addr)
	row(table, leader, "leader")
	row(table, up, "follower")
	var status raftnode.Status
	succeeds(t, json.Unmarshal([]byte(testcluster.MustCLI(t, "status", "--json", "--addr", up.Addr)), &status))
	if m := status.Members; status.Leader != leader.Name || status.Name != up.Name || status.Voters != 3 ||
		len(m) != 3 || m[2].Client != c.Nodes[2].Addr || m[2].Version == "" || m[2].Format == 0 {
		t.Fatalf("status --json: %+v", status)
	}

	expect(t, up.Client(), "INCR orders", "1")
	if out := testcluster.MustCLI(t, "transfer", "--addr", up.Addr); out != up.Name+" leads\n" && out != down.Name+" leads\n" {
		t.Fatalf("transfer away from %s printed %q", leader.Name, out)
	}
	expect(t, up.Client(), "INCR orders", "2")
	for range 2 { // the second time it already leads
		mentions(t, testcluster.MustCLI(t, "transfer", leader.Name, "--addr", up.Addr), leader.Name+" leads")
	}
	expect(t, up.Client(), "INCR orders", "3")

	for _, name := range []string{leader.Name, up.Name} {
		twin := testcluster.NewNode(t, name, unhurried)
		twin.Join = leader.Join
		refusesToStart(t, twin, fmt.Sprintf("the name %q belongs to the member at", name), "another --name")
	}
	awaitVoters(t, c.Nodes...)

	down.Stop()
	row(testcluster.MustCLI(t, "status", "--addr", up.Addr), down, "unreachable")
	leader.AwaitLog(`msg="member is unreachable" name=` + leader.Name + " member=" + down.Name)
	failsInOneLine(t, []string{"transfer", down.Name, "--addr", up.Addr}, down.Name+" is down", "incrd status")
	failsInOneLine(t, []string{"transfer", "nobody", "--addr", up.Addr}, `no member is named "nobody"`)
	failsInOneLine(t, []string{"remove", "nobody", "--addr", up.Addr}, `no member is named "nobody"`)
	for _, node := range []*testcluster.Node{up, leader} {
		failsInOneLine(t, []string{"remove", node.Name, "--addr", up.Addr}, "too few running voters for a quorum")
	}

	// A member that was removed while it was down learns that when it returns.
	testcluster.MustCLI(t, "remove", down.Name, "--addr", up.Addr)
	refusesToStart(t, down, "has been removed")
	awaitVoters(t, leader, up)

	// The last member may stand alone again.
	testcluster.MustCLI(t, "remove", up.Name, "--addr", leader.Addr)
	endsRefusing(t, up, "has been removed")
	failsInOneLine(t, []string{"remove", leader.Name, "--addr", leader.Addr}, "too few running voters")
	leader.Stop()
	leader.Join = nil
	expect(t, leader.Start().Client(), "INCR orders", "4")
}

func TestMembersMoveAndUseHostNames(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, unhurried)
	showsAddresses := func() {
		t.Helper()
		for i, m := range awaitVoters(t, c.Nodes...).Members {
			if node := c.Nodes[i]; m.Peer != node.PeerAddr || m.Client != node.Addr {
				t.Fatalf("%s is at %s and %s, but is shown as %+v", node.Name, node.PeerAddr, node.Addr, m)
			}
		}
	}
	named := func() string { return strings.Replace(testcluster.FreeAddr(t), "127.0.0.1", "localhost", 1) }
	expect(t, c.Nodes[0].Client(), "INCR orders", "1")

	// One moves, and nobody's --join changes. It takes another name too.
	moved := c.Leader()
	moved.Stop()
	moved.Addr, moved.PeerAddr, moved.Name = named(), named(), moved.Name+"-moved"
	moved.Start()
	showsAddresses()
	// Status shows what a member says of itself, and the log's record once it is down.
	testcluster.Eventually(t, "the new name to be on record", func() error {
		if reply := do(t, moved.Client(), "RAFT.TRANSFER "+moved.Name); reply != "OK" {
			return errors.New(reply)
		}
		return nil
	})
	moved.Stop()
	if table := testcluster.MustCLI(t, "status", "--addr", c.Leader().Addr); !regexp.MustCompile(moved.Name + " +unreachable +yes .*" + moved.PeerAddr).MatchString(table) {
		t.Fatalf("the move is not on record:\n%s", table)
	}
	moved.Start()
	showsAddresses()
	mentions(t, testcluster.MustCLI(t, "transfer", moved.Name, "--addr", moved.Addr), moved.Name+" leads")
	expect(t, c.Follower().Client(), "INCR orders", "2")

	// All move while there is no quorum to record it.
	var join []string
	for _, node := range c.Nodes {
		node.Stop()
		node.Addr, node.PeerAddr = named(), named()
		join = append(join, node.PeerAddr)
	}
	for _, node := range c.Nodes {
		node.Join = join
		node.Start()
	}
	showsAddresses()
	expect(t, c.Follower().Client(), "INCR orders", "3")
}
