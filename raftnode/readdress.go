package raftnode

import (
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

var errReaddressing = errors.New("the member's address is being changed")

// A readdressing is a change to what raft keeps as a follower's address.
//
// After a successful AppendEntries, raft reads that follower's record without
// its lock, which races with the change. So from before the change, every call
// under the old address is made to fail; raft repeats it under the new one.
type readdressing struct {
	id raft.ServerID
	to raft.ServerAddress
	// held gets a value once replication has failed, and so is past its last such read.
	held chan struct{}
}

// holdsBack reports whether a finished call must seem to have failed.
func (r *readdressing) holdsBack(id raft.ServerID, to raft.ServerAddress, req *raft.AppendEntriesRequest) bool {
	heartbeat := req.LeaderCommitIndex == 0
	if r == nil || id != r.id || to == r.to || heartbeat {
		return false
	}
	select {
	case r.held <- struct{}{}:
	default:
	}
	return true
}

// readdress records a voter's new name or address; AddNonvoter leaves its vote
// as it is. The caller holds membersMu.
func (n *Node) readdress(term *Tenure, m peer.Member) error {
	c := n.raft()
	change := &readdressing{raft.ServerID(m.ID), raft.ServerAddress(m.Encode()), make(chan struct{}, 1)}
	if m.ID != n.self.ID {
		c.transport.readdressing.Store(change)
		defer c.transport.readdressing.Store(nil)
		// Even an idle leader replicates ten times a second.
		select {
		case <-change.held:
		case <-time.After(n.cfg.probeTimeout()):
			return errors.New("the leader cannot reach this node at its new address; check --peer-advertise")
		}
	}
	return n.await(term.ctx, c.AddNonvoter(change.id, change.to, 0, n.cfg.commitTimeout()))
}
