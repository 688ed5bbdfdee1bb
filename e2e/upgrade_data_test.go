package e2e

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// freshFixture has a release write a fixture now, on a new node that end then ends.
func freshFixture(t *testing.T, r release, snapshot snapshotting, end func(*testcluster.Process)) fixture {
	t.Helper()
	node := testcluster.Alone(t, r.with(testcluster.Options{}))
	f := fixture{
		format: r.announces, day: dayInFixtureZone(t), fiscalYear: fiscalYearAround(time.Now()), writer: node,
		folder: node.Dir, backup: filepath.Join(t.TempDir(), "backup"),
	}
	f.write(t, node, snapshot)
	end(node.Process)
	if taken, _ := filepath.Glob(filepath.Join(node.Dir, "snapshots", "*")); len(taken) > 0 != snapshot {
		t.Fatalf("the snapshots are %q; want any: %t", taken, snapshot)
	}
	return f
}

func TestUpgradeOpensWhatTheReleaseWrote(t *testing.T) {
	t.Parallel()
	forEachReleaseFrom(t, dataformat.V1, upgradeOpensWhatTheReleaseWrote)
}

func upgradeOpensWhatTheReleaseWrote(t *testing.T, previous release) {
	for name, c := range map[string]struct {
		snapshot snapshotting
		end      func(*testcluster.Process)
	}{
		"a snapshot and a log":     {withSnapshot, (*testcluster.Process).Stop},
		"only a log":               {withoutSnapshot, (*testcluster.Process).Stop},
		"only a log after kill -9": {withoutSnapshot, (*testcluster.Process).Kill},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			freshFixture(t, previous, c.snapshot, c.end).opensWhole(t, currentRelease(t))
		})
	}
}

func TestUpgradeUnderMaxFormatWritesWhatTheReleaseOpens(t *testing.T) {
	t.Parallel()
	forEachOlderRelease(t, func(t *testing.T, previous release) {
		f := freshFixture(t, heldRelease(t, previous.announces), withSnapshot, (*testcluster.Process).Stop)
		f.laterLayout = true
		f.opensWhole(t, previous)
	})
}

// A restored node's log lacks the data, so a newcomer can only get it as a snapshot.
func TestUpgradeSendsSnapshotsBetweenReleases(t *testing.T) {
	t.Parallel()
	forEachOlderRelease(t, upgradeSendsSnapshotsBetweenReleases)
}

func upgradeSendsSnapshotsBetweenReleases(t *testing.T, previous release) {
	held := heldRelease(t, previous.announces)
	for name, c := range map[string]struct{ sender, receiver release }{
		"to the current one":  {previous, currentRelease(t)},
		"to the previous one": {held, previous},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The current release would restore it in the newest format.
			f := storedFixture(t, previous.announces)
			sender := f.restoredFor(t, previous, f.backup)
			sender.Options = c.sender.with(guarded)
			receiver := testcluster.NewNode(t, "newcomer", c.receiver.with(guarded))
			pair := []*testcluster.Node{sender, receiver}
			for _, node := range pair {
				node.Join = []string{sender.PeerAddr, receiver.PeerAddr}
				node.Flags = append(node.Flags, unhurried.Flags...)
				node.Start()
			}
			awaitVoters(t, pair...)
			makeLeader(t, receiver)
			f.isHeldBy(t, receiver, fixtureSkip)
		})
	}
}
