package datadir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/incrd/incrd/internal/durable"
)

const maxBackups = 2

// Backup copies the store as it is now. The copy goes to an unlinked file, so a slow reader holds up nothing.
// The caller must release it.
func (d *Dir) Backup() (content *io.SectionReader, release func(), err error) {
	return d.copyStore(func(int) error { return nil })
}

// BackupIfRoom is Backup, but gives up when ctx ends, or rather than use the disk's last durable.SpareBytes.
func (d *Dir) BackupIfRoom(ctx context.Context) (content *io.SectionReader, release func(), err error) {
	return d.copyStore(func(bytes int) error { return cmp.Or(context.Cause(ctx), durable.CheckRoom(d.cfg.Path, int64(bytes))) })
}

// An abortableWriter fails as soon as mayWrite does.
type abortableWriter struct {
	out      io.Writer
	mayWrite func(bytes int) error
}

func (w abortableWriter) Write(p []byte) (int, error) {
	if err := w.mayWrite(len(p)); err != nil {
		return 0, err
	}
	return w.out.Write(p)
}

func (d *Dir) copyStore(mayWrite func(bytes int) error) (content *io.SectionReader, release func(), err error) {
	if !d.backups.TryAcquire(1) {
		return nil, nil, errors.New("other backups are running on this node; try again when they have ended")
	}
	file, err := os.CreateTemp(d.cfg.Path, "backup-")
	var outgoing durable.Outgoing
	release = sync.OnceFunc(func() { _ = file.Close(); outgoing.Free(); d.backups.Release(1) })
	if err == nil {
		outgoing = durable.OpenOutgoing(d.cfg.Path, filepath.Base(file.Name()))
		err = os.Remove(file.Name()) // before the snapshot, which may have to wait
	}
	if err == nil {
		snapshot := d.store.Snapshot()
		defer snapshot.Release()
		// The copy need not be durable. The syncs only keep the system from writing all of it out at once.
		err = snapshot.Encode(abortableWriter{durable.Paced(file, file.Sync), mayWrite})
	}
	var size int64
	if err == nil {
		size, err = file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		outgoing.Close() // the disk may be full, and then the log needs the space at once
		release()
		return nil, nil, fmt.Errorf("the node cannot write the copy: %w; make room in its data folder, or back up from another", err)
	}
	return io.NewSectionReader(file, 0, size), release, nil
}
