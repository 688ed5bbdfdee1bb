package retention

import (
	"time"
)

const (
	// snapshotBytes of log lead to a snapshot, however few the entries.
	snapshotBytes = 64 << 20
	// A crash in the middle of a large flush has the store rebuilt from the snapshot and the log. A byte of log takes
	// thirty times as long to load as a byte of snapshot, so the log may grow to only one part in replayShare of that.
	replayShare = 4
	// A start reads every entry, so even a tiny entry counts as entryWorthBytes when weighed against a snapshot.
	entryWorthBytes = 2 << 10
	// trailingBytes bounds the trailing entries, which stay although a snapshot covers them. The bound exceeds one
	// append.
	trailingBytes = 8 << 20

	// stableTime is how long the store must be idle, or the log's file oversized, before disk space is reclaimed.
	// Steady traffic would otherwise pay for reclaiming again and again.
	stableTime = 5 * time.Second
	// A snapshot above negligibleBytes may hold many deleted keys, so it is replaced at maxSnapshotAge if anything has
	// changed.
	negligibleBytes = 1 << 20
	maxSnapshotAge  = time.Hour

	// The log's file shrinks once more than half of it, and at least leastFreeBytes, is free.
	leastFreeBytes = 16 << 20
	// retryTime spaces out shrinks that have failed, or have gained too little.
	retryTime = time.Hour
)

// Progress is how far a node's store has come.
type Progress struct {
	Applied uint64
	Keys    int64
	// LogIsTight means that the disk has little room for more entries.
	LogIsTight bool
}

// A File describes the log's file.
type File struct{ Bytes, FreeBytes int64 }

// A Schedule says when a snapshot is due, and when the log's file should shrink. Durations are measured between calls,
// so call the methods regularly, from one goroutine.
type Schedule struct {
	Log *EntrySizes
	// SnapshotEntries is how many entries lead to a snapshot, however small they are.
	SnapshotEntries uint64

	applied, snapshot, oversized changeTimer
	// shrunkFrom is the log's first index when a shrink was last due, plus one.
	shrunkFrom uint64
}

// A changeTimer measures how long a value has stayed the same.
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
	case store.LogIsTight, grownBytes >= max(snapshotBytes, last.Bytes/replayShare):
		return true
	case worthBytes >= last.costBytes() && entries >= s.SnapshotEntries:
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

// FirstTrailing returns the index from which the log is kept in any case: the given number of entries, or fewer if they
// are large. The entry before the last append is among them, since a repeat of the append must find it.
func FirstTrailing(log *EntrySizes, entries uint64) uint64 {
	_, last := log.Bounds()
	return max(last+1-min(entries, last), max(log.firstOfLast(trailingBytes), 1)-1)
}
