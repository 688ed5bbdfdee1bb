package raftnode

import (
	"math/rand/v2"
	"sync"

	"github.com/incrd/incrd/raftnode/internal/forward"
)

// A session is a Call that is used again and again, under rising numbers.
type session struct {
	forward.Call
	done chan error
}

// A sessionPool reuses the latest session first, so the store keeps results for
// only as many sessions as there have been requests in flight at once.
type sessionPool struct {
	mu   sync.Mutex // guards free
	free []*session
}

func (p *sessionPool) get() *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.free) - 1; last >= 0 {
		s := p.free[last]
		p.free = p.free[:last]
		return s
	}
	s := &session{done: make(chan error, 1)}
	s.ID.Session, s.Finish = rand.Uint64(), func(err error) { s.done <- err }
	return s
}

func (p *sessionPool) put(s *session) {
	s.Release()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, s)
}
