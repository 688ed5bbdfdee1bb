package planner

import (
	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
)

// ErrDenied answers a block that its token does not cover.
const ErrDenied = fsm.Error("NOPERM this token may only take and read the IDs of its own keys; see SEQ.TOKEN ADD")

// A storeReader answers an operation from the store, or reports that it must not.
type storeReader func(*fsm.Op, *fsm.Result) bool

// noReads is the reader outside a round: an entry may be in flight, so the store may be stale.
func noReads(*fsm.Op, *fsm.Result) bool { return false }

// servePrefix answers a call's operations from the cache until one needs the
// log, and returns how many it answered.
func (p *Planner) servePrefix(call *pipeline.Call) int {
	start := 0
	for start < len(call.Ops) {
		end := pipeline.BlockEnd(call.Ops, start)
		if !p.serveBlock(call, start, end, noReads) {
			break
		}
		start = end
	}
	return start
}

// serveBlock answers a whole block without the log, or changes nothing.
func (p *Planner) serveBlock(call *pipeline.Call, start, end int, read storeReader) bool {
	if call.Token != "" && !p.permitted(call.Token, call.Ops[start:end]) {
		pipeline.Reject(call.Results[start:end], ErrDenied)
		return true
	}
	if end == start+1 {
		return p.serve(call, start, read)
	}
	hold := call.Hold
	for i := start; i < end; i++ {
		p.cache.Save(&call.Ops[i])
		if !p.serve(call, i, read) {
			p.cache.Undo()
			call.Hold = hold
			return false
		}
	}
	p.cache.Keep()
	return true
}

func (p *Planner) serve(call *pipeline.Call, i int, read storeReader) bool {
	op, res := &call.Ops[i], &call.Results[i]
	answer := p.cache.Serve(op, res, &call.Hold)
	return answer == cache.Served || answer == cache.NotLeased && read(op, res)
}

func (p *Planner) permitted(token fsm.TokenHash, ops []fsm.Op) bool {
	reach := p.cfg.Store.Reach(token)
	for i := range ops {
		if !reach.Permits(&ops[i]) {
			return false
		}
	}
	return true
}
