package simulation

import (
	"bytes"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/tenure"
)

const (
	// The fastest clock ticks just under a tenth faster than the slowest, which is all that the leader lease allows.
	slowestRate, fastestRate = 0.954, 1.049
	// maxSkew is how far a wall clock may be from the truth. A node takes the majority's time beyond that.
	maxSkew = time.Second
)

var startOfTime = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func unixMs(at time.Duration) int64 { return startOfTime.Add(at).UnixMilli() }

// A node is a machine: its disk and its clocks, and a process unless it has crashed.
type node struct {
	w    *world
	name string
	rate float64
	skew time.Duration
	// side is its part of the network. Messages pass only within one.
	side int

	term     uint64
	log      []*entry
	snapshot snapshot
	*process
}

// A snapshot stands for the first entries of a log.
type snapshot struct {
	entries int
	data    []byte
}

// A process is all that a crash loses.
type process struct {
	startedAt time.Duration
	paused    bool
	// held has the events that came while it was paused.
	held []func()

	store  *fsm.Store
	leases tenure.Book
	replica
	tenure *leadership
	router
}

func newNode(w *world, name string) *node {
	n := &node{w: w, name: name, rate: pick(w, slowestRate, 1, fastestRate)}
	n.stepClock()
	n.start()
	return n
}

func (n *node) running() bool { return n.process != nil && !n.paused }

func (n *node) elapsed() time.Duration { return time.Duration(float64(n.w.now-n.startedAt) * n.rate) }

func (n *node) now() pipeline.Instant {
	return pipeline.Instant{Elapsed: n.elapsed(), UnixMs: unixMs(n.w.now + n.w.lead + n.skew)}
}

func (n *node) stepClock() {
	n.skew = n.w.upTo(2*n.w.weather.skew+1) - n.w.weather.skew
}

// after schedules an event of the present process, by its own clock. A pause
// holds the event back, and a crash drops it.
func (n *node) after(d time.Duration, event func()) {
	p := n.process
	n.w.after(time.Duration(float64(d)/n.rate)+1, func() {
		switch {
		case n.process != p || p == nil:
		case p.paused:
			p.held = append(p.held, event)
		default:
			event()
		}
	})
}

// soon lets other events in before the next step of a goroutine.
func (n *node) soon(event func()) { n.after(n.w.delay(200*time.Microsecond), event) }

// send runs an event on another node, unless the network loses it.
func (n *node) send(to *node, event func()) {
	if to.process != nil && n.side == to.side {
		to.after(n.w.delay(n.w.weather.latency), event)
	}
}

// start boots from the disk. The counter file is taken for lost, which is the hardest case.
func (n *node) start() {
	n.process = &process{startedAt: n.w.now, store: fsm.InMemory(storeLimits), leases: tenure.Book{Elapsed: n.elapsed}}
	if n.snapshot.entries > 0 {
		n.restore(n.snapshot)
	}
	n.noteStored(n.snapshot.entries)
}

func (n *node) crash() {
	n.w.note("crash", "%s", n.name)
	n.w.endReign(n.tenure)
	n.dropRequests()
	n.process = nil
}

// resume runs the held events in any order, as goroutines wake.
func (n *node) resume() {
	if n.process != nil && n.paused {
		n.w.note("resume", "%s", n.name)
		n.paused = false
		for _, event := range n.held {
			n.after(n.w.upTo(time.Millisecond), event)
		}
		n.held = nil
	}
}

func (n *node) encodeStore() []byte {
	var out bytes.Buffer
	snap := n.store.Snapshot()
	defer snap.Release()
	if err := snap.Encode(&out); err != nil {
		n.w.fail("%s: %w", n.name, err)
	}
	return out.Bytes()
}

func (n *node) takeSnapshot() {
	if n.applied > n.snapshot.entries {
		n.snapshot = snapshot{n.applied, n.encodeStore()}
	}
}

func (n *node) restore(snap snapshot) {
	state, err := n.store.Restore(bytes.NewReader(snap.data))
	if err != nil {
		n.w.fail("%s: %w", n.name, err)
	}
	n.leases.Inherited(state)
	n.snapshot, n.applied, n.committed = snap, snap.entries, max(n.committed, snap.entries)
}
