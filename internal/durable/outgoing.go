package durable

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// freeStepBytes takes a disk a few milliseconds to discard.
const freeStepBytes = 16 << 20

// An Outgoing is a large file that is about to be deleted or replaced. A file system frees such a file in one go, and
// may stall every sync on the disk meanwhile. An Outgoing keeps the file open, for Free to truncate in steps. After any
// error, the freeing is simply left to the system.
type Outgoing struct {
	file *os.File // nil if it could not be opened
	dir  string
}

// OpenOutgoing opens a file under dir. Either Free or Close must follow.
func OpenOutgoing(dir, name string) Outgoing {
	file, _ := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	return Outgoing{file, dir}
}

// Free empties the file and closes it. No reader may be left. A file that still has a name anywhere stays whole.
func (o Outgoing) Free() {
	defer o.Close()
	info, err := o.file.Stat()
	// Sync the folder first, or a power cut could bring the name back with a truncated file.
	if err != nil || info.Size() <= freeStepBytes || hasName(info) || Sync(o.dir) != nil {
		return
	}
	for size := info.Size(); size > 0; {
		size = max(size-freeStepBytes, 0)
		if o.file.Truncate(size) != nil || o.file.Sync() != nil {
			return
		}
	}
}

func hasName(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return !ok || stat.Nlink > 0
}

// Close leaves the file as it is.
func (o Outgoing) Close() { _ = o.file.Close() }
