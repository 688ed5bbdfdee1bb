package datadir

import (
	"sync"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/incrd/incrd/internal/boltfile"
	"github.com/incrd/incrd/raftnode/internal/retention"
)

const logMmapBytes = 256 << 20

// A boltLog is raft-boltdb's store in a file that can be replaced while it is in
// use, with a ledger of its entries.
type boltLog struct {
	path   string
	ledger retention.Ledger

	writeMu sync.Mutex // held for each write, and guards revisions; taken before fileMu
	// revisions counts the writes other than appends.
	revisions uint64

	fileMu sync.RWMutex // held for each read. To replace file takes both locks
	file   *raftboltdb.BoltStore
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
	return l.file.LastIndex()
}

func (l *boltLog) GetLog(index uint64, entry *raft.Log) error {
	l.fileMu.RLock()
	defer l.fileMu.RUnlock()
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
	if err := l.file.StoreLogs(entries); err != nil {
		return err
	}
	for _, entry := range entries {
		l.ledger.Append(entry.Index, len(entry.Data))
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
		l.ledger.Delete(first, last)
		return l.file.DeleteRange(first, last)
	})
}

func (l *boltLog) Set(key, value []byte) error {
	return l.revise(func() error { return l.file.Set(key, value) })
}

func (l *boltLog) SetUint64(key []byte, n uint64) error {
	return l.revise(func() error { return l.file.SetUint64(key, n) })
}

// Close must not meet a shrink.
func (l *boltLog) Close() error { return l.file.Close() }
