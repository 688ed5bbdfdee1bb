// Package raftnode runs one member of a cluster: its data folder, Raft, the
// leader lease, membership, and the routing of requests to the leader.
//
// The package itself has what keeps two leaders from serving at once ([Tenure] and
// the leader lease), the activation of data formats, and the retries of [Node.Do].
// For the rest, a Node wires up these parts. None of them knows the Node, and each
// imports only parts above it in the list:
//
//	internal/peer       the peer port: frames, TLS, the handshake, control messages
//	internal/datadir    the folder: identity, log, snapshots, backup and restore
//	internal/consensus  hashicorp/raft, its workarounds, and the view of who leads
//	internal/members    founding, joining, polls, handover, the majority's time
//	internal/forward    a follower's link to the leader, and the leader's end
package raftnode
