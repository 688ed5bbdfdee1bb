package datadir

import (
	"encoding/binary"
	"os"
	"sync"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A mark says how far the log and the snapshots have certainly come. A damaged
// bbolt file can look like an older, intact one, and an entry lost that way may
// have been a grant. The mark, in a file of its own, gives that away.
//
// The mark moves forward after the write that it describes, without a sync: a
// power cut can only leave it behind, which is harmless. It moves back, with a
// sync, before the deletion that it describes.
type mark struct {
	LastIndex, SnapshotIndex, Term, VoteTerm uint64
	// Committed is the latest entry that this run has applied. It tells a restore that the entry
	// is certain. The marks of formats 1 and 2 end before it.
	Committed uint64
}

func readMark(path string) (m mark, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = codec.Unseal(0, data)
	}
	if err == nil {
		_, err = binary.Decode(append(data, make([]byte, binary.Size(m.Committed))...), binary.LittleEndian, &m)
	}
	return m, err
}

type markWriter struct {
	mu   sync.Mutex // guards mark, and orders the writes
	mark mark
	file *os.File
}

func createMark(path string, m mark) (*markWriter, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	w := &markWriter{file: file}
	err = w.update(func(to *mark) { *to = m })
	if err == nil {
		err = file.Sync()
	}
	return w, err
}

// Position is the folder's term and last index. Both are durable, and raft has told nobody of more.
func (d *Dir) Position() peer.Position {
	w := d.log.marks
	w.mu.Lock()
	defer w.mu.Unlock()
	// Term 1 goes back to 0 if the log is empty at a start; see GetUint64.
	return peer.Position{Term: max(w.mark.Term, 1), Index: max(w.mark.LastIndex, w.mark.SnapshotIndex)}
}

// noteCommitted runs before an entry's results can reach anyone.
func (d *Dir) noteCommitted(index uint64) {
	if err := d.log.marks.update(func(m *mark) { m.Committed = index }); err != nil {
		d.failStorage(err)
	}
}

func (w *markWriter) update(change func(*mark)) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.mark.LastIndex
	change(&w.mark)
	data, err := binary.Append(make([]byte, 0, 48), binary.LittleEndian, w.mark)
	if err == nil {
		_, err = w.file.WriteAt(codec.Seal(0, data), 0)
	}
	if err == nil && w.mark.LastIndex < before {
		err = w.file.Sync()
	}
	return err
}
