package planner

import (
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
)

// A round takes no further call beyond these bounds. It never splits a call.
const maxRoundOps, maxRoundBytes = 8192, 512 << 10

// maxRoundReads bounds a round's reads of the store under the lock. More go through the log.
// A read counts once more for each readBytes of its result.
const maxRoundReads, readBytes = 2 * maxRoundOps, 512

// maxMixedReads bounds the reads of a block that follows a logged one. An entry has the results of all its calls'
// reads, and so would be as large as their replies.
const maxMixedReads = 1024

// A Round is at most one log entry:
//
//	give-backs of the keys that the calls touch, the calls' operations, the leader's own operations
//
// The leader's own operations are new range leases, a step of a survey, and a sweep. A Round's
// methods use no state of the planner, so the driver calls them without the lock.
type Round struct {
	// Listings are calls of one listing each, which may take seconds. The driver
	// answers them beside the rounds, from the store as of NowMs.
	Listings []*pipeline.Call
	// NowMs is the store's time, which is ahead of MajorityMs after the majority's time has stepped back.
	NowMs, MajorityMs int64
	// Forecast is set about once a second.
	Forecast *cache.Forecast
	// Last means that the round gives the last ranges back, and none follows it.
	Last bool

	cfg               *Config
	room              pipeline.Room
	giveBacks, leases []op.Op
	requests          []op.Request
	logged            []*pipeline.Call // one for each of requests
	// generators has the names under which scripts take Snowflakes.
	generators []string
	// renews means that even an empty entry is committed, for the leader lease.
	renews bool
	// confirms is how many calls stayed parked. The entry's commit makes them confirmedCalls.
	confirms                int
	dated, ticked, maySweep bool
}

// Plan answers the parked calls that need no log, and makes an entry of the others.
// The time must have been read after the calls arrived. No entry may be in flight.
func (p *Planner) Plan(now pipeline.Instant) *Round {
	p.clock.forgetUnseen()
	p.setTime(now)
	if len(p.parked) > 0 {
		p.clock.keep()
	}
	r := &Round{NowMs: p.now.UnixMs, MajorityMs: now.UnixMs, cfg: &p.cfg}
	held, renew := p.cfg.Lease(now.Elapsed)
	ready := len(p.parked)
	if !held {
		ready = p.confirmedCalls
	}
	if ready == 0 && len(p.parked) > 0 {
		r.renews = true // only a commit can show that this node still leads
	} else {
		r.renews, p.renewing = renew && p.renewing, false
		p.fill(r, ready)
	}
	r.confirms, p.inFlight = len(p.parked), r
	return r
}

func (p *Planner) fill(r *Round, ready int) {
	d, idle := draft{planner: p, round: r}, len(p.parked) == 0
	p.touches.reset()
	p.job.beginRound(p.now.Elapsed, p.ticked)
	p.measureRoom(r)
	p.dormantCalls = 0
	taken := 0
	for ; taken < ready && !d.full(); taken++ {
		d.add(p.parked[taken])
	}
	d.endTrial()
	p.parked, p.confirmedCalls = p.parked[taken:], max(p.confirmedCalls-taken, 0)
	if d.waiting != nil {
		// Waiting calls keep their places, or a retry could run before its first attempt.
		p.parked, p.confirmedCalls = append(d.waiting, p.parked...), 0
	} else if len(p.parked) == 0 {
		p.parked = nil
	}
	switch {
	case p.closed && idle:
		r.Last = p.windUp()
	case !p.closed:
		if p.ticked {
			r.Forecast = p.meter()
		}
		p.cache.Trim()
		r.leases = p.job.appendStep(d.appendLeases(p.cache.Refills()))
		r.maySweep, r.ticked, p.sweeping = p.sweeping || p.ticked, p.ticked, false
	}
	r.giveBacks, p.ticked = p.cache.GiveBacks(), false
	p.closeIfNearlyEmpty()
}

