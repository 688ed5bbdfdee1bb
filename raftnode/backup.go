package raftnode

import (
	"context"
	"errors"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/raftnode/internal/datadir"
	"github.com/incrd/incrd/raftnode/internal/members"
)

// backupWait is how long a backup waits for the node to catch up.
const backupWait = 20 * time.Second

// A Backup is a copy of the store, of Size bytes, ready to be read. It must be closed.
type Backup datadir.Backup

// Backup copies the store with everything committed before the call. A slow
// reader holds up nothing.
func (n *Node) Backup() (*Backup, error) {
	ctx, cancel := context.WithTimeout(n.ctx, backupWait)
	defer cancel()
	err := n.catchUp(ctx)
	if errors.Is(err, ErrNoLeader) {
		return nil, err
	} else if err != nil {
		return nil, errors.New("this node is too far behind the leader; back up from another")
	}
	b, err := n.dir.Backup()
	return (*Backup)(b), err
}

// RestoreOptions describe a restore.
//
// Source is a backup file, or the data folder of a stopped node. Dir is the new
// data folder, and must be empty, missing, or left by an unfinished restore. Skip
// is how far every counter jumps, and Now a time by which the old cluster had
// stopped. Reading and Skipping are told of the progress.
// Fail ends the process after a storage error.
type RestoreOptions datadir.RestoreOptions

// Restore makes a data folder for a new one-node cluster from a copy of an old
// one, and returns its state.
func Restore(opts RestoreOptions) (fsm.State, error) {
	return datadir.Restore(datadir.RestoreOptions(opts), members.ClockTolerance)
}
