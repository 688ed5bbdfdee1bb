package members

import (
	"slices"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	// paceSamples is over how many polls a member's best pace is taken, so that one hiccup changes no timeout.
	paceSamples = 3
	// healthierFactor is how many times as fast a quorum's disks must be for a slow leader to give way. A successor's
	// disk is then faster than this node's by as much, so the lead cannot come back for the same reason.
	healthierFactor = 4
	// yieldPause is how long a leader stays after giving way in vain, as when the others cannot reach each other.
	yieldPause = 2 * time.Minute
)

// health is what a node remembers of earlier polls, to tell who is sick.
type health struct {
	paces    map[string][]consensus.Pace // each voter's latest, by node ID
	slowDisk bool                        // a warning has been logged
	// missedIn is the Raft term whose leader did not answer the last poll, or 0.
	missedIn uint64
	// yieldedAt is when this node gave way, until it sees another leader.
	yieldedAt time.Time
}

func (p ProbeResult) sync() time.Duration { return time.Duration(p.SyncUs) * time.Microsecond }

func (p ProbeResult) follows() bool { return p.Role == peer.RoleFollower && !p.Stopping }

// Pace is that of the voters' links and disks, as of the latest polls.
func (r *Roster) Pace() consensus.Pace {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pace
}

// checkHealth acts on a poll that began under a view.
func (mgr *Manager) checkHealth(poll Poll, view *consensus.View) {
	mgr.measurePace(poll)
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

// measurePace takes the longest round trip to a voter, since any of them may lead. Of the disks it takes the slowest
// that a quorum needs, so one sick member does not slow the others' failover down.
func (mgr *Manager) measurePace(poll Poll) {
	voters, paces := mgr.members().Voters(), map[string][]consensus.Pace{}
	var pace consensus.Pace
	var syncs []time.Duration
	for _, m := range voters {
		samples := mgr.health.paces[m.ID]
		if p, up := poll.Live(m.ID); up {
			best := consensus.Pace{RoundTrip: p.roundTrip, Sync: p.sync()}
			samples = append(samples[max(len(samples)+1-paceSamples, 0):], best)
			for _, s := range samples {
				best = consensus.Pace{RoundTrip: min(best.RoundTrip, s.RoundTrip), Sync: min(best.Sync, s.Sync)}
			}
			pace.RoundTrip, syncs = max(pace.RoundTrip, best.RoundTrip), append(syncs, best.Sync)
		}
		paces[m.ID] = samples
	}
	slices.Sort(syncs)
	if len(syncs) > 0 {
		pace.Sync = syncs[min(quorum(len(voters)), len(syncs))-1]
	}
	mgr.health.paces = paces
	mgr.raft.SetPace(pace)
	mgr.roster.mu.Lock()
	defer mgr.roster.mu.Unlock()
	mgr.roster.pace = pace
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
