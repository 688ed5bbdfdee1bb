// Package consensus runs hashicorp/raft, and keeps the view of who leads. In comments, "raft" is the library and "Raft"
// the protocol. Callers deal in members and contexts, never in raft's futures:
//
//   - A proposal or a change of members ends with its context, or at the commit timeout.
//   - When raft's state in memory has gone wrong, a new instance replaces the old. A [Raft] and its [Views] outlive
//     such a restart.
//   - raft addresses a member by node ID. The address is looked up at each dial, and the handshake checks the ID.
//
// A view says who leads as far as this node knows, and a paused or deposed leader's view is wrong. Only the leader
// lease gives the right to serve.
//
// Most of the package works around raft v1.7.3, so recheck it when upgrading the library. Each workaround has a comment
// that says what raft would otherwise do. Those that protect committed entries are SetHeartbeatHandler and trim. The
// rest keep the cluster available (transport.go, streams.go, progress.go, inbox.go, timeouts.go, votes.go, hangup.go,
// yield.go, probeFor, restart), bound its cost (compactor.go, heartbeats.go, extend, pacedLog), or avoid a data race
// (readdress.go). The workarounds that affect the disk are in package datadir.
package consensus
