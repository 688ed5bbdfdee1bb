package planner

import (
	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/patterns"
)

var everyCounter = []patterns.Pattern{{Wild: true}}

// widePatterns covers the counters that some operations bear on without naming them.
func widePatterns(ops []fsm.Op) (all []patterns.Pattern) {
	for i := range ops {
		switch ops[i].Kind.Scope() {
		case fsm.OneCounter, fsm.OneGenerator, fsm.AllGenerators, fsm.KeySpace, fsm.CatalogOnly, fsm.LeaderOnly, fsm.AsItsCommands:
		case fsm.MatchingCounters:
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

// drained reports whether no counter has a range lease that a call's operations
// bear on without naming it. Until then, each round gives some back. Calls take turns.
func (d *draft) drained(call parkedCall) bool {
	p := d.planner
	if p.draining != call.Call {
		if call.Token != "" {
			return true // it will be refused any such operation
		}
		within := widePatterns(call.Ops[call.from:])
		if within == nil || p.draining != nil {
			return within == nil
		}
		p.draining = call.Call
		p.cache.BeginDrain(within)
	}
	d.drains = true
	if p.cache.Drain() {
		p.draining = nil
	}
	return p.draining == nil
}

func (p *Planner) drainsForAnother(call parkedCall) bool {
	return p.draining != nil && p.draining != call.Call
}

// finish answers a call that does not run, and ends its drain if it has one.
func (p *Planner) finish(call parkedCall, err error) {
	if p.draining == call.Call {
		p.draining = nil
		p.cache.EndDrain()
	}
	call.Finish(err)
}

// windUp gives back some of the range leases of a planner that has resigned, and reports whether none is left.
func (p *Planner) windUp() bool {
	p.cache.Trim()
	if p.cache.Keys() > 0 {
		return false
	}
	p.cache.GiveBack(fsm.AllGenerators, nil)
	return true
}
