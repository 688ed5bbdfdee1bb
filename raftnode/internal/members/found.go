package members

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// listenTime is how long a blank node waits for calls from members before taking part in a founding. Any member calls
// once in each poll, and a leader far more often.
const listenTime = pollInterval + 200*time.Millisecond

// listen waits until a blank node has been up for listenTime.
func (mgr *Manager) listen(ctx context.Context) error {
	left := listenTime - time.Since(mgr.roster.began)
	if mgr.cfg.Data.Cluster() == "" && left > 0 && !sleep.For(ctx, left) {
		return ctx.Err()
	}
	return nil
}

// checkNoOtherCluster refuses a founding if a poll shows that another cluster has begun.
func (mgr *Manager) checkNoOtherCluster(poll Poll, founders []peer.Member, home site.Site) error {
	refuse := func(node, addr string) error {
		return peer.Refuse(fmt.Sprintf("%s has heard from a member of a cluster at %s, and a new one would repeat its IDs; "+
			"start its members, or run incrd restore if their data is lost; if it is meant to be gone, stop them and restart %[1]s", node, addr))
	}
	for _, p := range poll[1:] {
		if cluster := p.begunCluster(); cluster != "" && cluster != peer.ClusterID(founders, home) {
			return refuse(mgr.cfg.Self.Name, p.addr)
		}
	}
	// A founder that has heard from a member would refuse its claim, but others might by then be bound for nothing.
	for _, p := range poll[1:] {
		if p.MemberAt != "" && slices.Contains(founders, p.Member) {
			return refuse(p.Name, p.MemberAt)
		}
	}
	return nil
}

// claimUnlessCalled is claim for a request from another node. Members may call this node and not the one that runs the
// init, so this node makes its own check.
func (mgr *Manager) claimUnlessCalled(ctx context.Context, founders []peer.Member, home site.Site) error {
	if err := mgr.listen(ctx); err != nil {
		return err
	}
	if mgr.cfg.Data.Cluster() == "" {
		if err := mgr.checkNoOtherCluster(mgr.roster.Poll(ctx), founders, home); err != nil {
			return err
		}
	}
	return mgr.claim(founders, home)
}

// claim durably binds a blank node to the cluster that the founders are forming.
func (mgr *Manager) claim(founders []peer.Member, home site.Site) error {
	if mgr.cfg.Self.Standby {
		return errStandbyFounds
	}
	if !slices.ContainsFunc(founders, func(m peer.Member) bool { return m.ID == mgr.cfg.Self.ID }) {
		return peer.Refuse("another node has taken its address; run incrd init again")
	}
	if err := mgr.adopt(peer.ClusterID(founders, home), founders); err != nil {
		return err
	}
	if !slices.Equal(mgr.cfg.Data.Founders(), founders) {
		return peer.Refuse("another incrd init saw other names or addresses; run it again")
	}
	return nil
}

// Init founds a cluster of this node and the nodes in its --join, and returns when all are voters.
//
// A second cluster beside or after the first would repeat every ID, so founding is guarded three ways. First, a start
// never founds: nodes that founded because their folders were empty would count from 1 after a loss of disks. Second, a
// node refuses to be a founder after hearing from an existing cluster. Third, every founder is durably claimed for the
// new cluster before Raft is bootstrapped, and a node can be claimed only once. So of two overlapping inits with
// different founders, at most one succeeds. With the same founders they derive the same cluster ID, and a rerun
// finishes an interrupted init.
func (mgr *Manager) Init(ctx context.Context, home site.Site) error {
	if mgr.cfg.Self.Standby {
		return errStandbyFounds
	}
	if err := mgr.listen(ctx); err != nil {
		return err
	}
	nodes, founders, err := mgr.planFounding(ctx, home)
	if err != nil {
		// A poll is not atomic: during another init, one node may be seen before the claim and the next after the
		// bootstrap. A second poll cannot.
		nodes, founders, err = mgr.planFounding(ctx, home)
	}
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	for i := range founders {
		if p := nodes[i]; p.ID == mgr.cfg.Self.ID {
			err = mgr.claim(founders, home)
		} else {
			err = mgr.cfg.Peers.Ask(limited, p.addr, peer.Request{Verb: peer.VerbClaim, Founders: founders, Site: home})
		}
		if err != nil {
			return fmt.Errorf("cannot claim %s: %w", nodes[i].addr, err)
		}
	}
	if founders != nil {
		if err := mgr.raft.Bootstrap(ctx, founders); err != nil {
			return err
		}
	}
	for !mgr.allVote(ctx, nodes) {
		if !sleep.For(limited, retryPause) {
			return errors.New("the nodes have not all become voters in time; look at their logs, then run incrd init again")
		}
	}
	return nil
}

