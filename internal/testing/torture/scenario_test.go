package torture

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

// Each of these tests holds a cluster in the one state in which a safeguard
// matters. Package mutants shows that each fails without its safeguard.

// longTimeout gives a leader lease of four seconds, far longer than an election.
const longTimeout = 2400 * time.Millisecond

// askDeposed lets the others replace a frozen leader, and then asks it for an ID.
func askDeposed(t *testing.T, r *rig.Rig, old *rig.Node) (arranged bool) {
	t.Helper()
	r.Isolate(old)
	other := r.Others(old)[0]
	testcluster.Eventually(t, "another leader", func() error {
		if info, _ := other.Info(); info["raft_leader"] == "" || info["raft_leader"] == old.Name {
			return errors.New("there is none")
		}
		return nil
	})
	fresh := take(t, other, "INCR", "id")
	stale := sendAndPark(t, old, "INCR", "id")
	r.Mend()
	id, err := stale.wait()
	if err == nil {
		follows(t, id, fresh)
	}
	return err == nil
}

func TestDeposedLeaderServesNothing(t *testing.T) {
	arrange(t, func(t *testing.T) bool {
		r, old := leadWithRange(t, 300*time.Millisecond)
		// A new member's entry blocks Raft but no round, so both lease checks are reached.
		return freeze(t, old, r.Newcomer("n4").Launch) && askDeposed(t, r, old)
	})
}

func TestNewLeaderWaitsOutTheOldLease(t *testing.T) {
	arrange(t, func(t *testing.T) bool {
		r, old := leadWithRange(t, longTimeout)
		return freeze(t, old, func() { send(t, old, "SET", "other", 1) }) && askDeposed(t, r, old)
	})
}

func TestHandoverStopsServingBeforeItGivesBack(t *testing.T) {
	arrange(t, func(t *testing.T) bool {
		r, old := leadWithRange(t, longTimeout)
		next := r.Nodes[1]
		var transfer *request
		if !freeze(t, old, func() { transfer = send(t, old, "RAFT.TRANSFER", next.Name) }) {
			return false
		}
		// The give-back is on its way. Nothing shows that a request is waiting
		// for the next leader, so this one gets ample time to be wrongly served.
		during := send(t, old, "INCR", "id")
		select {
		case <-during.done:
		case <-time.After(500 * time.Millisecond):
		}
		r.Mend()
		<-transfer.done
		id, err := during.wait()
		if err == nil {
			follows(t, take(t, next, "INCR", "id"), id)
		}
		return err == nil && transfer.Err() == nil
	})
}

func TestSnowflakesStayBelowTheCommittedBound(t *testing.T) {
	t.Parallel()
	r := rig.New(t, 1, "--election-timeout", "10s").Found()
	n := r.Nodes[0]
	last := take(t, n, "SNOWFLAKE")
	// The clock leaps past the bound, by so little that it is believed, and no new one can be committed.
	n.Change(func(s *faulty.Settings) { s.Disk, s.ClockOffset = faulty.Stalled, 900*time.Millisecond })
	leap := sendAndPark(t, n, "SNOWFLAKE")
	n.Kill()
	if id, err := leap.wait(); err == nil {
		last = id
	}
	r.Mend()
	n.Change(func(s *faulty.Settings) { s.ClockOffset = -time.Hour })
	n.Start()
	follows(t, take(t, n, "SNOWFLAKE"), last)
}

func TestWipedNodeDoesNotVoteForItsFormerSelf(t *testing.T) {
	t.Parallel()
	r := rig.New(t, 3).Found()
	insist(t, r.Nodes[0], "SEQ.RULE", "SET", "id", "MODE", "gapless")
	keeper := r.Leader()
	wiped, behind := r.Others(keeper)[0], r.Others(keeper)[1]
	// A node serves only once it has heard a majority's clocks, so it leads before it is left behind.
	insist(t, keeper, "RAFT.TRANSFER", behind.Name)
	take(t, behind, "INCR", "id")
	r.Isolate(behind)
	last := take(t, keeper, "INCRBY", "id", 100)
	keeper.Kill()
	wiped.Kill()
	wiped.Wipe()
	r.Mend()
	wiped.Start()

	id, err := send(t, behind, "INCR", "id").wait()
	if err == nil {
		follows(t, id, last)
		t.Fatalf("%d was issued without a majority", id)
	} else if !strings.HasPrefix(err.Error(), "LOADING") {
		t.Fatalf("without a majority: %v", err)
	}
	keeper.Start()
	follows(t, take(t, wiped, "INCR", "id"), last)
}

// commitUnanswered sends an INCR of the key "id" through a follower, and returns
// once the leader has committed it. The reply is held back.
func commitUnanswered(t *testing.T, follower, leader *rig.Node, before int64) (write *request, unanswered bool) {
	t.Helper()
	// Set at this end alone, it holds back replies and lets the log through.
	follower.Change(func(s *faulty.Settings) { s.BlockFrom = []string{leader.PeerAddr} })
	write = send(t, follower, "INCR", "id")
	testcluster.Eventually(t, "the write to commit", func() error {
		if value := take(t, leader, "GET", "id"); value == before && !write.answered() {
			return fmt.Errorf("the counter is at %d", value)
		}
		return nil
	})
	return write, !write.answered()
}

func TestRetriedWriteTakesEffectOnce(t *testing.T) {
	arrange(t, func(t *testing.T) bool {
		r := rig.New(t, 3).Found()
		insist(t, r.Nodes[0], "SEQ.RULE", "SET", "id", "MODE", "gapless")
		leader := r.Leader()
		follower := r.Others(leader)[0]
		before := take(t, follower, "INCR", "id")
		write, unanswered := commitUnanswered(t, follower, leader, before)
		leader.Kill()
		id, err := write.wait()
		if value := take(t, follower, "GET", "id"); err == nil && (id != before+1 || value != id) {
			t.Fatalf("WRITE RAN TWICE: after %d, one INCR answered %d and left %d", before, id, value)
		}
		return unanswered && err == nil
	})
}
