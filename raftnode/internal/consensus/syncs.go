package consensus

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// slowRunTimeouts is for how many election timeouts a disk must be slow without a break before Disk says so. A shorter
// hiccup costs clients less than an election would.
const slowRunTimeouts = 10

// Disk says how fast this node writes its log.
type Disk struct {
	// Sync is how long the latest write took, or how long the write under way has taken if that is longer.
	Sync time.Duration
	// Slow means that every write has taken more than an election timeout, for ten timeouts in all.
	Slow bool
}

// Disk returns the state of this node's disk, as of the latest write.
func (r *Raft) Disk() Disk { return r.syncs.disk() }

// A syncTimer times raft's durable writes, which come from one goroutine.
type syncTimer struct {
	electionTimeout time.Duration

	mu    sync.Mutex // guards the fields below
	began time.Time  // of the write under way, or zero
	// slowRun adds up the slow writes since the last quick one.
	latest, slowRun time.Duration
}

func (s *syncTimer) time(write func() error) error {
	s.mu.Lock()
	s.began = time.Now()
	s.mu.Unlock()

	err := write()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest, s.began = time.Since(s.began), time.Time{}
	s.slowRun += s.latest
	if s.latest <= s.electionTimeout {
		s.slowRun = 0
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
	pending := s.pendingLocked()
	return Disk{Sync: max(s.latest, pending), Slow: s.slowRun+pending >= slowRunTimeouts*s.electionTimeout}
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
