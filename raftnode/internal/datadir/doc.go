// Package datadir is a node's data folder: its identity, Raft's log and snapshots,
// the store's file, and the backups and restores that copy them.
//
// An entry that is lost may have been a grant, so nothing here carries on in doubt:
//
//   - One process at a time has the folder.
//   - Open checks every file from end to end. It rebuilds the store's file, which
//     follows from the others, and refuses damage to any of those. Only a [Record]
//     may be lost.
//   - The log and the snapshots reach at least as far as the mark says.
//   - The first storage error ends the process.
//   - The identity gets its cluster once, before the node votes or stores an entry.
//   - A node that is alone opens only a folder that has its cluster, from [Found] or [Restore].
//
// The workarounds for raft that decide what is on the disk are here, in anchor.go,
// stable.go, logstore.go, machine.go and snapshots.go. Package consensus has all others.
package datadir
