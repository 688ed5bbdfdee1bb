package durable

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// freeStepBytes takes a disk a few milliseconds to discard.
const freeStepBytes = 16 << 20

// An Outgoing is a large file that is about to be deleted or replaced. A file system
// frees all of such a file at once, and may hold up every sync on the disk meanwhile.
// An Outgoing keeps the file open, so that it can be freed in steps.
//
// That is only a courtesy. After any error, the system frees the file in its own way.
type Outgoing struct {
	file *os.File // nil if it could not be opened
	dir  string
}

// OpenOutgoing opens a file under dir. Either Free or Close must follow.
func OpenOutgoing(dir, name string) Outgoing {
	file, _ := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	return Outgoing{file, dir}
}

// Free empties the file and closes it. Nobody may be reading it any longer. A file
// that still has a name anywhere is left whole.
func (o Outgoing) Free() {
	defer o.Close()
	info, err := o.file.Stat()
	// Without the folder's sync, a power cut could give a part of the file its name back.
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
