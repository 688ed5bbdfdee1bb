package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	surveyInterval = 500 * time.Millisecond
	// eagerInterval applies while the node has no leader or a member is joining.
	eagerInterval = 50 * time.Millisecond
	// reminderInterval spaces out warnings about a state that lasts.
	reminderInterval = 30 * time.Second
)

// tend surveys the cluster for as long as the node runs, and acts on what it finds.
func (n *Node) tend() {
	remindAt := time.Now().Add(n.cfg.leaderWait())
	for {
		committed := n.raft.CommitIndex()
		found := n.survey()
		if n.ctx.Err() != nil {
			return
		}
		n.voteOnTime(found)
		n.record(found)
		err := n.checkBelonging(found, false)
		if err == nil {
			err = n.join(found)
		}
		if peer.IsRefusal(err) {
			n.expel(err)
			return
		}
		n.promote(found, committed)
		n.raiseFormat()
		n.raft.Maintain()

		members, interval := n.raft.Members(), surveyInterval
		if n.views.Current().Leader == "" || len(members.Voters()) < len(members) {
			interval = eagerInterval
		}
		if n.views.Current().Leader != "" && err == nil {
			remindAt = time.Now().Add(n.cfg.leaderWait())
		} else if time.Now().After(remindAt) {
			remindAt = time.Now().Add(reminderInterval)
			n.explainWait(found, err)
		}
		select {
		case <-time.After(interval):
		case <-n.directory.wake:
		case <-n.ctx.Done():
			return
		}
	}
}

func (n *Node) explainWait(found survey, cause error) {
	for _, s := range found {
		if cause == nil && s.err != nil {
			cause = fmt.Errorf("%s: %w", s.addr, s.err)
		}
	}
	log := n.log
	if cause != nil {
		log = log.With("cause", cause)
	}
	switch {
	case n.views.Current().Leader != "":
		log.Warn("check this node's --join")
	case slices.ContainsFunc(found, func(s sighting) bool { return s.Cluster != "" }):
		log.Warn("no leader; start a majority of the members, or run incrd restore if their data is lost")
	default:
		log.Warn("waiting for a cluster; if this is a new one, run incrd init once")
	}
}

func (n *Node) voteOnTime(found survey) {
	all := n.raft.Members().Voters()
	var origins []int64
	for _, m := range all {
		if s, ok := found.live(m.ID); ok {
			origins = append(origins, s.originMs)
		}
	}
	n.clock.vote(origins, len(all))
}

// checkBelonging refuses to go on if the node has been removed, or if its data
// is not of the cluster that its --join reaches. One stray node at a member's
// address does not count, or it could stop a healthy cluster.
func (n *Node) checkBelonging(found survey, starting bool) error {
	members := n.raft.Members()
	strangers := map[string]bool{}
	var err error
	for _, s := range found {
		switch {
		case s.err != nil || s.Cluster == "" || n.cluster() == "":
		case s.Cluster == n.cluster() && s.YouAreRemoved:
			return peer.ErrRemoved
		case s.Cluster != n.cluster():
			strangers[s.ID] = true
			err = fmt.Errorf("%s holds data of cluster %s, but the node at %s belongs to cluster %s; "+
				"correct --join, or empty the data folder of the one that is wrong", n.cfg.Dir, n.cluster(), s.addr, s.Cluster)
			expected := slices.ContainsFunc(members, func(m consensus.Server) bool { return m.Peer == s.addr || m.Peer == s.Peer })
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
func (n *Node) join(found survey) error {
	if m, ok := n.raft.Members().Find(n.self.ID); ok && m.Member == n.self || n.stopping.Load() {
		return nil
	}
	cluster, leader := n.cluster(), ""
	for _, s := range found {
		if s.err != nil || s.Cluster == "" {
			continue
		}
		if cluster = cmp.Or(cluster, s.Cluster); s.Cluster != cluster {
			return errors.New("--join reaches two different clusters")
		}
		leader = cmp.Or(leader, s.LeaderPeer)
	}
	if n.views.Current().Leader == n.self.ID {
		return n.enrol(n.self)
	}
	if leader == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(n.ctx, adminTimeout)
	defer cancel()
	if err := n.control.Ask(ctx, leader, peer.Request{Verb: peer.VerbJoin, Cluster: cluster}); err != nil {
		return err
	}
	return n.adopt(cluster, nil)
}
