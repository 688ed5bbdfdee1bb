// Package boltfile makes bbolt files safe to open.
//
// bbolt checks little on opening. The library takes an emptied file for a new database, falls back by one commit when a
// meta page is damaged, and crashes or loops on a damaged tree, at times on a goroutine where the caller cannot
// recover. Check finds such files first, with an independent reader of bbolt's file format, version 2.
package boltfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
)

// Check returns why bbolt must not open the file at path, or nil. The error for a missing file wraps fs.ErrNotExist. No
// error names the path.
//
// Only the structure is checked. bbolt has no checksum over keys, values or bucket sequences, so the file's owner must
// add some. Nor can a nested bucket that has lost its flag be told from a value. Check takes no lock, so a file that is
// being written may look damaged.
func Check(path string) error {
	// Stat comes first because opening a named pipe would block.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return withoutPath(err)
	case !info.Mode().IsRegular():
		return errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return withoutPath(err)
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	return check(file, uint64(info.Size()))
}

func check(file io.ReaderAt, sizeBytes uint64) error {
	if sizeBytes == 0 {
		return errors.New("file is empty")
	}
	m, err := newestMeta(file)
	if err != nil {
		return err
	}
	if have := sizeBytes / m.pageBytes; have < uint64(m.highWater) {
		return fmt.Errorf("file is cut short: it has %d of %d pages", have, m.highWater)
	}
	pages := newPager(file, m)
	if err := checkTree(pages, m.root); err != nil {
		return err
	}
	if m.freelist == noFreelist {
		return nil
	}
	if err := checkFreelist(pages, m.freelist); err != nil {
		return fmt.Errorf("freelist page %d: %w", m.freelist, err)
	}
	return nil
}

func readAt(file io.ReaderAt, buf []byte, offset uint64) error {
	n, err := file.ReadAt(buf, int64(offset))
	switch {
	case n == len(buf):
		return nil
	case errors.Is(err, io.EOF):
		return errors.New("file is cut short")
	default:
		return withoutPath(err)
	}
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Options returns the options with which every bbolt file is opened. mmapBytes should exceed the file's expected size,
// and costs address space, not memory.
func Options(mmapBytes int) *bbolt.Options {
	return &bbolt.Options{
		// Without a timeout, bbolt waits for ever for a file that another process has locked.
		Timeout: time.Second,
		// Every commit rewrites a stored freelist whole, which makes commits several times larger once many pages are
		// free.
		NoFreelistSync: true,
		// The default freelist is an array that each allocation searches and each commit merges, so commits slow down
		// with it.
		FreelistType: bbolt.FreelistMapType,
		// A write that outgrows the map must remap, which waits for every read transaction, such as a snapshot's.
		InitialMmapSize: mmapBytes,
		// A kernel reserves no memory for a mapped file anyway. qemu-user does, and would refuse a map larger than memory.
		MmapFlags: syscall.MAP_NORESERVE,
	}
}
