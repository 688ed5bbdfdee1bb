// Package simulation runs the real tenure, retries, planner, cache and store on several
// nodes, over a model of Raft and the network, in virtual time. One goroutine runs every
// event, and one seed decides everything, so a schedule replays exactly. docs/internals/testing.md describes it.
package simulation

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/tidwall/btree"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

// The server's timing, with its default election timeout.
const (
	electionTimeout = 150 * time.Millisecond
	leaseLength     = electionTimeout * 5 / 3
	commitTimeout   = 5 * time.Second
	leaderWait      = 3 * time.Second
)

const (
	// requestsPerSchedule keeps a schedule short enough to read its trace.
	requestsPerSchedule = 200
	// maxEvents ends a schedule that has stopped making progress.
	maxEvents = 200_000
)

// Counts says how often each thing happened in one or more schedules.
type Counts map[string]int

// A world is one schedule in progress.
type world struct {
	random *rand.Rand
	trace  io.Writer // or nil
	counts Counts
	// failure is the first broken invariant.
	failure error

	// now is the true time, which no node can read.
	now time.Duration
	// lead is how far the majority's clocks are ahead of it.
	lead      time.Duration
	events    btree.Map[time.Duration, func()]
	nodes     []*node
	weather   weather
	maxFormat dataformat.Version // the newest that every member reads
	// ran has the requests that the log has run.
	ran map[op.RequestID]bool
	workload
}

// Run plays the schedule of a seed, and judges what the clients saw. It writes
// each event to trace, unless that is nil.
func Run(seed uint64, trace io.Writer) (Counts, error) {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), trace: trace, counts: Counts{}, ran: map[op.RequestID]bool{}, workload: newWorkload()}
	w.weather = w.pickWeather()
	w.maxFormat = pick(w, dataformat.V2, dataformat.Newest(), dataformat.Newest())
	for i := range pick(w, 3, 3, 3, 5) {
		w.nodes = append(w.nodes, newNode(w, fmt.Sprint("n", i+1)))
	}
	w.note("schedule", "seed %d: %d nodes, %+v", seed, len(w.nodes), w.weather)

	w.superviseElections()
	w.setUpKeys()
	w.runUntil("the rules are set", w.idle)
	w.scheduleRequests()
	w.scheduleFaults()
	w.runUntil("all requests are sent", func() bool { return w.sent >= requestsPerSchedule })
	w.mend()
	w.runUntil("all requests are answered", w.idle)
	w.runUntil("there is a leader", w.served)
	w.sendLastRequests()
	w.runUntil("the mended cluster serves", w.idle)
	w.runUntil("the replicas catch up", w.caughtUp)
	if w.failure == nil {
		w.failure = w.judge()
	}
	return w.counts, w.failure
}

// after schedules an event. Each has a nanosecond to itself, so their order is total.
func (w *world) after(d time.Duration, event func()) {
	at := w.now + max(d, 1)
	for _, taken := w.events.Get(at); taken; _, taken = w.events.Get(at) {
		at++
	}
	w.events.Set(at, event)
}

func (w *world) runUntil(goal string, done func() bool) {
	for n := 0; w.failure == nil && !done(); n++ {
		at, event, ok := w.events.PopMin()
		if !ok || n > maxEvents {
			w.fail("STUCK: waiting until %s", goal)
			return
		}
		w.now = at
		event()
	}
}

func (w *world) fail(format string, args ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf(format, args...)
	}
}

// note counts an event, and traces it.
func (w *world) note(what, format string, args ...any) {
	w.counts[what]++
	if w.trace != nil {
		_, _ = fmt.Fprintf(w.trace, "%14v  %-12s %s\n", w.now, what, fmt.Sprintf(format, args...)) // the trace is only an aid
	}
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random.Int64N(int64(d))) }

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }
