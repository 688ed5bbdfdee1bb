package members

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// maxAnnouncements is how many announcements of an epoch may run at once.
const maxAnnouncements = 4

// A Roster reports this node's state, and remembers the other members' from the latest poll.
type Roster struct {
	cfg      Config
	stopping atomic.Bool
	wake     chan struct{} // cuts the wait for the next poll short
	// heardEpoch may be ahead of the store's epoch. announcedEpoch is the highest that this node has tried to announce.
	heardEpoch, announcedEpoch atomicMax
	announcing                 chan struct{} // has a value for each announcement under way
	began                      time.Time     // just before the peer port first answered
	// begunAt is an address at which the latest poll showed a cluster that has begun, or nil.
	begunAt atomic.Pointer[string]
	// cutOffIn is the Raft term whose leader this node cannot reach, or 0.
	cutOffIn atomic.Uint64
	pace     atomic.Pointer[consensus.Pace] // nil before the first poll

	mu      sync.Mutex             // guards all below
	seen    map[string]ProbeResult // by node ID; err is set if the latest attempt failed
	lags    map[string]lagTracker  // of the standbys and this node, by node ID
	callers map[string]string      // the cluster that each named, by peer address; see NoteCaller
}

// NewRoster returns a roster that has seen nobody. Manager.Reconcile keeps it up to date.
func NewRoster(cfg Config) *Roster {
	cfg.Clock.standby = cfg.Self.Standby
	return &Roster{
		cfg: cfg, wake: make(chan struct{}, 1), announcing: make(chan struct{}, maxAnnouncements),
		began: time.Now(), callers: map[string]string{},
	}
}

// BeginStop makes this node's reports tell the others not to count on this node.
func (r *Roster) BeginStop() { r.stopping.Store(true) }

// Stopping reports whether BeginStop has been called.
func (r *Roster) Stopping() bool { return r.stopping.Load() }

// report is what this node says about itself.
func (r *Roster) report() peer.Report {
	c := &r.cfg
	report := peer.Report{
		Member: c.Self, Cluster: c.Data.Cluster(), Client: c.ClientAddr, Sentinel: c.SentinelAddr,
		Version: c.Version, Role: c.Replica.Role(), Applied: c.Replica.AppliedIndex(),
		Format: uint64(r.announcedFormat()), Active: uint64(c.Data.ActiveFormat()),
		WallMs: c.Clock.wall().UnixMilli(), Stopping: r.Stopping(), Issued: c.Issued(), Epoch: r.Epoch(), Backups: c.Backups(),
		Disk: c.Disk(),
	}
	committed := c.Replica.CommitIndex()
	report.Committed = c.Fencer.Self().Now
	report.Committed.Index = min(report.Committed.Index, committed)
	view := c.Views.Current()
	report.Serving = report.Role == peer.RoleLeader && view.Service() != nil && !view.Service().Stalled()
	report.SyncUs, report.CutOff = c.Replica.Disk().Sync.Microseconds(), view.Leader != "" && r.cutOffIn.Load() == view.Term
	if report.Role == peer.RoleWaiting {
		report.Founders = c.Data.Founders()
	}
	if addr := r.begunAt.Load(); addr != nil && report.Cluster == "" {
		report.MemberAt = *addr
	}
	if view.Leader != "" {
		report.LeaderPeer = c.Replica.PeerAddr(view.Leader)
	}
	return report
}

// LeaderReport asks a view's leader for a report, once. The result is false if the leader is silent, or is replaced
// first.
func (r *Roster) LeaderReport(ctx context.Context, view *consensus.View) (peer.Report, bool) {
	if view.Leader == r.cfg.Self.ID {
		return r.report(), true
	}
	ctx, cancel := r.cfg.Views.WhileLeads(ctx, view.Leader, view.Term)
	defer cancel()
	p := r.probe(ctx, r.cfg.Replica.PeerAddr(view.Leader))
	return p.Report, p.ID == view.Leader
}

// Removed reports whether a node was a member and may not be one again.
func (r *Roster) Removed(id string) bool {
	if !r.cfg.Retired(id) {
		return false
	}
	_, listed := r.cfg.Replica.Members().Find(id)
	return !listed
}

// Hurry brings the next poll forward.
func (r *Roster) Hurry() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// LastSeen returns a node's last answer, and whether the answer came in the latest poll.
func (r *Roster) LastSeen(id string) (ProbeResult, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p, ok := r.seen[id]
	return p, ok && p.err == nil
}

// record saves a poll for LastSeen, and logs who has come or gone.
func (r *Roster) record(poll Poll) {
	seen := map[string]ProbeResult{}
	for _, m := range r.cfg.Replica.Members() {
		before, wasUp := r.LastSeen(m.ID)
		p, up := poll.Live(m.ID)
		if !up {
			i := slices.IndexFunc(poll, func(o ProbeResult) bool { return o.addr == r.cfg.Replica.PeerAddr(m.ID) })
			if i < 0 {
				continue // the member joined or moved during the poll, and was not asked
			}
			p = before
			p.silentSince = cmp.Or(p.silentSince, time.Now())
			p.err = cmp.Or(poll[i].err, errors.New("another node answers at its address"))
		}
		switch {
		case !up && before.err == nil:
			r.cfg.Log.Warn("member is unreachable", "member", m.Name, "addr", r.cfg.Replica.PeerAddr(m.ID), "cause", p.err)
		case up && !wasUp && before.err != nil:
			r.cfg.Log.Info("member is reachable", "member", m.Name)
		}
		if up && m.ID != r.cfg.Self.ID {
			skew := time.Duration(r.cfg.Clock.SkewMs(p)) * time.Millisecond
			p.skewed = skew.Abs() > ClockTolerance
			if p.skewed && !before.skewed {
				r.cfg.Log.Warn("a member's clock disagrees with the majority's; check NTP there", "member", m.Name, "skew", skew.String())
			}
		}
		tooOld := peer.CheckReads(p.Format, r.cfg.Data.ActiveFormat()) != nil
		if up && tooOld && (!wasUp || p.Version != before.Version) && r.cfg.Views.Current().Leader == r.cfg.Self.ID {
			r.cfg.Log.Warn("a member runs a release that cannot read the active data format; upgrade it", "member", m.Name, "version", p.Version)
		}
		seen[m.ID] = p
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen = seen
}
