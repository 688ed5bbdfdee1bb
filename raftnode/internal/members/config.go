package members

import (
	"context"
	"log/slog"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/fencing"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// Config describes this node, and how it learns of the others.
type Config struct {
	Self peer.Member
	// ClientAddr, SentinelAddr, Version, Issued, Backups and Disk are used only in this node's report.
	ClientAddr, SentinelAddr, Version string
	Issued                            func() uint64
	Backups                           func() peer.BackupState
	Disk                              func() peer.DiskState
	// MaxFormat limits the data format that this node announces. 0 is no limit.
	MaxFormat dataformat.Version
	// Join lists peer addresses.
	Join []string

	Data Data
	// Dir names the data folder in messages.
	Dir string
	// Retired reports whether the log has barred a node.
	Retired   func(id string) bool
	Replica   Replica
	Views     *consensus.Views
	Peers     Peers
	Addresses *peer.AddressBook
	Clock     *Clock
	Fencer    *fencing.Fencer

	// ProbeTimeout is how long a running peer may take to answer.
	ProbeTimeout time.Duration
	// LeaderWait is how long a request waits for a leader.
	LeaderWait time.Duration
	Log        *slog.Logger
}

// Data is what the node's folder says about its cluster.
type Data interface {
	// Cluster is the cluster's ID, or empty while the node is blank.
	Cluster() string
	// Founders lists the members that the cluster began with, if this node is one of them.
	Founders() []peer.Member
	// Bind durably gives a blank node a cluster. If the node has one, Bind only returns its ID.
	Bind(cluster string, founders []peer.Member) (existing string)
	ActiveFormat() dataformat.Version
	Epoch() int64
}

// A Replica is a read-only view of this node's Raft.
type Replica interface {
	// Members returns the latest configuration in the log.
	Members() consensus.Configuration
	// PeerAddr returns a member's peer address, or "".
	PeerAddr(id string) string
	Role() peer.Role
	CommitIndex() uint64
	AppliedIndex() uint64
	Disk() consensus.Disk
}

// Peers sends control requests to peer addresses.
type Peers interface {
	Ask(ctx context.Context, addr string, req peer.Request) error
	// Probe returns a report that was made at some time since asked.
	Probe(ctx context.Context, addr string) (_ peer.Report, asked time.Time, err error)
}
