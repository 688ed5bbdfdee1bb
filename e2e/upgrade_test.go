package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A rollout is a cluster under load whose nodes change their releases.
type rollout struct {
	t       *testing.T
	cluster *testcluster.Cluster
	load    *drainedLoad
	first   release
	runs    map[*testcluster.Node]release
}

func startRollout(t *testing.T, first release) *rollout {
	t.Helper()
	r := &rollout{t: t, cluster: testcluster.Start(t, 3, first.with(unhurried)), first: first, runs: map[*testcluster.Node]release{}}
	for _, node := range r.cluster.Nodes {
		r.runs[node] = first
	}
	awaitVoters(t, r.cluster.Nodes...)
	r.load = startDrainedLoad(t, r.cluster.Nodes...)
	return r
}

// restart follows the runbook for one node.
func (r *rollout) restart(node *testcluster.Node, with release) {
	r.t.Helper()
	r.load.drain(node)
	node.Stop()
	r.load.flows()
	node.Options, r.runs[node] = with.with(unhurried), with
	awaitWeb(r.t, node.Start(), "GET /readyz", http.StatusOK)
	r.load.admit(node)
	r.load.flows()
}

// lead has a node lead the traffic of all.
func (r *rollout) lead(node *testcluster.Node) {
	r.t.Helper()
	makeLeader(r.t, node)
	r.load.flows()
}

func makeLeader(t *testing.T, node *testcluster.Node) {
	t.Helper()
	expect(t, node.Client(), "RAFT.TRANSFER "+node.Name, "OK")
	node.AwaitInfo("raft_role", "leader")
}

// isHeldBackBy requires every node to refuse what the older release lacks, and those that
// know of it to name the members to upgrade.
func (r *rollout) isHeldBackBy(names string) {
	r.t.Helper()
	lacked := r.first.lacks(r.t)
	for node, runs := range r.runs {
		client := node.Client()
		if runs.binary != testcluster.Incrd(r.t) {
			mentions(r.t, do(r.t, client, lacked.setRule), lacked.unknown)
			continue
		}
		// For a moment, a node may take a member that has just restarted for unreachable.
		testcluster.Eventually(r.t, node.Name+" to name "+names, func() error {
			reply := do(r.t, client, lacked.setRule)
			mentions(r.t, reply, "REFUSED this command needs data format "+formatText(r.first.announces+1))
			if !strings.HasSuffix(reply, "; upgrade "+names) {
				return errors.New(reply)
			}
			return nil
		})
		r.reports(node, r.first.announces)
	}
}

// reports requires a node's status to have the active format, and what each member announces.
func (r *rollout) reports(node *testcluster.Node, active dataformat.Version) {
	r.t.Helper()
	awaitFormat(active, node)
	status := awaitVoters(r.t, append([]*testcluster.Node{node}, r.cluster.Others(node)...)...)
	if status.Format != uint64(active) {
		r.t.Fatalf("%s has format %d in its status, want %d", node.Name, status.Format, active)
	}
	for i, member := range r.cluster.Nodes {
		runs, row := r.runs[member], status.Members[i]
		if row.Format != uint64(runs.announces) || (row.Version == testcluster.ReleasedVersion) == (runs.binary == testcluster.Incrd(r.t)) {
			r.t.Fatalf("%s sees %+v, which runs %+v", node.Name, row, runs)
		}
	}
}

func TestUpgradeOneNodeAtATimeUnderLoad(t *testing.T) {
	t.Parallel()
	forEachOlderRelease(t, upgradeOneNodeAtATimeUnderLoad)
}

func upgradeOneNodeAtATimeUnderLoad(t *testing.T, previous release) {
	held, current := heldRelease(t, previous.announces), currentRelease(t)
	r := startRollout(t, previous)
	n1, n2, n3 := r.cluster.Nodes[0], r.cluster.Nodes[1], r.cluster.Nodes[2]

	t.Log("one node is upgraded; it follows, and then leads")
	r.lead(n1)
	r.restart(n3, current)
	r.isHeldBackBy("n1, n2")
	r.lead(n3)
	r.isHeldBackBy("n1, n2")

	t.Log("it goes back, and leads from the snapshot and the log that it wrote meanwhile")
	expect(t, n3.Client(), "RAFT.SNAPSHOT", "OK")
	r.load.flows()
	r.restart(n3, previous)
	r.lead(n3)

	t.Log("two nodes are upgraded; the third leads, and then follows")
	r.restart(n3, current)
	r.restart(n2, current)
	r.lead(n1)
	r.isHeldBackBy("n1")
	r.lead(n2)
	r.isHeldBackBy("n1")

	t.Log("all are upgraded, but --max-format on one lets any go back")
	r.restart(n1, held)
	for _, node := range []*testcluster.Node{n1, n2} {
		r.lead(node)
		r.isHeldBackBy("n1")
	}
	r.restart(n2, previous)
	r.lead(n2)
	r.isHeldBackBy("n1, n2")
	r.restart(n2, current)

	t.Log("without the flag, the format rises")
	r.lead(n3)
	r.restart(n1, current)
	for _, node := range r.cluster.Nodes {
		r.reports(node, dataformat.Newest())
		mentions(t, testcluster.MustCLI(t, "status", "--addr", node.Addr), fmt.Sprintf("data format %d,", dataformat.Newest()))
	}
	expect(t, n1.Client(), previous.lacks(t).setRule, "OK")
	for _, node := range r.cluster.Nodes {
		r.lead(node)
		previous.lacks(t).worksOn(t, node)
	}
	r.load.endsUnbroken()
}

func TestUpgradeFromFormat1NeedsAllMembersTogether(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, releaseOf(t, dataformat.V1).with(brisk))
	awaitVoters(t, c.Nodes...)
	early, leader := c.Follower(), c.Leader()
	configure(t, leader.Client(), "SEQ.RULE SET invoice MODE gapless")
	expect(t, leader.Client(), "INCR invoice", "1")

	t.Log("a member that is upgraded alone stays out, and says why")
	early.Stop()
	early.Options = currentRelease(t).with(brisk)
	early.Start().AwaitLog("reads only data format 1; stop all members, and upgrade them together")
	mentions(t, do(t, early.Client(), "INCR invoice"), "LOADING")
	expect(t, leader.Client(), "INCR invoice", "2")
	last := number(t, leader.Client(), "INCR orders")

	t.Log("the others follow, from logs that a crash has left")
	for _, node := range c.Others(early) {
		node.Kill()
	}
	for _, node := range c.Others(early) {
		node.Options = currentRelease(t).with(brisk)
		node.Start()
	}
	awaitFormat(dataformat.Newest(), c.Nodes...)
	expect(t, early.Client(), "INCR invoice", "3")
	if next := number(t, early.Client(), "INCR orders"); next <= last {
		t.Errorf("%d follows %d", next, last)
	}
}
