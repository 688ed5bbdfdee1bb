//go:build darwin || freebsd

package durable

import "syscall"

// blockBytes is the unit of a disk's counts, which POSIX calls Frsize.
func blockBytes(disk *syscall.Statfs_t) int64 { return int64(disk.Bsize) }
