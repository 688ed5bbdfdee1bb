package raftnode

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/internal/datadir"
	"github.com/incrd/incrd/raftnode/internal/members"
)

// backupWait is how long a backup waits for the node to catch up.
const backupWait = 20 * time.Second

// Backup copies the store with everything committed before the call. A slow reader holds up nothing.
func (n *Node) Backup() (content *io.SectionReader, release func(), err error) {
	if err := n.catchUpForBackup(n.ctx); err != nil {
		return nil, nil, err
	}
	return n.dir.Backup()
}

// BackupIfRoom is Backup for a scheduled copy. It gives up when ctx ends,
// and before the data folder's disk is so full that the node would have to exit.
func (n *Node) BackupIfRoom(ctx context.Context) (content *io.SectionReader, release func(), err error) {
	if err := n.catchUpForBackup(ctx); err != nil {
		return nil, nil, err
	}
	return n.dir.BackupIfRoom(ctx)
}

func (n *Node) catchUpForBackup(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, backupWait)
	defer cancel()
	err := n.catchUp(ctx)
	if err != nil && !errors.Is(err, pipeline.ErrNoLeader) {
		return errors.New("this node is too far behind the leader; back up from another")
	}
	return err
}

// IsDataFolder tells a node's folder, which Restore can read, from other folders.
func IsDataFolder(dir string) bool { return datadir.IsDataFolder(dir) }

// Restore makes a data folder for a new one-node cluster from a copy of an old one, and returns its state.
func Restore(opts RestoreOptions) (fsm.State, error) {
	return datadir.Restore(opts, members.ClockTolerance)
}
