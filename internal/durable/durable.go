// Package durable makes changes to files and folders survive a power cut.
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

// Rename flushes from and then moves it over to, in one step.
func Rename(from, to string) error {
	if err := Sync(from); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return Sync(filepath.Dir(to))
}

// WriteFile replaces a private file in one step.
func WriteFile(path string, data []byte) error {
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return Rename(path+".new", path)
}

// paceBytes takes a disk a few milliseconds to write.
const paceBytes = 4 << 20

// Paced returns a writer for a large file, which calls sync after every few MiB. One
// sync at the end would fill the disk's queue with the whole file, and any other
// sync on that disk would wait behind it.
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

// SpareBytes of the disk are left to its other users, for whom a full one is fatal.
const SpareBytes = 64 << 20

var errNoRoom = errors.New("the disk has no room for a copy")

// CheckRoom says why a copy that can wait must not write so many bytes to a folder.
func CheckRoom(dir string, bytes int64) error {
	room, err := roomBytes(dir)
	if err == nil && room < uint64(bytes)+SpareBytes {
		return errNoRoom
	}
	return err
}
