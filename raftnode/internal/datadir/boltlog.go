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

// A boltLog is the log on disk: raft-boltdb's store, with a write-ahead log (WAL) in front for small appends. A
// checkpoint moves the WAL's entries into bbolt: when the WAL is full, with a large append, before any deletion, and at
// each start and stop. The bbolt file can be replaced while in use; see logCopy.
//
// Recovery after a crash relies on three invariants:
//
//   - A WAL counts only while bbolt holds the WAL's salt, and bbolt is then incomplete without it. So a leftover WAL is
//     ignored, and a missing one is noticed.
//   - The WAL's entries continue directly from bbolt's last entry. So bbolt is never empty beside a WAL, and a gap
//     means damage.
//   - The WAL is discarded before the end of the log is deleted. So a leftover record is always at an index that bbolt
//     has reached, and a replay cannot bring back a deleted entry.
type boltLog struct {
	path  string
	sizes retention.EntrySizes
	// format returns the data format stamped in the identity file. Only appends call it.
	format func() dataformat.Version

	writeMu sync.Mutex // held for each write, and guards revisions and wal; taken before fileMu
	// revisions counts the writes other than appends. Any of them spoils a logCopy.
	revisions uint64
	wal       *wal // nil until the first small append

	fileMu sync.RWMutex // held for each read. To change the fields below takes both locks
	file   *raftboltdb.BoltStore
	// walEntries are in the WAL, and not yet in file.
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

// Close makes no checkpoint. Close must not run during ShrinkLog.
func (l *boltLog) Close() error { return errors.Join(l.closeWAL(), l.file.Close()) }

// walFormat must be stamped in the identity file before a WAL is written. The release of data format 1 does not know
// the WAL, and would start without its entries.
const walFormat = dataformat.V2

// A walError reports damage to the WAL, as opposed to the bbolt file.
type walError struct{ error }

func (e walError) Unwrap() error { return e.error }

func (l *boltLog) walPath() string { return filepath.Join(filepath.Dir(l.path), walFile) }

// loadWAL reads the WAL that a crash has left, if any, and writes nothing.
func (l *boltLog) loadWAL() error {
	salt, err := readValue(l, keyWALSalt)
	// Discarding a WAL empties the salt but keeps its key. So a missing key beside a used WAL is damage, which bbolt
	// cannot detect by itself.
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

// checkpoint stores the WAL's entries and the following ones in bbolt, and then rewinds the WAL. The caller holds
// writeMu.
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

// beginWAL makes the file durable before bbolt learns its salt. The caller holds writeMu.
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

// endWAL makes a checkpoint and discards the WAL. The caller holds writeMu.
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
