package datadir

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

const maxBackups = 2

// A Backup is a copy of the store, ready to be read. It must be closed.
type Backup struct {
	io.Reader
	Size  int64
	Close func()
}

// Backup copies the store as it is now. The copy goes to a nameless file, so a
// slow reader holds up nothing.
func (d *Dir) Backup() (*Backup, error) {
	select {
	case d.backups <- struct{}{}:
	default:
		return nil, errors.New("other backups are running on this node; try again when they have ended")
	}
	file, err := os.CreateTemp(d.cfg.Path, "backup-")
	b := &Backup{Close: sync.OnceFunc(func() { _ = file.Close(); <-d.backups })}
	if err == nil {
		err = os.Remove(file.Name()) // before the snapshot, which may have to wait
	}
	if err == nil {
		snapshot := d.store.Snapshot()
		defer snapshot.Release()
		err = snapshot.Encode(file)
	}
	if err == nil {
		b.Size, err = file.Seek(0, io.SeekCurrent)
		b.Reader = io.NewSectionReader(file, 0, b.Size)
	}
	if err != nil {
		b.Close()
		return nil, fmt.Errorf("the node cannot write the copy: %w; make room in its data folder, or back up from another", err)
	}
	return b, nil
}
