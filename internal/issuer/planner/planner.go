// Package planner decides everything that a leader does with clients' calls: what the cache answers, what goes into the
// next log entry, and what each caller is told. It starts no goroutine, sets no timer and knows nothing of Raft. Its
// driver passes in the time, commits each round, and hands the results back:
//
//	round := p.Plan(now)
//	if batch, ok := round.Batch(); ok {
//		results, err := commit(batch) // after an error: p.Abandon()
//		p.Complete(results, now)
//		round.Answer()
//	}
package planner

import (
	"sync"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
)

// TickInterval is how often the driver calls Tick.
const TickInterval = 100 * time.Millisecond

// Config has all that a planner takes from outside.
type Config struct {
	Store *fsm.Store
	// Lease reports whether the leader lease held at an elapsed time, and whether
	// it is time to renew it. Each commit renews it.
	Lease  func(elapsed time.Duration) (held, renew bool)
	Limits cache.Limits
	// Room gives the limits for the next round. If Room is nil, there are none.
	Room   func() pipeline.Room
	Random func() uint32
	// ZoneOffset gives a zone's seconds east of UTC at a time, or false if it is unknown.
	ZoneOffset func(name string, unixMs int64) (int64, bool)
	Scripts    pipeline.Scripts
	// Lock is the driver's. Plan unlocks it while a script runs, and Submit may be called meanwhile.
	Lock sync.Locker
}

// A Planner serves one tenure. Its range leases live and die with it. It is not safe for concurrent use.
//
// Submit answers a call's operations from the cache. From the first operation that the
// cache cannot answer, the rest of the call is parked. Plan makes one log entry of the parked
// calls, and the driver commits the entry before it calls Plan again. Four invariants follow:
//
//   - Operations take effect in the order in which the planner handled them.
//   - A key with an operation in the entry in flight has no range lease, so
//     later operations on it are parked behind that entry.
//   - While a round is planned no entry is in flight, so the store is exact for
//     every key without a range lease.
//   - No call is answered unless this node led at some moment after the call arrived.
//     Either the leader lease was valid at such a moment, or an entry that was
//     proposed after the call arrived has been committed.
type Planner struct {
	cfg Config
	// format and term are the store's, and the same throughout a tenure.
	format dataformat.Version
	term   uint64
	cache  *cache.Cache
	clock  steadyClock
	now    pipeline.Instant
	// These are fields only to save allocations: the script that runs from the cache, and the latest draft's counters.
	quick   quickRun
	touches touches

	parked []parkedCall
	// confirmedCalls is how many of the first parked calls arrived before the latest committed
	// entry was proposed. That commit proves the leadership for them, even if the leader lease has lapsed.
	confirmedCalls int
	inFlight       *Round
	job            changeJob
	// dormantCalls is how many of the parked calls cause no round: they wait for the job, the log or a first attempt.
	dormantCalls int
	// logIsFull is as of the latest round, and has been true since the elapsed time logFullSince.
	logIsFull    bool
	logFullSince time.Duration

	renewing  bool // there has been traffic since the last round, so the leader lease is worth renewing
	ticked    bool // the next round does the housekeeping
	sweeping  bool // the last sweep has left more to do
	resigning bool // the rounds give all range leases back
	closed    bool // Submit takes no more calls

	forecast *cache.Forecast // the latest
	// wideRuleChanges is the store's count as of the latest cache.DoubtAll.
	wideRuleChanges uint64
}

// A parkedCall waits for a round. The operations before from have been answered.
type parkedCall struct {
	*pipeline.Call
	from int
	// awaitsRoom means that an earlier round had no room for the call's next script.
	awaitsRoom bool
	// change is the long change that the call waits for. That wait, or one for the log, ends at the elapsed time deferAt.
	change  *longChange
	deferAt time.Duration
	// metLapse means that the cache has not been asked, because the leader lease had lapsed.
	metLapse bool
}

// New returns the planner of a tenure that begins at an elapsed time. The store must have applied every earlier entry.
func New(cfg Config, elapsed time.Duration) *Planner {
	state := cfg.Store.State()
	now := pipeline.Instant{Elapsed: elapsed, UnixMs: state.NowMs}
	leases := cache.New(cfg.Store, cfg.Limits, cfg.Random, cfg.ZoneOffset, now)
	return &Planner{
		cfg: cfg, format: state.Format, term: cfg.Store.Term(),
		cache: leases, job: changeJob{cache: leases}, clock: newSteadyClock(now), now: now,
		forecast: &cache.Forecast{RatesKnown: state.Keys == 0},
	}
}

func (p *Planner) setTime(now pipeline.Instant) {
	p.now = p.clock.advance(now)
	p.cache.SetTime(p.now)
}

// Submit either answers a call at once and returns true, or returns false and
// calls its Finish, now or later. The time must have been read after the call arrived.
func (p *Planner) Submit(call *pipeline.Call, now pipeline.Instant) bool {
	if p.closed {
		call.Finish(pipeline.ErrNoLeader)
		return false
	}
	if now.Elapsed >= p.now.Elapsed { // otherwise a later reading has overtaken this one, and serves as well
		p.setTime(now)
	}
	p.clock.keep()
	held, renew := p.cfg.Lease(p.now.Elapsed)
	served := 0
	if held && !call.Retry {
		served = p.servePrefix(call, new(int))
	}
	done := served == len(call.Ops)
	if !done {
		if call.Detach != nil {
			call.Detach()
		}
		p.parked = append(p.parked, parkedCall{Call: call, from: served, metLapse: !held && !call.Retry})
	}
	p.renewing = p.renewing || renew || !done
	return done
}

// Parked is the number of calls that wait for a round.
func (p *Planner) Parked() int { return len(p.parked) }

// Due reports whether the next round should be planned without waiting for a tick.
func (p *Planner) Due() bool {
	return len(p.parked) > p.dormantCalls || p.job.due() || p.renewing || p.sweeping || p.resigning || p.closed || p.cache.Urgent()
}

// Tick has the next round do the work that nobody waits for: slow refills, expiry and eviction.
func (p *Planner) Tick() { p.ticked = true }

// Resign makes the following rounds give all range leases back, up to the round marked Last.
// That may take seconds, so the planner goes on serving, through the log if need be, until one
// entry can take the remaining give-backs. It then takes no more calls, and finishes the parked
// ones first: the next leader would issue again any ID that was served after its give-back.
func (p *Planner) Resign() {
	p.resigning = true
	p.cache.Empty()
	p.closeIfNearlyEmpty()
}

func (p *Planner) closeIfNearlyEmpty() {
	p.closed = p.closed || p.resigning && p.cache.Keys() <= p.cfg.Limits.RoundLeases
}

// Abandon ends the tenure, and finishes every call that waits. The unused IDs
// of the remaining range leases are skipped.
func (p *Planner) Abandon() {
	p.closed = true
	if p.inFlight != nil {
		for _, call := range p.inFlight.logged {
			call.Finish(pipeline.ErrUnknown)
		}
	}
	for _, call := range p.parked {
		call.Finish(pipeline.ErrNoLeader)
	}
	p.parked, p.inFlight = nil, nil
}
