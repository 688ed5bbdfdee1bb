package retention

import (
	"slices"
	"sync"
)

// entryOverheadBytes is about what an entry takes in the file beyond its data.
const entryOverheadBytes = 256

// A EntrySizes knows the size of each entry of a log. The zero value is that of an
// empty log. Its methods are safe for concurrent use.
type EntrySizes struct {
	mu    sync.Mutex // guards all below
	first uint64
	// offsets[i] is the size of all that came before entry first+i. One more follows the last entry.
	offsets []int64
}

// Append records an entry as the log's last.
func (l *EntrySizes) Append(index uint64, dataBytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if index < l.first || index-l.first >= uint64(len(l.offsets)) {
		l.first, l.offsets = index, []int64{0}
	}
	i := index - l.first
	l.offsets = append(l.offsets[:i+1], l.offsets[i]+int64(dataBytes)+entryOverheadBytes)
}

// Delete records that the entries from first to last are gone. They lie at one end of the log.
func (l *EntrySizes) Delete(first, last uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch from, to := l.before(first), l.through(last); {
	case from >= to:
	case from > 0:
		l.offsets = l.offsets[:from+1]
	case to == len(l.offsets)-1:
		l.first, l.offsets = 0, nil
	default:
		l.first, l.offsets = l.first+uint64(to), l.offsets[to:]
	}
}

// through counts the entries up to an index.
func (l *EntrySizes) through(index uint64) int {
	if index < l.first || len(l.offsets) == 0 {
		return 0
	}
	return int(min(index-l.first, uint64(len(l.offsets)-2))) + 1
}

func (l *EntrySizes) before(index uint64) int { return l.through(max(index, 1) - 1) }

// Bounds returns the log's first and last index, or zeros.
func (l *EntrySizes) Bounds() (first, last uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.offsets) == 0 {
		return 0, 0
	}
	return l.first, l.first + uint64(len(l.offsets)-2)
}

// Bytes is the size of those entries from first to last that the log holds.
func (l *EntrySizes) Bytes(first, last uint64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, to := l.before(first), l.through(last)
	if from >= to {
		return 0
	}
	return l.offsets[to] - l.offsets[from]
}

// Span returns the last index of the shortest run from first that has so many
// bytes, or else the log's last.
func (l *EntrySizes) Span(first uint64, bytes int64) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.offsets) == 0 {
		return 0
	}
	end, _ := slices.BinarySearch(l.offsets, l.offsets[l.before(first)]+bytes)
	return l.first + uint64(min(end, len(l.offsets)-1)) - 1
}

// firstOfLast returns the first index of the shortest tail that has more than so many
// bytes, or else the log's first.
func (l *EntrySizes) firstOfLast(bytes int64) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.offsets) == 0 {
		return 0
	}
	within, _ := slices.BinarySearch(l.offsets, l.offsets[len(l.offsets)-1]-bytes)
	return l.first + uint64(max(within, 1)) - 1
}
