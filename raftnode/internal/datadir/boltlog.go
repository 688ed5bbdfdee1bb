package datadir

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/boltfile"
	"github.com/incrd/incrd/raftnode/internal/retention"
)

const logMmapBytes = 256 << 20

// A boltLog is raft-boltdb's store in a file that can be replaced while it is in
// use, with a ledger of its entries. The most recent ones may be in a tail instead.
type boltLog struct {
	path  string
	sizes retention.EntrySizes
	// format is the one that the folder's identity has on the disk. Only appends need it.
	format func() dataformat.Version

	writeMu sync.Mutex // held for each write, and guards revisions and tail; taken before fileMu
	// revisions counts the writes other than appends.
	revisions uint64
	wal       *wal // nil until an append needs it

	fileMu sync.RWMutex // held for each read. To change the fields below takes both locks
	file   *raftboltdb.BoltStore
	// walEntries has the entries that file lacks.
	walEntries []*raft.Log
}

func openLogFile(path string, readOnly bool) (*raftboltdb.BoltStore, error) {
	options := boltfile.Options(logMmapBytes)
	options.ReadOnly = readOnly
	return raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: options})
}

func (l *boltLog) FirstIndex() (uint64, error) {
	l.fileMu.RLock()
	defer l.fileMu.RUnlock()
	return l.file.FirstIndex()
}

func (l *boltLog) LastIndex() (uint64, error) {
	l.fileMu.RLock()
	defer l.fileMu.RUnlock()
	if len(l.walEntries) > 0 {
		return l.walEntries[len(l.walEntries)-1].Index, nil
	}
	return l.file.LastIndex()
}

func (l *boltLog) GetLog(index uint64, entry *raft.Log) error {
	l.fileMu.RLock()
	defer l.fileMu.RUnlock()
	if len(l.walEntries) > 0 && index >= l.walEntries[0].Index && index-l.walEntries[0].Index < uint64(len(l.walEntries)) {
		*entry = *l.walEntries[index-l.walEntries[0].Index]
		return nil
	}
	return l.file.GetLog(index, entry)
}

func (l *boltLog) Get(key []byte) ([]byte, error) {
	l.fileMu.RLock()
	defer l.fileMu.RUnlock()
	return l.file.Get(key)
}

func (l *boltLog) GetUint64(key []byte) (uint64, error) {
	l.fileMu.RLock()
	defer l.fileMu.RUnlock()
	return l.file.GetUint64(key)
}

func (l *boltLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *boltLog) StoreLogs(entries []*raft.Log) error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if err := l.store(entries); err != nil {
		return err
	}
	for _, entry := range entries {
		l.sizes.Append(entry.Index, len(entry.Data))
	}
	return nil
}

// revise runs a write that is not an append.
func (l *boltLog) revise(write func() error) error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.revisions++
	return write()
}

func (l *boltLog) DeleteRange(first, last uint64) error {
	return l.revise(func() error {
		var err error
		if _, end := l.sizes.Bounds(); last >= end {
			err = l.endWAL()
		} else {
			err = l.checkpoint()
		}
		if err != nil {
			return err
		}
		l.sizes.Delete(first, last)
		return l.file.DeleteRange(first, last)
	})
}

func (l *boltLog) Set(key, value []byte) error {
	return l.revise(func() error { return l.file.Set(key, value) })
}

func (l *boltLog) SetUint64(key []byte, n uint64) error {
	return l.revise(func() error { return l.file.SetUint64(key, n) })
}

// Close writes nothing. It must not meet a shrink.
func (l *boltLog) Close() error { return errors.Join(l.closeWAL(), l.file.Close()) }

// walFormat is the first data format whose releases read a tail.
const walFormat = dataformat.V2

// A walError reports damage to the WAL, as opposed to the bbolt file.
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
	first, last := l.sizes.Bounds()
	return l.format() >= walFormat && first > 0 && entries[0].Index == last+1 && dataBytes(entries) <= maxWALAppendBytes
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
	w, err := createWAL(l.walPath())
	if err != nil {
		return err
	}
	if err := l.writeSalt(w.salt); err != nil {
		return errors.Join(err, w.file.Close())
	}
	l.wal = w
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

func dataBytes(entries []*raft.Log) (size int) {
	for _, entry := range entries {
		size += len(entry.Data)
	}
	return size
}
