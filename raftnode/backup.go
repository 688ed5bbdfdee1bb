package raftnode

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/raftnode/internal/datadir"
	"github.com/incrd/incrd/raftnode/internal/members"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// backupWait is how long a backup waits for the node to catch up.
const backupWait = 20 * time.Second

// A Backup is a copy of the store, of Size bytes, ready to be read. It must be closed.
type Backup datadir.Backup

// Backup copies the store with everything committed before the call. A slow
// reader holds up nothing.
func (n *Node) Backup() (*Backup, error) {
	if err := n.catchUpForBackup(n.ctx); err != nil {
		return nil, err
	}
	b, err := n.dir.Backup()
	return (*Backup)(b), err
}

// BackupIfRoom is Backup for a copy that nobody watches. It gives up when ctx ends,
// and before the data folder's disk is so full that the node would end.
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
	if err != nil && !errors.Is(err, ErrNoLeader) {
		return errors.New("this node is too far behind the leader; back up from another")
	}
	return err
}

// A BackupState is what a member knows of its cluster's scheduled backups. EveryMs is 0 if it
// has no schedule, LastMs is when the last verified one was begun, and Running that it is making one.
type BackupState peer.BackupState

// RestoreOptions describe a restore.
//
// Source is a backup file, or the data folder of a stopped node. If there is a Stream,
// it is read as a backup of StreamBytes, and Source only names it. Dir is the new
// data folder, and must be empty, missing, or left by an unfinished restore. Skip
// is how far every counter jumps, and Now a time by which the old cluster had
// stopped. Reading and Skipping are told of the progress.
// Keys that match a pattern in Hold get no skip and no floor, and are paused. Recovered,
// unless it is nil, is told of the copy, of those, and of the keys that the skip has left without an ID.
// Fail ends the process after a storage error.
type RestoreOptions datadir.RestoreOptions

// Restore makes a data folder for a new one-node cluster from a copy of an old
// one, and returns its state.
func Restore(opts RestoreOptions) (fsm.State, error) {
	return datadir.Restore(datadir.RestoreOptions(opts), members.ClockTolerance)
}
