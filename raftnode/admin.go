package raftnode

import (
	"github.com/incrd/incrd/raftnode/internal/datadir"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// IsRefusal reports whether an error of Init, Transfer or Remove is a member's refusal, and not a failure on the way.
func IsRefusal(err error) bool { return peer.IsRefusal(err) }

// Found makes a folder without data that of a new one-node cluster, and returns the cluster's ID.
func Found(dir string) (cluster string, err error) { return datadir.Found(dir) }

// Init founds a cluster of this node and those in its --join, and returns when
// all are voters. No start ever founds one.
func (n *Node) Init() error { return n.manager.Init(n.ctx) }

// Transfer moves leadership to the member with a name, or to any if it is empty.
func (n *Node) Transfer(name string) error { return n.manager.Transfer(n.ctx, name) }

// Remove takes the member with a name or ID out of the cluster, unless that
// would leave it without a quorum.
func (n *Node) Remove(name string) error { return n.manager.Remove(n.ctx, name) }

// Snapshot takes a snapshot of this node's store and compacts its log.
func (n *Node) Snapshot() error { return n.raft.Snapshot() }
