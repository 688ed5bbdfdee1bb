package members

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// HandleControl answers a request on a control connection.
func (mgr *Manager) HandleControl(ctx context.Context, h peer.Hello, request peer.Request) (*peer.Report, error) {
	h.Cluster = cmp.Or(h.Cluster, request.Cluster) // it may have got one since it dialled
	mgr.roster.NoteCaller(h)
	switch request.Verb {
	case peer.VerbStatus:
		if request.Cluster != "" && request.Cluster == mgr.cfg.Data.Cluster() && request.Process.IsRunning() {
			mgr.cfg.Addresses.Learn(h.From)
		}
		report := mgr.roster.report()
		report.YouAreRemoved = mgr.roster.Removed(h.From.ID)
		return &report, nil
	case peer.VerbJoin:
		if err := peer.CheckReads(h.Reads, mgr.cfg.Data.ActiveFormat()); err != nil {
			return nil, err
		}
	}
	if !request.Process.IsRunning() || !mgr.cfg.Fencer.Self().IsRunning() {
		return nil, peer.ErrNotRunning
	}
	return nil, mgr.handleChange(ctx, h.From, request)
}

// handleChange carries out a request, of this node or another, that changes something.
func (mgr *Manager) handleChange(ctx context.Context, from peer.Member, request peer.Request) error {
	if request.Verb == peer.VerbClaim {
		return mgr.claimUnlessCalled(ctx, request.Founders)
	}
	if request.Cluster != mgr.cfg.Data.Cluster() {
		return errors.New("it belongs to another cluster")
	}
	switch request.Verb {
	case peer.VerbJoin:
		return mgr.enrol(ctx, from)
	case peer.VerbEpoch:
		return mgr.roster.hearEpoch(request)
	case peer.VerbLeaving:
		mgr.standDownIfQuorumEnds(ctx, from)
		return nil
	case peer.VerbTransfer:
		return mgr.transfer(ctx, request.Name)
	case peer.VerbRemove:
		return mgr.remove(ctx, request.Name)
	default:
		return peer.Refuse(fmt.Sprintf("the leader does not know the request %q; upgrade it", request.Verb))
	}
}

// askLeader puts a request to whoever leads, until it succeeds or is refused.
func (mgr *Manager) askLeader(ctx context.Context, request peer.Request) error {
	limited, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	request.Cluster = mgr.cfg.Data.Cluster()
	for {
		patience, stop := context.WithTimeout(limited, mgr.cfg.LeaderWait)
		view, ok := mgr.cfg.Views.Await(patience, func(v *consensus.View) bool { return v.Leader != "" })
		stop()
		if !ok {
			return pipeline.ErrNoLeader
		}
		var err error
		if view.Leader == mgr.cfg.Self.ID {
			err = mgr.handleChange(ctx, mgr.cfg.Self, request)
		} else {
			err = mgr.cfg.Peers.Ask(limited, mgr.cfg.Replica.PeerAddr(view.Leader), request)
		}
		if err == nil || peer.IsRefusal(err) || !sleep.For(limited, retryPause) {
			return err
		}
	}
}
