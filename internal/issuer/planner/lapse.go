package planner

import (
	"slices"

	"github.com/incrd/incrd/internal/pipeline"
)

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
