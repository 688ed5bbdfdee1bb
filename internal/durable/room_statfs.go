//go:build linux || darwin || freebsd

package durable

import "syscall"

// roomBytes is how much more this process may write to a folder's disk.
func roomBytes(dir string) (uint64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(dir, &disk)
	return uint64(max(disk.Bavail, 0)) * uint64(disk.Bsize), err //nolint:unconvert // the types differ by system
}
