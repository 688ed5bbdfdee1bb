package issuer

import (
	"sync"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/raftnode"
	"github.com/incrd/incrd/snowflake"
)

const (
	// tickInterval paces the work that nobody waits for: refills, expiry and eviction.
	tickInterval  = 100 * time.Millisecond
	maxGatherTime = 2 * time.Millisecond
)

// A leader serves one term. Its range leases live and die with it.
//
// A pipeline runs on its caller's goroutine for as long as the cache can answer
// it. At the first operation that the cache cannot, the rest is parked. Run
// takes everything parked, makes one log entry of it, and commits that before it
// takes more. Three invariants follow:
//
//   - Operations take effect in the order in which they were handled under mu.
//   - A key with an operation in the entry in flight has no range lease, so
//     later operations on it are parked behind that entry.
//   - While a round is planned no entry is in flight, so the store is exact for
//     every key without a range lease.
type leader struct {
	*Issuer
	term  *raftnode.Tenure
	store *fsm.Store
	wake  chan struct{}

	listings    sync.WaitGroup
	listingTurn chan struct{}

	// Only Run uses these two. sweeping says that more has expired than one entry removed.
	sweeping bool
	zones    map[string]*time.Location

	mu       sync.Mutex // guards all below, and is never held across a commit
	closed   bool
	renewing bool // the next round must commit, if only to renew the leader lease
	clock    steadyClock
	now      raftnode.Instant
	parked   []parkedCall
	expected int // while above 0, Run waits for this many calls to be parked
	counters map[string]*counter
	keyBytes int // of counters
	refills  []*counter
	// generators is keyed by settings; named has the names that the store has confirmed.
	generators map[snowflake.Generator]*generator
	named      map[string]*generator
	warnedAt   map[string]time.Time // of each generator that is near its end
	undo       []func()
	meteredAt  time.Duration

	exhaustionWarnedAt time.Time
}

// A parkedCall waits for the log from one of its operations on.
type parkedCall struct {
	*raftnode.Call
	from int
}

func (is *Issuer) newLeader(term *raftnode.Tenure) raftnode.Leader {
	store, elapsed := is.node.Store(), is.node.Now().Elapsed
	return &leader{
		Issuer: is, term: term, store: store, wake: make(chan struct{}, 1), listingTurn: make(chan struct{}, 1),
		clock: steadyClock{raftnode.Instant{Elapsed: elapsed, UnixMs: store.State().NowMs}}, meteredAt: elapsed,
		counters: map[string]*counter{}, generators: map[snowflake.Generator]*generator{}, named: map[string]*generator{},
		warnedAt: map[string]time.Time{}, zones: map[string]*time.Location{},
	}
}

func (l *leader) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// readClock sets l.now. The caller holds mu.
func (l *leader) readClock() { l.now = l.clock.advance(l.node.Now()) }

// Submit checks the leader lease once for a whole pipeline.
func (l *leader) Submit(call *raftnode.Call) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		call.Finish(raftnode.ErrNoLeader)
		return false
	}
	l.readClock()
	held, renew := l.term.Lease(l.now.Elapsed)
	served := 0
	if held && !call.Retry {
		served = l.servePrefix(call)
	}
	done := served == len(call.Ops)
	if !done {
		l.parked = append(l.parked, parkedCall{call, served})
		l.stats.RangeWaits.Add(1)
	}
	if renew && !l.renewing || !done {
		if l.renewing = true; len(l.parked) >= l.expected {
			l.signal()
		}
	}
	return done
}

// Run commits rounds until the term ends.
func (l *leader) Run() {
	defer l.listings.Wait()
	defer l.abandon()
	tick := time.NewTicker(tickInterval)
	defer tick.Stop()
	for {
		r := newRound(l)
		select {
		case <-l.wake:
		case <-tick.C:
			r.housekeeping = true
		case <-l.term.Resigning():
			l.windUp()
			return
		}
		if r.run() != nil {
			return
		}
		l.gather(r)
	}
}

// gather gives the callers that a round has just answered a moment to come
// back. Otherwise busy callers settle into two groups that take turns, and each
// waits for the other's commit before its own.
func (l *leader) gather(r *round) {
	if r.callers < 2 {
		return
	}
	timeout := time.NewTimer(min(r.commitTime, maxGatherTime))
	defer timeout.Stop()
	for waiting := true; waiting; {
		l.mu.Lock()
		l.expected = r.callers
		waiting = len(l.parked) < l.expected
		l.mu.Unlock()
		if waiting {
			select {
			case <-l.wake:
			case <-timeout.C:
				waiting = false
			}
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expected = 0
	l.signal()
}

// windUp stops serving, finishes what is parked, and only then gives the ranges
// back. An ID served after that would be issued again by the next leader.
func (l *leader) windUp() {
	for last := false; !last; {
		l.mu.Lock()
		l.closed = true
		last = len(l.parked) == 0
		l.mu.Unlock()
		r := newRound(l)
		r.windingUp, r.last = true, last
		if r.run() != nil {
			return
		}
	}
}

// abandon ends the term. Whatever is left of its range leases is skipped.
func (l *leader) abandon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for _, p := range l.parked {
		p.Finish(raftnode.ErrNoLeader)
	}
	l.parked = nil
	l.stats.spendRate.Store(0)
}

// A steadyClock never goes back. After the wall clock has stepped back it runs
// at half speed, so keys go on expiring and the wall clock catches up.
type steadyClock struct{ anchor raftnode.Instant }

func (c *steadyClock) advance(now raftnode.Instant) raftnode.Instant {
	if least := c.anchor.UnixMs + (now.Elapsed-c.anchor.Elapsed).Milliseconds()/2; now.UnixMs < least {
		now.UnixMs = least
	} else {
		c.anchor = now
	}
	return now
}
