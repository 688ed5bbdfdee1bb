package members

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	// adminTimeout bounds a change of members or of leader.
	adminTimeout = 20 * time.Second
	retryPause   = 20 * time.Millisecond
)

var errNotLeading = errors.New("leadership is changing; try again")

// Raft changes the configuration, the leader and the timeouts.
type Raft interface {
	Bootstrap(ctx context.Context, founders []peer.Member) error
	AddNonvoter(context.Context, peer.Member) error
	Promote(context.Context, peer.Member) error
	Readdress(context.Context, peer.Member) error
	Remove(ctx context.Context, id string) error
	TransferTo(context.Context, peer.Member) error
	Yield(term uint64)
	SetPace(consensus.Pace)
}

// Leadership is this node's service as leader.
type Leadership interface {
	// Serving returns the tenure in which the node takes requests, if there is one.
	Serving() (Tenure, bool)
	// StandDown winds up the current tenure, if any, and lets no other begin until resume is called.
	StandDown() (resume func())
}

// A Tenure is the right to change the members.
type Tenure interface {
	// Context ends with the tenure.
	Context() context.Context
	// Bar commits that a node may never be listed again.
	Bar(id string) error
}

// A Manager changes this node's membership and, on the leader, the other nodes'. Each method sets its own timeouts, and
// should be given a context lasting as long as the node.
type Manager struct {
	cfg        *Config
	roster     *Roster
	raft       Raft
	leadership Leadership

	changeMu sync.Mutex // held by the leader across a change of members
	health   health     // owned by Reconcile
}

// NewManager returns a manager that acts on what a roster finds.
func NewManager(roster *Roster, raft Raft, leadership Leadership) *Manager {
	return &Manager{cfg: &roster.cfg, roster: roster, raft: raft, leadership: leadership}
}

func (mgr *Manager) members() consensus.Configuration { return mgr.cfg.Replica.Members() }

func (mgr *Manager) leader() string { return mgr.cfg.Views.Current().Leader }

// HandleControl answers a request on a control connection.
func (mgr *Manager) HandleControl(ctx context.Context, h peer.Hello, request peer.Request) (*peer.Report, error) {
	h.Cluster = cmp.Or(h.Cluster, request.Cluster) // the caller may have joined a cluster since it dialled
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

// handleChange carries out any request but VerbStatus, from this node or another.
func (mgr *Manager) handleChange(ctx context.Context, from peer.Member, request peer.Request) error {
	if request.Verb == peer.VerbClaim {
		return mgr.claimUnlessCalled(ctx, request.Founders, request.Site)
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

// askLeader sends a request to the current leader, and retries until it succeeds, is refused or times out.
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
