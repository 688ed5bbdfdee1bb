package consensus

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

var errReaddressing = errors.New("the member's address is being changed")

// A readdressing is a change of a follower's address in raft's configuration.
//
// After a successful AppendEntries, raft reads the follower's address without a lock, which races with the change. So
// from before the change until it is done, every append to the old address is made to fail. raft then repeats the
// append under the new address.
type readdressing struct {
	id raft.ServerID
	to raft.ServerAddress
	// failed gets a value once an append has been made to fail. Replication is then past its last unlocked read.
	failed chan struct{}
}

// mustFail reports whether raft must be told that a finished append has failed.
func (r *readdressing) mustFail(id raft.ServerID, to raft.ServerAddress, req *raft.AppendEntriesRequest) bool {
	heartbeat := req.LeaderCommitIndex == 0
	if r == nil || id != r.id || to == r.to || heartbeat {
		return false
	}
	select {
	case r.failed <- struct{}{}:
	default:
	}
	return true
}

// Readdress records a voter's new name or address. raft's AddNonvoter does so, and leaves the vote as it is. No other
// change of members may run at the same time.
func (r *Raft) Readdress(ctx context.Context, m peer.Member) error {
	in := r.instance()
	change := &readdressing{raft.ServerID(m.ID), addressOf(m), make(chan struct{}, 1)}
	if m.ID != r.cfg.Self.ID {
		in.transport.readdressing.Store(change)
		defer in.transport.readdressing.Store(nil)
		// Even an idle leader replicates at least ten times a second.
		select {
		case <-change.failed:
		case <-time.After(r.cfg.ProbeTimeout):
			return errors.New("the leader cannot reach this node at its new address; check --peer-advertise")
		}
	}
	return r.await(ctx, in.AddNonvoter(change.id, change.to, 0, r.cfg.CommitTimeout))
}
