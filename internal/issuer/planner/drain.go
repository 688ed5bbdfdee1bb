package planner

import (
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/internal/pipeline"
)

const (
	// maxDrainWait is well within the time for which a follower bears a silent link.
	maxDrainWait = 500 * time.Millisecond
	// drainKeptTime is how long a deferred call has to come again.
	drainKeptTime = 3 * time.Second
)

var everyCounter = []patterns.Pattern{{Wild: true}}

// widePatterns covers the counters that some operations bear on without naming them.
func widePatterns(ops []op.Op) (all []patterns.Pattern) {
	for i := range ops {
		switch ops[i].Kind.Scope() {
		case op.OneCounter, op.OneGenerator, op.AllGenerators, op.KeySpace, op.CatalogOnly, op.LeaderOnly, op.AsItsCommands:
		case op.MatchingCounters:
			// This is the pattern's widest sense, which covers that of any format.
			if pattern := patterns.Parse(string(ops[i].Key)); pattern.Wild {
				all = append(all, pattern)
			}
		default:
			return everyCounter
		}
	}
	return all
}

// A drainTurn says whom the cache's drain is for. The zero value means that there is none.
type drainTurn struct {
	within []patterns.Pattern
	// call is nil once it has been deferred. Until keptUntil, one with the same patterns may then go on with the drain.
	call      *pipeline.Call
	keptUntil time.Duration
}

// drained reports whether no counter has a range lease that a call's operations
// bear on without naming it. Until then, each round gives some back. Calls take turns.
func (d *draft) drained(call parkedCall) bool {
	p, turn := d.planner, &d.planner.draining
	if turn.call != call.Call {
		if call.Token != "" {
			return true // it will be refused any such operation
		}
		switch within := widePatterns(call.Ops[call.from:]); {
		case within == nil:
			return true
		case turn.within == nil:
			turn.within = within
			p.cache.BeginDrain(within)
		case turn.call != nil || !slices.Equal(turn.within, within):
			return false
		}
		turn.call = call.Call
	}
	d.drains = true
	if p.cache.Drain() {
		*turn = drainTurn{}
	}
	return turn.within == nil
}

func (p *Planner) drainsForAnother(call parkedCall) bool {
	return p.draining.call != nil && p.draining.call != call.Call
}

// awaitDrain keeps a call parked, or defers it once it has waited long. A drain of many
// keys would outlast the call's deadline, and the survey that the call has just had.
func (d *draft) awaitDrain(call parkedCall) {
	p := d.planner
	if !call.awaitsDrain {
		call = parkedCall{Call: call.Call, from: call.from, awaitsDrain: true, deferAt: p.now.Elapsed + maxDrainWait}
	}
	if p.now.Elapsed < call.deferAt {
		d.waiting = append(d.waiting, call)
		return
	}
	if p.draining.call == call.Call {
		p.draining.call, p.draining.keptUntil = nil, p.now.Elapsed+drainKeptTime
	}
	d.takenOps += len(call.Ops)
	results, block := call.Results[call.from:], call.Ops[call.from:op.BlockEnd(call.Ops, call.from)]
	op.Defer(results)
	if wide := slices.IndexFunc(block, func(o op.Op) bool { return o.Kind.Wide() }); wide > 0 {
		results[0], results[wide] = results[wide], results[0] // its sender keeps the cause's survey alive
	}
	call.Finish(nil)
}

// endUnclaimedDrain gives a drain up whose deferred call has not come again.
func (p *Planner) endUnclaimedDrain() {
	if turn := p.draining; turn.within != nil && turn.call == nil && p.now.Elapsed >= turn.keptUntil {
		p.endDrain()
	}
}

func (p *Planner) endDrain() {
	p.draining = drainTurn{}
	p.cache.EndDrain()
}

// finish answers a call that does not run, and ends its drain if it has one.
func (p *Planner) finish(call parkedCall, err error) {
	if p.draining.call == call.Call {
		p.endDrain()
	}
	call.Finish(err)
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
