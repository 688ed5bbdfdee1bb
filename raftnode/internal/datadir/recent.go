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

// walFormat is the first data format whose releases read a tail.
const walFormat = dataformat.V2

// A walError is about the tail's file, and not bbolt's.
type walError struct{ error }

func (e walError) Unwrap() error { return e.error }

func (l *boltLog) walPath() string { return filepath.Join(filepath.Dir(l.path), walFile) }

// loadWAL reads the tail that a crash has left, if any. It writes nothing.
func (l *boltLog) loadWAL() error {
	salt, err := readValue(l, keyWALSalt)
	// bbolt has no checksums on keys. A log that has given a tail up keeps the key, with no salt.
	if err == nil && salt == nil && hasRecord(l.walPath()) {
		return errors.New("it knows nothing of the entries in " + l.walPath())
	}
	if err != nil || len(salt) == 0 {
		return err
	}
	last, err := l.file.LastIndex()
	if err != nil {
		return err
	}
	l.walEntries, err = readWAL(l.walPath(), salt, last)
	if err != nil {
		return walError{err}
	}
	return nil
}

// hasWALSalt reports whether bbolt holds a tail's salt.
func (l *boltLog) hasWALSalt() bool {
	salt, _ := readValue(l, keyWALSalt) // loadRecent has reported any error
	return len(salt) > 0
}

// store makes entries durable. The caller holds writeMu.
func (l *boltLog) store(entries []*raft.Log) error {
	if !l.suitsWAL(entries) {
		return l.checkpoint(entries...)
	}
	if l.wal == nil {
		if err := l.beginWAL(); err != nil {
			return err
		}
	}
	pages := l.wal.encode(entries)
	if !l.wal.hasRoom(pages) {
		return l.checkpoint(entries...)
	}
	if err := l.wal.append(pages); err != nil {
		return err
	}
	l.fileMu.Lock()
	defer l.fileMu.Unlock()
	l.walEntries = append(l.walEntries, entries...)
	return nil
}

func (l *boltLog) suitsWAL(entries []*raft.Log) bool {
	size := 0
	for _, entry := range entries {
		size += len(entry.Data)
	}
	first, last := l.sizes.Bounds()
	return l.format() >= walFormat && first > 0 && entries[0].Index == last+1 && size <= maxWALAppendBytes
}

// checkpoint gives bbolt the recent entries, and any that follow them. The caller holds writeMu.
func (l *boltLog) checkpoint(following ...*raft.Log) error {
	entries := slices.Concat(l.walEntries, following)
	if len(entries) == 0 {
		return nil
	}
	if err := l.file.StoreLogs(entries); err != nil {
		return err
	}
	if l.wal != nil {
		l.wal.rewind()
	}
	l.fileMu.Lock()
	defer l.fileMu.Unlock()
	l.walEntries = nil
	return nil
}

// beginWAL needs writeMu.
func (l *boltLog) beginWAL() error {
	t, err := createWAL(l.walPath())
	if err != nil {
		return err
	}
	if err := l.writeSalt(t.salt); err != nil {
		return errors.Join(err, t.file.Close())
	}
	l.wal = t
	return nil
}

// endWAL leaves the whole log in bbolt. The caller holds writeMu.
func (l *boltLog) endWAL() error {
	if err := l.checkpoint(); err != nil {
		return err
	}
	salt, err := readValue(l, keyWALSalt)
	if len(salt) > 0 {
		err = l.writeSalt(nil)
	}
	if err != nil {
		return err
	}
	return errors.Join(l.closeWAL(), os.RemoveAll(l.walPath()))
}

func (l *boltLog) closeWAL() (err error) {
	if l.wal != nil {
		err = l.wal.file.Close()
		l.wal = nil
	}
	return err
}

func (l *boltLog) writeSalt(salt []byte) error {
	l.revisions++
	return writeValue(l.file, keyWALSalt, salt)
}
