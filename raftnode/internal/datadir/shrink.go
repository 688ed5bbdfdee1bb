package datadir

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/incrd/incrd/internal/durable"
	"github.com/incrd/incrd/raftnode/internal/retention"
)

const (
	// copySuffix marks a copy of the log that has not replaced the original. A start deletes it unread.
	copySuffix = ".new"
	// copyStepBytes is how much of the log one transaction copies, and so the most that an append has to wait for.
	copyStepBytes = 1 << 20
	// maxChaseBytes is how much may be appended during a copy before the copy is abandoned.
	maxChaseBytes = 64 << 20
)

var errCopyOutdated = errors.New("the log has changed too much during the copy")

// LogFile measures the log's file.
func (d *Dir) LogFile() retention.File {
	l := d.files.log
	info, err := os.Stat(l.path)
	if err != nil {
		return retention.File{}
	}
	l.fileMu.RLock()
	defer l.fileMu.RUnlock()
	return retention.File{Bytes: info.Size(), FreeBytes: int64(l.file.Stats().FreeAlloc)}
}

// ShrinkLog replaces the log's file with a compact copy, since bbolt never returns free pages to the file system.
// Appends go on meanwhile, and a failure leaves the log as it was. Only one goroutine may call ShrinkLog.
func (d *Dir) ShrinkLog(ctx context.Context) {
	former := durable.OpenOutgoing(d.folder.dir, logFile)
	c, err := d.files.log.beginCopy(d.log.fail)
	if err == nil {
		// A small disk never has all of SpareBytes free, and its log and flushes are smaller too.
		c.spareBytes = min(max(d.room.Load().maxLogBytes, durable.SpareBytes/4), durable.SpareBytes)
		err = errors.Join(c.complete(ctx), c.close())
	}
	if err == nil {
		former.Free()
		return
	}
	former.Close()
	if ctx.Err() == nil && !errors.Is(err, errCopyOutdated) {
		d.cfg.Log.Warn("cannot give the log's free space back; check the disk", "file", d.files.log.path, "cause", err)
	}
}

// A logCopy is a new bbolt file that is to replace a log's. The swap happens only while writes are blocked, once the
// copy has every entry, and if nothing but appends has happened since the copy began. So whichever file has the name
// after a crash, the log is whole.
type logCopy struct {
	log       *boltLog
	revisions uint64
	// next is the first entry that the copy lacks. end was the log's last entry when the copy began.
	next, end uint64
	// file is the copy, and after the swap the former file.
	file *raftboltdb.BoltStore
	fail func(error)
	// spareBytes of the disk must stay free beside the copy.
	spareBytes int64
}

func (l *boltLog) beginCopy(fail func(error)) (*logCopy, error) {
	if err := os.RemoveAll(l.path + copySuffix); err != nil {
		return nil, err
	}
	file, err := openLogFile(l.path+copySuffix, false)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(l.path+copySuffix))
	}
	c := &logCopy{log: l, file: file, fail: fail}
	l.writeMu.Lock()
	c.revisions = l.revisions
	c.next, c.end = l.sizes.Bounds()
	l.writeMu.Unlock()
	for _, key := range stableKeys {
		value, err := readValue(l, key)
		if value != nil {
			err = writeValue(file, key, value)
		}
		if err != nil {
			return nil, errors.Join(err, c.close())
		}
	}
	return c, nil
}

func (c *logCopy) close() error {
	return errors.Join(c.file.Close(), os.RemoveAll(c.log.path+copySuffix))
}

func (c *logCopy) complete(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := durable.CheckFree(filepath.Dir(c.log.path), c.log.sizes.Bytes(c.next, math.MaxUint64)+c.spareBytes); err != nil {
			return err
		}
		if err := c.step(); err != nil {
			return err
		}
		if swapped, err := c.swapIfNear(); swapped || err != nil {
			return err
		}
	}
	return ctx.Err()
}

// step copies the next entries, if there are any.
func (c *logCopy) step() error {
	first, _ := c.log.sizes.Bounds()
	c.next = max(c.next, first) // the log may have been empty
	var entries []*raft.Log
	for last := c.log.sizes.Span(c.next, copyStepBytes); c.next <= last && last > 0; c.next++ {
		entry := new(raft.Log)
		if err := c.log.GetLog(c.next, entry); errors.Is(err, raft.ErrLogNotFound) {
			return errCopyOutdated
		} else if err != nil {
			return err
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return nil
	}
	return c.file.StoreLogs(entries)
}

// swapIfNear finishes the copy and makes the swap, if at most one step remains.
func (c *logCopy) swapIfNear() (swapped bool, err error) {
	l := c.log
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if l.revisions != c.revisions || l.sizes.Bytes(c.end+1, math.MaxUint64) > maxChaseBytes {
		return false, errCopyOutdated
	}
	if l.sizes.Bytes(c.next, math.MaxUint64) > copyStepBytes {
		return false, nil
	}
	if err := c.step(); err != nil {
		return false, err
	}
	// After an error here, nobody knows which file a start would find.
	if err := durable.Rename(l.path+copySuffix, l.path); err != nil {
		c.fail(err)
		return false, err
	}
	l.fileMu.Lock()
	defer l.fileMu.Unlock()
	l.file, c.file = c.file, l.file
	return true, nil
}
