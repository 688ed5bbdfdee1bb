package datadir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/durable"
)

// sealLine encodes a small file: one line of JSON, and then its checksum.
func sealLine(value any) []byte {
	line, _ := json.Marshal(value) // strings and numbers always encode
	return fmt.Appendf(line, "\n%08x\n", codec.Sum(0, line))
}

// readLine returns the JSON in a file that sealLine made.
func readLine(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	line, sum, _ := bytes.Cut(data, []byte("\n"))
	if string(bytes.TrimSpace(sum)) != fmt.Sprintf("%08x", codec.Sum(0, line)) {
		return nil, codec.ErrChecksum
	}
	return line, nil
}

// A RecordName names a small file that a node can start without.
type RecordName string

// The records.
const (
	HistoryFile RecordName = "runs"
	NotesFile   RecordName = "witness"
)

// A Record is a small file that holds one value.
type Record[T any] struct {
	dir  *Dir
	path string
	// loaded is what OpenRecord found.
	loaded T
}

// owned ties a value to a node ID, so that a new node ignores files left by an incomplete wipe.
type owned[T any] struct {
	Node  string `json:"node"`
	Value T      `json:"value"`
}

// OpenRecord reads a record. A missing or damaged file gives the zero value, but an I/O error fails.
func OpenRecord[T any](d *Dir, name RecordName) (*Record[T], error) {
	r := &Record[T]{dir: d, path: d.folder.path(string(name))}
	var content owned[T]
	line, err := readLine(r.path)
	if err == nil {
		err = json.Unmarshal(line, &content)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case errors.As(err, new(*fs.PathError)):
		return nil, unusable(r.path, err)
	case err != nil:
		d.cfg.Log.Warn("ignoring a damaged file", "file", r.path, "cause", err)
	case content.Node == d.NodeID():
		r.loaded = content.Value
	}
	return r, nil
}

// Load returns what the record held when it was opened.
func (r *Record[T]) Load() T { return r.loaded }

// Save returns once a value is durable. Only one call may run at a time.
func (r *Record[T]) Save(value T) {
	if err := durable.WriteFile(r.path, sealLine(owned[T]{r.dir.NodeID(), value})); err != nil {
		r.dir.failStorage(err)
	}
}
