package planner

import (
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
)

// ErrDenied answers a block that the caller's token does not cover.
const ErrDenied = op.Error("NOPERM this token does not cover the command or its keys; see SEQ.TOKEN ADD and its ACCESS")

// A storeReader answers an operation from the store, or reports false if the operation needs the log.
type storeReader func(*op.Op, *op.Result) bool

// noReads is the reader outside a round: an entry may be in flight, so the store may be stale.
func noReads(*op.Op, *op.Result) bool { return false }

// servePrefix answers a call's operations from the cache until one needs the
// log, and returns how many it answered. It adds the work of scripts to steps.
func (p *Planner) servePrefix(call *pipeline.Call, steps *int) int {
	start := 0
	permitted := p.checkToken(call.Token, call.Ops) == nil
	for start < len(call.Ops) {
		if permitted && call.Ops[start].Kind == op.KindIncr {
			start += p.cache.ServeIncrements(call.Ops[start:], call.Results[start:])
			if start == len(call.Ops) {
				break
			}
		}
		end := op.BlockEnd(call.Ops, start)
		if !p.serveBlock(call, start, end, noReads, steps) {
			break
		}
		start = end
	}
	return start
}

// serveBlock answers a whole block without the log, or changes nothing. It adds the work of scripts to steps.
func (p *Planner) serveBlock(call *pipeline.Call, start, end int, read storeReader, steps *int) bool {
	if err := p.checkToken(call.Token, call.Ops[start:end]); err != nil {
		op.Reject(call.Results[start:end], err)
		return true
	}
	if o := &call.Ops[start]; end == start+1 && o.Kind != op.KindScript {
		return p.serve(o, &call.Results[start], &call.Delay, read)
	}
	delay := call.Delay
	for i := start; i < end; i++ {
		var served bool
		if o := &call.Ops[i]; o.Kind == op.KindScript {
			served = p.serveScript(call, i, read, steps)
		} else {
			p.cache.Save(o)
			served = p.serve(o, &call.Results[i], &call.Delay, read)
		}
		if !served {
			p.cache.Undo()
			call.Delay = delay
			return false
		}
	}
	p.cache.Keep()
	return true
}

func (p *Planner) serve(o *op.Op, res *op.Result, delay *time.Duration, read storeReader) bool {
	answer := p.cache.Serve(o, res, delay)
	return answer == cache.Served || answer == cache.NotLeased && read(o, res)
}

// checkToken returns the reason why a token may not run all of some operations, or nil.
func (p *Planner) checkToken(token op.TokenHash, ops []op.Op) error {
	if token == "" {
		return nil
	}
	reach := p.cfg.Store.Reach(token)
	for i := range ops {
		if !reach.Permits(&ops[i]) {
			return ErrDenied
		}
		if !reach.Limits.AllowsCount(&ops[i]) && p.format >= dataformat.V3 {
			return reach.Limits.CountRefusal()
		}
	}
	return nil
}

// ServeLapsed answers from the cache the calls that were parked only because the leader
// lease had lapsed, if the lease is valid again. The driver calls ServeLapsed while an entry
// is slow to apply, so that those calls need not wait for the entry.
func (p *Planner) ServeLapsed(now pipeline.Instant) {
	if held, _ := p.cfg.Lease(now.Elapsed); !held || p.closed {
		return
	}
	p.setTime(now)
	still, confirms, ops, steps := p.parked[:0], 0, 0, 0
	for i, call := range p.parked {
		if call.metLapse && ops < maxRoundOps && steps < turnSteps {
			p.clock.keep()
			ops += len(call.Ops)
			call.metLapse, call.from = false, p.servePrefix(call.Call, &steps)
			if call.from == len(call.Ops) {
				call.Finish(nil)
				continue
			}
		}
		still = append(still, call)
		if i < p.inFlight.confirms {
			confirms++
		}
	}
	p.parked, p.inFlight.confirms = slices.Delete(p.parked, len(still), len(p.parked)), confirms
}
