package raftnode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const maxMembers = 15

var errNotLeading = errors.New("leadership is changing; try again")

// changeMembers runs a change while this node serves, one change at a time.
func (n *Node) changeMembers(change func(*Tenure) error) error {
	n.membersMu.Lock()
	defer n.membersMu.Unlock()
	serving, ok := n.views.Current().Service().(*service)
	if !ok {
		return errNotLeading
	}
	return change(serving.Tenure)
}

// enrol lists a node under its present name and address. A new one starts
// without a vote, since raft would count it before it has any data.
func (n *Node) enrol(node peer.Member) error {
	return n.changeMembers(func(term *Tenure) error {
		members := n.raft.Members()
		listed, known := members.Find(node.ID)
		if known && listed.Member == node {
			return nil
		}
		if n.removed(node.ID) {
			return peer.ErrRemoved
		}
		if old, taken := members.Find(node.Name); taken && old.ID != node.ID {
			if s := n.probe(n.ctx, n.raft.PeerAddr(old.ID)); known || old.ID == n.self.ID || s.ID == old.ID {
				return peer.Refuse(fmt.Sprintf("the name %q belongs to the member at %s; give this node another --name",
					node.Name, n.raft.PeerAddr(old.ID)))
			}
			n.log.Info("replacing a member that has lost its data", "member", old.Name)
			if err := n.retire(term, old); err != nil {
				return err
			}
		} else if !known && len(members) >= maxMembers {
			return peer.Refuse(fmt.Sprintf("the cluster has the limit of %d members; remove one first", maxMembers))
		}
		n.addresses.Learn(node)
		defer n.directory.hurry()
		if listed.Voter {
			return n.raft.Readdress(term.ctx, node)
		} else if known {
			// It may have stopped before it took the cluster's ID, and so answer no call under its old address.
			if err := n.raft.Remove(term.ctx, node.ID); err != nil {
				return err
			}
		}
		return n.raft.AddNonvoter(term.ctx, node)
	})
}

// promote gives a vote to each member that has applied what was committed
// before the survey.
func (n *Node) promote(found survey, committed uint64) {
	for _, m := range n.raft.Members() {
		if s, up := found.live(m.ID); m.Voter || !up || s.Stopping || s.Applied+consensus.MaxAppendEntries < committed || s.Applied == 0 {
			continue
		}
		err := n.changeMembers(func(term *Tenure) error {
			if now, ok := n.raft.Members().Find(m.ID); !ok || now != m {
				return errNotLeading
			}
			return n.raft.Promote(term.ctx, m.Member)
		})
		if err == nil {
			n.log.Info("member has caught up and now votes", "member", m.Name)
		}
	}
}

// retire removes a member. It is barred first, or it could ask to join again in between.
func (n *Node) retire(term *Tenure, m consensus.Server) error {
	if _, err := term.propose(&fsm.Entry{Header: fsm.Header{Kind: fsm.Retire}, Member: m.ID}); err != nil {
		return err
	}
	return n.raft.Remove(term.ctx, m.ID)
}

// Remove takes the member with a name or ID out of the cluster, unless that
// would leave it without a quorum.
func (n *Node) Remove(name string) error {
	// By ID, so that a repeated question cannot hit a successor of the same name.
	if m, ok := n.raft.Members().Find(name); ok {
		name = m.ID
	}
	return n.askLeader(peer.Request{Verb: peer.VerbRemove, Name: name})
}

func (n *Node) remove(name string) error {
	return n.changeMembers(func(term *Tenure) error {
		members := n.raft.Members()
		m, ok := members.Find(name)
		if !ok && n.removed(name) {
			return nil
		} else if !ok {
			return unknownMember(name)
		}
		rest := slices.DeleteFunc(members.Voters(), func(v consensus.Server) bool { return v.ID == m.ID })
		if !quorumWithout(n.survey(), rest, m.ID) {
			return peer.Refuse(fmt.Sprintf("removing %s would leave too few running voters for a quorum; "+
				"first bring back or remove the members that are down, or add one", m.Name))
		}
		if m.ID == n.self.ID {
			// The next leader does it, so that none ever removes itself.
			return cmp.Or(n.transfer(""), errNotLeading)
		}
		n.log.Info("removing a member", "member", m.Name)
		return n.retire(term, m)
	})
}

func unknownMember(name string) error {
	return peer.Refuse(fmt.Sprintf("no member is named %q; incrd status lists them", name))
}
