// Package raftnode runs one member of a cluster: its data folder, Raft, the
// leader lease, membership, and the routing of requests to the leader.
//
// The package itself carries out the steps of the packages tenure, which keeps two leaders
// from serving at once, and retry. For everything else, a Node wires up the parts below.
// None of them knows the Node, and each imports only parts above it in the list:
//
//	internal/peer       the peer port: frames, TLS, the handshake, control messages
//	internal/fencing    tells a member from a copy or an older state of its folder
//	internal/retention  when to take a snapshot, and how much log to keep
//	internal/datadir    the folder: identity, log, snapshots, backup and restore
//	internal/consensus  hashicorp/raft, its workarounds, and the view of who leads
//	internal/members    founding, joining, polls, handover, the majority's time
//	internal/forward    a follower's link to the leader, and the leader's end of it
package raftnode
