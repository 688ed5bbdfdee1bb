package consensus

import (
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// noteHangUp is told that a member's connection has ended. If that is the leader, its
// process may have died, so this node looks for silence just when the election timeout is up.
// raft alone looks at random intervals, and notices after up to three timeouts.
//
// That slack is kept for a leader that is only silent, since most of those are just slow.
// The voters look in turn, so that they do not split the vote.
func (r *Raft) noteHangUp(id string) {
	in := r.instance()
	if _, leader := in.LeaderWithID(); string(leader) != id {
		return
	}
	successors := slices.DeleteFunc(configurationOf(in.Raft).Voters(), func(s Server) bool { return s.ID == id })
	turn := slices.IndexFunc(successors, func(s Server) bool { return s.ID == r.cfg.Self.ID })
	if turn >= 0 {
		in.silenceCheck.Reset(r.cfg.ElectionTimeout + time.Duration(turn)*r.cfg.ElectionTimeout/8)
	}
}

// newSilenceCheck returns a stopped timer. When it fires, a follower calls an election
// unless it has heard from a leader within the timeout. raft checks that whenever its
// timeout is lowered.
func newSilenceCheck(running *raft.Raft) *time.Timer {
	usual := running.ReloadableConfig()
	raised := usual
	raised.HeartbeatTimeout++
	raised.ElectionTimeout++
	timer := time.AfterFunc(time.Hour, func() {
		_, _ = running.ReloadConfig(raised), running.ReloadConfig(usual) // both are valid
	})
	timer.Stop()
	return timer
}
