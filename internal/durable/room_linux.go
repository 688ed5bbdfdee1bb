package durable

import "syscall"

// blockBytes is the unit of a disk's counts. On Linux, Bsize is only the best size for a write, and is hundreds of
// times larger on some shared file systems.
func blockBytes(disk *syscall.Statfs_t) int64 { return disk.Frsize }
