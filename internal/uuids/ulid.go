package uuids

import (
	"crypto/rand"
	"encoding/binary"
	"sync"
	"time"
)

// A ulidSequence makes rising ULIDs. The first ULID of a millisecond has new random bits, and each further one is the
// last plus 1, as the specification asks. The sequence also counts on while the clock is behind the last ULID.
type ulidSequence struct {
	now  func() time.Time
	mu   sync.Mutex
	last [16]byte
}

var ulids = ulidSequence{now: time.Now}

func (s *ulidSequence) next() [16]byte {
	const timeBytes, shift = 6, 16
	nowMs := s.now().UnixMilli()
	s.mu.Lock()
	defer s.mu.Unlock()
	if lastMs := int64(binary.BigEndian.Uint64(s.last[:]) >> shift); nowMs > lastMs {
		binary.BigEndian.PutUint64(s.last[:], uint64(nowMs)<<shift)
		rand.Read(s.last[timeBytes:])
		return s.last
	}
	// If the random bits overflow, the carry moves the time on by a millisecond, so that no call fails.
	for i := len(s.last) - 1; i >= 0; i-- {
		if s.last[i]++; s.last[i] != 0 {
			break
		}
	}
	return s.last
}
