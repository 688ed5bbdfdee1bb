// Package backups keeps a cluster's backups in a folder or another Store: it makes them
// on a schedule, verifies and prunes them, and chooses one for a restore.
package backups

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/incrd/incrd/fsm"
)

// A Store holds files by name. A method may outlast its context, as a call to a network file system can. Neither the
// errors nor String show a secret.
type Store interface {
	// Put writes a file, which appears under the name only once complete.
	Put(ctx context.Context, name string, content *io.SectionReader) error
	// Open returns a file and its size. The error for a missing file wraps fs.ErrNotExist.
	Open(ctx context.Context, name string) (io.ReadCloser, int64, error)
	// List visits the names that begin with a prefix, in any order.
	List(ctx context.Context, prefix string, visit func(name string)) error
	Delete(ctx context.Context, name string) error
	// String is the store's location, and ends with a slash.
	String() string
}

// errDamaged marks a file that was read without an I/O error, but is no valid backup.
var errDamaged = errors.New("it is not a whole backup")

// verify reads a stored backup from end to end.
func verify(ctx context.Context, store Store, name string) (fsm.State, error) {
	file, _, err := store.Open(ctx, name)
	if err != nil {
		return fsm.State{}, err
	}
	defer func() { _ = file.Close() }()
	in := &watchedReader{in: file}
	state, err := fsm.VerifySnapshot(in)
	switch {
	case in.failure != nil:
		return state, in.failure
	case err != nil:
		return state, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return state, nil
}

// A watchedReader remembers an I/O error, which verify must not mistake for damage.
type watchedReader struct {
	in      io.Reader
	failure error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	if err != nil && err != io.EOF { // a wrapped EOF is a lost connection
		r.failure = err
	}
	return n, err
}
