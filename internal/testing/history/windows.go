package history

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/incrd/incrd/snowflake"
)

// A WorkerLease is a window that a holder received. All that are judged together have one layout.
type WorkerLease struct {
	Holder                  string
	Worker, FromMs, UntilMs int64
}

// JudgeWindows returns the first two windows of one worker that overlap.
func JudgeWindows(windows []WorkerLease) error {
	sorted := slices.SortedFunc(slices.Values(windows), func(a, b WorkerLease) int {
		return cmp.Or(cmp.Compare(a.Worker, b.Worker), cmp.Compare(a.FromMs, b.FromMs))
	})
	for i, w := range sorted {
		if w.UntilMs <= w.FromMs {
			return fmt.Errorf("the window %+v is empty", w)
		}
		if i > 0 && sorted[i-1].Worker == w.Worker && w.FromMs < sorted[i-1].UntilMs {
			return fmt.Errorf("the windows %+v and %+v overlap", sorted[i-1], w)
		}
	}
	return nil
}

// JudgeWithinWindows returns the first ID that lies in no window of its holder, which is the Node of its take.
func JudgeWithinWindows(s *Stream, windows []WorkerLease, settings snowflake.Generator) error {
	held := map[string][]WorkerLease{}
	for _, w := range windows {
		held[w.Holder] = append(held[w.Holder], w)
	}
	for _, t := range s.Takes {
		var latest WorkerLease
		for _, id := range t.IDs {
			parts, fits := settings.Decode(id)
			has := func(w WorkerLease) bool {
				return fits && w.Worker == parts.Worker && w.FromMs <= parts.TimestampMs && parts.TimestampMs < w.UntilMs
			}
			if has(latest) {
				continue
			}
			i := slices.IndexFunc(held[t.Node], has)
			if i < 0 {
				return fmt.Errorf("%s: %d, which is %+v, lies in no window of %v", s.Name, id, parts, t)
			}
			latest = held[t.Node][i]
		}
	}
	return nil
}

// JudgeApart returns the first ID that was issued twice, by any of some streams.
func JudgeApart(streams ...*Stream) error {
	var all Stream
	var ids []int64
	for _, s := range streams {
		all.Takes = append(all.Takes, s.Takes...)
	}
	for _, t := range all.Takes {
		ids = append(ids, t.IDs...)
	}
	slices.Sort(ids)
	return all.unique(ids)
}
