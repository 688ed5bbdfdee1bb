package simulation

import (
	"time"

	leaderlease "github.com/incrd/incrd/raftnode/tenure"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/planner"
	"github.com/incrd/incrd/internal/pipeline"
)

// A tenure takes the steps of raftnode's tenure and the issuer's loop, each as an
// event of its own, so that anything can happen between two.
type tenure struct {
	*node
	number  uint64
	lease   leaderlease.Lease
	planner *planner.Planner // nil until it serves
	reign   int              // its place in the workload's reigns, counted from 1

	// busy is set from a round's beginning to its end.
	busy bool
	// abort fails the proposal in flight, if there is one.
	abort func()
	// cancelled means that no more can be proposed; resigning, that it should end in good order.
	cancelled, resigning bool
	successor            *node
}

func (n *node) beginTenure() {
	if !n.leads() || n.tenure != nil {
		return
	}
	t := &tenure{node: n, number: n.term}
	t.lease.Length = leaseLength
	n.tenure = t
	t.propose(op.Entry{Header: op.Header{Kind: op.Claim}}, func([][]op.Result) {
		t.after(t.leases.Remaining(t.elapsed()), t.activate)
	})
}

func (t *tenure) activate() {
	if t.w.maxFormat <= t.store.State().Format {
		t.serve()
		return
	}
	t.propose(op.Entry{Header: op.Header{Kind: op.Activate}, Format: t.w.maxFormat}, func([][]op.Result) {
		t.w.note("activation", "format %d", t.store.State().Format)
		t.serve()
	})
}

func (t *tenure) serve() {
	if t.cancelled {
		t.end()
		return
	}
	t.w.note("tenure", "%s serves in term %d", t.name, t.number)
	t.checkEarlierLeases()
	t.planner = planner.New(planner.Config{
		Store: t.store, Lease: t.lease.Held, Limits: t.w.weather.limits, Random: t.w.random.Uint32,
		ZoneOffset: func(string, int64) (int64, bool) { return 0, true },
	}, t.elapsed())
	t.w.beginReign(t)
	t.tick()
	if t.resigning {
		t.resign(t.successor)
	}
}

// checkEarlierLeases catches an overlap that is too short for a client to fall into.
func (t *tenure) checkEarlierLeases() {
	for _, n := range t.w.nodes {
		if n.process == nil || n.serving() == nil || n.tenure.number >= t.number || n.tenure.resigning {
			continue
		}
		if held, _ := n.tenure.lease.Held(n.elapsed()); held {
			t.w.fail("LEADER LEASES OVERLAP: %s begins to serve, and that of %s still holds", t.name, n.name)
		}
	}
}

// propose ends the tenure unless the entry applies in its own term, in time.
func (t *tenure) propose(proposal op.Entry, applied func([][]op.Result)) {
	proposal.Term, proposal.Format = t.number, max(proposal.Format, t.store.State().Format)
	waiting := true
	e := &entry{header: proposal.Header, data: proposal.Encode(), requests: proposal.Requests}
	e.applied = func(outcome *fsm.Outcome) {
		if outcome != nil && outcome.WrongTerm {
			t.w.note("fence", "%s's entry of term %d reached term %d", t.name, t.number, e.term)
		}
		if !waiting {
			return
		}
		waiting, t.abort = false, nil
		if outcome == nil || outcome.WrongTerm {
			t.end()
		} else {
			applied(outcome.Results)
		}
	}
	abort, cancelled := func() { e.applied(nil) }, t.cancelled
	t.after(t.w.delay(t.w.weather.latency), func() { // the disk
		if !cancelled && t.leads() {
			t.append(e)
		}
		if t.cancelled || !t.leads() {
			abort()
			return
		}
		t.abort = abort
		t.after(commitTimeout, abort)
	})
}

// cancel ends a tenure whose term is over.
func (t *tenure) cancel() {
	t.cancelled = true
	if t.abort != nil {
		t.abort()
	} else {
		t.resign(nil)
	}
}

// resign has the tenure give its ranges back, and hand over to a successor if there is one.
func (t *tenure) resign(successor *node) {
	t.resigning, t.successor = true, successor
	if t.planner != nil {
		t.planner.Resign()
		t.wake()
	}
}

func (t *tenure) end() {
	t.w.endReign(t)
	if t.planner != nil {
		t.planner.Abandon()
	}
	t.busy, t.tenure = true, nil
	t.soon(t.beginTenure)
}

func (t *tenure) submit(call *pipeline.Call) {
	if t.planner.Submit(call, t.now()) {
		t.w.counts["cache hit"]++
		call.Finish(nil)
	}
	if t.planner.Due() {
		t.wake()
	}
}

func (t *tenure) tick() {
	if t.tenure == t {
		t.planner.Tick()
		t.wake()
		t.after(t.w.interval(planner.TickInterval), t.tick)
	}
}

func (t *tenure) wake() {
	if !t.busy {
		t.busy = true
		t.soon(t.plan)
	}
}

func (t *tenure) plan() {
	round := t.planner.Plan(t.now())
	batch, ok := round.Batch()
	if !ok {
		t.finishRound(round)
		return
	}
	t.soon(func() {
		began := t.elapsed()
		t.w.note("proposal", "%s: %v", t.name, shownBatch(batch))
		t.propose(op.Entry{Header: op.Header{Kind: op.Renew, Lease: leaseLength}, Batch: batch}, func(results [][]op.Result) {
			t.complete(round, results, began)
		})
	})
}

func (t *tenure) complete(round *planner.Round, results [][]op.Result, began time.Duration) {
	t.lease.Renewed(began)
	t.soon(func() {
		if t.w.random.IntN(2) == 0 { // the leader's timer may come first
			parked := t.planner.Parked()
			t.planner.ServeLapsed(t.now())
			t.w.counts["call served after a lapse"] += parked - t.planner.Parked()
		}
		t.planner.Complete(results, t.now())
		t.soon(func() {
			round.Answer()
			t.finishRound(round)
		})
	})
}

func (t *tenure) finishRound(round *planner.Round) {
	if round.Last {
		t.propose(op.Entry{Header: op.Header{Kind: op.Release}}, func([][]op.Result) {
			t.w.note("release", "%s", t.name)
			t.end()
			if t.successor != nil {
				t.successor.campaign()
			}
		})
		return
	}
	t.busy = false
	if t.planner.Due() {
		t.wake()
	}
}
