package consensus

import (
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// noteHangUp speeds up the election after a leader's connection has closed, since the leader's process has probably
// died. This node then checks for silence as soon as one election timeout has passed. raft alone checks at random
// intervals, and takes up to three timeouts. The slack remains for a leader that is only silent, and probably just
// slow. The voters check in turn, so as not to split the vote.
func (r *Raft) noteHangUp(id string) {
	in := r.instance()
	if _, leader := in.LeaderWithID(); string(leader) != id {
		return
	}
	successors := slices.DeleteFunc(configurationOf(in.Raft).Voters(), func(s Server) bool { return s.ID == id })
	turn := slices.IndexFunc(successors, func(s Server) bool { return s.ID == r.cfg.Self.ID })
	if turn >= 0 {
		silence := r.timeouts.Load().silence
		in.silenceCheck.Reset(silence + time.Duration(turn)*silence/8)
	}
}

// newSilenceCheck returns a stopped timer. When the timer fires, a follower that has not heard from a leader within the
// timeout calls an election.
func (r *Raft) newSilenceCheck(running *raft.Raft) *time.Timer {
	timer := time.AfterFunc(time.Hour, func() { r.retime(running, true) })
	timer.Stop()
	return timer
}
