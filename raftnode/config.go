package raftnode

import (
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// Config describes a node.
type Config struct {
	Dir string
	// Name and the addresses are what the node tells others about itself.
	Name, Version                      string
	PeerAddr, ClientAddr, SentinelAddr string
	// Join lists peer addresses. Without any, the node stands alone, and Dir must come from Found or Restore.
	Join []string
	// Standby makes a member that has the log, forwards requests and never votes. It needs Join.
	Standby bool
	// Peers is the peer port, or nil for a node that stands alone.
	Peers net.Listener
	// PeerTLS authenticates both ends of peer connections, or is nil.
	PeerTLS *PeerTLS
	// MaxHandshakes and MaxPeerConns bound the peer port's connections before and
	// after their handshake. 0 is a default.
	MaxHandshakes, MaxPeerConns int

	// ElectionTimeout also scales the leader lease and the peer timeouts. Slow links and disks stretch the first two.
	ElectionTimeout time.Duration
	// SnapshotEntries is how many log entries lead to a snapshot.
	SnapshotEntries uint64
	// MaxFormat keeps the cluster from activating a newer data format. 0 is no limit.
	MaxFormat dataformat.Version
	// MaxKeys is the number of keys at which this node, as the leader, creates no more. 0 is no limit.
	MaxKeys int64

	Log *slog.Logger
	// ObserveCommit is told how long each commit took.
	ObserveCommit func(time.Duration)
	// Issued counts the IDs that this node has handed to its clients.
	Issued func() uint64
	// Backups, unless it is nil, gives what this node tells the others of scheduled backups.
	Backups func() BackupState
	// Fail ends the process after a storage error. It must not return.
	Fail func(error)
	Env
}

// Env is the node's view of the outside world.
type Env struct {
	// Wall reads the wall clock. Elapsed time is always the real one.
	Wall func() time.Time
	// LookUp returns a host name's IPs, which the node then keeps through a failure
	// of DNS. If it is nil, as in SystemEnv, Dial is given the names.
	LookUp func(ctx context.Context, host string) ([]string, error)
	// Dial connects to a peer address.
	Dial func(ctx context.Context, addr string) (net.Conn, error)
	// WrapLog and WrapSnapshots may put something between the node and its disk.
	WrapLog       func(LogStore) LogStore
	WrapSnapshots func(raft.SnapshotStore) raft.SnapshotStore
}

// SystemEnv is the real clock, network and disk.
func SystemEnv() Env {
	return Env{
		Wall: time.Now,
		Dial: func(ctx context.Context, addr string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", addr)
		},
		WrapLog:       func(s LogStore) LogStore { return s },
		WrapSnapshots: func(s raft.SnapshotStore) raft.SnapshotStore { return s },
	}
}

func (c *Config) backupState() peer.BackupState {
	if c.Backups == nil {
		return peer.BackupState{}
	}
	return c.Backups()
}

func (c *Config) alone() bool { return len(c.Join) == 0 }

// leaderLease is only a little longer than an election, so a new leader hardly waits for it to run out.
// With a shorter lease, a briefer stall of the log would stop the keys that have range leases.
func (c *Config) leaderLease() time.Duration { return c.ElectionTimeout * 5 / 3 }

// probeTimeout bounds each round trip of a dial, a handshake or a probe.
func (c *Config) probeTimeout() time.Duration { return max(4*c.ElectionTimeout, 600*time.Millisecond) }

// callTimeout is how long one of Raft's calls to a peer may make no progress.
func (c *Config) callTimeout() time.Duration { return 3 * c.probeTimeout() }

// commitTimeout bounds one commit, or the leader's work on one forwarded request.
func (c *Config) commitTimeout() time.Duration { return max(20*c.ElectionTimeout, 5*time.Second) }

// linkSilence is how long a follower bears a silent link. It leaves a request time to try another connection.
func (c *Config) linkSilence() time.Duration { return c.leaderWait() / 2 }

// leaderWait is how long a request waits for a leader's answer.
func (c *Config) leaderWait() time.Duration { return max(6*c.ElectionTimeout, 3*time.Second) }
