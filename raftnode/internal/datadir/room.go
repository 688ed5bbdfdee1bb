package datadir

import (
	"github.com/incrd/incrd/internal/durable"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// Disk measures the room on the folder's disk.
func (d *Dir) Disk() peer.DiskState {
	free, err := durable.FreeBytes(d.cfg.Path)
	if err != nil {
		return peer.DiskState{}
	}
	return peer.DiskState{FreeBytes: free, Short: free < durable.SpareBytes}
}
