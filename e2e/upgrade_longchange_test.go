package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// longChangeKeys is enough for a survey, and a drain, of several steps.
var longChangeKeys = 3*fsm.FormatLimits.PieceRows + 1

// In the release of data format 2 the client's node sends a survey's steps, and in later ones
// the leader does. A long change must finish whichever of the two is upgraded first.
func TestLongChangesFinishBetweenReleases(t *testing.T) {
	t.Parallel()
	forEachOlderRelease(t, func(t *testing.T, older release) {
		t.Run("a new follower of an old leader", func(t *testing.T) {
			upgraded, old := startWithOneUpgraded(t, older)
			runLongChanges(t, upgraded, old)
		})
		t.Run("an old follower of a new leader", func(t *testing.T) {
			upgraded, old := startWithOneUpgraded(t, older)
			runLongChanges(t, old, upgraded)
		})
	})
}

// startWithOneUpgraded starts a cluster of an older release, and upgrades one of its three nodes.
func startWithOneUpgraded(t *testing.T, older release) (upgraded, old *testcluster.Node) {
	t.Helper()
	c := testcluster.Start(t, 3, older.with(unhurried))
	awaitVoters(t, c.Nodes...)
	upgraded = c.Follower()
	upgraded.Stop()
	upgraded.Options = currentRelease(t).with(unhurried)
	awaitFormat(older.announces, upgraded.Start())
	awaitVoters(t, c.Nodes...)
	return upgraded, c.Leader()
}

func runLongChanges(t *testing.T, follower, leader *testcluster.Node) {
	makeLeader(t, leader)
	client := follower.Client()
	configure(t, client, "SEQ.RULE SET * REWIND allow", "SEQ.RULE SET invoice MODE gapless REWIND allow")
	incrLongChangeKeys(t, client, 1)
	incrLongChangeKeys(t, client, 2) // a key gets a range lease on its second use

	t.Log("a rule change sees exact values, and the commands around it run once and in order")
	expectPipeline(t, client,
		[2]string{"INCR invoice", "1"},
		[2]string{"SEQ.RULE SET k* INCREMENT 1000 PROTECT yes", "OK"}, // without PROTECT it would need no survey
		[2]string{"INCR invoice", "2"},
	)
	incrLongChangeKeys(t, client, 1000)
	mentions(t, do(t, client, "DEL k0"), "k0 is protected")

	t.Log("the key that a survey reaches last refuses a flush, which deletes nothing")
	expect(t, client, "INCR zone", "1")
	configure(t, client, "SEQ.RULE SET k* PROTECT no", "SEQ.RULE SET zone PROTECT yes")
	mentions(t, do(t, client, "FLUSHALL"), "zone is protected")
	incrLongChangeKeys(t, client, 2000)

	t.Log("a flush deletes what comes before it, and nothing that follows")
	configure(t, client, "SEQ.RULE SET zone PROTECT no")
	expectPipeline(t, client,
		[2]string{"INCR invoice", "3"},
		[2]string{"FLUSHALL", "OK"},
		[2]string{"INCR invoice", "1"},
	)
	for _, node := range []*testcluster.Node{follower, leader} {
		if keys := keysOnceCaughtUp(t, node); !slices.Equal(keys, []string{"invoice"}) {
			t.Fatalf("%s has the keys %q, want only invoice", node.Name, keys)
		}
		expect(t, node.Client(), "GET invoice", "1")
	}
	if info, err := leader.Info(); err != nil || info["raft_role"] != "leader" {
		t.Fatalf("%s no longer leads: %q, %v", leader.Name, info["raft_role"], err)
	}
}

// keysOnceCaughtUp returns the first listing that a node gives. Under the race detector a follower applies
// entries more slowly than a released leader makes them, and it refuses to list while it is far behind.
func keysOnceCaughtUp(t *testing.T, node *testcluster.Node) []string {
	t.Helper()
	client := node.Client()
	var listing *redis.StringSliceCmd
	testcluster.Eventually(t, node.Name+" to catch up", func() error {
		if listing = client.Keys(t.Context(), "*"); redis.HasErrorPrefix(listing.Err(), "LOADING this node is still catching up") {
			return listing.Err()
		}
		return nil
	})
	succeeds(t, listing.Err())
	return listing.Val()
}

// incrLongChangeKeys requires the same next ID of every key.
func incrLongChangeKeys(t *testing.T, client *redis.Client, want int) {
	t.Helper()
	steps := make([][2]string, longChangeKeys)
	for i := range steps {
		steps[i] = [2]string{fmt.Sprint("INCR k", i), fmt.Sprint(want)}
	}
	expectPipeline(t, client, steps...)
}

// expectPipeline sends commands in one pipeline. Each step is a command and its required reply.
func expectPipeline(t *testing.T, client *redis.Client, steps ...[2]string) {
	t.Helper()
	pipeline := client.Pipeline()
	replies := make([]*redis.Cmd, len(steps))
	for i, step := range steps {
		replies[i] = pipeline.Do(t.Context(), words(step[0])...)
	}
	_, _ = pipeline.Exec(t.Context()) // each reply has its own error
	for i, step := range steps {
		if got, err := replies[i].Result(); err != nil || fmt.Sprint(got) != step[1] {
			t.Fatalf("%s: got %v, %v, want %q", step[0], got, err, step[1])
		}
	}
}
