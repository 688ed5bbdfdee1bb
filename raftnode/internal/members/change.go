package members

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	maxMembers = 15
	// absence is how long a member must have been silent before a node at another address may take its name.
	absence = 5 * time.Second
)

// changeMembers runs a change while this node serves, one change at a time.
func (mgr *Manager) changeMembers(change func(Tenure) error) error {
	mgr.changeMu.Lock()
	defer mgr.changeMu.Unlock()
	tenure, ok := mgr.leadership.Serving()
	if !ok {
		return errNotLeading
	}
	return change(tenure)
}

// enrol lists a node under its present name and address. A new node starts without a vote, since raft would count a
// voter without any data towards the quorum.
func (mgr *Manager) enrol(ctx context.Context, node peer.Member) error {
	return mgr.changeMembers(func(tenure Tenure) error {
		members := mgr.members()
		listed, known := members.Find(node.ID)
		if known && listed.Member == node {
			return nil
		}
		if mgr.roster.Removed(node.ID) {
			return peer.ErrRemoved
		}
		if err := checkSameKind(listed, node); err != nil {
			return err
		}
		old, taken := members.Find(node.Name)
		if taken && old.ID != node.ID {
			if err := mgr.checkReplacement(ctx, old, node, known); err != nil {
				return err
			}
			mgr.cfg.Log.Info("replacing a member that has lost its data", "member", old.Name)
			if err := mgr.retire(tenure, old); err != nil {
				return err
			}
		} else if !known && len(members) >= maxMembers {
			return peer.Refuse(fmt.Sprintf("the cluster has the limit of %d members; remove one first", maxMembers))
		}
		mgr.cfg.Addresses.Learn(node)
		defer mgr.roster.Hurry()
		if listed.Voter {
			return mgr.raft.Readdress(tenure.Context(), node)
		} else if known {
			// The node may have stopped before saving the cluster's ID. Readdress would then wait in vain for an append
			// to it.
			if err := mgr.raft.Remove(tenure.Context(), node.ID); err != nil {
				return err
			}
		}
		mgr.cfg.Log.Info("adding a member at its own request", "member", node.Name, "node", node.ID, "standby", node.Standby)
		return mgr.raft.AddNonvoter(tenure.Context(), node)
	})
}

// checkReplacement says why a node cannot take the name of the member old. An error that is no refusal may pass, and
// the node asks again.
func (mgr *Manager) checkReplacement(ctx context.Context, old consensus.Server, node peer.Member, listed bool) error {
	addr := mgr.cfg.Replica.PeerAddr(old.ID)
	p := mgr.roster.probe(ctx, addr)
	last, _ := mgr.roster.LastSeen(old.ID)
	switch {
	case listed || old.ID == mgr.cfg.Self.ID || p.ID == old.ID || p.memberID == old.ID:
		return peer.Refuse(fmt.Sprintf("the name %q belongs to the member at %s; give this node another --name", node.Name, addr))
	case node.Standby && !old.Standby:
		return peer.Refuse(fmt.Sprintf("the name %q belongs to a voter, which a standby does not replace; "+
			"give this node another --name, or run incrd remove first", node.Name))
	case p.ID != node.ID && (last.silentSince.IsZero() || time.Since(last.silentSince) < absence):
		return fmt.Errorf("the name %q belongs to the member at %s, which is replaced once it has been silent for %v", node.Name, addr, absence)
	default:
		return mgr.checkQuorumWithout(ctx, old)
	}
}

// checkQuorumWithout fails if the voters that would remain after a member's removal have no quorum among them.
func (mgr *Manager) checkQuorumWithout(ctx context.Context, m consensus.Server) error {
	rest := slices.DeleteFunc(mgr.members().Voters(), func(v consensus.Server) bool { return v.ID == m.ID })
	if !mgr.roster.Poll(ctx).quorumWithout(rest, m.ID) {
		return fmt.Errorf("removing %s would leave too few running voters for a quorum; "+
			"first bring back or remove the members that are down, or add one", m.Name)
	}
	return nil
}

// promote gives a vote to each member, other than a standby, that has nearly applied what was committed before the
// poll.
func (mgr *Manager) promote(poll Poll, committed uint64) {
	for _, m := range mgr.members() {
		p, up := poll.Live(m.ID)
		if m.Voter || m.Standby || !up || p.Stopping || p.Applied+consensus.MaxAppendEntries < committed || p.Applied == 0 {
			continue
		}
		err := mgr.changeMembers(func(tenure Tenure) error {
			now, ok := mgr.members().Find(m.ID)
			if !ok || now != m {
				return errNotLeading
			}
			return mgr.raft.Promote(tenure.Context(), m.Member)
		})
		if err == nil {
			mgr.cfg.Log.Info("member has caught up and now votes", "member", m.Name)
		}
	}
}

// retire bars a member and then removes it. In the other order, the member could rejoin in between.
func (mgr *Manager) retire(tenure Tenure, m consensus.Server) error {
	if err := tenure.Bar(m.ID); err != nil {
		return err
	}
	return mgr.raft.Remove(tenure.Context(), m.ID)
}

// Remove takes the member with a name or ID out of the cluster, unless the rest would have no quorum.
func (mgr *Manager) Remove(ctx context.Context, name string) error {
	// By ID, so that a repeated request cannot hit a successor of the same name.
	if m, ok := mgr.members().Find(name); ok {
		name = m.ID
	}
	return mgr.askLeader(ctx, peer.Request{Verb: peer.VerbRemove, Name: name})
}

func (mgr *Manager) remove(ctx context.Context, name string) error {
	return mgr.changeMembers(func(tenure Tenure) error {
		m, ok := mgr.members().Find(name)
		if !ok && mgr.roster.Removed(name) {
			return nil
		} else if !ok {
			return unknownMember(name)
		}
		if err := mgr.checkQuorumWithout(ctx, m); err != nil {
			return peer.Refuse(err.Error())
		}
		if m.ID == mgr.cfg.Self.ID {
			// No leader removes itself. The asker retries at the next leader.
			return cmp.Or(mgr.transfer(ctx, ""), errNotLeading)
		}
		mgr.cfg.Log.Info("removing a member", "member", m.Name)
		return mgr.retire(tenure, m)
	})
}

func unknownMember(name string) error {
	return peer.Refuse(fmt.Sprintf("no member is named %q; incrd status lists them", name))
}
