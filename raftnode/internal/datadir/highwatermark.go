package datadir

import (
	"encoding/binary"
	"os"
	"sync"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A highWaterMark says how far the log and the snapshots have certainly come. A damaged
// bbolt file can look like an older, intact one, and an entry lost that way may
// have been a grant. The mark, in a file of its own, gives that away.
//
// The mark moves forward after the write that it describes, without a sync: a
// power cut can only leave it behind, which is harmless. It moves back, with a
// sync, before the deletion that it describes.
type highWaterMark struct {
	LastIndex, SnapshotIndex, Term, VoteTerm uint64
	// Committed is the latest entry that this run has applied. It tells a restore that the entry
	// is certain. The marks of formats 1 and 2 end before it.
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
	mu      sync.Mutex // guards mark, and orders the writes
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

// Position is the folder's term and last index. Both are durable, and raft has told nobody of more.
func (d *Dir) Position() peer.Position {
	w := d.log.highWater
	w.mu.Lock()
	defer w.mu.Unlock()
	// Term 1 goes back to 0 if the log is empty at a start; see GetUint64.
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
