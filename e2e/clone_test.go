package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// refusalLogged is what a member logs when it refuses a process.
const refusalLogged = "refusing a process that has a member's identity"

// cloneOf prepares a node at other addresses, on a copy of a member's folder.
func cloneOf(t *testing.T, member *testcluster.Node) *testcluster.Node {
	t.Helper()
	clone := testcluster.NewNode(t, member.Name, member.Options)
	clone.Join = member.Join
	copyFolder(t, member.Dir, clone.Dir)
	return clone
}

// isFenced requires a process to end with a cause and the remedy, and never to have served.
func isFenced(t *testing.T, node *testcluster.Node, cause string) {
	t.Helper()
	logged := len(node.Log.String())
	node.Launch()
	testcluster.Eventually(t, "the start to be refused", func() error {
		if strings.Contains(node.Log.String()[logged:], "msg=listening") {
			t.Fatal("AN IMPOSTOR WAS LET IN")
		} else if node.Running() {
			return errors.New("it runs")
		}
		return nil
	})
	endsFenced(t, node, cause)
}

func endsFenced(t *testing.T, node *testcluster.Node, cause string) {
	t.Helper()
	endsRefusing(t, node, cause, "empty "+node.Dir, "--join", "incrd restore", "never copy or roll back")
}

func TestCloneOfAStoppedMemberIsRefused(t *testing.T) {
	t.Parallel()
	c, issued := testcluster.Start(t, 3, brisk), highestIDs{}
	member := c.Follower()
	issued.rise(t, member.Client(), "INCR orders")
	member.Stop()
	beside, instead := cloneOf(t, member), cloneOf(t, member)
	member.Start()

	isFenced(t, beside, "another process has this node's identity")
	for i, m := range awaitVoters(t, c.Nodes...).Members {
		if m.Peer != c.Nodes[i].PeerAddr {
			t.Fatalf("%s is now looked for at %s", m.Name, m.Peer)
		}
	}
	issued.rise(t, member.Client(), "INCR orders")

	// The others know that the folder has been started since, even after their own restart.
	for _, node := range c.Nodes {
		node.Kill()
	}
	observer := c.Others(member)[0].Start()
	isFenced(t, instead, "has seen a start of this node")
	observer.AwaitLog(refusalLogged)

	// The refusal needs nobody to repeat it, and the folder is still good for a restore.
	observer.Kill()
	isFenced(t, instead, "has seen a start of this node")
	restored := testcluster.NewNode(t, "restored", brisk)
	testcluster.MustCLI(t, restoreArgs(instead.Dir, restored.Dir)...)
	highestIDs{"INCR orders": issued["INCR orders"]}.rise(t, restored.Start().Client(), "INCR orders")

	// Two of three come back without the third.
	observer.Start()
	member.Start()
	c.Leader()
	issued.rise(t, member.Client(), "INCR orders")
}

func TestOneOfTwoTwinsThatStartTogetherSurvives(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, brisk)
	member := c.Follower()
	others := c.Others(member)
	for range 3 {
		member.Stop()
		// Neither is at the listed address, so only the other members can decide.
		twins := []*testcluster.Node{cloneOf(t, member), cloneOf(t, member)}
		twins[0].Launch()
		twins[1].Launch()
		testcluster.Eventually(t, "one twin to end", func() error {
			if twins[0].Running() && twins[1].Running() {
				return errors.New("both run")
			}
			return nil
		})
		if !twins[0].Running() {
			twins[0], twins[1] = twins[1], twins[0]
		}
		endsFenced(t, twins[1], "")
		if strings.Contains(twins[1].Log.String(), "msg=listening") {
			t.Fatal("AN IMPOSTOR WAS LET IN")
		}
		member = twins[0]
		awaitVoters(t, append(others, member)...)
	}
}

// diskSnapshot copies the folder of a running node, as of one instant.
func diskSnapshot(t *testing.T, node *testcluster.Node) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "snapshot")
	node.Signal(syscall.SIGSTOP)
	defer node.Signal(syscall.SIGCONT)
	testcluster.Eventually(t, node.Name+" to stop", func() error {
		var status syscall.WaitStatus
		if pid, err := syscall.Wait4(node.Pid(), &status, syscall.WUNTRACED|syscall.WNOHANG, nil); err != nil || pid != 0 {
			return err
		}
		return errors.New("it has not")
	})
	copyFolder(t, node.Dir, dir)
	return dir
}

