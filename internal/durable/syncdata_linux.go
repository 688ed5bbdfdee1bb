package durable

import (
	"errors"
	"os"
	"syscall"
)

// SyncData flushes a file's content, without waiting for the file's timestamps.
func SyncData(file *os.File) error {
	for {
		err := syscall.Fdatasync(int(file.Fd()))
		if !errors.Is(err, syscall.EINTR) {
			return os.NewSyscallError("fdatasync", err)
		}
	}
}
