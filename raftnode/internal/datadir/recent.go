package datadir

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm/dataformat"
)

// This file moves a boltLog's recent entries between its tail and bbolt.
//
//   - The log has a tail only while bbolt holds that tail's salt. Then it is no log without it.
//   - The recent entries lead on from bbolt's last, so bbolt is never empty beside them.
//   - The tail is given up before the log's end is deleted. So each of its records is
//     either recent, or at an index that bbolt has reached.

// tailFormat is the first data format whose releases read a tail.
const tailFormat = dataformat.V2

// A tailError is about the tail's file, and not bbolt's.
type tailError struct{ error }

func (e tailError) Unwrap() error { return e.error }

func (l *boltLog) tailPath() string { return filepath.Join(filepath.Dir(l.path), tailFile) }

// loadRecent reads the tail that a crash has left, if any. It writes nothing.
func (l *boltLog) loadRecent() error {
	salt, err := readValue(l, keyTail)
	// bbolt has no checksums on keys. A log that has given a tail up keeps the key, with no salt.
	if err == nil && salt == nil && hasRecord(l.tailPath()) {
		return errors.New("it knows nothing of the entries in " + l.tailPath())
	}
	if err != nil || len(salt) == 0 {
		return err
	}
	last, err := l.file.LastIndex()
	if err != nil {
		return err
	}
	l.recent, err = readTail(l.tailPath(), salt, last)
	if err != nil {
		return tailError{err}
	}
	return nil
}

// namesTail reports whether bbolt holds a tail's salt.
func (l *boltLog) namesTail() bool {
	salt, _ := readValue(l, keyTail) // loadRecent has reported any error
	return len(salt) > 0
}

// store makes entries durable. The caller holds writeMu.
func (l *boltLog) store(entries []*raft.Log) error {
	if !l.suitsTail(entries) {
		return l.settle(entries...)
	}
	if l.tail == nil {
		if err := l.beginTail(); err != nil {
			return err
		}
	}
	pages := l.tail.encode(entries)
	if !l.tail.hasRoom(pages) {
		return l.settle(entries...)
	}
	if err := l.tail.append(pages); err != nil {
		return err
	}
	l.fileMu.Lock()
	defer l.fileMu.Unlock()
	l.recent = append(l.recent, entries...)
	return nil
}

func (l *boltLog) suitsTail(entries []*raft.Log) bool {
	size := 0
	for _, entry := range entries {
		size += len(entry.Data)
	}
	first, last := l.ledger.Bounds()
	return l.format() >= tailFormat && first > 0 && entries[0].Index == last+1 && size <= maxTailAppendBytes
}

// settle gives bbolt the recent entries, and any that follow them. The caller holds writeMu.
func (l *boltLog) settle(following ...*raft.Log) error {
	entries := slices.Concat(l.recent, following)
	if len(entries) == 0 {
		return nil
	}
	if err := l.file.StoreLogs(entries); err != nil {
		return err
	}
	if l.tail != nil {
		l.tail.rewind()
	}
	l.fileMu.Lock()
	defer l.fileMu.Unlock()
	l.recent = nil
	return nil
}

// beginTail needs writeMu.
func (l *boltLog) beginTail() error {
	t, err := createTail(l.tailPath())
	if err != nil {
		return err
	}
	if err := l.writeSalt(t.salt); err != nil {
		return errors.Join(err, t.file.Close())
	}
	l.tail = t
	return nil
}

// endTail leaves the whole log in bbolt. The caller holds writeMu.
func (l *boltLog) endTail() error {
	if err := l.settle(); err != nil {
		return err
	}
	salt, err := readValue(l, keyTail)
	if len(salt) > 0 {
		err = l.writeSalt(nil)
	}
	if err != nil {
		return err
	}
	return errors.Join(l.closeTail(), os.RemoveAll(l.tailPath()))
}

func (l *boltLog) closeTail() (err error) {
	if l.tail != nil {
		err = l.tail.file.Close()
		l.tail = nil
	}
	return err
}

func (l *boltLog) writeSalt(salt []byte) error {
	l.revisions++
	return writeValue(l.file, keyTail, salt)
}
