// Package fencing keeps a copied or rolled-back data folder out of the cluster. Raft trusts each node ID to vote once
// in a term and to keep every entry it has acknowledged. Such a folder breaks both promises, so a committed grant could
// be lost and its IDs issued again.
//
// The folder cannot tell by itself, so the other members remember for it. Each start of a process is a new incarnation,
// saved in the folder's [IncarnationHistory] before the process sends anything. Each member's [Fencer] keeps a [Note]
// of every other member: the latest incarnation accepted, and a log position certainly reached. Package peer has the
// Fencer judge the sender of every hello, request and response, by these rules:
//
//   - A new incarnation must descend from the noted one, and must have begun at or beyond the noted position.
//   - The note of a new incarnation is on disk before the incarnation takes part in Raft. The former incarnation's
//     connections are then cut, so no member replicates with two processes of one ID.
//   - An answer must not come from before a position noted before the question was sent. Otherwise the process has lost
//     entries while running, as a restored VM does.
//   - A refused process fences itself by recording the refusal in the folder, which never starts again.
//
// A note holds only facts that an honest member can never contradict. So a stale, lost or damaged note may let an
// impostor pass but never refuses an honest member, and positions may be saved late.
//
// The package does no I/O of its own.
package fencing