// windUp gives back some of the range leases of a planner that has resigned, and reports whether none is left.
func (p *Planner) windUp() bool {
	p.cache.Trim()
	if p.cache.Keys() > 0 {
		return false
	}
	p.cache.GiveBack(op.AllGenerators, nil)
	return true
}

func (p *Planner) meter() *cache.Forecast {
	forecast := p.cache.Meter()
	if forecast != nil {
		p.forecast = forecast
	}
	return forecast
}

// Batch returns the entry's content, or false if there is nothing to commit. Call it once.
func (r *Round) Batch() (op.Batch, bool) {
	batch := op.Batch{NowMs: r.NowMs, LeadMs: r.NowMs - r.MajorityMs, Room: r.room.Room}
	if r.maySweep && r.cfg.Store.SweepDue(r.NowMs) {
		r.leases = append(r.leases, op.Sweep(r.ticked))
	}
	if len(r.giveBacks)+len(r.requests)+len(r.leases) == 0 {
		return batch, r.renews
	}
	batch.Requests = slices.Concat([]op.Request{{Ops: r.giveBacks}}, r.requests, []op.Request{{Ops: r.leases}})
	if r.dated {
		batch.Zones = r.zoneOffsets()
	}
	return batch, true
}

// zoneOffsets looks up every zone that an operation of this entry could meet.
func (r *Round) zoneOffsets() map[string]int64 {
	names := r.cfg.Store.Zones()
	for _, req := range r.requests {
		for i := range req.Ops {
			names = append(names, rule.ZonesNamedBy(&req.Ops[i])...) // admit has checked it
		}
	}
	offsets := map[string]int64{}
	for _, name := range names {
		if offset, ok := r.cfg.ZoneOffset(name, r.NowMs); ok {
			offsets[name] = offset
		}
	}
	return offsets
}

// Complete takes the results of the round in flight, now that it is committed.
func (p *Planner) Complete(results [][]op.Result, now pipeline.Instant) {
	r := p.inFlight
	p.setTime(now)
	p.inFlight, p.confirmedCalls = nil, r.confirms
	if len(results) == 0 {
		return
	}
	p.clock.keep()
	for i, call := range r.logged {
		p.completeCall(call, r.requests[i].Ops, results[1+i], now)
	}
	p.noteTouches()
	for _, name := range r.generators {
		p.cache.Confirm([]byte(name))
	}
	for i := range r.leases {
		switch o, res := &r.leases[i], &results[len(results)-1][i]; o.Kind {
		case op.KindSweep:
			p.sweeping = res.Changed()
		case op.KindSurvey:
			p.job.stepped(res.SurveyStep())
		default:
			p.cache.Install(o, res)
		}
	}
}

// completeCall learns what it can from the results of a call's logged operations, and gives them to the call.
func (p *Planner) completeCall(call *pipeline.Call, ops []op.Op, results []op.Result, now pipeline.Instant) {
	var deferred *op.Op
	for i := range results {
		o, res := &ops[i], &results[i]
		switch waits, cause := res.Deferred(); {
		case cause:
			deferred = o
		case waits:
		case refusesIDs(o, res):
			p.noteRefusal(o)
		case o.Kind.Wide():
			p.noteWideChange(o)
		case o.Kind == op.KindInfo:
			p.cache.Describe(o, res)
		case o.Kind == op.KindSnowflake && res.Code == op.OK:
			p.cache.Confirm(o.Key)
		case o.Kind == op.KindClockReset:
			p.clock = newSteadyClock(pipeline.Instant{Elapsed: now.Elapsed, UnixMs: p.cfg.Store.State().NowMs})
			p.setTime(now)
		}
	}
	op.FillPending(call.Results, results)
	if deferred != nil {
		p.job.beginSurvey(call, deferred, p.now.Elapsed)
	}
}

// Callers is the number of calls in the entry.
func (r *Round) Callers() int { return len(r.logged) }

// Answer finishes the calls in the entry, after Complete.
func (r *Round) Answer() {
	for _, call := range r.logged {
		call.Finish(nil)
	}
}
