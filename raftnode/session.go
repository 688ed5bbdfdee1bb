package raftnode

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/raftnode/internal/forward"
	"github.com/incrd/incrd/raftnode/retry"
)

// A session sends one call at a time, under rising sequence numbers, and keeps the call's buffers for the next.
type session struct {
	forward.Call
	attempts retry.Attempts
	done     chan error

	// detached means that the leader has the copies below, and nothing of the caller's.
	detached bool
	ops      []op.Op
	results  []op.Result
	text     []byte // the operations' keys and arguments
	timer    *time.Timer
}

// Larger copies are not kept for the next call.
const keptOps, keptTextBytes = 64, 4 << 10

func newSession() *session {
	s := &session{done: make(chan error, 1)}
	s.ID.Session, s.Finish, s.Detach = rand.Uint64(), func(err error) { s.done <- err }, s.detach
	return s
}

func (s *session) detach() {
	s.ops, s.results = append(s.ops[:0], s.Ops...), append(s.results[:0], s.Results...)
	size := 0
	for i := range s.ops {
		size += len(s.ops[i].Key) + len(s.ops[i].Arg)
	}
	s.text = slices.Grow(s.text[:0], size)
	own := func(b []byte) []byte {
		s.text = append(s.text, b...)
		return slices.Clip(s.text[len(s.text)-len(b):])
	}
	for i := range s.ops {
		s.ops[i].Key, s.ops[i].Arg = own(s.ops[i].Key), own(s.ops[i].Arg)
	}
	s.Ops, s.Results, s.detached = s.ops, s.results, true
}

// after is time.After without its garbage.
func (s *session) after(d time.Duration) <-chan time.Time {
	if s.timer == nil {
		s.timer = time.NewTimer(d)
	} else {
		s.timer.Reset(d)
	}
	return s.timer.C
}

// reattach takes a detached call back once the leader has finished it.
func (s *session) reattach(ops []op.Op, results []op.Result) {
	s.timer.Stop()
	copy(results, s.results)
	clear(s.results)
	clear(s.ops)
	s.Ops, s.Results, s.detached = ops, results, false
	if cap(s.ops) > keptOps || cap(s.text) > keptTextBytes {
		s.ops, s.results, s.text = nil, nil, nil
	}
}

// A sessionPool reuses the latest session first. The store keeps results for each session, so
// it keeps only as many as there have been requests in flight at once.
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
	return newSession()
}

func (p *sessionPool) put(s *session) {
	s.Release()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, s)
}
