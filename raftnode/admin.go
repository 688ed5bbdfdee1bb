package raftnode

import "github.com/incrd/incrd/raftnode/internal/peer"

// IsRefusal reports whether an error of Init, Transfer or Remove is a member's refusal, and not a failure on the way.
func IsRefusal(err error) bool { return peer.IsRefusal(err) }

// Init founds a cluster of this node and those in its --join, and returns when
// all are voters. Nothing else ever founds one.
func (n *Node) Init() error { return n.manager.Init(n.ctx) }

// Transfer moves leadership to the member with a name, or to any if it is empty.
func (n *Node) Transfer(name string) error { return n.manager.Transfer(n.ctx, name) }

// Remove takes the member with a name or ID out of the cluster, unless that
// would leave it without a quorum.
func (n *Node) Remove(name string) error { return n.manager.Remove(n.ctx, name) }

// Snapshot takes a snapshot of this node's store and compacts its log.
func (n *Node) Snapshot() error { return n.raft.Snapshot() }
