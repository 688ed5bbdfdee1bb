//go:build linux || darwin || freebsd

package durable

import (
	"errors"
	"syscall"
)

// FreeBytes is how much more this process may write to a folder's disk.
func FreeBytes(dir string) (int64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(dir, &disk)
	if err == nil && disk.Blocks == 0 { // some file systems report no size at all
		err = errors.ErrUnsupported
	}
	return int64(max(disk.Bavail, 0)) * blockBytes(&disk), err
}
