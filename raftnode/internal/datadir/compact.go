package datadir

import (
	"context"

	"github.com/incrd/incrd/raftnode/internal/retention"
)

// One transaction deletes at most about this much of the old log, so that appends
// are not held up for long.
const (
	compactionEntries = 512
	compactionBytes   = 16 << 20
)

// EntrySizes has the sizes of the log's entries. Only the folder writes to it.
func (d *Dir) EntrySizes() *retention.EntrySizes { return &d.files.log.sizes }

// NewestSnapshot describes the snapshot that the log leads on from.
func (d *Dir) NewestSnapshot() retention.Snapshot {
	d.compactMu.Lock()
	defer d.compactMu.Unlock()
	return retention.Snapshot{Index: d.newest.Index, Bytes: d.newest.Size, Keys: d.snapshotKeys.Load()}
}

// Progress is how far the store has come.
func (d *Dir) Progress() retention.Progress {
	state := d.store.State()
	return retention.Progress{Applied: state.Applied, Keys: state.Keys}
}

// Compact deletes the entries before an index, as far as the snapshot replaces them.
func (d *Dir) Compact(ctx context.Context, before uint64) {
	for ctx.Err() == nil && d.compactSome(before) {
	}
}

// compactSome spares the snapshot's last entry. So it never deletes the log's last.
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
