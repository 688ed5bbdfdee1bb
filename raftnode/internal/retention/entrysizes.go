package retention

import (
	"slices"
	"sync"

	"github.com/incrd/incrd/fsm/op"
)

// EntrySizes tracks the size of each entry in a log. The zero value is an empty log. The methods are safe for
// concurrent use.
type EntrySizes struct {
	mu    sync.Mutex // guards all below
	first uint64
	// offsets[i] is the total size of the entries before entry first+i. A last element marks the end of the log.
	offsets []int64
}

// Append records an entry as the log's last.
func (s *EntrySizes) Append(index uint64, dataBytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if index < s.first || index-s.first >= uint64(len(s.offsets)) {
		s.first, s.offsets = index, []int64{0}
	}
	i := index - s.first
	s.offsets = append(s.offsets[:i+1], s.offsets[i]+int64(dataBytes)+op.EntryOverheadBytes)
}

// Delete records that the entries from first to last are gone. They must lie at one end of the log.
func (s *EntrySizes) Delete(first, last uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch from, to := s.before(first), s.through(last); {
	case from >= to:
	case from > 0:
		s.offsets = s.offsets[:from+1]
	case to == len(s.offsets)-1:
		s.first, s.offsets = 0, nil
	default:
		s.first, s.offsets = s.first+uint64(to), s.offsets[to:]
	}
}

// through counts the entries up to and including an index.
func (s *EntrySizes) through(index uint64) int {
	if index < s.first || len(s.offsets) == 0 {
		return 0
	}
	return int(min(index-s.first, uint64(len(s.offsets)-2))) + 1
}

func (s *EntrySizes) before(index uint64) int { return s.through(max(index, 1) - 1) }

// Bounds returns the log's first and last index, or zeros.
func (s *EntrySizes) Bounds() (first, last uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.offsets) == 0 {
		return 0, 0
	}
	return s.first, s.first + uint64(len(s.offsets)-2)
}

// Bytes is the total size of the log's entries from first to last.
func (s *EntrySizes) Bytes(first, last uint64) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	from, to := s.before(first), s.through(last)
	if from >= to {
		return 0
	}
	return s.offsets[to] - s.offsets[from]
}

// Span returns the index at which the entries from first on reach a total size, or else the log's last index.
func (s *EntrySizes) Span(first uint64, bytes int64) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.offsets) == 0 {
		return 0
	}
	end, _ := slices.BinarySearch(s.offsets, s.offsets[s.before(first)]+bytes)
	return s.first + uint64(min(end, len(s.offsets)-1)) - 1
}

// firstOfLast returns the highest index from which the rest of the log exceeds a size, or else the log's first index.
func (s *EntrySizes) firstOfLast(bytes int64) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.offsets) == 0 {
		return 0
	}
	within, _ := slices.BinarySearch(s.offsets, s.offsets[len(s.offsets)-1]-bytes)
	return s.first + uint64(max(within, 1)) - 1
}
