package raftnode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// claim durably binds a blank node to the cluster that founders are forming.
func (n *Node) claim(founders []peer.Member) error {
	if !slices.ContainsFunc(founders, func(m peer.Member) bool { return m.ID == n.self.ID }) {
		return peer.Refuse("another node has taken its address; run incrd init again")
	}
	if err := n.adopt(peer.ClusterID(founders), founders); err != nil {
		return err
	}
	if !slices.Equal(n.dir.Founders(), founders) {
		return peer.Refuse("another incrd init saw other names or addresses; run it again")
	}
	return nil
}

// adopt gives a blank node its cluster, for good.
func (n *Node) adopt(cluster string, founders []peer.Member) error {
	existing := n.dir.Bind(cluster, founders)
	if existing == cluster {
		return nil
	} else if existing != "" {
		return peer.Refuse(fmt.Sprintf("node %s already belongs to cluster %s", n.self.Name, existing))
	}
	if !n.alone() {
		n.log.Info("joined a cluster", "cluster", cluster, "node", n.self.ID)
	}
	return nil
}

// Init founds a cluster of this node and those in its --join, and returns when
// all are voters. Nothing else ever founds one: nodes that did so because their
// folders were empty would start every counter again after a loss of disks.
func (n *Node) Init() error {
	nodes, founders, err := n.planFounding()
	if err != nil {
		// A survey is not one instant: during another init it can see one node
		// before its claim and the next after its bootstrap. A second one cannot.
		nodes, founders, err = n.planFounding()
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(n.ctx, adminTimeout)
	defer cancel()
	// All are claimed before any bootstraps, so overlapping inits cannot both succeed.
	for i := range founders {
		if s := nodes[i]; s.ID == n.self.ID {
			err = n.claim(founders)
		} else {
			err = n.control.Ask(ctx, s.addr, peer.Request{Verb: peer.VerbClaim, Founders: founders})
		}
		if err != nil {
			return fmt.Errorf("cannot claim %s: %w", nodes[i].addr, err)
		}
	}
	if founders != nil {
		if err := n.raft.Bootstrap(n.ctx, founders); err != nil {
			return err
		}
	}
	for !n.allVote(nodes) {
		if !sleep(ctx, retryPause) {
			return errors.New("the nodes have not all become voters in time; look at their logs, then run incrd init again")
		}
	}
	return nil
}

// planFounding returns the nodes that are to vote, in order of ID, and what
// chooseFounders makes of them.
func (n *Node) planFounding() (nodes []sighting, founders []peer.Member, err error) {
	for _, s := range n.survey() {
		if s.err != nil && slices.Contains(n.cfg.Join, s.addr) {
			return nil, nil, fmt.Errorf("cannot reach %s (%w); start every node in --join, then run incrd init again", s.addr, s.err)
		}
		if s.err == nil && !slices.ContainsFunc(nodes, func(o sighting) bool { return o.ID == s.ID }) {
			nodes = append(nodes, s)
		}
	}
	slices.SortFunc(nodes, func(a, b sighting) int { return strings.Compare(a.ID, b.ID) })
	founders, err = chooseFounders(nodes)
	return nodes, founders, err
}

// chooseFounders returns the founders of a cluster that is still to be
// founded, or nil if the nodes already have one that the blank ones can join.
func chooseFounders(nodes []sighting) ([]peer.Member, error) {
	var founders []peer.Member
	var blank, bound []string
	clusters := map[string]bool{}
	led, running := false, false
	for _, s := range nodes {
		if slices.ContainsFunc(founders, func(m peer.Member) bool { return m.Name == s.Name }) {
			return nil, fmt.Errorf("two nodes are named %q; give each its own --name", s.Name)
		}
		founders = append(founders, s.Member)
		if s.Cluster == "" {
			blank = append(blank, s.Name)
			continue
		}
		bound, clusters[s.Cluster] = append(bound, s.Name), true
		led, running = led || s.LeaderPeer != "", running || s.Role != peer.RoleWaiting
	}
	switch {
	case len(clusters) > 1:
		return nil, fmt.Errorf("%s belong to different clusters; correct --join", strings.Join(bound, ", "))
	case led || running && len(blank) == 0:
		return nil, nil
	case running || len(clusters) == 1 && !clusters[peer.ClusterID(founders)]:
		return nil, fmt.Errorf("only some nodes belong to a cluster (%s, but not %s), and a new one would repeat its IDs; "+
			"start its other members, or run incrd restore if their data is lost", strings.Join(bound, ", "), strings.Join(blank, ", "))
	}
	// A rerun finishes what the first began, under the names and addresses of that time.
	for _, s := range nodes {
		if s.Founders != nil {
			return s.Founders, nil
		}
	}
	return founders, nil
}

// allVote reports whether every node is a voter, knows of a leader, and has the
// format that all members read.
func (n *Node) allVote(nodes []sighting) bool {
	current, found := n.raft.Members().Voters(), n.survey()
	common := uint64(n.announcedFormat())
	for _, m := range n.raft.Members() {
		s, _ := found.live(m.ID)
		common = min(common, s.Format)
	}
	return !slices.ContainsFunc(nodes, func(s sighting) bool {
		_, votes := current.Find(s.ID)
		now, up := found.live(s.ID)
		return !votes || !up || now.Role != peer.RoleLeader && now.LeaderPeer == "" || max(now.Active, 1) < common
	})
}
