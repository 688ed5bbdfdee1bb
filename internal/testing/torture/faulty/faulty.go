// Package faulty gives a node a clock, a network and a disk that misbehave on
// request. Only the fault suite's own main links it; incrd does not.
package faulty

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/raftnode"
)

// A DiskState says what becomes of a node's writes.
type DiskState string

// The states of a disk. The empty one is healthy.
const (
	// Stalled holds each log write back until the state changes.
	Stalled DiskState = "stalled"
	// StalledSnapshots holds each snapshot back until the state changes.
	StalledSnapshots DiskState = "stalled snapshots"
	// Full refuses each log write.
	Full DiskState = "full"
	// FailingLog makes each log write, and then reports that it failed.
	FailingLog DiskState = "failing log"
	// FailingSnapshots fails each snapshot after its first bytes.
	FailingSnapshots DiskState = "failing snapshots"
)

// Settings are the faults in force on one node.
type Settings struct {
	ClockOffset time.Duration
	// BlockTo, BlockFrom and Narrow list peer addresses. Like Delay, they apply to the connections that this node
	// dials, so a partition is set at both its ends.
	BlockTo, BlockFrom []string
	// Narrow makes all that goes to an address share NarrowBytesPerSecond.
	Narrow []string
	// Delay is added in each direction.
	Delay time.Duration
	Disk  DiskState
	// DiskDelay is added to each sync of the log.
	DiskDelay time.Duration
}

// An Effect is something that a fault did to a process.
type Effect int

// The effects.
const (
	SkewedReading Effect = iota
	BlockedTraffic
	DelayedTraffic
	ThrottledTraffic
	SlowWrite
	StalledWrite
	SnapshotTaken
	SnapshotInstalled
	effects
)

// Counts say how often each effect has occurred since the process started.
type Counts [effects]int64

// A state is settings that never change, and word of their successor.
type state struct {
	Settings
	replaced chan struct{}
}

// A World is one process's surroundings.
type World struct {
	state  atomic.Pointer[state]
	counts [effects]atomic.Int64

	mu  sync.Mutex // guards the fields below
	log raft.LogStore
	// busyUntil is when each narrow link will have carried what it has been given.
	busyUntil map[string]time.Time
}

// New returns a world with some faults already in force.
func New(s Settings) *World {
	w := &World{busyUntil: map[string]time.Time{}}
	w.state.Store(&state{s, make(chan struct{})})
	return w
}

// Set replaces the faults in force.
func (w *World) Set(s Settings) { close(w.state.Swap(&state{s, make(chan struct{})}).replaced) }

// Counts shows what the faults have done.
func (w *World) Counts() (c Counts) {
	for i := range c {
		c[i] = w.counts[i].Load()
	}
	return c
}

// Env is what a node needs to live in this world, whose faults are laid over the network that connect reaches.
func (w *World) Env(connect func(ctx context.Context, addr string) (net.Conn, error)) raftnode.Env {
	return raftnode.Env{
		Wall: w.wall, WrapLog: w.wrapLog, WrapSnapshots: w.wrapSnapshots,
		Dial: func(ctx context.Context, addr string) (net.Conn, error) {
			if err := w.awaitHandshake(ctx, addr); err != nil {
				return nil, err
			}
			conn, err := connect(ctx, addr)
			if err != nil {
				return nil, err
			}
			return w.interpose(conn, addr), nil
		},
	}
}

func (w *World) wall() time.Time {
	offset := w.state.Load().ClockOffset
	if offset != 0 {
		w.counts[SkewedReading].Add(1)
	}
	return time.Now().Add(offset)
}

// hold waits while the settings are blocking, and reports false if abort comes first.
func (w *World) hold(abort <-chan struct{}, effect Effect, blocking func(*Settings) bool) bool {
	for s := w.state.Load(); blocking(&s.Settings); s = w.state.Load() {
		w.counts[effect].Add(1)
		select {
		case <-s.replaced:
		case <-abort:
			return false
		}
	}
	return true
}