// rollsBackOneEntry takes one of two running voters back by one commit, which the other has seen.
func rollsBackOneEntry(t *testing.T, role string) {
	c, issued := testcluster.Start(t, 3, unhurried), highestIDs{}
	leader := c.Leader()
	follower, absent := c.Others(leader)[0], c.Others(leader)[1]
	victim := map[string]*testcluster.Node{"leader": leader, "follower": follower}[role]
	client := leader.Client()
	expect(t, client, "SEQ.RULE SET * MODE gapless", "OK")
	awaitVoters(t, c.Nodes...)
	absent.Stop()
	issued.rise(t, client, "INCR orders")
	old := diskSnapshot(t, victim)
	issued.rise(t, client, "INCR orders")
	victim.Kill()
	victim.Wipe()
	copyFolder(t, old, victim.Dir)
	isFenced(t, victim, "has seen this node's log reach")

	// The remedy works.
	absent.Start()
	victim.Wipe()
	victim.Start()
	awaitVoters(t, c.Nodes...)
	issued.rise(t, victim.Client(), "INCR orders")
}

func TestFollowerThatIsOneEntryBehindItselfIsRefused(t *testing.T) {
	t.Parallel()
	rollsBackOneEntry(t, "follower")
}

func TestLeaderThatIsOneEntryBehindItselfIsRefused(t *testing.T) {
	t.Parallel()
	rollsBackOneEntry(t, "leader")
}

func TestCopyOfAnIdleMemberGivesWayToIt(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, unhurried)
	member := c.Follower()
	awaitVoters(t, c.Nodes...)
	clone := testcluster.NewNode(t, member.Name, unhurried)
	clone.Dir, clone.Join = diskSnapshot(t, member), []string{clone.PeerAddr}
	// With the others gone, nothing but the live process speaks against the copy.
	for _, node := range c.Others(member) {
		node.Kill()
	}
	isFenced(t, clone, "another process has this node's identity, at "+member.PeerAddr)
	for _, node := range c.Others(member) {
		node.Start()
	}
	awaitVoters(t, c.Nodes...)
}

func TestMemberThatWasDownRefusesARolledBackNodeLater(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, brisk)
	member := c.Follower()
	member.Stop()
	old := cloneOf(t, member).Dir
	member.Start()
	for _, node := range c.Nodes {
		node.Kill()
	}
	member.Dir = old
	member.Start()
	observer := c.Others(member)[0].Start()
	endsFenced(t, member, "has seen a start of this node")
	observer.AwaitLog(refusalLogged)
	mentions(t, do(t, observer.Client(), "INCR orders"), "LOADING")
	observer.Kill()
	isFenced(t, member, "has seen a start of this node")
}

func TestHonestMembersAreNeverRefused(t *testing.T) {
	t.Parallel()
	c, issued := testcluster.Start(t, 3, brisk), highestIDs{}
	absent, busy, forgetful := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	absent.Kill()
	// More starts than a folder remembers, each cut short once it is on record.
	for range 40 {
		before := contentOf(t, filepath.Join(busy.Dir, "runs"))
		busy.Kill()
		busy.Launch()
		testcluster.Eventually(t, "the start to be on record", func() error {
			if string(contentOf(t, filepath.Join(busy.Dir, "runs"))) == string(before) {
				return errors.New("it is not")
			}
			return nil
		})
	}
	forgetful.Kill()
	succeeds(t, os.WriteFile(filepath.Join(forgetful.Dir, "witness"), []byte("damaged"), 0o600))
	// Its own probe reaches it under another name.
	forgetful.Join = append(forgetful.Join, strings.Replace(forgetful.PeerAddr, "127.0.0.1", "localhost", 1))
	forgetful.Start()
	absent.Start()
	awaitVoters(t, c.Nodes...)
	for _, node := range c.Nodes {
		issued.rise(t, node.Client(), "INCR orders")
	}
}
