package raftnode

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/members"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A Role is what a node does in its cluster.
type Role string

// The roles.
const (
	RoleLeader    = Role(peer.RoleLeader)
	RoleFollower  = Role(peer.RoleFollower)
	RoleCandidate = Role(peer.RoleCandidate)
	// RoleStandby is a follower that never votes.
	RoleStandby Role = "standby"
	// RoleWaiting is a node that is in no cluster yet.
	RoleWaiting = Role(peer.RoleWaiting)
	// RoleUnreachable is a member that does not answer.
	RoleUnreachable Role = "unreachable"
)

// Status is the cluster as one node sees it. Its JSON is that of incrd status.
type Status struct {
	Cluster string `json:"cluster"`
	// Site is nil in a cluster without one.
	Site *int64 `json:"site,omitempty"`
	// Name, Node and Role are those of the node that was asked.
	Name string `json:"name"`
	Node string `json:"node"`
	Role Role   `json:"role"`
	// Leader is a name, or empty.
	Leader        string `json:"leader"`
	Term          uint64 `json:"term"`
	LeaderChanges uint64 `json:"leader_changes"`
	Commit        uint64 `json:"commit_index"`
	Applied       uint64 `json:"applied_index"`
	Voters        int    `json:"voters"`
	ClockSkewMs   int64  `json:"clock_skew_ms"`
	// ClockLeadMs is how far the store's time is ahead of the majority's.
	ClockLeadMs int64 `json:"clock_lead_ms"`
	// ElectionTimeoutMs is above the configured timeout while the links between the voters are slow.
	ElectionTimeoutMs int64 `json:"election_timeout_ms"`
	// Unconfirmed names the members that may still serve local keys from ranges which a change has outdated.
	Unconfirmed []string `json:"unconfirmed,omitempty"`
	// Format is the active data format.
	Format  uint64         `json:"format"`
	Members []MemberStatus `json:"members"`
	// AwaitsInit means that the node knows of no cluster that has begun.
	AwaitsInit bool `json:"awaits_init,omitempty"`
}

// MemberStatus is one member in a Status.
type MemberStatus struct {
	Member
	Client   string `json:"client"`
	Sentinel string `json:"sentinel,omitempty"`
	Role     Role   `json:"role"`
	// LastRole is what a member that is unreachable was when this node last reached it, if ever.
	LastRole Role `json:"last_role,omitempty"`
	Voter    bool `json:"voter"`
	// SyncMs is how long its latest write to its log took.
	SyncMs float64 `json:"sync_ms"`
	// Lag is how many entries it is behind the most advanced member.
	Lag uint64 `json:"lag"`
	// StandbyLagMs is the time since the standby was last known to have every commit. Without
	// StandbyLagProven, the lag is only a lower bound: how long this node has known of the standby.
	StandbyLagMs     int64 `json:"standby_lag_ms,omitempty"`
	StandbyLagProven bool  `json:"standby_lag_proven,omitempty"`
	ClockSkewMs      int64 `json:"clock_skew_ms"`
	// Issued counts the IDs that it has handed to its clients since it started.
	Issued  uint64 `json:"issued"`
	Version string `json:"version"`
	// Format is the newest data format that it lets the cluster activate.
	Format  uint64      `json:"format"`
	Backups BackupState `json:"backups,omitzero"`
	Disk    DiskState   `json:"disk,omitzero"`
}

// Status describes the cluster as of the latest poll, without waiting.
func (n *Node) Status() Status { return n.status(n.roster.LastSeen) }

// FreshStatus asks every member first.
func (n *Node) FreshStatus() Status { return n.status(n.roster.Poll(n.ctx).Live) }

// StatusWithin is FreshStatus, but takes a member that has not answered in time for unreachable.
func (n *Node) StatusWithin(limit time.Duration) Status {
	if n.dir.Cluster() == "" {
		return n.Status() // it has no members, and what it concludes from a poll needs the full time
	}
	ctx, cancel := context.WithTimeout(n.ctx, limit)
	defer cancel()
	return n.status(n.roster.Poll(ctx).Live)
}

