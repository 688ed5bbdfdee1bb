package datadir

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"path/filepath"
	"syscall"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/durable"
	"github.com/incrd/incrd/raftnode/internal/peer"
	"github.com/incrd/incrd/raftnode/internal/retention"
)

// A room is one measurement of the folder's disk.
type room struct {
	peer.DiskState
	maxLogBytes int64
}

// unmeasured sets no limits.
var unmeasured = room{maxLogBytes: math.MaxInt64}

// Disk returns the latest measurement, without waiting for the disk.
func (d *Dir) Disk() peer.DiskState { return d.room.Load().DiskState }

// MeasureDisk works out how much more the folder can take.
func (d *Dir) MeasureDisk() {
	d.roomMu.Lock()
	defer d.roomMu.Unlock()
	// The state is read first, so the sizes include all the growth that the state has counted.
	state := d.store.State()
	store := d.store.FileUsage()
	disk := retention.Disk{
		StoreFile: heldBytes(d.folder.path(storeFile)), LogFile: heldBytes(d.folder.path(logFile)),
		Snapshots: heldBytes(d.folder.path(snapshotDir)), NewestSnapshot: d.snapshotBytes.Load(),
	}
	var err error
	if disk.Free, err = durable.FreeBytes(d.cfg.Path); err != nil {
		return
	}
	r := &room{peer.DiskState{FreeBytes: disk.Free, StoreBytes: store.Used, MaxStoreBytes: disk.MaxStoreBytes()}, disk.MaxLogBytes()}
	r.Short = retention.IsShort(store.Used, r.MaxStoreBytes, d.Disk().Short)
	r.MaxGrownBytes, r.MaxCallBytes = op.NoRoom, disk.MaxCallBytes()
	if !r.Short {
		r.MaxGrownBytes = limitAt(state.GrownBytes + r.MaxStoreBytes - store.Used - store.Added)
	}
	r.MaxLoggedBytes = limitAt(state.LoggedBytes + disk.LogRoom(d.EntrySizes().Bytes(0, state.Applied)))
	d.room.Store(r)

	// Only a flush shows what the added rows really take, and what deletions have freed.
	if r.Short && store.Deleted > store.Used/16 || !r.Short && store.Added > (r.MaxStoreBytes-store.Used)/2 {
		d.store.FlushSoon()
	}
	d.folder.fillReserve(store.Used)
}

// limitAt keeps a limit from being 0, which would be none.
func limitAt(bytes int64) int64 { return cmp.Or(max(bytes, 0), op.NoRoom) }

// heldBytes is the space that a file, or the files in a folder, hold on the disk. bbolt's files end in a hole.
func heldBytes(path string) (bytes int64) {
	const blockBytes = 512
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // a file that has just gone holds nothing
		}
		if info, err := entry.Info(); err == nil {
			if stat, ok := info.Sys().(*syscall.Stat_t); ok {
				bytes += stat.Blocks * blockBytes
			}
		}
		return nil
	})
	return bytes
}

var errNoRoomForSnapshot = errors.New("the disk has no room for a snapshot; enlarge the disk, or delete keys")

// checkRoomForSnapshot refuses a snapshot that would fill the disk, and so end the process. The node can do without one
// for as long as the log has room, which is the operator's time to delete keys.
func (d *Dir) checkRoomForSnapshot(state fsm.State) error {
	store := d.store.FileUsage()
	bytes := min(store.Used+store.Added, d.snapshotBytes.Load()+state.GrownBytes-d.snapshotGrownBytes.Load())
	// A flush follows the snapshot, and the log must go on meanwhile.
	if free, err := durable.FreeBytes(d.cfg.Path); err == nil && free < bytes+store.Added+walBytes {
		return errNoRoomForSnapshot
	}
	return nil
}
