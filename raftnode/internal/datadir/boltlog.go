package datadir

import (
	"errors"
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
