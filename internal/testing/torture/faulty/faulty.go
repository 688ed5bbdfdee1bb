// Package faulty gives a node a clock, a network and a disk that misbehave on
// request. Only the fault suite's own main links it; incrd does not.
package faulty

import (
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
	// BlockTo and BlockFrom list peer addresses. Like Delay, they apply to the
	// connections that this node dials, so a partition is set at both its ends.
	BlockTo, BlockFrom []string
	Delay              time.Duration
	Disk               DiskState
	DiskDelay          time.Duration
}

// An Effect is something that a fault did to a process.
type Effect int

// The effects.
const (
	SkewedReading Effect = iota
	BlockedTraffic
	DelayedTraffic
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

	mu  sync.Mutex // guards log
	log raft.LogStore
}

// New returns a world with some faults already in force.
func New(s Settings) *World {
	w := new(World)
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

// Env is what a node needs to live in this world.
func (w *World) Env() raftnode.Env {
	env := raftnode.SystemEnv()
	env.Wall, env.Dial, env.WrapLog, env.WrapSnapshots = w.wall, w.dial, w.wrapLog, w.wrapSnapshots
	return env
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
