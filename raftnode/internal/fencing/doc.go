// Package witness keeps a copied or rolled-back data folder out of the cluster. Raft
// trusts each ID to vote once in a term and to keep what it has stored, and such a
// folder does neither.
//
// Each start of a process is a run, which is in the folder's [Lineage] before the
// process speaks. Each member is a [Witness] of the others. It notes the latest run
// that it has accepted of each, and a position that the member has certainly reached.
//
//   - A new run must descend from the noted one, and have begun at or beyond the position.
//   - It is on the disk before it takes part in Raft. The former run is then cut off.
//   - A run that answers from before a position noted before the question has lost its memory.
//   - A process that has been refused marks its folder, which never starts again.
//
// A note holds only what an honest member can never contradict. So notes that are
// old, lost or damaged accuse nobody, and positions may be written late.
//
// The package has no socket, timer or path of its own.
package fencing
