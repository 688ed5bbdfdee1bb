package torture

import (
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

func TestLeaderWithAHungDiskIsReplaced(t *testing.T) {
	arrange(t, func(t *testing.T) bool {
		r, old := leadWithRange(t, 150*time.Millisecond)
		last := take(t, old, "INCR", "id")
		if !freeze(t, old, func() { send(t, old, "SET", "other", 1) }) {
			return false
		}
		other := r.Others(old)[0]
		insist(t, other, "SET", "other", 2)
		last, before := take(t, other, "INCR", "id"), last
		follows(t, last, before)
		successor := r.Leader()
		old.AwaitInfo("raft_leader", successor.Name)
		sentinel := redis.NewSentinelClient(&redis.Options{Addr: old.SentinelAddr})
		defer func() { _ = sentinel.Close() }()
		if addr, err := sentinel.GetMasterAddrByName(t.Context(), "incrd").Result(); leads(old) || strings.Join(addr, ":") != successor.Addr {
			t.Fatalf("%s has taken over, but the old leader's Sentinel port says %v, %v", successor.Addr, addr, err)
		}
		r.Mend()
		follows(t, take(t, old, "INCR", "id"), last)
		return true
	})
}

func TestJoiningNodeDoesNotCallALostGaplessWriteSafeToRetry(t *testing.T) {
	arrange(t, func(t *testing.T) bool {
		r := rig.New(t, 3, "--snapshot-entries", "8").Found()
		insist(t, r.Nodes[0], "SEQ.RULE", "SET", "id", "MODE", "gapless")
		for range 20 {
			take(t, r.Nodes[0], "INCR", "id")
		}
		for _, n := range r.Nodes {
			insist(t, n, "RAFT.SNAPSHOT")
		}
		// The newcomer knows the leader, but the rule is in a snapshot that it cannot store.
		n := r.Newcomer("n4")
		n.Change(func(s *faulty.Settings) { s.Disk = faulty.StalledSnapshots })
		n.Start()
		before, err := send(t, n, "INCR", "id").wait()
		if err != nil {
			return false
		}
		write, unanswered := commitUnanswered(t, n, r.Leader(), before)
		for _, member := range r.Nodes {
			member.Kill()
		}
		if _, err = write.wait(); unanswered && err != nil && !strings.HasPrefix(err.Error(), "UNKNOWN") {
			t.Fatalf("a gapless number was taken, but the client heard: %v", err)
		}
		return unanswered && err != nil
	})
}
