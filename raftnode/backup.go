package raftnode

import (
	"cmp"
	"context"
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

// Backup copies the store with everything committed before the call. The copy
// goes to a nameless file, so a slow reader holds up nothing.
func (n *Node) Backup() (*Backup, error) {
	ctx, cancel := context.WithTimeout(n.ctx, adminTimeout)
	defer cancel()
	if err := n.catchUp(ctx); errors.Is(err, ErrNoLeader) {
		return nil, err
	} else if err != nil {
		return nil, errors.New("this node is too far behind the leader; back up from another")
	}
	select {
	case n.backups <- struct{}{}:
	default:
		return nil, errors.New("other backups are running on this node; try again when they have ended")
	}
	file, err := os.CreateTemp(n.cfg.Dir, "backup-")
	b := &Backup{Close: sync.OnceFunc(func() { _ = file.Close(); <-n.backups })}
	if err == nil {
		snapshot := n.Store().Snapshot()
		defer snapshot.Release()
		err = cmp.Or(os.Remove(file.Name()), snapshot.Encode(file))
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
