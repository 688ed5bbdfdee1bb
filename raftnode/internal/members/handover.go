package members

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	handoverAttempts = 3
	// maxWindUp bounds the wait while a leader gives its range leases back, which takes seconds for each million.
	maxWindUp = 5 * time.Minute
)

// Transfer moves leadership to the named member, or to any voter if the name is empty.
func (mgr *Manager) Transfer(ctx context.Context, name string) error {
	return mgr.askLeader(ctx, peer.Request{Verb: peer.VerbTransfer, Name: name})
}

func (mgr *Manager) transfer(ctx context.Context, name string) error {
	if mgr.leader() != mgr.cfg.Self.ID {
		return errNotLeading
	}
	// Choosing may take as long as a probe, so do it while still serving.
	target, err := mgr.successor(ctx, name)
	if err != nil || target.ID == mgr.cfg.Self.ID {
		return err
	}
	resume := mgr.leadership.StandDown()
	defer resume()
	return mgr.handOver(ctx, target)
}

// successor returns the named voter, or else the first to answer, provided that the voter is fit to take over. One whose
// disk has lately been slow comes last.
func (mgr *Manager) successor(ctx context.Context, name string) (peer.Member, error) {
	candidates, failure := mgr.members().Voters(), "no other voter is up to take over; incrd status shows them"
	if name != "" {
		m, ok := mgr.members().Find(name)
		switch {
		case !ok:
			return peer.Member{}, unknownMember(name)
		case m.ID == mgr.cfg.Self.ID:
			return m.Member, nil
		case m.Standby:
			return peer.Member{}, peer.Refuse(fmt.Sprintf("%s is a standby, and never leads; name a voter", m.Name))
		}
		candidates, failure = consensus.Configuration{m}, fmt.Sprintf("%s is down or still catching up; incrd status shows the members", m.Name)
	}
	answers := make(chan ProbeResult, len(candidates))
	applied := mgr.cfg.Replica.AppliedIndex()
	for _, m := range candidates {
		go func() {
			var p ProbeResult
			if m.Voter && m.ID != mgr.cfg.Self.ID {
				p = mgr.roster.probe(ctx, mgr.cfg.Replica.PeerAddr(m.ID))
			}
			if p.ID != m.ID {
				p = ProbeResult{}
			}
			p.Member = m.Member
			answers <- p
		}()
	}
	chosen, err := peer.Member{}, peer.Refuse(failure)
	for range candidates {
		if p := <-answers; p.follows() && p.Applied+caughtUpEntries >= applied {
			chosen, err = p.Member, nil
			if p.sync() < mgr.cfg.ProbeTimeout {
				break
			}
		}
	}
	return chosen, err
}

// handOver makes raft pass leadership on. The node has already stood down.
func (mgr *Manager) handOver(ctx context.Context, target peer.Member) (err error) {
	for range handoverAttempts {
		err = mgr.raft.TransferTo(ctx, target)
		limited, cancel := context.WithTimeout(ctx, mgr.cfg.ProbeTimeout)
		view, _ := mgr.cfg.Views.Await(limited, func(v *consensus.View) bool {
			return v.Leader != "" && (v.Leader != mgr.cfg.Self.ID || err != nil)
		})
		cancel()
		if view.Leader == target.ID {
			return nil
		} else if view.Leader != mgr.cfg.Self.ID {
			break
		}
	}
	return fmt.Errorf("%s did not take over: %w", target.Name, cmp.Or(err, errNotLeading))
}

// Leave prepares for this node's stop. A leader hands over if possible. The node then stands down for good, and tells
// the leader.
func (mgr *Manager) Leave(ctx context.Context) {
	mgr.roster.BeginStop()
	if mgr.leader() == mgr.cfg.Self.ID && len(mgr.members().Voters()) > 1 {
		if err := mgr.transfer(ctx, ""); err != nil {
			mgr.cfg.Log.Info("stopping without a handover", "cause", err)
		}
	}
	mgr.leadership.StandDown()
	mgr.announceDeparture(ctx)
}

// announceDeparture lets the leader commit its give-backs while this node still counts towards the quorum. The wait
// lasts for as long as the leader answers probes.
func (mgr *Manager) announceDeparture(ctx context.Context) {
	leader := mgr.leader()
	if leader == "" || leader == mgr.cfg.Self.ID {
		return
	}
	addr := mgr.cfg.Replica.PeerAddr(leader)
	ctx, cancel := context.WithTimeout(ctx, maxWindUp)
	var watch sync.WaitGroup
	defer watch.Wait()
	defer cancel()
	watch.Go(func() {
		defer cancel()
		for sleep.For(ctx, 2*mgr.cfg.ProbeTimeout) && mgr.roster.probe(ctx, addr).ID == leader {
			mgr.cfg.Log.Debug("waiting for the leader to give its ranges back")
		}
	})
	// Without an answer, at worst some numbers are skipped.
	_ = mgr.cfg.Peers.Ask(ctx, addr, peer.Request{Verb: peer.VerbLeaving, Cluster: mgr.cfg.Data.Cluster()})
}

// standDownIfQuorumEnds gives all range leases back if a member's departure will end the quorum. This is why stopping a
// whole cluster, in any order, skips no number.
func (mgr *Manager) standDownIfQuorumEnds(ctx context.Context, leaving peer.Member) {
	if !mgr.roster.Poll(ctx).quorumWithout(mgr.members().Voters(), leaving.ID) {
		resume := mgr.leadership.StandDown()
		time.AfterFunc(mgr.cfg.ProbeTimeout, resume)
	}
}
