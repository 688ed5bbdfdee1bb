package retention

import (
	"time"
)

const (
	// snapshotBytes of log lead to a snapshot, however few the entries.
	snapshotBytes = 64 << 20
	// A start reads every entry, so each is worth at least
	// entryWorthBytes of a snapshot, however small it is.
	entryWorthBytes = 2 << 10
	// trailingBytes bounds the tail that is kept behind a snapshot. It exceeds one append.
	trailingBytes = 8 << 20

	// stableTime is how long a state must last before disk space is given back, so
	// that steady traffic does not pay for that again and again.
	stableTime = 5 * time.Second
	// A snapshot of more than negligibleBytes may hold much that has been deleted,
	// so it is replaced at maxSnapshotAge if anything has changed.
	negligibleBytes = 1 << 20
	maxSnapshotAge  = time.Hour

	// A file shrinks if more than half of it is free, and at least leastFreeBytes.
	leastFreeBytes = 16 << 20
	// retryTime spaces out attempts that have failed, or have gained too little.
	retryTime = time.Hour
)

// Progress is how far a node's store has come.
type Progress struct {
	Applied uint64
	Keys    int64
}

// A File describes the log's file.
type File struct{ Bytes, FreeBytes int64 }

// A Schedule says when a snapshot is due, and when the log's file should shrink.
// It learns from being asked, so ask it regularly, from one goroutine.
type Schedule struct {
	Log *EntrySizes
	// SnapshotEntries lead to a snapshot, however small they are.
	SnapshotEntries uint64

	applied, snapshot, oversized changeTimer
	// shrunkFrom is where the log began when a shrink was last due, plus one.
	shrunkFrom uint64
}

// A changeTimer knows how long a value has been the same.
type changeTimer struct {
	value uint64
	since time.Time
}

func (w *changeTimer) unchangedFor(value uint64, now time.Time) time.Duration {
	if w.since.IsZero() || value != w.value {
		*w = changeTimer{value, now}
	}
	return now.Sub(w.since)
}

// SnapshotDue reports whether a new snapshot is worth its cost.
func (s *Schedule) SnapshotDue(last Snapshot, store Progress, now time.Time) bool {
	idle := s.applied.unchangedFor(store.Applied, now) >= stableTime
	old := s.snapshot.unchangedFor(last.Index, now) >= maxSnapshotAge
	if store.Applied <= last.Index {
		return false
	}
	entries, grownBytes := store.Applied-last.Index, s.Log.Bytes(last.Index+1, store.Applied)
	worthBytes := max(grownBytes, int64(entries)*entryWorthBytes)
	switch {
	case worthBytes >= last.costBytes() && (grownBytes >= snapshotBytes || entries >= s.SnapshotEntries):
		return true
	case idle && grownBytes > last.Bytes+trailingBytes:
		return true
	default:
		return last.Bytes > negligibleBytes && (old || idle && 2*store.Keys < last.Keys)
	}
}

// ShrinkDue reports whether the log's file has been mostly free space for a while.
func (s *Schedule) ShrinkDue(file File, now time.Time) bool {
	if file.FreeBytes < leastFreeBytes || 2*file.FreeBytes <= file.Bytes {
		s.oversized = changeTimer{}
		return false
	}
	first, _ := s.Log.Bounds()
	wait := stableTime
	if s.shrunkFrom == first+1 {
		wait = retryTime
	}
	if s.oversized.unchangedFor(0, now) < wait {
		return false
	}
	s.oversized, s.shrunkFrom = changeTimer{}, first+1
	return true
}

// FirstTrailing returns the first index that a log keeps in any case: that of its last
// entries, or fewer if they are large. It includes the entry before the last
// append, which a repeat of that append must find.
func FirstTrailing(log *EntrySizes, entries uint64) uint64 {
	_, last := log.Bounds()
	return max(last+1-min(entries, last), max(log.firstOfLast(trailingBytes), 1)-1)
}
