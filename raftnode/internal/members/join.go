package members

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// checkBelonging returns a refusal if this node has been removed or fenced, or if its --join reaches another cluster. A
// stray node at a member's address must not stop a healthy cluster. So strangers cause a refusal only if they are as
// many as a quorum, or if a start finds one at an address that is no member's.
func (mgr *Manager) checkBelonging(poll Poll, starting bool) error {
	for _, p := range poll {
		if err := mgr.checkNotFenced(p); err != nil {
			return err
		}
	}
	members := mgr.members()
	strangers := map[string]bool{}
	var err error
	for _, p := range poll {
		switch {
		case p.err != nil || p.Cluster == "" || mgr.cfg.Data.Cluster() == "":
		case p.Cluster == mgr.cfg.Data.Cluster() && p.YouAreRemoved:
			return peer.ErrRemoved
		case p.Cluster != mgr.cfg.Data.Cluster():
			here := func(m consensus.Server) bool { return m.Peer == p.addr || m.Peer == p.Peer }
			// Restores are rehearsed on a standby's machine, so another cluster there does not count.
			if !slices.ContainsFunc(members.Standbys(), here) {
				strangers[p.ID] = true
			}
			err = fmt.Errorf("%s holds data of cluster %s, but the node at %s belongs to cluster %s; "+
				"correct --join, or empty the data folder of the one that is wrong", mgr.cfg.Dir, mgr.cfg.Data.Cluster(), p.addr, p.Cluster)
			expected := slices.ContainsFunc(members, here)
			if starting && !expected || len(members) > 0 && len(strangers) >= quorum(len(members.Voters())) {
				err = peer.Refuse(err.Error())
			}
		}
		if peer.IsRefusal(err) {
			return err
		}
	}
	if starting {
		return nil
	}
	return err
}

// join asks the leader to list this node under its present name and address.
func (mgr *Manager) join(ctx context.Context, poll Poll) error {
	listed, ok := mgr.members().Find(mgr.cfg.Self.ID)
	if ok && listed.Member == mgr.cfg.Self || mgr.roster.Stopping() {
		return nil
	}
	cluster, leader := mgr.cfg.Data.Cluster(), ""
	// Callers count only if --join reaches no cluster. Otherwise a stray caller could keep this node out.
	reached := slices.ContainsFunc(poll, func(p ProbeResult) bool { return !p.unlisted && p.begunCluster() != "" && p.err == nil })
	for _, p := range poll {
		if p.err != nil || p.Cluster == "" || p.unlisted && reached {
			continue
		}
		cluster = cmp.Or(cluster, p.Cluster)
		if p.Cluster != cluster {
			return errors.New("--join reaches two different clusters, or members of two call this node")
		}
		leader = cmp.Or(leader, p.LeaderPeer)
	}
	if mgr.leader() == mgr.cfg.Self.ID {
		return mgr.enrol(ctx, mgr.cfg.Self)
	}
	if leader == "" {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	if err := mgr.cfg.Peers.Ask(limited, leader, peer.Request{Verb: peer.VerbJoin, Cluster: cluster}); err != nil {
		return err
	}
	return mgr.adopt(cluster, nil)
}

// adopt permanently gives a blank node a cluster.
func (mgr *Manager) adopt(cluster string, founders []peer.Member) error {
	existing := mgr.cfg.Data.Bind(cluster, founders)
	if existing != "" && existing != cluster {
		return peer.Refuse(fmt.Sprintf("node %s already belongs to cluster %s", mgr.cfg.Self.Name, existing))
	}
	if existing == "" && len(mgr.cfg.Join) > 0 {
		mgr.cfg.Log.Info("joined a cluster", "cluster", cluster, "node", mgr.cfg.Self.ID)
	}
	return nil
}
