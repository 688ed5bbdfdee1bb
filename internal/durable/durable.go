// Package durable makes changes to files survive a power cut, and keeps large files from stalling or filling the disk.
package durable

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Sync flushes a file, or the list of names in a folder, to the disk.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Rename syncs the file from, and then atomically and durably renames it.
func Rename(from, to string) error {
	if err := Sync(from); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return Sync(filepath.Dir(to))
}

// WriteFile atomically and durably replaces a file, which only its owner can read.
func WriteFile(path string, data []byte) error {
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return Rename(path+".new", path)
}

// paceBytes takes a disk a few milliseconds to write.
const paceBytes = 4 << 20

// Paced returns a writer for a large file, which calls sync after every few MiB. A single sync at the end would fill
// the disk's queue with the whole file, and every other sync on the disk would wait behind it.
func Paced(file io.Writer, sync func() error) io.Writer { return &pacedWriter{file: file, sync: sync} }

type pacedWriter struct {
	file          io.Writer
	sync          func() error
	unsyncedBytes int
}

func (w *pacedWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if w.unsyncedBytes += n; err != nil || w.unsyncedBytes < paceBytes {
		return n, err
	}
	w.unsyncedBytes = 0
	return n, w.sync()
}

// SpareBytes of the disk are kept free for the log and the store, whose write errors end the process.
const SpareBytes = 64 << 20

var errNoRoom = errors.New("the disk has no room for a copy")

// CheckRoom fails unless a folder's disk can take so many bytes and still have SpareBytes free. Optional copies call
// it.
func CheckRoom(dir string, bytes int64) error { return CheckFree(dir, bytes+SpareBytes) }

// CheckFree is CheckRoom for a caller that knows how much must stay free, and has included that in bytes.
func CheckFree(dir string, bytes int64) error {
	room, err := FreeBytes(dir)
	if err == nil && room < bytes {
		return errNoRoom
	}
	return err
}
