// Package consensus runs hashicorp/raft, and keeps the view of who leads. Its
// callers see members and contexts, and none of raft's futures or traps:
//
//   - A proposal or a change of members ends with its context, or at the commit timeout.
//   - When what raft has in memory has gone wrong, the instance is replaced. A [Raft]
//     and its [Views] outlive that.
//   - raft reaches a member by its ID. The address is looked up at each dial, and
//     the handshake checks the ID.
//
// A view says who leads as far as this node knows, which a paused or deposed leader
// gets wrong. Only the leader lease gives the right to serve.
//
// Each workaround has a comment at its place: in raft.go, recover.go, transport.go,
// streams.go, batch.go, backlog.go, install.go, upkeep.go, readdress.go, hangup.go,
// heartbeats.go and view.go. Those that decide what is on the disk are in package datadir.
package consensus
