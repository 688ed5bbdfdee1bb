package members

import (
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

var errStandbyFounds = peer.Refuse("a standby founds no cluster; run incrd init on a node without --standby")

// checkSameKind refuses a node that has gained or lost --standby since it was listed. If the flag were obeyed, one slip
// in the settings could change the size of the majority.
func checkSameKind(listed consensus.Server, node peer.Member) error {
	switch {
	case listed.ID == "" || listed.Standby == node.Standby:
		return nil
	case listed.Standby:
		return peer.Refuse("this node is a standby; start it with --standby, or run incrd restore on its data folder " +
			"if the voters are lost; only while they run, empty the folder to make it a voter")
	default:
		return peer.Refuse("this node is a voter; start it without --standby, " +
			"or run incrd remove and empty its data folder to make it a standby")
	}
}

// A lagTracker converts a standby's lag from entries into time. The commit index of some moment is taken as a target.
// Once the standby has applied the target, the standby had every commit of that moment, and a new target is taken.
// Times are by Clock.Elapsed.
type lagTracker struct {
	// completeAt is the latest moment whose commits the standby is known to have. Until proven, it is when this node
	// first knew of the standby.
	completeAt  time.Duration
	proven      bool
	targetIndex uint64 // 0 before the first target
	targetAt    time.Duration
}

// advance takes a standby's applied index, from a poll that began at polledAt with the given commit index.
func (t lagTracker) advance(applied, committed uint64, polledAt time.Duration) lagTracker {
	switch {
	case applied >= committed:
		return lagTracker{polledAt, true, committed, polledAt}
	case t.targetIndex == 0:
		return lagTracker{t.completeAt, false, committed, polledAt}
	case applied >= t.targetIndex:
		return lagTracker{t.targetAt, true, committed, polledAt}
	default:
		return t
	}
}

// trackStandbys advances the tracker of each standby that has answered a poll.
func (r *Roster) trackStandbys(poll Poll, committed uint64, polledAt time.Duration) {
	standbys := r.cfg.Replica.Members().Standbys()
	r.mu.Lock()
	defer r.mu.Unlock()
	// This node's own commit index may lag, so take the highest index that any member has applied.
	led := false
	for _, p := range poll {
		if p.err == nil && p.Cluster == poll[0].Cluster {
			committed, led = max(committed, p.Applied), led || p.Role == peer.RoleLeader
		}
	}
	lags := map[string]lagTracker{}
	for _, m := range standbys {
		t, known := r.standbyLags[m.ID]
		if !known {
			t.completeAt = polledAt
		}
		// Without a leader's answer, nothing says how far the cluster has come.
		if p, up := poll.Live(m.ID); up && led {
			t = t.advance(p.Applied, committed, polledAt)
		}
		lags[m.ID] = t
	}
	r.standbyLags = lags
}

// StandbyLag is how long ago a standby is last known to have had every commit. Unless proven, the lag counts from when
// this node first knew of the standby. Other members have a lag of 0.
func (r *Roster) StandbyLag(id string) (lag time.Duration, proven bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t, ok := r.standbyLags[id]
	if !ok {
		return 0, false
	}
	return r.cfg.Clock.Elapsed() - t.completeAt, t.proven
}
