// Package datadir is a node's data folder: the identity, Raft's log and snapshots, the store's file, and the backups
// and restores that copy them.
//
// A lost log entry may have been a grant, whose IDs would then be issued again. So nothing here carries on in doubt:
//
//   - Only one process at a time has the folder open.
//   - Open checks every file from end to end. The store's file is rebuilt from the snapshot and the log if need be, and
//     a [Record] may be lost. Damage to any other file stops the start.
//   - The log and the snapshots must reach at least the high-water mark.
//   - The first storage error ends the process.
//   - The identity gets its cluster ID once, before the node votes or stores an entry.
//   - A node without peers opens only a folder that [Found] or [Restore] has made.
//
// raft reaches the log through these layers: alignedLog, cachedLog, checkedLog, Config.WrapLog and boltLog. The
// workarounds for hashicorp/raft that affect the disk are in alignedlog.go, checkedlog.go, raftfsm.go, snapshots.go and
// pacedsnapshots.go. Package consensus has the others.
package datadir
