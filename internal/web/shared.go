package web

import (
	"sync"
	"sync/atomic"
)

// A shared value lets concurrent requests share one computation, so peers are asked one question at a time however many
// requests arrive. Unlike with singleflight, a caller never joins a computation that began before the call, so no
// answer is older than its request.
type shared[T any] struct {
	begun atomic.Uint64

	mu    sync.Mutex // guards value, and is locked during the computation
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
