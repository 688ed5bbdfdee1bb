package datadir

import (
	"encoding/binary"
	"os"
	"sync"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A highWaterMark records how far the log, the term, the vote and the snapshots have certainly come. A damaged bbolt
// file can look like an intact older one, and an entry lost that way may have been a grant. So the mark is a separate
// file, and a start refuses a log or snapshot short of the mark.
//
// The mark must never be ahead of the data, or a healthy node would be refused. So the mark advances only after the
// write is durable, and needs no sync: a power cut can only leave the mark behind, which weakens the check and no more.
// Before the end of the log is deleted, the mark moves back, with a sync.
type highWaterMark struct {
	LastIndex, SnapshotIndex, Term, VoteTerm uint64
	// Committed is the last entry applied by the latest process. A restore takes entries up to there as committed. The
	// releases of data formats 1 and 2 do not write this field.
	Committed uint64
}

func readHighWaterMark(path string) (m highWaterMark, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = codec.Unseal(0, data)
	}
	if err == nil {
		_, err = binary.Decode(append(data, make([]byte, binary.Size(m.Committed))...), binary.LittleEndian, &m)
	}
	return m, err
}

type highWaterMarkWriter struct {
	mu      sync.Mutex // guards current, and orders the writes
	current highWaterMark
	file    *os.File
}

func createHighWaterMark(path string, m highWaterMark) (*highWaterMarkWriter, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	w := &highWaterMarkWriter{file: file}
	err = w.update(func(to *highWaterMark) { *to = m })
	if err == nil {
		err = file.Sync()
	}
	return w, err
}

// Position is the folder's term and last index, for fencing. Both are durable, and raft has told nobody of more.
func (d *Dir) Position() peer.Position {
	w := d.log.highWater
	w.mu.Lock()
	defer w.mu.Unlock()
	// The term is at least 1, since GetUint64 turns term 1 back into 0 while the log is empty.
	return peer.Position{Term: max(w.current.Term, 1), Index: max(w.current.LastIndex, w.current.SnapshotIndex)}
}

func (w *highWaterMarkWriter) update(change func(*highWaterMark)) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.current.LastIndex
	change(&w.current)
	data, err := binary.Append(make([]byte, 0, 48), binary.LittleEndian, w.current)
	if err == nil {
		_, err = w.file.WriteAt(codec.Seal(0, data), 0)
	}
	if err == nil && w.current.LastIndex < before {
		err = w.file.Sync()
	}
	return err
}