// planFounding returns the nodes that are to vote, in order of ID, and the result of chooseFounders.
func (mgr *Manager) planFounding(ctx context.Context, home site.Site) (nodes []ProbeResult, founders []peer.Member, err error) {
	poll := mgr.roster.Poll(ctx)
	for _, p := range poll {
		if p.err != nil && slices.Contains(mgr.cfg.Join, p.addr) {
			return nil, nil, fmt.Errorf("cannot reach %s (%w); start every node in --join, then run incrd init again", p.addr, p.err)
		}
		if p.err == nil && !p.Standby && !slices.ContainsFunc(nodes, func(o ProbeResult) bool { return o.ID == p.ID }) {
			nodes = append(nodes, p)
		}
	}
	slices.SortFunc(nodes, func(a, b ProbeResult) int { return strings.Compare(a.ID, b.ID) })
	founders, err = chooseFounders(nodes, home)
	if founders != nil {
		err = mgr.checkNoOtherCluster(poll, founders, home)
	}
	return nodes, founders, err
}

// chooseFounders returns the founders of a new cluster, or nil if the nodes already have a cluster for the blank ones
// to join.
func chooseFounders(nodes []ProbeResult, home site.Site) ([]peer.Member, error) {
	var founders []peer.Member
	var blank, bound []string
	clusters := map[string]bool{}
	led, running, begunWith := false, false, home
	for _, p := range nodes {
		if slices.ContainsFunc(founders, func(m peer.Member) bool { return m.Name == p.Name }) {
			return nil, fmt.Errorf("two nodes are named %q; give each its own --name", p.Name)
		}
		if home != site.None && p.Format < uint64(dataformat.V3) {
			return nil, fmt.Errorf("a site needs data format 3, which %s does not allow; upgrade it, or start it without --max-format", p.Name)
		}
		founders = append(founders, p.Member)
		if p.Cluster == "" {
			blank = append(blank, p.Name)
			continue
		}
		bound, clusters[p.Cluster], begunWith = append(bound, p.Name), true, peer.FoundingSite(p.Cluster)
		led, running = led || p.LeaderPeer != "", running || p.Role != peer.RoleWaiting
	}
	switch {
	case len(clusters) > 1:
		return nil, fmt.Errorf("%s belong to different clusters; correct --join", strings.Join(bound, ", "))
	case led || running && len(blank) == 0:
		return nil, nil
	case !running && begunWith != home:
		return nil, fmt.Errorf("an earlier incrd init has claimed %s, with the site %s; run it again with the same --site, or none",
			strings.Join(bound, ", "), begunWith)
	case running || len(clusters) == 1 && !clusters[peer.ClusterID(founders, home)]:
		return nil, fmt.Errorf("only some nodes belong to a cluster (%s, but not %s), and a new one would repeat its IDs; "+
			"start its other members, or run incrd restore if their data is lost", strings.Join(bound, ", "), strings.Join(blank, ", "))
	}
	// A rerun finishes the first init, under the names and addresses of that time.
	for _, p := range nodes {
		if p.Founders != nil {
			return p.Founders, nil
		}
	}
	return founders, nil
}

// allVote reports whether every node is a voter, knows of a leader, and has activated the members' common data format.
func (mgr *Manager) allVote(ctx context.Context, nodes []ProbeResult) bool {
	current, poll := mgr.members().Voters(), mgr.roster.Poll(ctx)
	common := uint64(mgr.roster.announcedFormat())
	for _, m := range mgr.members() {
		p, _ := poll.Live(m.ID)
		common = min(common, p.Format)
	}
	return !slices.ContainsFunc(nodes, func(p ProbeResult) bool {
		_, votes := current.Find(p.ID)
		now, up := poll.Live(p.ID)
		return !votes || !up || now.Role != peer.RoleLeader && now.LeaderPeer == "" || now.Active < common
	})
}

// BootstrapSoleFounder writes the first configuration of a one-node cluster from datadir.Found, unless the log has one.
// Found could not, since the node's name and address are known only at the start.
func (mgr *Manager) BootstrapSoleFounder(ctx context.Context) error {
	if len(mgr.members()) > 0 || len(mgr.cfg.Data.Founders()) != 1 {
		return nil
	}
	founder := mgr.cfg.Self
	founder.Standby = false // a founder votes, so CheckStart refuses it the flag
	return mgr.raft.Bootstrap(ctx, []peer.Member{founder})
}

// CheckAlone refuses a node without --join whose folder belongs to a larger cluster.
func (mgr *Manager) CheckAlone() error {
	members := mgr.members()
	if len(members) != 1 || members[0].ID != mgr.cfg.Self.ID {
		return fmt.Errorf("%s belongs to a member of a larger cluster; start it with --join, "+
			"or use incrd restore if the other members are lost", mgr.cfg.Dir)
	}
	return nil
}
