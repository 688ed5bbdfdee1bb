package members

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	// adminTimeout bounds a change of members or of leader.
	adminTimeout = 20 * time.Second
	retryPause   = 20 * time.Millisecond
)

var errNotLeading = errors.New("leadership is changing; try again")

// Raft changes who is listed and who leads.
type Raft interface {
	Bootstrap(ctx context.Context, founders []peer.Member) error
	AddNonvoter(context.Context, peer.Member) error
	Promote(context.Context, peer.Member) error
	Readdress(context.Context, peer.Member) error
	Remove(ctx context.Context, id string) error
	TransferTo(context.Context, peer.Member) error
}

// Leadership is this node's service as leader.
type Leadership interface {
	// Serving returns the tenure in which the node takes requests, if there is one.
	Serving() (Tenure, bool)
	// StandDown winds up the current tenure, if any, and keeps the node from
	// beginning another until resume is called.
	StandDown() (resume func())
}

// A Tenure is the right to change the members.
type Tenure interface {
	// Context ends with the tenure.
	Context() context.Context
	// Bar commits that a node may never be listed again.
	Bar(id string) error
}

// A Manager changes this node's membership and, on the leader, that of others.
// The context that its methods take should last as long as the node; each sets
// its own timeouts.
type Manager struct {
	cfg        *Config
	roster     *Roster
	raft       Raft
	leadership Leadership

	changeMu sync.Mutex // held by the leader across a change of members
}

// NewManager returns a manager that acts on what a roster finds.
func NewManager(roster *Roster, raft Raft, leadership Leadership) *Manager {
	return &Manager{cfg: &roster.cfg, roster: roster, raft: raft, leadership: leadership}
}

func (mgr *Manager) members() consensus.Configuration { return mgr.cfg.Replica.Members() }

func (mgr *Manager) leader() string { return mgr.cfg.Views.Current().Leader }
