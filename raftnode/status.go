package raftnode

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// caughtUpEntries is how far behind a node may be and count as up to date.
const caughtUpEntries = 1024

// A Member is a node as the cluster lists it: its ID, its Name and its Peer address.
type Member peer.Member

// A Role is what a node does in its cluster.
type Role string

// The roles.
const (
	RoleLeader    Role = "leader"
	RoleFollower  Role = "follower"
	RoleCandidate Role = "candidate"
	// RoleWaiting is a node that is in no cluster yet.
	RoleWaiting Role = "waiting"
	// RoleUnreachable is a member that does not answer.
	RoleUnreachable Role = "unreachable"
)

// Status is the cluster as one node sees it. Its JSON is that of incrd status.
type Status struct {
	Cluster string `json:"cluster"`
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
	// Format is the active data format.
	Format  uint64         `json:"format"`
	Members []MemberStatus `json:"members"`
}

// MemberStatus is one member in a Status.
type MemberStatus struct {
	Member
	Client   string `json:"client"`
	Sentinel string `json:"sentinel,omitempty"`
	Role     Role   `json:"role"`
	Voter    bool   `json:"voter"`
	// Lag is how many entries it is behind the most advanced member.
	Lag         uint64 `json:"lag"`
	ClockSkewMs int64  `json:"clock_skew_ms"`
	// Issued counts the IDs that it has handed to its clients since it started.
	Issued  uint64 `json:"issued"`
	Version string `json:"version"`
	// Format is the newest data format that it lets the cluster activate.
	Format uint64 `json:"format"`
}

// Status describes the cluster as of the latest survey, without waiting.
func (n *Node) Status() Status { return n.status(n.directory.lastSeen) }

// FreshStatus asks every member first.
func (n *Node) FreshStatus() Status { return n.status(n.survey().live) }

func (n *Node) status(seen func(id string) (sighting, bool)) Status {
	r, view, members := n.raft, n.views.Current(), n.raft.Members()
	status := Status{
		Cluster: n.cluster(), Name: n.self.Name, Node: n.self.ID, Role: Role(n.raft.Role()), Term: r.Term(),
		LeaderChanges: r.LeaderChanges(), Commit: r.CommitIndex(), Applied: r.AppliedIndex(),
		Voters: len(members.Voters()), ClockSkewMs: n.clock.skewMs(n.clock.originOf(n.cfg.Wall().UnixMilli())),
		Format: uint64(n.activeFormat()), Members: []MemberStatus{},
	}
	if view.Leader != "" {
		status.Leader = r.Name(view.Leader)
	}
	var newest uint64
	for _, m := range members {
		s, _ := seen(m.ID)
		newest = max(newest, s.Applied)
	}
	for _, m := range members {
		s, up := seen(m.ID)
		row := MemberStatus{
			Member: Member(m.Member), Voter: m.Voter, Role: RoleUnreachable,
			Client: s.Client, Sentinel: s.Sentinel, Version: s.Version, Format: s.Format, Issued: s.Issued,
		}
		if up {
			row.Member, row.Role, row.Lag, row.ClockSkewMs = Member(s.Member), Role(s.Role), newest-s.Applied, n.clock.skewMs(s.originMs)
		}
		status.Members = append(status.Members, row)
	}
	slices.SortFunc(status.Members, func(a, b MemberStatus) int { return strings.Compare(a.Name, b.Name) })
	return status
}

// Stopping reports whether the node has begun to stop.
func (n *Node) Stopping() bool { return n.stopping.Load() }

// CaughtUp reports whether this node is a voter that has nearly reached a log index.
func (n *Node) CaughtUp(index uint64) bool {
	m, _ := n.raft.Members().Find(n.self.ID)
	return m.Voter && n.raft.AppliedIndex()+caughtUpEntries >= index
}

// ServingLeader asks the leader, once, whether it takes requests, and returns
// its applied index. Unlike a request, this does not renew the leader lease, so
// it writes nothing. It implies a quorum, since Raft deposes a leader that has
// not heard from one for an election timeout.
func (n *Node) ServingLeader() (applied uint64, ok bool) {
	view := n.views.Current()
	if view.Leader == "" {
		return 0, false
	}
	r := n.report()
	if view.Leader != n.self.ID {
		current, stop := n.views.WhileLeads(n.ctx, view.Leader, view.Term)
		defer stop()
		r = n.probe(current, n.raft.PeerAddr(view.Leader)).Report
	}
	return r.Applied, r.ID == view.Leader && r.Serving
}

// LeaderAddr returns the client address of a leader that answers at this very
// moment. It waits as long as a request would.
func (n *Node) LeaderAddr(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.leaderWait())
	defer cancel()
	for {
		view, ok := n.views.Await(ctx, func(v *consensus.View) bool { return v.Leader != "" })
		if !ok {
			return "", ErrNoLeader
		}
		var s sighting
		if view.Leader == n.self.ID {
			s.Report = n.report()
		} else {
			current, stop := n.views.WhileLeads(n.ctx, view.Leader, view.Term)
			s = n.probe(current, n.raft.PeerAddr(view.Leader))
			stop()
		}
		if s.ID == view.Leader && s.Role == peer.RoleLeader && !s.Stopping {
			return s.Client, nil
		}
		if !sleep(ctx, 10*time.Millisecond) {
			return "", ErrNoLeader
		}
	}
}
