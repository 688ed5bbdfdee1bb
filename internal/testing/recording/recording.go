// Package recording holds logs together with what a release made of them, so that
// later code can be shown to make the same. docs/internals/testing.md describes it.
package recording

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/incrd/incrd/fsm/dataformat"
)

// A Log is the entries of one cluster.
type Log struct {
	Name string
	// Snapshot is what a restore has left the cluster with. Without one, it begins empty.
	Snapshot []byte
	Entries  []Entry
}

// An Entry is a log entry, and what the release made of it.
type Entry struct {
	Index, Term uint64
	Data        []byte
	Outcome     Hash
	// Rows describes the store after the entry. Most entries have none.
	Rows []Table
}

// Path names the file of a data format's logs in a folder.
func Path(dir string, format dataformat.Version) string {
	return filepath.Join(dir, fmt.Sprintf("format%d.log.gz", format))
}

// Write stores logs in a file, which must be new.
func Write(path string, logs []Log) error {
	if _, err := os.Stat(path); err == nil {
		return fmt.Errorf("%s exists, and a released format's logs must stay as they are", path)
	}
	var b bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&b, gzip.BestCompression)
	if err != nil {
		return err
	}
	if err := errors.Join(gob.NewEncoder(zipped).Encode(logs), zipped.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, b.Bytes(), 0o644)
}

// Read returns the logs that Write has stored.
func Read(path string) (logs []Log, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		err = gob.NewDecoder(unzipped).Decode(&logs)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return logs, nil
}
