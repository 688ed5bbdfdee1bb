package consensus

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// A disk is slow once its writes have taken more than an election timeout each, for slowRun timeouts in all. One write
// must take slowWrite timeouts to count by itself. It may be a hiccup that all the disks share, and the followers' disks
// do not show that until the leader has stored the entry and sent it.
const slowRun, slowWrite = 10, 16

// Disk says how fast this node writes its log.
type Disk struct {
	// Sync is how long the latest write took, or how long the write under way has taken if that is longer.
	Sync time.Duration
	Slow bool
}

// Disk returns the state of this node's disk, as of the latest write.
func (r *Raft) Disk() Disk { return r.syncs.disk() }

// A syncTimer times raft's durable writes, which come from one goroutine.
type syncTimer struct {
	electionTimeout time.Duration

	mu     sync.Mutex // guards the fields below
	began  time.Time  // of the write under way, or zero
	latest time.Duration
	// slowWrites counts those since the last quick write, and slowTime adds them up.
	slowWrites int
	slowTime   time.Duration
}

func (s *syncTimer) time(write func() error) error {
	s.mu.Lock()
	s.began = time.Now()
	s.mu.Unlock()

	err := write()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest, s.began = time.Since(s.began), time.Time{}
	s.slowWrites, s.slowTime = s.slowWrites+1, s.slowTime+s.latest
	if s.latest <= s.electionTimeout {
		s.slowWrites, s.slowTime = 0, 0
	}
	return err
}

// pending is how long the write under way has taken, or 0.
func (s *syncTimer) pending() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pendingLocked()
}

func (s *syncTimer) pendingLocked() time.Duration {
	if s.began.IsZero() {
		return 0
	}
	return time.Since(s.began)
}

func (s *syncTimer) disk() Disk {
	s.mu.Lock()
	defer s.mu.Unlock()
	pending, limit := s.pendingLocked(), slowWrite*s.electionTimeout
	if s.slowWrites > 1 || s.slowWrites == 1 && pending > s.electionTimeout {
		limit = slowRun * s.electionTimeout
	}
	return Disk{Sync: max(s.latest, pending), Slow: s.slowTime+pending >= limit}
}

type timedLog struct {
	raft.LogStore
	timer *syncTimer
}

func (l timedLog) StoreLogs(entries []*raft.Log) error {
	return l.timer.time(func() error { return l.LogStore.StoreLogs(entries) })
}

// timedVotes measures the disk while there is no leader, and so no append.
type timedVotes struct {
	raft.StableStore
	timer *syncTimer
}

func (v timedVotes) Set(key, value []byte) error {
	return v.timer.time(func() error { return v.StableStore.Set(key, value) })
}

func (v timedVotes) SetUint64(key []byte, n uint64) error {
	if string(key) != "CurrentTerm" { // a vote's term is written only with its candidate, by Set
		return v.StableStore.SetUint64(key, n)
	}
	return v.timer.time(func() error { return v.StableStore.SetUint64(key, n) })
}
