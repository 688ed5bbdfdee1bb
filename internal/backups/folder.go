package backups

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/incrd/incrd/internal/durable"
)

// listedAtOnce bounds how many of a folder's names are in memory.
const listedAtOnce = 1000

// A folder is a Store that only its owner can read. The first Put creates the folder.
type folder string

// Folder returns the Store at a path. It does no I/O.
func Folder(path string) Store { return folder(path) }

func (f folder) String() string { return strings.TrimSuffix(string(f), "/") + "/" }

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) Put(ctx context.Context, name string, content *io.SectionReader) error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	f.removeAbandoned(ctx)
	// The data folder may be on the same disk.
	if err := durable.CheckRoom(string(f), content.Size()); err != nil {
		return err
	}
	pending, err := durable.NewPendingFile(f.path(name))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Close() }()
	if _, err := io.Copy(pending, content); err != nil {
		return err
	}
	return pending.Publish()
}

// removeAbandoned deletes the partial files of nodes that were killed during a backup. Another member may be writing to
// the same folder, so a file must have been idle for an hour.
func (f folder) removeAbandoned(ctx context.Context) {
	_ = f.List(ctx, namePrefix, func(name string) { // the Put that follows reports a folder that cannot be used
		if _, partial := finalName(name); partial {
			if info, err := os.Lstat(f.path(name)); err == nil && time.Since(info.ModTime()) > time.Hour {
				_ = f.Delete(ctx, name)
			}
		}
	})
}

func (f folder) Open(_ context.Context, name string) (io.ReadCloser, int64, error) {
	info, err := os.Stat(f.path(name))
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(f.path(name))
	return file, info.Size(), err
}

func (f folder) List(_ context.Context, prefix string, visit func(name string)) error {
	dir, err := os.Open(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	for {
		names, err := dir.Readdirnames(listedAtOnce)
		for _, name := range names {
			if strings.HasPrefix(name, prefix) {
				visit(name)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Delete succeeds for a missing file, as in S3.
func (f folder) Delete(_ context.Context, name string) error {
	if err := os.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
