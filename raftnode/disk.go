package raftnode

import (
	"time"

	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const diskInterval = 250 * time.Millisecond

// A DiskState is a member's room on disk.
type DiskState = peer.DiskState

// watchDisk logs when this node's disk runs short, and when the disk has room again.
func (n *Node) watchDisk() {
	for short := false; sleep.For(n.ctx, diskInterval); {
		disk := n.dir.Disk()
		if disk.Short && !short {
			n.cfg.Log.Warn("this node is short of disk; enlarge the disk, or delete keys", "free_bytes", disk.FreeBytes)
		} else if short && !disk.Short {
			n.cfg.Log.Info("this node has room on disk again", "free_bytes", disk.FreeBytes)
		}
		short = disk.Short
	}
}