func (n *Node) status(seen func(id string) (members.ProbeResult, bool)) Status {
	r, view, listed := n.raft, n.views.Current(), n.raft.Members()
	status := Status{
		Cluster: n.dir.Cluster(), Name: n.self.Name, Node: n.self.ID, Role: roleOf(n.self, n.raft.Role()), Term: max(r.Term(), view.Term),
		LeaderChanges: r.LeaderChanges(), Commit: r.CommitIndex(), Applied: r.AppliedIndex(),
		Voters: len(listed.Voters()), ClockSkewMs: n.clock.OwnSkewMs(), ClockLeadMs: max(n.Store().State().NowMs-n.Now().UnixMs, 0),
		Format: uint64(n.dir.ActiveFormat()), Members: []MemberStatus{}, AwaitsInit: n.roster.AwaitsInit(),
		ElectionTimeoutMs: r.ElectionTimeout().Milliseconds(),
	}
	if home := n.Store().State().Site; home != site.None {
		status.Site = new(home.Number())
	}
	if view.Leader != "" {
		status.Leader = r.Name(view.Leader)
	}
	var newest uint64
	for _, m := range listed {
		p, _ := seen(m.ID)
		newest = max(newest, p.Applied)
	}
	for _, m := range listed {
		p, up := seen(m.ID)
		standbyLag, proven := n.roster.StandbyLag(m.ID)
		row := MemberStatus{
			Member: m.Member, Voter: m.Voter, Role: RoleUnreachable,
			Client: p.Client, Sentinel: p.Sentinel, Version: p.Version, Format: p.Format, Issued: p.Issued,
			StandbyLagMs: standbyLag.Milliseconds(), StandbyLagProven: proven, Backups: p.Backups, SyncMs: float64(p.SyncUs) / 1000, Disk: p.Disk,
		}
		last, _ := n.roster.LastSeen(m.ID)
		if up {
			row.Member, row.Role, row.Lag, row.ClockSkewMs = p.Member, roleOf(m.Member, p.Role), newest-p.Applied, n.clock.SkewMs(p)
		} else {
			row.Client, row.LastRole = last.Client, roleOf(m.Member, last.Role)
		}
		if m.ID != n.self.ID && !m.Standby && max(p.Epoch, last.Epoch) < n.Epoch() {
			status.Unconfirmed = append(status.Unconfirmed, m.Name)
		}
		status.Members = append(status.Members, row)
	}
	slices.SortFunc(status.Members, func(a, b MemberStatus) int { return strings.Compare(a.Name, b.Name) })
	return status
}

// roleOf names standbys, which peers know as followers.
func roleOf(m peer.Member, reported peer.Role) Role {
	if m.Standby && reported == peer.RoleFollower {
		return RoleStandby
	}
	return Role(reported)
}

// IsStandby reports whether this node is a member that never votes.
func (n *Node) IsStandby() bool { return n.self.Standby }

// Stopping reports whether the node has begun to stop.
func (n *Node) Stopping() bool { return n.roster.Stopping() }

// CaughtUp reports whether this node is a voter or a standby that has nearly reached a log index.
func (n *Node) CaughtUp(index uint64) bool { return n.roster.CaughtUp(index) }

// ServingLeader asks the leader, once, whether it takes requests, and returns its applied index. A follower also asks
// over the link that its requests take. Unlike a request, the question does not renew the leader lease, so it writes
// nothing. A yes implies a quorum, since a leader that has not heard from one for an election timeout is deposed, and
// says no while its commits are overdue.
func (n *Node) ServingLeader() (applied uint64, ok bool) {
	view := n.views.Current()
	if view.Leader == "" {
		return 0, false
	}
	if view.Leader != n.self.ID && n.forwarder.Ping(view.Leader, view.Term, time.Now().Add(n.cfg.probeTimeout())) != nil {
		return 0, false
	}
	report, ok := n.roster.LeaderReport(n.ctx, view)
	return report.Applied, ok && report.Serving
}

// LeaderAddr returns the client address of a leader that answers at this very
// moment. It waits as long as a request would.
func (n *Node) LeaderAddr(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.leaderWait())
	defer cancel()
	for {
		view, ok := n.views.Await(ctx, func(v *consensus.View) bool { return v.Leader != "" })
		if !ok {
			return "", pipeline.ErrNoLeader
		}
		report, ok := n.roster.LeaderReport(ctx, view)
		if ok && report.Role == peer.RoleLeader && !report.Stopping {
			return report.Client, nil
		}
		if !sleep.For(ctx, 10*time.Millisecond) {
			return "", pipeline.ErrNoLeader
		}
	}
}
