package web

import (
	"sync"
	"sync/atomic"
)

// A shared value is computed by one caller at a time, for all who were waiting
// when it began. However many requests arrive, peers get one question at a time,
// and no answer is older than its request.
type shared[T any] struct {
	begun atomic.Uint64

	mu    sync.Mutex // guards value, and is held while it is computed
	value T
}

func (s *shared[T]) get(compute func() T) T {
	before := s.begun.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.begun.CompareAndSwap(before, before+1) {
		s.value = compute()
	}
	return s.value
}
