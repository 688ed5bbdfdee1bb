package issuer

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/planner"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/sleep"
)

const (
	maxGatherTime = 2 * time.Millisecond
	// lapsePause is how often a slow commit looks whether the leader lease is back.
	lapsePause = 10 * time.Millisecond
	// A review reads reviewRows counters after each pause of a tick, and so leaves most of its core to the clients.
	reviewRows = 1 << 16
)

// A replicatedLog is the part of raftnode.Tenure that a leader uses.
type replicatedLog interface {
	Lease(elapsed time.Duration) (held, renew bool)
	Commit(op.Batch) ([][]op.Result, error)
	Resigning() <-chan struct{}
}

// A leader drives a planner through one tenure: it adds the lock, the clock and
// the commits, and decides nothing about IDs.
type leader struct {
	log      replicatedLog
	node     node
	stats    *Stats
	warnings *warnings
	wake     chan struct{}
	moment   func() fsm.Moment

	readers     sync.WaitGroup // listings and reviews
	listingTurn chan struct{}

	mu       sync.Mutex // guards the fields below, and is never held across a commit
	planner  *planner.Planner
	expected int // while above 0, Run waits for this many calls to be parked
}

func (is *Issuer) newLeader(log replicatedLog) *leader {
	l := &leader{
		log: log, node: is.node, stats: is.stats, warnings: newWarnings(is.log), wake: make(chan struct{}, 1), listingTurn: make(chan struct{}, 1),
		moment: is.moment,
	}
	l.planner = planner.New(planner.Config{
		Store: is.node.Store(), Lease: log.Lease, Limits: is.limits, Random: rand.Uint32, ZoneOffset: is.zones.offset,
		Scripts: is.scripts, Room: is.room, Lock: &l.mu,
	}, is.node.Now().Elapsed)
	return l
}

// now must be called under mu, so that a round's time is later than the arrival of all its calls.
// Only Submit may read the time before it takes the lock.
func (l *leader) now() pipeline.Instant { return l.node.Now() }

// wakeIfDue has Run plan another round. The caller holds mu.
func (l *leader) wakeIfDue() {
	if l.planner.Due() && l.planner.Parked() >= l.expected {
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
}

// Submit answers as much of a call as the cache can, on the caller's goroutine, and parks the rest.
func (l *leader) Submit(call *pipeline.Call) bool {
	now := l.now()
	l.mu.Lock()
	defer l.mu.Unlock()
	done := l.planner.Submit(call, now)
	if !done {
		l.stats.RangeWaits.Add(1)
	}
	l.wakeIfDue()
	return done
}

// locked runs a step of the planner.
func (l *leader) locked(step func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	step()
}

// Run commits rounds until the tenure ends.
func (l *leader) Run() {
	defer l.readers.Wait()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	l.readers.Go(func() { l.review(ctx) })
	defer l.stats.forecast.Store(nil)
	defer l.locked(l.planner.Abandon)
	tick := time.NewTicker(planner.TickInterval)
	defer tick.Stop()
	for {
		select {
		case <-l.wake:
		case <-tick.C:
			l.locked(l.planner.Tick)
		case <-l.log.Resigning():
			l.locked(l.planner.Resign)
		}
		var round *planner.Round
		l.locked(func() { round = l.planner.Plan(l.now()) })
		l.startListings(round)
		if round.Forecast != nil {
			l.stats.note(round.Forecast)
			l.warnings.give(round.Forecast)
			l.warnings.noteGenerators(l.node.Store().Generators(), round.NowMs)
			l.warnings.noteLead(time.Duration(round.NowMs-round.MajorityMs) * time.Millisecond)
		}
		if l.commit(round) != nil || round.Last {
			return
		}
		l.locked(l.wakeIfDue)
	}
}

// review has the store look for nearly spent counters whenever it must, until ctx ends.
func (l *leader) review(ctx context.Context) {
	for {
		l.node.Store().Review(reviewRows, l.moment())
		if !sleep.For(ctx, planner.TickInterval) {
			return
		}
	}
}

func (l *leader) commit(round *planner.Round) error {
	batch, ok := round.Batch()
	if !ok {
		return nil
	}
	began := time.Now()
	results, err := l.commitAndServe(batch)
	if err != nil {
		return err
	}
	var callers int
	l.locked(func() {
		l.planner.Complete(results, l.now())
		callers = round.Callers() + l.planner.Parked()
	})
	round.Answer()
	if len(results) > 0 && callers > 1 {
		l.gather(callers, min(time.Since(began), maxGatherTime))
	}
	return nil
}

// commitAndServe commits a batch, and meanwhile serves the calls that need only the leader lease.
func (l *leader) commitAndServe(batch op.Batch) (results [][]op.Result, err error) {
	committed := make(chan struct{})
	go func() {
		defer close(committed)
		results, err = l.log.Commit(batch)
	}()
	for {
		select {
		case <-committed:
			return results, err
		case <-time.After(lapsePause):
			l.locked(func() { l.planner.ServeLapsed(l.now()) })
		}
	}
}

// gather gives the callers that a round has just answered a moment to come back. Otherwise busy callers settle into two
// groups that take turns, and each waits for the other's commit before its own.
func (l *leader) gather(callers int, limit time.Duration) {
	defer l.locked(func() { l.expected = 0 })
	timeout := time.NewTimer(limit)
	defer timeout.Stop()
	for {
		var parked int
		l.locked(func() { l.expected, parked = callers, l.planner.Parked() })
		if parked >= callers {
			return
		}
		select {
		case <-l.wake:
		case <-timeout.C:
			return
		}
	}
}

// startListings answers listings beside the rounds, one at a time. These listings are
// short: a long one runs on the node that the client has asked.
func (l *leader) startListings(round *planner.Round) {
	for _, call := range round.Listings {
		l.readers.Go(func() {
			select {
			case l.listingTurn <- struct{}{}:
				call.Results[0], _ = l.node.Store().Read(&call.Ops[0], round.NowMs)
				<-l.listingTurn
				call.Finish(nil)
			case <-l.log.Resigning():
				call.Finish(pipeline.ErrNoLeader)
			}
		})
	}
}
