package members

import (
	"slices"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// caughtUpEntries is how far behind a node may be and count as up to date.
const caughtUpEntries = 1024

// A lagTracker converts a member's lag from entries into time. The commit index of some moment is taken as a target.
// Once the member has applied the target, the member had every commit of that moment, and a new target is taken.
// Times are by Clock.Elapsed.
type lagTracker struct {
	// completeAt is the latest moment whose commits the member is known to have. Until proven, it is when this node
	// first knew of the member.
	completeAt  time.Duration
	proven      bool
	targetIndex uint64 // 0 before the first target
	targetAt    time.Duration
}

// advance takes a member's applied index, from a poll that began at polledAt with the given commit index.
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

// trackLags advances the trackers of this node, and of each standby that has answered a poll.
func (r *Roster) trackLags(poll Poll, committed uint64, polledAt time.Duration) {
	tracked := slices.DeleteFunc(r.cfg.Replica.Members(), func(m consensus.Server) bool { return !m.Standby && m.ID != r.cfg.Self.ID })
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
	for _, m := range tracked {
		t, known := r.lags[m.ID]
		if !known {
			t.completeAt = polledAt
		}
		// Without a leader's answer, nothing says how far the cluster has come.
		if p, up := poll.Live(m.ID); up && led {
			t = t.advance(p.Applied, committed, polledAt)
		}
		lags[m.ID] = t
	}
	r.lags = lags
}

// StandbyLag is how long ago a standby is last known to have had every commit. Unless proven, the lag counts from when
// this node first knew of the standby. Other members have a lag of 0.
func (r *Roster) StandbyLag(id string) (lag time.Duration, proven bool) {
	m, _ := r.cfg.Replica.Members().Find(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	t, ok := r.lags[id]
	if !ok || !m.Standby {
		return 0, false
	}
	return r.cfg.Clock.Elapsed() - t.completeAt, t.proven
}

// CaughtUp reports whether this node is a voter or a standby that has nearly reached a log index. Nearly goes by time
// too, because a few large entries can take long to cross a narrow link.
func (r *Roster) CaughtUp(index uint64) bool {
	m, _ := r.cfg.Replica.Members().Find(r.cfg.Self.ID)
	applied, now := r.cfg.Replica.AppliedIndex(), r.cfg.Clock.Elapsed()
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.lags[m.ID].advance(applied, index, now)
	patience := max(r.cfg.LeaderWait, 4*r.cfg.ProbeTimeout) // the proof may be two polls old, and a silent member prolongs each
	return (m.Voter || m.Standby) && applied+caughtUpEntries >= index && t.proven && now-t.completeAt <= patience
}
