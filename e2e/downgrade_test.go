package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// tooNew is in each of an older release's refusals.
func (r release) tooNew() string {
	return fmt.Sprintf("format %d and this release reads up to %d; run a newer incrd", dataformat.Newest(), r.announces)
}

func TestDowngradeRefusesANewerFolderAndBackup(t *testing.T) {
	t.Parallel()
	forEachReleaseFrom(t, dataformat.V1, downgradeRefusesANewerFolderAndBackup)
}

func downgradeRefusesANewerFolderAndBackup(t *testing.T, previous release) {
	// The data has nothing that the previous release lacks, but for the format itself.
	f := freshFixture(t, previous, withSnapshot, (*testcluster.Process).Stop)
	node := f.copiedFor(t, currentRelease(t))
	node.Password = ""
	awaitFormat(dataformat.Newest(), node.Start())
	backup := filepath.Join(t.TempDir(), "backup")
	testcluster.MustCLI(t, "backup", backup, "--addr", node.Addr)
	node.Kill()

	before := folderDigest(t, node.Dir)
	binaryFailsInOneLine(t, previous.binary, node.Args(), previous.tooNew())
	for _, source := range []string{node.Dir, backup} {
		target := filepath.Join(t.TempDir(), "restored")
		binaryFailsInOneLine(t, previous.binary, restoreArgs(source, target), source, previous.tooNew())
		if left, _ := filepath.Glob(target); left != nil {
			t.Errorf("the restore from %s left a folder behind", source)
		}
	}
	if folderDigest(t, node.Dir) != before {
		t.Fatal("the folder was changed")
	}
	node.Options = guarded
	f.isHeldBy(t, node.Start(), 0)
}

func TestDowngradeCannotJoinANewerCluster(t *testing.T) {
	t.Parallel()
	forEachOlderRelease(t, downgradeCannotJoinANewerCluster)
}

func downgradeCannotJoinANewerCluster(t *testing.T, previous release) {
	c := testcluster.Start(t, 3, unhurried)
	awaitFormat(dataformat.Newest(), c.Nodes...)
	before := awaitVoters(t, c.Nodes...)
	absent := c.Follower()
	absent.Stop()
	stream := streamOrders(t, c.Others(absent)...)

	// Under the name of a member that is down, a newcomer would otherwise replace it.
	for _, name := range []string{"newcomer", absent.Name} {
		blank := testcluster.NewNode(t, name, previous.with(unhurried))
		blank.Join = absent.Join
		refusesToStart(t, blank, previous.tooNew())
	}
	absent.Start()
	for i, member := range awaitVoters(t, c.Nodes...).Members {
		if member.Member != before.Members[i].Member {
			t.Errorf("%+v has replaced %+v", member.Member, before.Members[i].Member)
		}
	}
	stream.flowsThrough(c.Others(absent)...)
	stream.endsUnbroken()
}

// A member can announce the newer format, stop before it hears of the activation,
// and go back. Nothing in its folder then keeps the previous release from starting.
func TestDowngradeThatMissedTheActivationServesNothing(t *testing.T) {
	t.Parallel()
	forEachOlderRelease(t, downgradeThatMissedTheActivationServesNothing)
}

func downgradeThatMissedTheActivationServesNothing(t *testing.T, previous release) {
	c := testcluster.Start(t, 3, heldRelease(t, previous.announces).with(brisk))
	late := c.Follower()
	expect(t, late.Client(), "SEQ.RULE SET * MODE gapless", "OK")
	expect(t, late.Client(), "INCR orders", "1")
	late.Stop()
	// The moment is too short to hit, so a copy of the folder stands in for it.
	unaware := filepath.Join(t.TempDir(), "unaware")
	copyFolder(t, late.Dir, unaware)
	for _, node := range c.Others(late) {
		node.Stop()
	}
	for _, node := range c.Nodes {
		node.Options = brisk
		node.Start()
	}
	awaitFormat(dataformat.Newest(), c.Nodes...)
	late.Stop()
	// The others must not know the copy for one.
	for _, node := range c.Others(late) {
		node.Stop()
		succeeds(t, os.Remove(filepath.Join(node.Dir, "witness")))
		node.Start()
	}
	leader := c.Leader()
	client := leader.Client()
	expect(t, client, previous.lacks(t).setRule, "OK")

	late.Dir, late.Options = unaware, previous.with(brisk)
	mentions(t, do(t, late.Start().Client(), "SET new:key 1"), "LOADING")
	expect(t, client, "INCR orders", "2")
	leader.AwaitLog(`cannot read the active data format; upgrade it" name=` + leader.Name + " member=" + late.Name)

	late.Stop()
	late.Options = brisk
	awaitFormat(dataformat.Newest(), late.Start())
	awaitWeb(t, late, "GET /readyz", 200)
	makeLeader(t, late)
	expect(t, late.Client(), "INCR orders", "3")
	expect(t, late.Client(), "EXISTS new:key", "0")
	previous.lacks(t).worksOn(t, late)
}

// A node stores an entry or a snapshot before it applies it, and only then stamps
// its identity. After a crash in between, the newer format is only in that data.
func TestDowngradeStopsAtNewerDataInAnUnstampedFolder(t *testing.T) {
	t.Parallel()
	forEachOlderRelease(t, downgradeStopsAtNewerDataInAnUnstampedFolder)
}

func downgradeStopsAtNewerDataInAnUnstampedFolder(t *testing.T, previous release) {
	for part, c := range map[string]struct {
		snapshot snapshotting
		blamed   string
	}{
		"raft.db":   {withoutSnapshot, "raft.db"},
		"snapshots": {withSnapshot, "cannot load the snapshot"},
	} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			f := freshFixture(t, previous, withoutSnapshot, (*testcluster.Process).Stop)
			node, ahead := f.copiedFor(t, previous), f.writer
			ahead.Options = testcluster.Options{}
			awaitFormat(dataformat.Newest(), ahead.Start())
			expect(t, ahead.Client(), previous.lacks(t).setRule, "OK")
			if c.snapshot {
				expect(t, ahead.Client(), "RAFT.SNAPSHOT", "OK")
			}
			ahead.Stop()

			newer := filepath.Join(node.Dir, part)
			succeeds(t, os.RemoveAll(newer))
			succeeds(t, os.Rename(filepath.Join(ahead.Dir, part), newer))
			refusesToStart(t, node, c.blamed, previous.tooNew())

			node.Options = guarded
			f.isHeldBy(t, node.Start(), 0)
			previous.lacks(t).worksOn(t, node)
		})
	}
}
