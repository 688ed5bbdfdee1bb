package members

import (
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	// healthierFactor is how many times as fast a quorum's disks must be for a slow leader to give way. A successor's
	// disk is then faster than this node's by as much, so the lead cannot come back for the same reason.
	healthierFactor = 4
	// yieldPause is how long a leader stays after giving way in vain, as when the others cannot reach each other.
	yieldPause = 2 * time.Minute
)

// health is what a node remembers of earlier polls, to tell who is sick.
type health struct {
	paces    paceMeter
	slowDisk bool // a warning has been logged
	// missedIn is the Raft term whose leader did not answer the last poll, or 0.
	missedIn uint64
	// yieldedAt is when this node gave way, until it sees another leader.
	yieldedAt time.Time
}

func (p ProbeResult) sync() time.Duration { return time.Duration(p.SyncUs) * time.Microsecond }

func (p ProbeResult) follows() bool { return p.Role == peer.RoleFollower && !p.Stopping }

// checkHealth acts on a poll that began under a view.
func (mgr *Manager) checkHealth(poll Poll, view *consensus.View) {
	pace := mgr.health.paces.measure(poll, mgr.members().Voters())
	mgr.roster.pace.Store(&pace)
	mgr.raft.SetPace(pace)
	mgr.noteCutOff(poll, view)
	disk := mgr.cfg.Replica.Disk()
	if disk.Slow && !mgr.health.slowDisk {
		mgr.cfg.Log.Warn("this node's disk is slow; check it, and what else uses it", "sync", disk.Sync.String())
	} else if !disk.Slow && mgr.health.slowDisk {
		mgr.cfg.Log.Info("this node's disk is quick again")
	}
	mgr.health.slowDisk = disk.Slow

	switch view.Leader {
	case "":
	case mgr.cfg.Self.ID:
		mgr.giveWayIfSick(poll, view.Term, disk)
	default:
		mgr.health.yieldedAt = time.Time{}
	}
}

// noteCutOff makes this node's reports say so once two polls in a row have not reached the leader. The leader's own
// connections may still work, and Raft then sees nothing wrong, although no request can be forwarded.
func (mgr *Manager) noteCutOff(poll Poll, view *consensus.View) {
	_, up := poll.Live(view.Leader)
	switch {
	case up || view.Leader == "":
		mgr.health.missedIn = 0
		mgr.roster.cutOffIn.Store(0)
	case mgr.health.missedIn == view.Term:
		mgr.roster.cutOffIn.Store(view.Term)
	default:
		mgr.health.missedIn = view.Term
	}
}

// giveWayIfSick lets the other voters replace this leader, if they are a quorum that would serve better without it.
func (mgr *Manager) giveWayIfSick(poll Poll, term uint64, disk consensus.Disk) {
	voters := mgr.members().Voters()
	var faster, cutOff int
	for _, m := range voters {
		if p, up := poll.Live(m.ID); up && p.follows() && p.LeaderPeer == mgr.cfg.Self.Peer {
			if disk.Slow && p.sync()*healthierFactor < disk.Sync {
				faster++
			}
			if p.CutOff {
				cutOff++
			}
		}
	}
	switch {
	case time.Since(mgr.health.yieldedAt) < yieldPause:
		return
	case faster >= quorum(len(voters)):
		mgr.cfg.Log.Warn("giving up the lead to members with faster disks", "sync", disk.Sync.String())
	case cutOff >= quorum(len(voters)):
		mgr.cfg.Log.Warn("giving up the lead, since the members cannot reach this node; check the firewall and --peer-advertise", "addr", mgr.cfg.Self.Peer)
	default:
		return
	}
	mgr.health.yieldedAt = time.Now()
	mgr.raft.Yield(term)
}
