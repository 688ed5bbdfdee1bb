package datadir

import (
	"context"

	"github.com/incrd/incrd/raftnode/internal/retention"
)

// One transaction deletes at most about this much of the log, so that appends never wait long.
const (
	compactionEntries = 512
	compactionBytes   = 16 << 20
)

// EntrySizes has the sizes of the log's entries. Callers must only read it.
func (d *Dir) EntrySizes() *retention.EntrySizes { return &d.files.log.sizes }

// NewestSnapshot describes the snapshot that the log continues from.
func (d *Dir) NewestSnapshot() retention.Snapshot {
	d.compactMu.Lock()
	defer d.compactMu.Unlock()
	return retention.Snapshot{Index: d.newest.Index, Bytes: d.newest.Size, Keys: d.snapshotKeys.Load()}
}

// Progress is how far the store has come.
func (d *Dir) Progress() retention.Progress {
	state := d.store.State()
	return retention.Progress{Applied: state.Applied, Keys: state.Keys, LogIsTight: retention.IsTight(d.EntrySizes(), d.room.Load().maxLogBytes)}
}

// Compact deletes the entries before an index, and any that the disk cannot afford, as far as the snapshot covers them.
func (d *Dir) Compact(ctx context.Context, before uint64) {
	before = max(before, retention.FirstAffordable(d.EntrySizes(), d.room.Load().maxLogBytes))
	for ctx.Err() == nil && d.compactSome(before) {
	}
}

// compactSome keeps the snapshot's last entry, and therefore never deletes the end of the log.
func (d *Dir) compactSome(before uint64) (deleted bool) {
	d.compactMu.Lock()
	defer d.compactMu.Unlock()
	first, _ := d.EntrySizes().Bounds()
	before = min(before, d.newest.Index)
	if first == 0 || first >= before {
		return false
	}
	last := min(before-1, first+compactionEntries-1, d.EntrySizes().Span(first, compactionBytes))
	return d.aligned.DeleteRange(first, last) == nil
}
