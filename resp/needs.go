package resp

import (
	"context"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode"
)

// clusterStatus describes the members, the leader and the time, for INFO, TIME,
// RAFT.STATUS and Sentinel.
type clusterStatus interface {
	// Status does not wait, and FreshStatus asks every member first.
	Status() raftnode.Status
	FreshStatus() raftnode.Status
	View() *raftnode.View
	// LeaderAddr waits for a leader that answers, and returns its client address.
	LeaderAddr(ctx context.Context) (string, error)
	Now() pipeline.Instant
}

// clusterAdmin carries out the other RAFT commands.
type clusterAdmin interface {
	Init() error
	Transfer(name string) error
	Remove(name string) error
	Snapshot() error
	Backup() (*raftnode.Backup, error)
}

// localStore is this node's copy of the store. On a follower it may lag.
type localStore interface {
	State() fsm.State
}

// formatGate says whether the cluster may use a data format.
type formatGate interface {
	// RequireFormat returns nil, or an error for the client. It may wait for a leader.
	RequireFormat(format dataformat.Version) error
	Stats() *issuer.Stats
}
