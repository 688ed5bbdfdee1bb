package issuer

import (
	"slices"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/raftnode"
)

// maxRoundOps bounds an entry, short of splitting a pipeline.
const maxRoundOps = 8192

// A round turns the parked calls into at most one log entry:
//
//	give-backs of the keys that it must see exactly, the calls' operations, new range leases
type round struct {
	*leader
	housekeeping bool
	// windingUp takes no new range leases, and last gives all back.
	windingUp, last bool

	before, after []fsm.Op
	requests      []fsm.Request
	logged        []*raftnode.Call // one for each of requests
	touched       map[string]*touch
	// barrier means that the entry changes more than single counters.
	barrier    bool
	needsZones bool

	// callers is how many calls were logged or parked when the commit ended.
	callers    int
	commitTime time.Duration
}

func newRound(l *leader) *round { return &round{leader: l} }

func (r *round) run() error {
	calls, renew, err := r.collect()
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.readClock()
	r.plan(calls)
	batch, began := fsm.Batch{NowMs: r.now.UnixMs}, r.now.Elapsed
	r.mu.Unlock()

	if r.housekeeping && r.store.SweepDue(batch.NowMs) || r.sweeping {
		r.after = append(r.after, fsm.Op{Kind: fsm.OpSweep})
	}
	if len(r.before)+len(r.requests)+len(r.after) > 0 {
		batch.Zones = r.zoneOffsets(batch.NowMs)
		batch.Requests = slices.Concat([]fsm.Request{{Ops: r.before}}, r.requests, []fsm.Request{{Ops: r.after}})
	} else if !renew {
		return nil
	}
	results, err := r.term.Commit(batch)
	if err != nil {
		for _, call := range r.logged {
			call.Finish(raftnode.ErrUnknown)
		}
		return err
	}
	r.complete(results, began)
	return nil
}

// collect takes the calls of this round, and makes sure that this node still
// led at some moment after they were read.
func (r *round) collect() (calls []parkedCall, renew bool, err error) {
	r.mu.Lock()
	n := 0
	for ops := 0; n < len(r.parked) && ops < maxRoundOps; n++ {
		// A new generator, which comes alone, ends the round: its IDs cannot be paced until the store has it.
		if ops += len(r.parked[n].Ops); r.parked[n].Ops[0].Kind == fsm.OpGeneratorSet {
			ops = maxRoundOps
		}
	}
	calls, r.parked = r.parked[:n:n], r.parked[n:]
	if len(r.parked) > 0 {
		r.signal()
	} else {
		r.parked = nil
	}
	held, renew := r.term.Lease(r.node.Now().Elapsed)
	renew, r.renewing = renew && r.renewing, false
	r.mu.Unlock()
	if held || len(calls) == 0 {
		return calls, renew, nil
	}
	if _, err = r.term.Commit(fsm.Batch{}); err != nil {
		for _, call := range calls {
			call.Finish(raftnode.ErrNoLeader)
		}
	}
	return calls, false, err
}

// complete hands out the results of a committed entry.
func (r *round) complete(results [][]fsm.Result, began time.Duration) {
	if len(results) == 0 {
		return
	}
	r.mu.Lock()
	r.readClock()
	r.callers, r.commitTime = len(r.logged)+len(r.parked), r.now.Elapsed-began
	for i, call := range r.logged {
		logged := results[1+i]
		for j := range logged {
			switch op := &r.requests[i].Ops[j]; {
			case op.Kind == fsm.OpInfo:
				r.describe(op, &logged[j])
			case op.Kind == fsm.OpSnowflake && logged[j].Code == fsm.OK:
				r.confirmName(op.Key)
			}
		}
		fsm.FillPending(call.Results, logged)
	}
	for i := range r.after {
		switch op, res := &r.after[i], &results[len(results)-1][i]; op.Kind {
		case fsm.OpLease:
			r.installLease(op, res)
		case fsm.OpExtend:
			r.installExtension(op, res)
		case fsm.OpReserve:
			r.installBound(op, res)
		default:
			if r.sweeping = res.N == 1 && !r.windingUp; r.sweeping {
				r.signal()
			}
		}
	}
	r.mu.Unlock()
	for _, call := range r.logged {
		call.Finish(nil)
	}
}
