package raftnode

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const handoverAttempts = 3

// Transfer moves leadership to the member with a name, or to any if it is empty.
func (n *Node) Transfer(name string) error {
	return n.askLeader(peer.Request{Verb: peer.VerbTransfer, Name: name})
}

func (n *Node) transfer(name string) error {
	if n.views.Current().Leader != n.self.ID {
		return errNotLeading
	}
	// Choosing may take a probe's time, so it comes before service stops.
	target, err := n.successor(name)
	if err != nil || target.ID == n.self.ID {
		return err
	}
	defer n.standDown()()
	return n.handOver(target)
}

// successor returns the named voter, or the first to answer, if it can take over.
func (n *Node) successor(name string) (peer.Member, error) {
	candidates, failure := n.raft.Members().Voters(), "no other voter is up to take over; incrd status shows them"
	if name != "" {
		m, ok := n.raft.Members().Find(name)
		if !ok {
			return peer.Member{}, unknownMember(name)
		} else if m.ID == n.self.ID {
			return m.Member, nil
		}
		candidates, failure = consensus.Configuration{m}, fmt.Sprintf("%s is down or still catching up; incrd status shows the members", m.Name)
	}
	fit := make(chan peer.Member, len(candidates))
	applied := n.raft.AppliedIndex()
	for _, m := range candidates {
		go func() {
			var s sighting
			if m.Voter && m.ID != n.self.ID {
				s = n.probe(n.ctx, n.raft.PeerAddr(m.ID))
			}
			if s.ID != m.ID || s.Stopping || s.Role != peer.RoleFollower || s.Applied+caughtUpEntries < applied {
				m.Member = peer.Member{}
			}
			fit <- m.Member
		}()
	}
	for range candidates {
		if m := <-fit; m.ID != "" {
			return m, nil
		}
	}
	return peer.Member{}, peer.Refuse(failure)
}

// handOver makes raft pass leadership on. The node has already stood down.
func (n *Node) handOver(target peer.Member) (err error) {
	for range handoverAttempts {
		err = n.raft.TransferTo(n.ctx, target)
		ctx, cancel := context.WithTimeout(n.ctx, n.cfg.probeTimeout())
		view, _ := n.views.Await(ctx, func(v *consensus.View) bool {
			return v.Leader != "" && (v.Leader != n.self.ID || err != nil)
		})
		cancel()
		if view.Leader == target.ID {
			return nil
		} else if view.Leader != n.self.ID {
			break
		}
	}
	return fmt.Errorf("%s did not take over: %w", target.Name, cmp.Or(err, errNotLeading))
}

// announceDeparture lets the leader act while this node still counts for a quorum.
func (n *Node) announceDeparture() {
	if leader := n.views.Current().Leader; leader != "" && leader != n.self.ID {
		ctx, cancel := context.WithTimeout(n.ctx, 3*n.cfg.probeTimeout())
		defer cancel()
		// Without an answer, at worst some numbers are skipped.
		_ = n.control.Ask(ctx, n.raft.PeerAddr(leader), peer.Request{Verb: peer.VerbLeaving, Cluster: n.cluster()})
	}
}

// settleBefore gives all ranges back if a member's departure ends the quorum.
// That is why stopping a whole cluster, in any order, skips no number.
func (n *Node) settleBefore(leaving peer.Member) error {
	if !quorumWithout(n.survey(), n.raft.Members().Voters(), leaving.ID) {
		time.AfterFunc(n.cfg.probeTimeout(), n.standDown())
	}
	return nil
}
