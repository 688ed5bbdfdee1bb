package durable

import (
	"errors"
	"syscall"
)

// FreeBytes is how much more this process may write to a folder's disk. Linux counts blocks in units of Frsize. Bsize
// is only the best size for a write, and is hundreds of times larger on some shared file systems.
func FreeBytes(dir string) (int64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(dir, &disk)
	if err == nil && disk.Blocks == 0 { // some file systems report no size at all
		err = errors.ErrUnsupported
	}
	return int64(disk.Bavail) * int64(disk.Frsize), err //nolint:unconvert // the types differ by processor
}
