package members

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	pollInterval = 500 * time.Millisecond
	// eagerInterval applies while the node has no leader or a member is joining.
	eagerInterval = 50 * time.Millisecond
	// reminderInterval spaces out warnings about a lasting problem.
	reminderInterval = 30 * time.Second
)

// Reconcile polls the cluster in a loop, acts on each poll, and then calls upkeep. The result is nil when ctx ends, or
// else the reason why this node must stop.
func (mgr *Manager) Reconcile(ctx context.Context, upkeep func()) error {
	remindAt := time.Now().Add(mgr.cfg.LeaderWait)
	for {
		polledAt, committed := mgr.cfg.Clock.Elapsed(), mgr.cfg.Replica.CommitIndex()
		view := mgr.cfg.Views.Current()
		poll := mgr.roster.Poll(ctx)
		if ctx.Err() != nil {
			return nil
		}
		mgr.roster.voteOnTime(poll)
		mgr.roster.record(poll)
		mgr.roster.trackLags(poll, committed, polledAt)
		mgr.checkHealth(poll, view)
		err := mgr.checkBelonging(poll, false)
		if err == nil {
			err = mgr.join(ctx, poll)
		}
		if peer.IsRefusal(err) {
			return err
		}
		mgr.promote(poll, committed)
		upkeep()

		members, interval := mgr.members(), pollInterval
		if mgr.leader() == "" || len(members.Voters())+len(members.Standbys()) < len(members) {
			interval = eagerInterval
		}
		if mgr.leader() != "" && err == nil {
			remindAt = time.Now().Add(mgr.cfg.LeaderWait)
		} else if time.Now().After(remindAt) {
			remindAt = time.Now().Add(reminderInterval)
			mgr.explainWait(poll, err)
		}
		select {
		case <-time.After(interval):
		case <-mgr.roster.wake:
		case <-ctx.Done():
			return nil
		}
	}
}

func (mgr *Manager) explainWait(poll Poll, cause error) {
	for _, p := range poll {
		if cause == nil && p.err != nil {
			cause = fmt.Errorf("%s: %w", p.addr, p.err)
		}
	}
	log := mgr.cfg.Log
	if cause != nil {
		log = log.With("cause", cause)
	}
	switch {
	case mgr.leader() != "":
		log.Warn("check this node's --join")
	case slices.ContainsFunc(poll, func(p ProbeResult) bool { return p.LeaderPeer != "" }):
		log.Warn("other members have a leader, but this node has not heard from it; check that the leader can reach this node's peer port")
	case poll.quorumWithout(mgr.members().Voters(), ""):
		log.Warn("no leader, although a majority of the members answers; check their disks, and that each can reach the others' peer ports")
	case !mgr.roster.AwaitsInit():
		log.Warn("no leader; start a majority of the members, or run incrd restore if their data is lost")
	default:
		log.Warn("waiting for a cluster; if this is a new one, run incrd init once")
	}
}
