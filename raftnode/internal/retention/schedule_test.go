package retention

import (
	"testing"
	"time"
)

const mib = 1 << 20

var epoch = time.Unix(1e9, 0)

func TestWhenASnapshotIsDue(t *testing.T) {
	small, large := Snapshot{Bytes: 1000, Keys: 10}, Snapshot{Bytes: 108 * mib, Keys: 2e6}
	huge := Snapshot{Bytes: 400 * mib, Keys: 5e6}
	for name, c := range map[string]struct {
		last       Snapshot
		entries    uint64
		entryBytes int
		keys       int64
		idle       time.Duration
		want       bool
	}{
		"few small entries":               {small, 99, 300, 10, 2 * time.Hour, false},
		"enough small entries":            {small, 100, 300, 10, 0, true},
		"few large entries":               {small, 63, mib, 10, 0, false},
		"enough large entries":            {small, 64, mib, 10, 0, true},
		"a burst is over":                 {small, 9, mib, 10, stableTime, true},
		"a huge store's log is short":     {huge, 99, mib, 5e6, time.Minute, false},
		"a huge store's log is a quarter": {huge, 100, mib, 5e6, 0, true},
		"a start would be quick":          {large, 51_199, 300, 2e6, 0, false},
		"a start would be slow":           {large, 51_200, 300, 2e6, 0, true},
		"most keys have just gone":        {large, 1, 300, 9e5, 0, false},
		"most keys are gone":              {large, 1, 300, 9e5, stableTime, true},
		"a small store's keys are gone":   {small, 1, 300, 0, stableTime, false},
		"something changed an hour ago":   {large, 1, 300, 2e6, time.Hour, true},
		"nothing has changed for an hour": {large, 0, 300, 0, time.Hour, false},
	} {
		s := Schedule{Log: sizesOf(c.entries, c.entryBytes), SnapshotEntries: 100}
		store := Progress{Applied: c.entries, Keys: c.keys}
		s.SnapshotDue(c.last, store, epoch)
		if got := s.SnapshotDue(c.last, store, epoch.Add(c.idle)); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTheFileShrinksOnlyOnceItHasStayedMostlyFree(t *testing.T) {
	s := Schedule{Log: sizesOf(10, mib)}
	now, free := epoch, File{100 * mib, 51 * mib}
	expect := func(when string, after time.Duration, file File, want bool) {
		t.Helper()
		now = now.Add(after)
		if got := s.ShrinkDue(file, now); got != want {
			t.Fatalf("%s: got %v", when, got)
		}
	}
	expect("at first", 0, free, false)
	expect("half used", stableTime, File{100 * mib, 50 * mib}, false)
	expect("free again", stableTime, free, false)
	expect("little to gain", stableTime, File{16 * mib, 15 * mib}, false)
	expect("free again", stableTime, free, false)
	expect("still free", stableTime, free, true)
	expect("after a failure", 0, free, false)
	expect("soon after it", time.Minute, free, false)
	expect("long after it", retryTime, free, true)
	s.Log.Delete(1, 1)
	expect("after a compaction", 0, free, false)
	expect("soon after that", stableTime, free, true)
}

func TestTrailingEntriesAreBoundedInEntriesAndInBytes(t *testing.T) {
	for _, c := range []struct {
		entries    uint64
		entryBytes int
		want       uint64
	}{{100, 300, 81}, {10, 300, 1}, {100, mib, 91}, {100, 20 * mib, 99}} {
		if got := FirstTrailing(sizesOf(c.entries, c.entryBytes), 20); got != c.want {
			t.Errorf("%+v: it begins at %d", c, got)
		}
	}
}
